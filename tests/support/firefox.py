"""The Firefox on PATH, which can look up no name and so reaches only loopback addresses.

Playwright needs a build of its own, so this speaks Marionette, which every Firefox has.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from marionette_driver.marionette import Marionette

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
# On top of Marionette's own, which switch off updates, telemetry and safe browsing.
_PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.update.enabled": False,
    "dom.push.connection.enabled": False,
}


@contextmanager
def launch_firefox(folder: Path) -> Iterator[Marionette]:
    """Its profile and its log go into the folder. A search for one element waits for it."""
    firefox = Marionette(
        app="fxdesktop",
        bin=FIREFOX,
        port=0,
        headless=True,
        prefs=_PREFERENCES,
        workspace=str(folder),
        gecko_log=str(folder),
    )
    profile = firefox.instance.profile
    try:
        firefox.start_session()
        firefox.timeout.implicit = 60
        firefox.set_window_rect(width=1280, height=900)
        yield firefox
    finally:
        firefox.cleanup()
        # Or it is cleaned up again while Python exits, and prints a traceback.
        profile.restore = False
