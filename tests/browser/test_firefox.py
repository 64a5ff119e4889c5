"""A smoke test in Firefox: every tab, and the gestures that depend most on the browser."""

from functools import partial

import pytest

from tests.browser.dashboard import PREFIX
from tests.support.firefox import FIREFOX, launch_firefox
from tests.support.tensorboard import wait_for

pytestmark = pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")

GPU = "synthetic-resnet18-gpu"
ROW = ".grid-body [role=row]"


class Page:
    def __init__(self, firefox, board, run, tab):
        self.firefox = firefox
        profile = wait_for(
            lambda: next((row["id"] for row in board.profiles() if row["run"] == run), None), run
        )
        self.api = partial(board.api, profile=profile)
        firefox.navigate("about:blank")
        firefox.navigate(f"{board.url}#multiprof&{PREFIX}profile={profile}&{PREFIX}tab={tab}")
        firefox.switch_to_frame(self.find('iframe[src*="multiprof"]'))
        self.find("[role=tabpanel]")
        self.run("""
            window.problems = [];
            for (const type of ["error", "unhandledrejection", "securitypolicyviolation"])
              addEventListener(type, (e) => problems.push(`${type}: ${e.message ?? e.reason}`));
        """)

    def find(self, selector):
        return self.firefox.find_element("css selector", selector)

    def run(self, script, *arguments):
        return self.firefox.execute_script(script, arguments, sandbox=None)

    def wait_for_text(self, selector, text):
        read = "return document.querySelector(arguments[0])?.textContent ?? ''"
        wait_for(lambda: text in self.run(read, selector), f"{text!r} in {selector}")

    def mouse(self):
        return self.firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})

    def check(self):
        assert self.run("return problems") == []
        assert self.run("return document.querySelector('[role=alert]')?.textContent") is None
        tab = self.find("[role=tabpanel]")
        assert tab.get_property("scrollWidth") <= tab.get_property("clientWidth")


@pytest.fixture(scope="module")
def open_page(samples, tmp_path_factory):
    with launch_firefox(tmp_path_factory.mktemp("firefox")) as firefox:
        yield lambda run, tab: Page(firefox, samples, run, tab)


def test_every_tab_draws(open_page):
    page = open_page(GPU, "overview")
    page.wait_for_text("h1", "A step takes")
    page.check()
    for tab in ("operator", "kernel", "module", "memory", "distributed", "compare"):
        page.find(f"#tab-{tab}").click()
        assert page.find(f"[aria-labelledby=tab-{tab}] {ROW}").is_displayed()
        page.check()
    for run, tab, text in (
        ("python-cprofile", "python", "run_backward"),
        ("torch-dot-product", "benchmark", "bmm"),
    ):
        page = open_page(run, tab)
        page.wait_for_text("[role=tabpanel]", text)
        page.check()


def test_the_timeline_draws_zooms_selects_and_goes_back(open_page):
    page = open_page(GPU, "trace")
    canvas = page.find("canvas[aria-label=Events][aria-busy=false]")
    is_drawn = """const [c] = arguments;
        return c.getContext("2d").getImageData(0, 0, c.width, c.height).data.includes(255)"""
    wait_for(lambda: page.run(is_drawn, canvas), "the events to be drawn")

    stream = page.firefox.find_element("xpath", "//*[@class='trace-label'][.='stream 7']").rect
    copy = page.api("transfers", sort="total_ns", order="desc")["rows"][0]["longest_event"]
    span = page.api("trace_event", event=copy)["span"]
    middle = (span["start_ns"] + span["duration_ns"] / 2) / page.api("trace_outline")["end_ns"]
    x, y = round(canvas.rect["x"] + canvas.rect["width"] * middle), round(stream["y"] + 12)
    page.mouse().pointer_move(x, y).click().click().perform()
    page.wait_for_text("[aria-label='Related events']", "Launched by")
    page.wait_for_text(".trace-corner", " of ")

    page.mouse().pointer_move(x, y - 60).pointer_down().pointer_move(
        round(canvas.rect["x"]) + 5, y - 60
    ).pointer_up().perform()
    assert page.find(f".trace-range {ROW}").is_displayed()
    page.run("parent.history.go(-2)")
    page.wait_for_text(".trace-corner", "Showing all")
    page.check()
