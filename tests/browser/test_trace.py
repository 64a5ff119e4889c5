import json

import pytest
from playwright.sync_api import expect

from tests.analysis.distributed.jobs import late, simulate, write_job
from tests.support.tensorboard import wait_for
from tests.support.traces import US, event, kernel, launch, operator, step, write_trace

WHOLE = 10_000 * US
EVENTS = [
    step(1, 0, 5000),
    operator("aten::conv2d", 1000, 3000, args={"Note": "<b>text</b>", "Share": 2 / 3}),
    launch(1, 1500, 2000),
    kernel("implicit_gemm", 1, 2500, 4500),
    step(2, 5000, 10_000),
    operator("aten::conv2d", 6000, 7000),
    operator("aten::tiny", 9000, 9001),
]
# From the top of the canvas: a group, a counter, the stream, a group, then the thread's lanes.
STREAM_Y, OPERATOR_Y = 72, 138
LAPTOP = {"viewport": {"width": 1280, "height": 800}}


@pytest.fixture
def trace(dashboard, scratch):
    board, logdir = scratch
    if not (logdir / "timeline").exists():
        write_trace(logdir / "timeline/synthetic.pt.trace.json", EVENTS)

    def open_trace(**state):
        page = dashboard("timeline", board=board, tab="trace", **state)
        expect(page.role("img", "Events")).to_have_attribute("aria-busy", "false")
        return page

    return open_trace


def point(page, microseconds, y):
    """While all is shown."""
    box = page.role("img", "Events").bounding_box()
    return box["x"] + box["width"] * microseconds * US / WHOLE, box["y"] + y


def color_at(page, microseconds, y):
    read = "(c, [x, y]) => [...c.getContext('2d').getImageData(x * c.width, y, 1, 1).data]"
    return page.role("img", "Events").evaluate(read, [microseconds * US / WHOLE, y])


def window_that(page, holds):
    """The window in the address, in microseconds, once it satisfies `holds`."""

    def found():
        state = page.state()
        window = [int(state.get(key, -US)) / US for key in ("trace.from", "trace.to")]
        return window if window[1] > 0 and holds(*window) else None

    return wait_for(found, "the window")


def drag(page, start, end):
    page.page.mouse.move(*start)
    page.page.mouse.down()
    page.page.mouse.move(*end, steps=3)
    page.page.mouse.up()


def test_zooming_and_panning(trace):
    page = trace()
    keyboard, mouse = page.page.keyboard, page.page.mouse
    mouse.move(*point(page, 2500, 300))
    keyboard.down("Control")
    mouse.wheel(0, -200)
    keyboard.up("Control")
    start, end = window_that(page, lambda a, b: b - a < 6000)
    assert (2500 - start) / (end - start) == pytest.approx(0.25, abs=0.01)

    keyboard.down("Shift")
    drag(page, point(page, 6000, 300), point(page, 1000, 300))
    keyboard.up("Shift")
    moved, _ = window_that(page, lambda a, b: a > start)
    assert moved - start == pytest.approx((end - start) / 2, rel=0.02)

    keyboard.press("w")
    start, end = window_that(page, lambda a, b: b - a < 0.7 * (end - start))
    keyboard.press("a")
    window_that(page, lambda a, b: a < start and b < end)
    strip = page.role("img", "The whole timeline").bounding_box()
    drag(page, *((strip["x"] + share * strip["width"], strip["y"] + 9) for share in (0.8, 0.9)))
    window_that(page, lambda a, b: (a, b) == pytest.approx((8000, 9000), abs=20))
    page.pick("Step", "#2")
    window_that(page, lambda a, b: 4800 < a <= 5000 and b == 10_000)
    page.page.reload()
    expect(page.role("button", "Step: ProfilerStep#2")).to_be_visible()


def test_hovering_selecting_and_following_links(trace):
    page = trace()
    details = page.role("region", "Details")
    red, green, blue, opacity = color_at(page, 2600, STREAM_Y)
    assert (opacity, blue > green > red) == (255, True)
    assert color_at(page, 4700, STREAM_Y)[3] == 0
    page.page.mouse.move(*point(page, 9000, OPERATOR_Y))
    expect(page.role("tooltip")).to_contain_text("aten::tiny1.00 µs at 9.000")
    page.page.mouse.click(*point(page, 3500, STREAM_Y))
    expect(details.get_by_role("heading", name="implicit_gemm")).to_be_visible()
    assert page.state()["trace.event"] == "3"
    page.role("link", "Its row in Kernel").click()
    expect(page.rows("Kernels")).to_contain_text(["implicit_gemm"])
    page.page.go_back()

    details.get_by_role("button", name="aten::conv2d").click()
    expect(page.role("region", "Arguments")).to_contain_text("<b>text</b>")
    details.get_by_text("0.667", exact=True).hover()
    expect(page.role("tooltip")).to_have_text(str(2 / 3))
    page.role("link", "Its row in Operator").click()
    expect(page.rows("Operators")).to_contain_text(["aten::conv2d"])
    page.page.go_back()
    expect(page.role("region", "Related events")).to_contain_text("Launchesimplicit_gemm")


