import pytest
from playwright.sync_api import expect

from tests.analysis.distributed.jobs import late, simulate, write_job


def test_the_straggler_is_explained_and_leads_to_its_profile(dashboard):
    narrow = {"viewport": {"width": 1024, "height": 768}}
    page = dashboard("synthetic-resnet18-gpu", tab="distributed", context=narrow)
    job = page.api("distributed")
    expect(page.frame.get_by_role("heading", level=1)).to_have_text(job["headline"])
    expect(page.role("region", "Straggler")).to_contain_text("Data loading")
    expect(page.rows("Ranks")).to_have_count(4)
    assert page.frame.locator("#tab-panel").evaluate("e => e.scrollWidth <= e.clientWidth")

    expect(page.rows("Collectives")).to_have_count(1)
    expect(page.rows("Collectives")).to_contain_text("7.4")
    page.role("radio", "By message size").click()
    expect(page.rows("Collectives")).to_have_count(3)

    page.role("link", "Open rank 2").click()
    expect(page.role("tab", "Overview")).to_have_attribute("aria-selected", "true")
    assert page.state()["profile"] == job["rows"][2]["link"]


def test_many_ranks_are_drawn_in_bands_that_open(dashboard, scratch):
    board, logdir = scratch
    write_job(logdir.with_name("unseen-ranks"), simulate(40, 3, late(27))).rename(logdir / "ranks")
    page = dashboard("ranks", board=board, tab="distributed")
    heat_map = page.role("region", "Ranks by step")
    band = heat_map.get_by_role("button", name="Ranks 26 to 27 straggler 27")
    heat_map.get_by_role("link", name="of Rank 27 in Trace").hover()
    expect(page.frame.get_by_role("tooltip")).to_contain_text("Rank 27: 1")
    band.click()
    expect(heat_map.get_by_role("link", name="in Trace")).to_have_count(2)
    heat_map.get_by_role("link", name="Rank 27 straggler").click()
    expect(page.role("tab", "Overview")).to_have_attribute("aria-selected", "true")
    assert page.state()["profile"] == page.api("distributed")["rows"][27]["link"]


def test_a_slow_call_opens_in_the_trace_of_its_rank(dashboard):
    page = dashboard("synthetic-resnet18-gpu", tab="distributed")
    job = page.api("distributed")
    row = next(at for at, call in enumerate(job["slowest"]) if call["rank"] != 0)
    call = job["slowest"][row]
    page.rows("Slowest calls").nth(row).click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    state = page.state()
    assert (state["profile"], state["trace.event"]) == (call["link"], str(call["event"]))
    expect(page.frame.get_by_text("AllReduce").first).to_be_visible()

    page.page.go_back()
    page.rows("Collectives").first.click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    assert page.state()["trace.event"] == str(job["slowest"][0]["event"])


@pytest.mark.parametrize("by_keys", [False, True])
def test_a_cell_opens_that_step_of_that_rank(dashboard, by_keys):
    page = dashboard("synthetic-resnet18-gpu", tab="distributed")
    job = page.api("distributed")
    cells = page.role("region", "Ranks by step").get_by_role("link", name="of Rank 2 in Trace")
    if by_keys:
        cells.press("ArrowRight")
        cells.press("Enter")
    else:
        width = cells.bounding_box()["width"] / len(job["heat_map"]["columns"])
        cells.click(position={"x": 1.5 * width, "y": 5})
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    state, step = page.state(), page.api("overview")["steps"][1]
    assert state["profile"] == job["rows"][2]["link"]
    window = int(state["trace.from"]), int(state["trace.to"])
    assert window == (step["start_ns"], step["start_ns"] + step["duration_ns"])
    expect(page.frame.get_by_role("tooltip")).to_be_hidden()


def test_a_run_without_communication_says_how_to_record_it(dashboard):
    page = dashboard("torch-cnn", tab="distributed")
    expect(page.frame.get_by_role("heading", name="No communication")).to_be_visible()
    expect(page.frame.get_by_text("on every rank")).to_be_visible()
