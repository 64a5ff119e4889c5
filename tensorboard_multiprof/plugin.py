"""The only module that imports TensorBoard.

A failure to import it would stop all of TensorBoard, so the rest is imported in `load`.
"""

from __future__ import annotations

import argparse
import atexit
import os
import re
from collections.abc import Callable
from typing import Any

from tensorboard.plugins import base_plugin

_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9.]*://")
_ACTIVE_TIMEOUT_SECONDS = 0.2


class MultiprofPlugin(base_plugin.TBPlugin):  # type: ignore[misc]
    plugin_name = "multiprof"

    def __init__(self, routes: dict[str, Any], is_active: Callable[[], bool]) -> None:
        self._routes = routes
        self._is_active = is_active

    def get_plugin_apps(self) -> dict[str, Any]:
        return self._routes

    def is_active(self) -> bool:
        return self._is_active()

    def frontend_metadata(self) -> Any:
        return base_plugin.FrontendMetadata(es_module_path="/index.js", tab_name="Multiprof")


class MultiprofLoader(base_plugin.TBLoader):  # type: ignore[misc]
    def define_flags(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group("multiprof plugin")
        group.add_argument(
            "--multiprof_cache_dir",
            metavar="PATH",
            help="Where profiles are kept once read. Default: MULTIPROF_CACHE_DIR, or else the "
            "user's cache folder.",
        )
        group.add_argument(
            "--multiprof_workers",
            metavar="COUNT",
            type=int,
            help="How many profiles may be read at once. Default: one for each core, up to 16.",
        )

    def fix_flags(self, flags: argparse.Namespace) -> None:
        if flags.multiprof_workers is not None and flags.multiprof_workers < 1:
            raise base_plugin.FlagsError("--multiprof_workers must be at least 1")
        if flags.multiprof_cache_dir:
            from tensorboard_multiprof.errors import UsageError
            from tensorboard_multiprof.store.cache.cache import Cache

            # From `load`, the error would only make the tab vanish.
            try:
                Cache(flags.multiprof_cache_dir)
            except UsageError as error:
                raise base_plugin.FlagsError(f"--multiprof_cache_dir: {error}") from None

    def load(self, context: Any) -> MultiprofPlugin:
        from tensorboard_multiprof.analysis.views import VIEWS
        from tensorboard_multiprof.engine.pool import Pool
        from tensorboard_multiprof.engine.service import Service
        from tensorboard_multiprof.store.discovery import Root
        from tensorboard_multiprof.web.app import STATIC_FILES, Application

        def flag(name: str) -> Any:
            return getattr(context.flags, name, None)

        logdirs = [(context.logdir, None)] if context.logdir else split_spec(flag("logdir_spec"))
        service = Service(
            [Root(path, name) for path, name in logdirs],
            flag("multiprof_cache_dir"),
            Pool(flag("multiprof_workers"), interactive=True),
        )
        atexit.register(service.close)
        routes = ["/api/*", *(f"/{name}" for name in STATIC_FILES)]
        return MultiprofPlugin(
            dict.fromkeys(routes, Application(service, VIEWS)),
            lambda: service.is_active(_ACTIVE_TIMEOUT_SECONDS),
        )


def split_spec(spec: str | None) -> list[tuple[str, str | None]]:
    """The paths of `--logdir_spec` with their names, as TensorBoard's private parser has them."""
    logdirs: list[tuple[str, str | None]] = []
    for item in filter(None, (spec or "").split(",")):
        name, colon, path = item.partition(":")
        is_bare_path = item.startswith("/") or _URL.match(item) or os.path.splitdrive(item)[0]
        logdirs.append((path, name or None) if colon and not is_bare_path else (item, None))
    return logdirs