def test_a_link_to_an_event_unfolds_it_and_zooms_to_it(trace):
    page = trace(**{"trace.event": 6, "trace.toggled": "g1"})
    window_that(page, lambda a, b: 8990 < a < 9000 < 9001 < b < 9010)
    thread = page.role("button", "thread 1")
    expect(thread).to_have_attribute("aria-expanded", "true")
    thread.click()
    expect(thread).to_have_attribute("aria-expanded", "false")

    page.open("timeline", tab="trace", **{"trace.from": 1000 * US, "trace.to": 1250 * US})
    expect(page.frame.get_by_text("Showing 250 µs of 10.0 ms")).to_be_visible()
    page.open("timeline", tab="trace", **{"trace.event": 99})
    expect(page.role("alert")).to_contain_text("no event number 99")


def test_searching_and_the_table_of_a_range(trace, scratch):
    page = trace()
    search = page.role("searchbox", "Search events")
    search.fill("CONV")
    expect(page.role("search")).to_contain_text("2 matches")
    for key, position, found in (("Enter", 1, "1"), ("Enter", 2, "5"), ("Shift+Enter", 1, "1")):
        search.press(key)
        expect(page.role("search")).to_contain_text(f"{position} of 2 matches")
        assert page.state()["trace.event"] == found

    drag(page, point(page, 5500, 10), point(page, 8000, 10))
    rows = page.rows("What ran in the range")
    expect(rows).to_contain_text(["ProfilerStep*", "aten::conv2d"])
    rows.last.click()
    window_that(page, lambda a, b: (a, b) == (5000, 8000))

    with page.page.expect_download() as started:
        page.role("button", "Export the trace").click()
        page.role("link", "Download JSON for Perfetto").click()
    assert json.loads(started.value.path().read_bytes())["traceEvents"] == EVENTS
    assert started.value.suggested_filename == "timeline-synthetic.trace.json"
    page.role("button", "Export the trace").click()
    file = scratch[1] / "timeline/synthetic.pt.trace.json"
    expect(page.role("dialog", "Export the trace")).to_contain_text(f"multiprof trace {file} -o")


def test_a_search_keeps_a_merged_match_bright(dashboard, scratch):
    board, logdir = scratch
    events = [*EVENTS, operator("aten::speck", 8300, 8301)]  # Clear of the grid's lines.
    write_trace(logdir / "speck/synthetic.pt.trace.json", events)
    page = dashboard("speck", board=board, tab="trace")

    def opacity():
        return max(color_at(page, time, OPERATOR_Y)[3] for time in range(8284, 8320, 6))

    plain = wait_for(opacity, "the merged event")
    page.role("searchbox", "Search events").fill("speck")
    wait_for(lambda: opacity() == 255, "the match to stand out")
    page.role("searchbox", "Search events").fill("conv")
    wait_for(lambda: 0 < opacity() < plain, "the rest to be dimmed")


def test_another_profile_drops_the_selection_and_back_restores_it(trace, scratch):
    write_trace(scratch[1] / "second-timeline/synthetic.pt.trace.json", EVENTS[::-1])
    page = trace(**{"trace.event": 3, "trace.search": "conv"})
    window_that(page, lambda a, b: b < 9000)
    other = page.profile_id("second-timeline")
    page.press_reload()
    first = page.state()
    page.frame.get_by_role("button", name="Run:").click()
    page.frame.get_by_role("option", name="second-timeline").click()
    expect(page.frame.get_by_text("Showing all 10.0 ms")).to_be_visible()
    state = page.state()
    assert (state["profile"], state["trace.search"], "trace.event" in state) == (
        other,
        "conv",
        False,
    )
    page.page.go_back()
    expect(page.role("heading", "implicit_gemm")).to_be_visible()
    assert page.state() == first


def expect_showing(page, text):
    expect(page.frame.get_by_text(f"Showing {text}")).to_be_visible()


