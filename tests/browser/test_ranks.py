"""Several ranks on one timeline."""

import json

import pytest
from playwright.sync_api import expect

from tests.analysis.distributed.jobs import late, simulate, write_job
from tests.browser.test_trace import drag
from tests.support.traces import operator

# From the top of the canvas, with three ranks: a heading, the stream and the thread's two lanes.
RANK_HEIGHT, HEADING_Y, STREAM_Y = 90, 12, 36


@pytest.fixture
def ranks(dashboard, scratch):
    """Rank 2 is 3 ms late, and rank 1's recording begins 2 ms before the others'."""
    board, logdir = scratch
    if not (logdir / "together").exists():
        job = simulate(3, 4, late(2))
        job[1][0].append(operator("only_on_rank_1", -2000, -100))
        write_job(logdir.with_name("unseen-together"), job).rename(logdir / "together")

    def open_ranks(tab="trace", **state):
        return dashboard("together", board=board, tab=tab, **state)

    return open_ranks


def settled(page):
    expect(page.role("note", "Alignment")).to_contain_text("pale part")
    expect(page.role("img", "Events")).to_have_attribute("aria-busy", "false")
    return page


def test_chosen_ranks_are_aligned_and_the_late_one_can_be_added(ranks):
    page = ranks()
    page.role("button", "Ranks to show").click()
    page.role("checkbox", "Rank 1").check()
    page.page.keyboard.press("Escape")
    expect(page.role("note", "Alignment")).to_contain_text("rank 1's clock is 7.65 s ahead")
    page.page.reload()
    settled(page).role("group", "Tracks").press("]")
    across = page.role("region", "Across ranks")
    expect(across).to_contain_text("Rank 2 came last of 3, 3.00 ms after the first")
    across.get_by_role("button", name="Rank 2").click()
    expect(page.role("region", "Details")).to_contain_text("Track Rank 2")
    assert page.state()["trace.ranks"] == "all"


def test_a_click_a_range_and_a_search_name_their_rank(ranks):
    page = settled(ranks(**{"trace.ranks": "all", "trace.from": -2_000_000, "trace.to": 8_000_000}))
    box, details = page.role("img", "Events").bounding_box(), page.role("region", "Details")

    def point(ms, rank, y):
        return box["x"] + box["width"] * (ms + 2) / 10, box["y"] + rank * RANK_HEIGHT + y

    page.page.mouse.click(*point(4.5, 2, STREAM_Y))
    expect(details).to_contain_text("Track Rank 2")
    expect(details).to_contain_text("Start 4.000")
    page.page.mouse.click(*point(7, 1, HEADING_Y))
    expect(details).to_contain_text("Track Rank 1")
    expect(page.role("region", "Across ranks")).to_be_visible()

    drag(page, point(-1.5, 1, STREAM_Y), point(-0.5, 1, STREAM_Y))
    expect(page.frame.get_by_role("heading", name="What ran on Rank 1")).to_be_visible()
    expect(page.rows("What ran in the range")).to_contain_text(["only_on_rank_1"])

    search = page.role("searchbox", "Search events")
    search.fill("gemm")
    presses = [("Enter", 1, 0), ("Enter", 2, 1), ("Enter", 3, 2), ("Shift+Enter", 2, 1)]
    for key, position, rank in [*presses, ("Shift+Enter", 1, 0), ("Shift+Enter", 12, 2)]:
        search.press(key)
        expect(page.role("search")).to_contain_text(f"{position} of 12 matches")
        expect(details).to_contain_text(f"Track Rank {rank}")


@pytest.mark.parametrize("tab", ["overview", "distributed"])
def test_the_straggler_leads_to_its_call_on_all_ranks(ranks, tab):
    page = ranks(tab)
    page.role("link", "See rank 2 come late").click()
    expect(page.role("region", "Across ranks")).to_contain_text("Rank 2 came last")
    expect(page.role("region", "Details")).to_contain_text("Track Rank 2")
    expect(page.role("group", "Tracks").get_by_role("button", name="Rank")).to_have_count(3)


def test_distributed_shows_the_stages_of_a_pipeline(dashboard):
    page = dashboard("torch-pipeline", tab="distributed")
    expect(page.role("region", "Pipeline")).to_contain_text("inferred")
    expect(page.rows("Process groups")).to_contain_text(["pipeline"])


def test_distributed_names_a_window_without_steps_for_what_it_is(dashboard):
    page = dashboard("torch-pipeline", tab="distributed", **{"from": "500ms", "to": "700ms"})
    expect(page.frame.get_by_text("% of the chosen part").first).to_be_visible()
    expect(page.frame.get_by_text("No steps are marked")).to_have_count(0)


def test_several_windows_in_one_request_are_those_of_single_requests(samples):
    ids = [row["id"] for row in samples.profiles() if row["run"] == "torch-pipeline"]
    window = {"start_ns": 0, "pixel_ns": 10**7, "pixels": 100, "lanes": [0, 1]}
    asked = json.dumps([{"profile": each, **window} for each in ids])
    singles = [samples.api("trace_window", profile=each, **window) for each in ids]
    assert samples.api("trace_windows", windows=asked)["windows"] == singles
    assert len(singles) == 2
    for bad in ("", "[1]", "%5B%7B%7D%5D"):
        reply = samples.get(f"data/plugin/multiprof/api/trace_windows?windows={bad}")
        assert reply.status == 400
