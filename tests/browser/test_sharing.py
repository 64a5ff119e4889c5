"""Links between two servers, and tables inside an editor's frame."""

import csv
import io
import re
import shutil
import stat
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.browser.dashboard import Dashboard
from tests.support.browser import open_page
from tests.support.tensorboard import run_tensorboard

SAMPLE_LOGS = Path(__file__).parents[2] / "sample_logs"
BEFORE, AFTER, GPU = "torch-attention/before", "torch-attention/after", "synthetic-resnet18-gpu"
VS_CODE = "allow-scripts allow-forms allow-same-origin allow-pointer-lock"


@pytest.fixture
def copy_of_samples(tmp_path):
    """A server on the samples after they were zipped, unzipped under another name and locked."""
    logdir = tmp_path / "renamed copy"
    shutil.unpack_archive(shutil.make_archive(tmp_path / "logs", "zip", SAMPLE_LOGS), logdir)
    paths = [logdir, *logdir.rglob("*")]
    for path in paths:
        path.chmod(path.stat().st_mode & ~(stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH))
    with run_tensorboard("--logdir", logdir, "--path_prefix", "/team/") as board:
        yield board
    assert {logdir, *logdir.rglob("*")} == set(paths)
    for path in paths:
        path.chmod(path.stat().st_mode | stat.S_IWUSR)


def test_a_copied_link_opens_the_same_view_on_a_copy_of_the_logdir(
    dashboard, samples, copy_of_samples
):
    mine = dashboard(AFTER, context={"permissions": ["clipboard-read", "clipboard-write"]})
    mine.role("tab", "Compare").click()
    mine.pick("Baseline", BEFORE)
    verdict = mine.role("region", "Verdict").get_by_role("heading").inner_text()
    mine.role("tab", "Operator").click()
    mine.role("columnheader", "Calls").click()
    mine.role("searchbox", "Search").fill("aten:: mm")
    found = mine.api("operators", sort="calls", order="desc", search="aten:: mm")["rows"]
    names = [row["name"] for row in found]
    expect(mine.rows("Operators")).to_contain_text(names)
    expect(mine.rows("Operators")).to_have_count(len(names))
    mine.rows("Operators").last.get_by_role("gridcell").first.click()
    mine.role("button", "Copy link").click()
    expect(mine.frame.get_by_text("Copied", exact=True)).to_be_visible()
    link = mine.page.evaluate("navigator.clipboard.readText()")
    assert link.startswith(samples.url)

    theirs = dashboard(board=copy_of_samples)
    theirs.page.goto("about:blank")
    theirs.page.goto(link.replace(samples.url, copy_of_samples.url))

    def expect_my_view():
        expect(theirs.frame.get_by_role("button", name="Run:")).to_contain_text(AFTER)
        expect(theirs.role("tab", "Operator")).to_have_attribute("aria-selected", "true")
        expect(theirs.role("searchbox", "Search").first).to_have_value("aten:: mm")
        expect(theirs.role("columnheader", "Calls").first).to_have_attribute(
            "aria-sort", "descending"
        )
        expect(theirs.rows("Operators")).to_contain_text(names)
        expect(theirs.role("region", "Details")).to_contain_text(names[-1])

    expect_my_view()
    theirs.role("tab", "Compare").click()
    expect(theirs.role("region", "Verdict")).to_contain_text(verdict)
    theirs.page.go_back()
    expect_my_view()
    theirs.page.reload()
    expect_my_view()
    theirs.page.go_forward()
    expect(theirs.role("region", "Verdict")).to_contain_text(verdict)

    listed = samples.api("list")["rows"]
    assert [row["id"] for row in copy_of_samples.profiles(len(listed))] == [r["id"] for r in listed]


@pytest.fixture
def editor(tmp_path):
    """The address of `tmp_path` on another origin. The same host keeps TensorBoard's storage."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def embedded(browser, samples, editor, tmp_path):
    """Opens TensorBoard in a sandboxed frame of the editor's page."""
    with open_page(browser, samples.url) as visit:
        visit.page.route(f"{editor}**", lambda route: route.continue_())

        def open_embedded(sandbox, run, tab):
            page = Dashboard(samples, visit)
            state = f"p.multiprof.profile={page.profile_id(run)}&p.multiprof.tab={tab}"
            (tmp_path / "index.html").write_text(
                f'<iframe sandbox="{sandbox}" width="1380" height="860" '
                f'src="{samples.url}#multiprof&{state}"></iframe>'
            )
            visit.page.goto(editor)
            page.frame = visit.plugin.frame_locator('iframe[src*="multiprof"]')
            return page

        yield open_embedded
    assert visit.errors + visit.blocked == []


def offered_text(page):
    box = page.role("textbox", "Text to copy")
    expect(box).to_be_focused()
    text = box.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)")
    page.page.keyboard.press("Escape")
    expect(box).to_have_count(0)
    return text


def test_without_downloads_or_a_clipboard_every_table_can_be_selected_as_text(embedded):
    page = embedded(VS_CODE, GPU, "kernel")
    expect(page.rows("Kernels").first).to_be_visible()
    page.export("Download CSV")
    expect(page.frame.get_by_text("Use Copy as text")).to_be_visible()
    page.role("button", "Copy link").click()
    link = offered_text(page)
    assert link.startswith(page.board.url) and "p.multiprof.tab=kernel" in link

    for tab in ("Overview", "Operator", "Kernel", "Module", "Memory", "Distributed"):
        page.role("tab", tab).click()
        expect(page.frame.locator(f'[aria-labelledby="tab-{tab.lower()}"]')).to_be_visible()
        grids = page.frame.locator('[role="grid"], [role="treegrid"]')
        expect(grids.first.get_by_role("gridcell").first).to_be_visible()
        for grid in grids.all():
            table = grid.locator("xpath=ancestor::*[.//button[@aria-label='Export']][1]")
            expect(table.locator('[role="grid"], [role="treegrid"]')).to_have_count(1)
            table.get_by_role("button", name="Export").click()
            page.role("button", "Copy as text").click()
            header, *rows = csv.reader(io.StringIO(offered_text(page)), delimiter="\t")
            shown = grid.get_by_role("columnheader").filter(
                has_not_text=re.compile("In trace|Predict")
            )
            assert len(header) == shown.count()
            assert len(rows) >= int(grid.get_attribute("aria-rowcount")) - 1 > 0


def test_a_frame_that_allows_downloads_gets_both_kinds_of_file(embedded):
    page = embedded(f"{VS_CODE} allow-downloads", GPU, "kernel")
    expect(page.rows("Kernels").first).to_be_visible()
    kernels = [
        row["name"] for row in page.board.api("kernels", profile=page.profile_id(GPU))["rows"]
    ]
    text = page.download("Download CSV").decode("utf-8-sig")
    assert [row["name"] for row in csv.DictReader(io.StringIO(text))] == kernels

    # This table's file is made in the page.
    page.role("tab", "Distributed").click()
    expect(page.role("table", "What the straggler did")).to_contain_text("Data loading")
    sheet = openpyxl.load_workbook(io.BytesIO(page.download("Download xlsx"))).active
    assert (sheet["A2"].value, sheet["D1"].value) == ("dataloader", "More (ns)")
    assert sheet["D2"].value == sheet["B2"].value - sheet["C2"].value > 0
