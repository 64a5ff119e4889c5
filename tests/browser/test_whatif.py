import json

import pytest
from playwright.sync_api import expect

from tests.analysis.prediction.machine import kernels, run
from tests.support.traces import kernel, launch, operator, step, write_trace

GPU = "synthetic-resnet18-gpu"
KERNEL = "gemm<float, 1>(a=2)"


@pytest.fixture(scope="module")
def jobs(scratch):
    """A step of 5.04 ms, of which 2 ms are loading and 3 ms kernels; and the job once mended."""
    board, logdir = scratch
    program = [("load", 2000), *kernels(KERNEL, 300, 10, python=146), ("item",)]
    program[1] = ("python", 10)
    run(logdir / "stalled", program)
    run(logdir / "mended", program, scales=[{"dataloading": 0.02}])
    return board


def headline(page):
    return page.frame.get_by_role("heading", level=1)


def test_from_a_finding_to_sliders_and_back(dashboard, jobs):
    page = dashboard("stalled", board=jobs)
    finding = page.frame.locator("[data-rule=input-bound]")
    expect(finding).to_contain_text("saves 2.00 ms")
    finding.get_by_role("link", name="Open in What-if").click()
    expect(headline(page)).to_have_text(
        "The step: 5.04 ms → 3.04 ms (40% less); then the kernels bound it."
    )
    expect(page.role("region", "Assumptions")).to_contain_text("Data loading: no time at all.")

    page.role("slider", "All kernels but communication").fill("0.25")
    expect(headline(page)).to_contain_text("then the host bounds it")
    expect(page.role("region", "Where the gain stops")).to_contain_text("all but stops at 2×")
    assert json.loads(page.state()["whatif.change"]) == ["dataloading=0", "kernels=0.25"]

    page.page.go_back()
    expect(headline(page)).to_contain_text("3.04 ms")
    page.role("button", "Reset").click()
    page.role("checkbox", "Reading a device value no longer blocks the host").check()
    expect(headline(page)).to_contain_text("The step: 5.04 ms →")
    assert page.state()["whatif.change"] == '["no-syncs"]'


def test_from_a_kernel_and_from_the_critical_path(dashboard, jobs):
    page = dashboard("stalled", board=jobs, tab="kernel", **{"kernel.open": KERNEL})
    expect(page.role("grid", "Kernels")).to_contain_text("Critical path")
    page.role("link", "What if it were twice as fast?").click()
    expect(headline(page)).to_contain_text("5.04 ms → 3.5")
    page.rows("Critical path").filter(has_text="DataLoader").click()
    expect(headline(page)).to_contain_text("5.04 ms → 2.5")
    page.role("button", f"Remove kernel:{KERNEL}").click()
    expect(headline(page)).to_contain_text("5.04 ms → 4.04 ms")


@pytest.mark.parametrize(
    ("sample", "state", "link"),
    [
        (
            GPU,
            {"tab": "operator", "operator.open": "aten::conv2d"},
            "What if it were twice as fast?",
        ),
        (
            GPU,
            {"tab": "kernel", "kernel.family": "convolution"},
            "What if they were twice as fast?",
        ),
        ("torch-cnn", {"tab": "module"}, "What if"),
    ],
)
def test_from_an_operator_a_family_or_a_module(dashboard, sample, state, link):
    page = dashboard(sample, **state)
    page.role("link", link).first.click()
    expect(page.role("region", "Assumptions")).to_contain_text("2× as fast")
    answer = page.api("whatif", change=page.state()["whatif.change"])
    expect(headline(page)).to_have_text(answer["headline"])
    assert answer["rows"][0]["covered_ns"] > 0


def test_a_change_of_another_job_is_named_and_can_be_removed(dashboard, jobs):
    page = dashboard("stalled", board=jobs, tab="whatif", **{"whatif.change": "kernel:absent=0.5"})
    expect(page.role("alert")).to_contain_text("'kernel:absent=0.5' matches nothing")
    page.role("button", "Remove kernel:absent").click()
    expect(headline(page)).to_contain_text("The step takes 5.04 ms")


def test_a_table_has_no_prediction_and_offers_none(dashboard):
    page = dashboard("nsys-ampere", tab="whatif")
    expect(page.role("tabpanel")).to_contain_text("A replay needs a timeline")
    page.role("tab", "Kernel").click()
    page.rows("Kernels").first.click()
    expect(page.role("region", "Details")).to_be_visible()
    expect(page.role("link", "What if it were twice as fast?")).to_have_count(0)


def test_trace_dims_what_is_off_the_path(dashboard, jobs):
    page = dashboard("stalled", board=jobs, tab="whatif")
    page.role("link", "Show it in Trace").click()
    canvas = page.frame.locator("canvas[aria-label=Events][aria-busy=false]")
    count_faint = """c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data
        .filter((value, at) => at % 4 === 3 && value > 40 && value < 70).length"""
    dimmed = canvas.evaluate(count_faint)
    with page.page.expect_response(lambda r: "trace_window" in r.url and r.status == 200):
        page.role("checkbox", "Critical path").uncheck()
    assert canvas.evaluate(count_faint) < dimmed / 10


def test_compare_shows_the_predicted_saving_beside_the_measured(dashboard, jobs):
    page = dashboard("mended", board=jobs, tab="compare", **{"compare.baseline": "run:stalled"})
    card = page.role("region", "Findings that are gone")
    expect(card).to_contain_text("Predicted saving2.0")
    expect(card).to_contain_text("Measured saving1.96 ms")


def test_a_large_profile_gets_the_critical_column_on_request(dashboard, scratch):
    board, logdir = scratch
    calls = [operator("aten::view", at, at + 1) for at in range(500_000)]
    work = [step(1, 0, 600_000), launch(1, 500_001, 500_002), kernel("gemm", 1, 500_005, 700_000)]
    write_trace(logdir / "large" / "synthetic.pt.trace.json", calls + work)
    page = dashboard("large", board=board)
    for tab, table in (("Operator", "Operators"), ("Kernel", "Kernels")):
        page.role("tab", tab).click()
        expect(page.rows(table).first).to_be_visible()
        expect(page.role("grid", table)).not_to_contain_text("Critical path")
        page.role("checkbox", "Critical path").check()
        expect(page.role("grid", table)).to_contain_text("Critical path")
