"""Limiting the tabs to a window, a range or a class of steps."""

from playwright.sync_api import expect

from tests.analysis.structure.test_step_classes import server
from tests.analysis.structure.test_windows import job
from tests.browser.test_trace import drag

SERVING = "synthetic-llm-serving"


def test_a_window_limits_every_tab_visibly_and_stays_with_its_profile(dashboard, scratch):
    board, logdir = scratch
    job(logdir / "window-a" / "synthetic.json")
    job(logdir / "window-b" / "synthetic.json")
    page = dashboard("window-a", board=board)
    headline, bar = page.frame.get_by_role("heading", level=1), page.role("region", "Window")
    expect(headline).to_contain_text("A step takes 28 ms")

    page.role("button", "Window: All").click()
    page.role("textbox", "From").fill("100")
    page.role("button", "Apply").click()
    expect(page.role("alert")).to_contain_text("a number and a unit")
    page.role("textbox", "From").fill("100ms")
    page.role("button", "Apply").click()
    expect(headline).to_contain_text("A step takes 10 ms")
    expect(bar).to_contain_text("Limited to 100ms to the end")
    page.role("tab", "Kernel").click()
    expect(page.rows("Kernels")).to_have_count(2)
    page.role("tab", "Python").click()
    expect(bar).to_contain_text("This view is not limited")

    page.role("tab", "Overview").click()
    page.pick("Run", "window-b")
    expect(headline).to_contain_text("A step takes 28 ms")
    expect(bar).to_have_count(0)
    page.role("tab", "Compare").click()
    page.pick("Baseline", "window-a")
    expect(page.role("button", "Baseline window: 100ms to the end")).to_be_visible()
    expect(page.role("region", "Verdict")).to_contain_text("4 against 5 steps")

    page.role("tab", "Kernel").click()
    page.pick("Run", "window-a")
    page.page.reload()
    expect(page.rows("Kernels")).to_have_count(2)
    page.role("button", "Show everything").click()
    expect(page.rows("Kernels")).to_have_count(3)


def test_a_range_selected_in_trace_becomes_the_window(dashboard, scratch):
    board, logdir = scratch
    job(logdir / "window-trace" / "synthetic.json")
    page = dashboard("window-trace", board=board, tab="trace")
    box = page.role("img", "Events").bounding_box()
    at = [(box["x"] + share * box["width"], box["y"] + 8) for share in (0.68, 0.99)]
    drag(page, *at)
    page.role("button", "Limit the other tabs to it").click()
    page.role("tab", "Kernel").click()
    expect(page.rows("Kernels")).to_contain_text(["dgrad", "sgemm"])
    expect(page.rows("Kernels")).to_have_count(2)
    expect(page.role("region", "Window")).to_contain_text(page.state()["from"])


def test_a_window_that_a_link_brings_is_set_aside_where_it_fails(dashboard):
    page = dashboard("nnabla-lenet", **{"from": "1s"})
    expect(page.role("region", "Warnings")).to_contain_text("in the address is not used")
    expect(page.frame.get_by_role("heading", level=1)).to_contain_text("A training step")
    expect(page.role("region", "Window")).to_contain_text("This view is not limited")


def test_classes_are_listed_plotted_and_chosen(dashboard):
    page = dashboard(SERVING)
    rows = page.role("table", "Classes of steps").get_by_role("row")
    expect(rows).to_have_count(4)
    plot = page.role("img", "Step time against tokens")
    expect(plot.locator("circle").first).to_be_visible()
    page.role("radio", "Batch size").click()
    expect(page.role("img", "Step time against batch size")).to_be_visible()

    expect(page.role("button", "Steps: Automatic")).to_be_visible()
    page.pick("Steps", "all")
    expect(page.frame.get_by_role("heading", level=1)).to_contain_text("Steps differ by class")
    page.pick("Steps", "prefill")
    expect(page.frame.get_by_role("heading", level=1)).to_contain_text("A prefill step takes")
    expect(rows).to_have_count(2)
    page.role("tab", "Kernel").click()
    top = page.api("kernels", step_class="prefill")["rows"][0]
    assert top["calls"] != page.api("kernels")["rows"][0]["calls"]
    expect(page.rows("Kernels").first).to_contain_text(f"{top['calls']:,}")


def test_compare_lists_each_class_and_takes_one(dashboard, scratch):
    board, logdir = scratch
    server(logdir / "server-a" / "synthetic.json")
    server(logdir / "server-b" / "synthetic.json", 90_000, 4_000)
    page = dashboard("server-a", board=board)
    page.open("server-b", tab="compare", **{"compare.baseline": "run:server-a"})
    table = page.role("table", "The median step of each class")
    expect(table.get_by_role("row").nth(1)).to_contain_text("slower")
    page.pick("Steps", "prefill")
    expect(page.role("region", "Verdict")).to_contain_text("slower: median prefill step time")