def test_back_undoes_a_jump_or_a_run_of_moves(trace):
    page = trace()
    page.pick("Step", "#2")
    expect_showing(page, "5.10 ms of")
    start, _ = window_that(page, lambda a, b: a > 0)
    page.page.mouse.move(*point(page, 5000, 300))
    for _ in range(2):
        page.page.keyboard.press("w")
        start, _ = window_that(page, lambda a, b, before=start: a > before + 500)
    page.role("button", "Show all").click()
    expect_showing(page, "all")
    page.page.go_back()
    window_that(page, lambda a, b: a >= start)
    for text in ("5.10 ms of", "all"):
        page.page.go_back()
        expect_showing(page, text)
    page.page.go_forward()
    expect_showing(page, "5.10 ms of")


def test_back_finds_a_window_that_was_left_at_once(trace):
    page = trace()
    kernel_tab = page.role("tab", "Kernel").bounding_box()
    strip = page.role("img", "The whole timeline").bounding_box()
    drag(page, *((strip["x"] + share * strip["width"], strip["y"] + 9) for share in (0.5, 0.75)))
    page.page.mouse.click(kernel_tab["x"] + 9, kernel_tab["y"] + 9)
    expect(page.role("grid", "Kernels")).to_be_visible()
    page.page.go_back()
    expect_showing(page, "2.50 ms of")


def test_another_worker_opens_on_the_same_moment(dashboard, scratch):
    board, logdir = scratch
    job = simulate(2, 4, late(1))
    job[1][0].append(operator("early", -3000, -2900))
    write_job(logdir / "skewed", job)
    window = {"trace.from": 9000 * US, "trace.to": 9500 * US}
    page = dashboard("skewed", board=board, tab="trace", **window)
    expect_showing(page, "500 µs of")
    page.pick("Worker", "rank1")
    window_that(page, lambda a, b: (a, b) == (12_000, 12_500))
    expect(page.frame.get_by_text("their collectives line them up")).to_be_visible()
    expect_showing(page, "500 µs of")

    page.role("tab", "Kernel").click()
    page.pick("Worker", "rank0")
    page.role("tab", "Trace").click()
    window_that(page, lambda a, b: (a, b) == (9000, 9500))

    page.pick("Worker", "rank1")
    window_that(page, lambda a, b: a == 12_000)
    page.open(**{**page.state(), "trace.from": 0, "trace.to": 100 * US})
    expect_showing(page, "100 µs of")
    page.pick("Worker", "rank0")
    expect(page.frame.get_by_text("not recorded at that moment")).to_be_visible()
    expect_showing(page, "all")


def test_a_double_click_zooms_where_the_panel_opens(dashboard, scratch):
    board, logdir = scratch
    nested = [operator(f"depth{n}", 100 * n, 10_000 - 100 * n) for n in range(30)]
    write_trace(logdir / "deep/synthetic.pt.trace.json", nested)
    page = dashboard("deep", board=board, tab="trace", context=LAPTOP)
    expect(page.role("img", "Events")).to_have_attribute("aria-busy", "false")
    x, y = point(page, 5000, 27 + 24.5 * 18)
    page.page.mouse.click(x, y)
    expect(page.role("heading", "depth24")).to_be_visible()
    assert page.role("region", "Details").bounding_box()["y"] < y
    page.page.mouse.down(click_count=2)
    page.page.mouse.up(click_count=2)
    window_that(page, lambda a, b: (a, b) == (1100, 8900))
    expect(page.role("heading", "depth24")).to_be_visible()


def test_the_panel_shows_a_useful_number_of_rows_and_can_be_resized(dashboard):
    state = {"tab": "trace", "trace.range": "0-50000000"}
    page = dashboard("torch-cnn", context=LAPTOP, **state)
    rows = page.rows("What ran in the range")
    expect(rows.nth(7)).to_be_in_viewport(ratio=1)
    expect(rows.nth(10)).not_to_be_in_viewport()

    bar = page.role("separator", "Resize the panel")
    box = bar.bounding_box()
    drag(page, (600, box["y"] + 5), (600, box["y"] + 5 - 90))
    expect(rows.nth(10)).to_be_in_viewport(ratio=1)
    assert bar.bounding_box()["y"] == pytest.approx(box["y"] - 90, abs=3)
    bar.press("Home")
    expect(rows.nth(2)).not_to_be_in_viewport()


def test_the_profilers_own_marks_are_folded_until_one_is_found(dashboard, scratch):
    board, logdir = scratch
    mark = event("Trace", "PyTorch Profiler (0)", 0, 10_000, pid="Spans", tid="PyTorch Profiler")
    write_trace(logdir / "marks/synthetic.pt.trace.json", [*EVENTS, mark])
    page = dashboard("marks", board=board, tab="trace")
    expect(page.role("button", "Other marks")).to_have_attribute("aria-expanded", "false")
    page.role("searchbox", "Search events").fill("pytorch profiler")
    page.role("searchbox", "Search events").press("Enter")
    expect(page.role("button", "Other marks")).to_have_attribute("aria-expanded", "true")
