"""Moving between profiles and tabs."""

import pytest
from playwright.sync_api import expect

from tests.support.tensorboard import run_tensorboard
from tests.support.traces import operator, step, write_trace

GPU = "synthetic-resnet18-gpu"
DRAWN_TEXT = """(button) => {
  const name = button.querySelector("bdi");
  const { left, right } = name.parentElement.getBoundingClientRect();
  const range = document.createRange();
  return [...name.textContent].filter((_, at) => {
    range.setStart(name.firstChild, at);
    range.setEnd(name.firstChild, at + 1);
    const box = range.getBoundingClientRect();
    return box.left >= left - 1 && box.right <= right + 1;
  }).join("");
}"""


def test_a_step_mark_stays_with_its_job_and_shows_where_it_acts(dashboard, scratch):
    board, logdir = scratch
    events = [step(1, 0, 900), operator("layer", 10, 50), operator("layer", 100, 140)]
    write_trace(logdir / "mark-other" / "synthetic.json", events)
    for rank in range(2):
        header = {"distributedInfo": {"rank": rank, "world_size": 2}}
        write_trace(logdir / "mark-job" / f"rank{rank}.json", events, **header)
    page = dashboard("mark-job", board=board)
    headline, bar = page.frame.get_by_role("heading", level=1), page.role("region", "Step mark")
    page.frame.get_by_role("button", name="Step mark:").click()
    page.role("combobox", "Name of the range").fill("layer")
    page.role("button", "Apply").click()
    expect(headline).to_contain_text("A step takes 40")

    page.pick("Run", "mark-other")
    expect(headline).to_contain_text("A step takes 900 µs")
    expect(bar).to_have_count(0)
    page.pick("Run", "mark-job")
    page.pick("Worker", "rank1")
    page.page.reload()
    expect(headline).to_contain_text("A step takes 40")

    page.role("tab", "Python").click()
    expect(bar).to_have_count(0)
    page.role("tab", "Operator").click()
    expect(bar).to_contain_text("layer")
    page.role("button", "Clear the mark").click()
    expect(bar).to_have_count(0)
    page.role("tab", "Overview").click()
    expect(headline).to_contain_text("A step takes 900 µs")
    assert not any(key.startswith("step_mark") for key in page.state())


def test_an_opened_row_stays_for_another_worker_but_not_for_another_run(dashboard):
    page = dashboard(GPU, tab="operator", **{"operator.search": "conv"})
    details = page.role("region", "Details")
    page.rows("Operators").first.get_by_role("gridcell").first.click()
    page.pick("Worker", "rank2")
    expect(page.rows("Operators").first).to_be_visible()
    expect(details).to_be_visible()
    page.pick("Run", "torch-cnn")
    expect(page.rows("Operators").first).to_contain_text("conv")
    expect(details).to_have_count(0)
    page.page.go_back()
    expect(details).to_be_visible()


def test_back_returns_to_where_the_page_and_its_table_were_scrolled(dashboard):
    page = dashboard(GPU, context={"viewport": {"width": 1280, "height": 640}})

    def scroll(scroller, top):
        scroller.hover(position={"x": 8, "y": 60})
        page.page.mouse.wheel(0, top)
        expect(scroller).to_have_js_property("scrollTop", top)

    panel, table = page.role("tabpanel"), page.role("grid", "Operators")
    expect(page.role("region", "Devices and recording")).to_be_attached()
    scroll(panel, 500)
    page.role("tab", "Operator").click()
    expect(page.rows("Operators").first).to_be_visible()
    scroll(table, 600)
    page.pick("Run", "torch-cnn")
    expect(table).to_have_js_property("scrollTop", 0)

    page.page.go_back()
    expect(table).to_have_js_property("scrollTop", 600)
    expect(page.rows("Operators").and_(page.frame.locator('[aria-rowindex="24"]'))).to_be_visible()
    page.page.go_back()
    expect(panel).to_have_js_property("scrollTop", 500)
    page.role("tab", "Operator").click()
    expect(table).to_have_js_property("scrollTop", 0)


@pytest.mark.parametrize(
    ("run", "dimmed"),
    [
        (GPU, ["Python", "Benchmark"]),
        (
            "nnabla-resnet",
            ["Kernel", "Trace", "Memory", "Distributed", "What-if", "Python", "Benchmark"],
        ),
    ],
)
def test_tabs_without_data_are_dimmed_and_still_say_why(dashboard, run, dimmed):
    page = dashboard(run)
    expect(page.frame.locator('[role="tab"][aria-description]')).to_have_text(dimmed)
    expect(page.role("tab", "Python")).not_to_have_css("opacity", "1")
    page.role("tab", "Python").click()
    expect(page.role("tabpanel")).to_contain_text("no times of Python functions")


@pytest.mark.parametrize("end", ["", "/tensorboard/profiler-output-of-the-training-job"])
def test_long_names_show_the_part_that_tells_them_apart(dashboard, tmp_path, end):
    start = "experiments/2025-03-llama-70b-pretraining-with-context-parallelism/sweep-of-rates"
    for seed in range(60):
        for stamp in (1700000000001, 1700000000002):
            name = f"gpu-cluster-east-2-node-0417.internal_12345.{stamp}.pt.trace.json"
            write_trace(tmp_path / f"{start}-seed{seed}{end}" / name, [operator("mm", 0, 5)])
    with run_tensorboard("--logdir", tmp_path) as board:
        narrow = {"viewport": {"width": 1024, "height": 768}}
        page = dashboard(f"{start}-seed17{end}", board=board, context=narrow)
        expect(page.role("button", "Open the newest")).to_be_visible()
        drawn = {
            label: page.frame.get_by_role("button", name=f"{label}:").evaluate(DRAWN_TEXT)
            for label in ("Run", "Worker", "Span")
        }
        page.role("tab", "Compare").click()
        candidate = page.frame.get_by_role("button", name="Candidate:")
        assert candidate.evaluate(DRAWN_TEXT).endswith("of-rates-seed17")
        page.role("tabpanel").locator(".message button").click()
        assert page.rows("Runs").first.evaluate(DRAWN_TEXT).endswith("rates-seed0")
    assert drawn["Run"].endswith("of-rates-seed17")
    assert drawn["Worker"].endswith("internal_12345")
    assert drawn["Span"] == "1"
