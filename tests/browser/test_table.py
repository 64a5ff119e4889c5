import csv
import io

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.support.traces import operator, write_trace

GPU = "synthetic-resnet18-gpu"


def copied_text(page):
    """Without a clipboard, as on a server reached by plain HTTP, it is offered as a selection."""
    page.frame.locator("body").evaluate("() => delete Navigator.prototype.clipboard")
    page.export("Copy as text")
    box = page.role("textbox", "Text to copy")
    expect(box).to_be_focused()
    return box.evaluate("box => box.value.slice(box.selectionStart, box.selectionEnd)")


def test_a_long_table_is_paged_sorted_and_searched_by_keyboard(dashboard, scratch):
    board, logdir = scratch
    count = 5000
    events = [operator(f"op_{n:04}", n * 10_000, n * 10_000 + 1001 + n) for n in range(count)]
    write_trace(logdir / "wide" / "synthetic.json", events)
    page = dashboard("wide", board=board, tab="operator")
    grid, rows = page.role("grid", "Operators"), page.rows("Operators")
    expect(rows.first).to_contain_text("op_4999")

    grid.press("End")
    expect(rows.last).to_contain_text("op_0000")
    expect(rows.last).to_be_in_viewport()
    assert rows.count() < 60
    grid.press("ArrowRight")
    grid.press("ArrowRight")
    expect(page.role("tooltip")).to_contain_text("Host self: 1,001,000 ns")
    grid.press("Enter")
    expect(page.role("region", "Details")).to_contain_text("op_0000")

    for key in ("Home", "ArrowUp", "Enter"):
        grid.press(key)
    expect(page.role("columnheader", "Host self")).to_have_attribute("aria-sort", "ascending")
    expect(rows.first).to_contain_text("op_0000")

    page.role("searchbox").fill("OP_ 123")
    found = [name for name in (f"op_{n:04}" for n in range(count)) if "123" in name]
    expect(page.role("tabpanel")).to_contain_text(f"{len(found)} of 5,000 rows")
    saved = csv.DictReader(io.StringIO(page.download("Download CSV").decode("utf-8-sig")))
    assert [row["name"] for row in saved] == found


def test_without_a_clipboard_the_chosen_columns_are_offered_as_selected_text(dashboard):
    page = dashboard("nsys-ampere", tab="kernel")
    page.role("button", "Columns").click()
    page.role("checkbox", "Calls").uncheck()
    page.page.keyboard.press("Escape")
    expect(page.role("columnheader", "Calls")).to_have_count(0)

    assert [line.split("\t")[:2] for line in copied_text(page).splitlines()] == [
        ["Kernel", "Total (ns)"],
        *([row["name"], str(row["total_ns"])] for row in page.api("kernels")["rows"]),
    ]


@pytest.mark.parametrize(
    ("run", "tab", "table", "search", "shown"),
    [
        ("torch-cnn", "operator", "Operators", "16x2048", "16×2048"),
        ("torch-cnn", "operator", "Operators", "16×2048", "16×2048"),
        (
            "python-cprofile",
            "python",
            "Python functions",
            "_EngineBase.run_backward",
            "_EngineBase.run_backward",
        ),
        (GPU, "kernel", "Kernels", "all_reduce", "AllReduce"),
    ],
)
def test_search_finds_what_the_table_shows(dashboard, run, tab, table, search, shown):
    page = dashboard(run, tab=tab, **{"operator.group": "shape", f"{tab}.search": search})
    expect(page.rows(table).first).to_contain_text(shown)


def test_search_finds_a_function_by_the_place_that_is_shown(dashboard):
    page = dashboard("python-cprofile", tab="python")
    rows = page.rows("Python functions")
    expect(rows.first).to_be_visible()
    last = [row for row in page.api("functions")["rows"] if row["line"]][-1]
    place = f"{last['file'].rpartition('/')[2]}:{last['line']}"
    page.role("searchbox").fill(place)
    expect(page.frame.locator(".table-footer")).to_contain_text(" of ")
    expect(rows.first).to_contain_text(place)


def test_a_table_is_one_tab_stop_and_its_links_still_work_by_keyboard(dashboard):
    page = dashboard(GPU, tab="operator")
    grid = page.role("grid", "Operators")
    expect(grid.get_by_role("link").first).to_be_visible()
    grid.press("End")
    grid.press("Tab")
    expect(page.frame.locator(".table-footer .inline-stat").first).to_be_focused()
    page.page.keyboard.press("Shift+Tab")
    expect(grid).to_be_focused()
    for key in ["Home", *["ArrowRight"] * grid.get_by_role("columnheader").count(), "Enter"]:
        grid.press(key)
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")


def test_downloads_are_named_after_their_run_and_only_csv_holds_ids(dashboard):
    page = dashboard(GPU, tab="operator")
    expect(page.rows("Operators").first).to_be_visible()
    files = {}
    for action in ("Download CSV", "Download xlsx"):
        with page.page.expect_download() as started:
            page.export(action)
        files[started.value.suggested_filename] = started.value.path().read_bytes()
    stem = f"{GPU}-synthetic-rank0-operators"
    assert list(files) == [f"{stem}.csv", f"{stem}.xlsx"]

    fields = list(page.api("operators")["rows"][0])
    assert files[f"{stem}.csv"].decode("utf-8-sig").splitlines()[0].split(",") == fields
    header = next(openpyxl.load_workbook(io.BytesIO(files[f"{stem}.xlsx"])).active.values)
    assert {"name", "device_self_ns"} < set(header)
    assert not {"longest_event", "instance", "forward_ns"} & set(header)
    assert "In trace" not in copied_text(page)
