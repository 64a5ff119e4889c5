"""Follow the manual's first page for real, and keep its output and pictures.

Run it on an idle machine: python -m scripts.docs.pictures
"""

# The browser tests' helpers have no annotations.
# mypy: allow-untyped-calls

from __future__ import annotations

import io
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PIL import Image
from playwright.sync_api import Browser, Locator

from benchmarks.measure import machine
from scripts.docs.pages import ROOT, write_section
from tests.browser.dashboard import Dashboard
from tests.support.browser import launch_chromium, open_page
from tests.support.tensorboard import run_tensorboard

_PAGE = ROOT / "docs/guide/first-fix.md"
_WIDTH = 1200


def _run_commands(folder: Path) -> list[str]:
    """Run the page's `multiprof` commands, and return what each printed."""
    (folder / "examples").symlink_to(ROOT / "examples")
    outputs = []
    for line in re.findall(r"^multiprof ([^:].*)", _PAGE.read_text(encoding="utf-8"), re.MULTILINE):
        command = [sys.executable, "-m", "tensorboard_multiprof", *shlex.split(line)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        outputs.append(done.stdout or done.stderr)
    return outputs


def _excerpt(output: str, paragraphs: slice) -> str:
    text = "\n\n".join(output.strip().split("\n\n")[paragraphs])
    return f"```text\n{text}\n```"


@contextmanager
def _dashboard(browser: Browser, logdir: Path) -> Iterator[Dashboard]:
    with (
        run_tensorboard("--logdir", logdir) as board,
        open_page(browser, board.url, viewport={"width": _WIDTH, "height": 900}) as visit,
    ):
        yield Dashboard(board, visit)


def _save(name: str, page: Dashboard, last: Locator, *, alone: bool = False) -> None:
    """Save the window down to the end of the element `last`, or that element alone."""
    last.wait_for()
    # Charts and cards give no common sign that they have been drawn.
    page.page.wait_for_timeout(3000)
    picture = Image.open(io.BytesIO((last if alone else page.page).screenshot())).convert("RGB")
    if not alone and (box := last.bounding_box()):
        picture = picture.crop((0, 0, _WIDTH, min(box["y"] + box["height"] + 10, picture.height)))
    smaller = picture.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
    smaller.save(ROOT / f"docs/images/{name}.png", optimize=True)


def _first_fix(browser: Browser, folder: Path) -> None:
    verdict, _, comparison = _run_commands(folder)
    write_section(_PAGE, "verdict", _excerpt(verdict, slice(-2, -1)))
    write_section(_PAGE, "comparison", _excerpt(comparison, slice(2)))
    write_section(_PAGE, "machine", f"The figures on this page were measured on {machine()}.")
    with _dashboard(browser, folder / "logs") as page:
        page.open("before")
        _save("first-fix-overview", page, page.role("region", "Where the time goes"))
        _save("first-fix-loading", page, page.role("region", "Data loading"), alone=True)
        page.open("after", tab="compare", **{"compare.baseline": "run:before"})
        _save("first-fix-compare", page, page.role("region", "From baseline to candidate"))


def _samples(browser: Browser) -> None:
    with _dashboard(browser, ROOT / "sample_logs") as page:
        page.open("synthetic-resnet18-gpu")
        page.pick("Worker", "rank2")
        page.frame.locator(":focus").blur()
        page.frame.get_by_text("rank 2, this one").wait_for()
        page.frame.get_by_text("Together (").wait_for()
        _save("overview", page, page.role("region", "Findings"))
        changes = '["dataloading=0","kernels=0.5"]'
        page.open("synthetic-resnet18-gpu", tab="whatif", **{"whatif.change": changes})
        _save("whatif", page, page.role("region", "Changes"))
        page.page.set_viewport_size({"width": _WIDTH, "height": 680})
        page.open("synthetic-resnet18-gpu", tab="trace")
        _save("trace", page, page.role("tabpanel"))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, launch_chromium() as browser:
        os.environ["MULTIPROF_CACHE_DIR"] = str(Path(scratch, "cache"))
        _first_fix(browser, Path(scratch))
        _samples(browser)


if __name__ == "__main__":
    main()
