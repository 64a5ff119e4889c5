import shutil

from playwright.sync_api import expect

from tests.analysis.jobs import RECORDED
from tests.support.traces import event, kernel, launch, operator, step, write_trace

GPU = "synthetic-resnet18-gpu"


def test_findings_are_ranked_and_lead_to_their_evidence(dashboard):
    page = dashboard(GPU, context={"viewport": {"width": 1024, "height": 768}})
    rows = page.api("findings")["rows"]
    assert "straggler" in [row["rule"] for row in rows]
    card = page.role("region", "Findings")
    messages = [row["message"].replace("`", "") for row in rows]
    expect(card.get_by_role("heading", level=3)).to_have_text(messages)
    assert page.frame.locator("#tab-panel").evaluate("e => e.scrollWidth <= e.clientWidth")

    link = next(row["link"] for row in rows if row["rule"] == "pageable-copies")
    card.get_by_role("link", name=link["label"]).click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    assert page.state()["trace.event"] == link["state"]["event"]


def test_a_profiles_own_findings_do_not_wait_for_the_other_ranks(dashboard):
    page = dashboard("nnabla-lenet")
    card = page.role("region", "Findings")
    expect(card).to_contain_text("Convolution")
    loading = '{"progress": 0.1, "stage": "Read 1 of 4 profiles"}'
    page.page.route(
        "**/api/findings?*",
        lambda route: route.fulfill(status=202, content_type="application/json", body=loading),
    )
    page.open(GPU)
    expect(card.get_by_role("status")).to_contain_text("Looking for a straggler")
    expect(card).to_contain_text("The device waits for data")
    page.page.unroute("**/api/findings?*")
    expect(card).to_contain_text("keep waiting for rank 2")


def test_a_gap_opens_in_the_trace(dashboard):
    page = dashboard(GPU)
    idle = page.api("idle")
    expect(page.role("region", "Where the device idles")).to_contain_text(idle["headline"])
    expect(page.role("region", "Data loading")).to_contain_text("the trace cannot hold their work")
    page.rows("Longest gaps").first.click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    gap, state = idle["gaps"][0], page.state()
    assert float(state["trace.from"]) <= gap["start_ns"] < float(state["trace.to"])


def test_data_loading_by_transform_and_by_operator(dashboard):
    page = dashboard("torch-cnn")
    table = page.role("grid", "Work while loading")
    expect(table).to_contain_text("aten::sub, aten::div")
    page.role("radio", "By operator").click()
    top = next(row for row in page.api("dataloading")["rows"] if row["kind"] == "operator")
    expect(page.rows("Work while loading").first).to_contain_text(top["name"])
    expect(page.role("region", "Where the device idles")).to_have_count(0)


def test_inferred_steps_are_not_called_a_mark(dashboard, scratch):
    board, logdir = scratch
    events = [event("user_annotation", "iteration", 1000 * n, 1000 * n + 990) for n in range(6)] + [
        operator("aten::mm", 1000 * n + 10, 1000 * n + 900) for n in range(6)
    ]
    write_trace(logdir / "inferred" / "synthetic.json", events)
    page = dashboard("inferred", board=board)
    expect(page.frame.get_by_role("button", name="Steps inferred from:")).to_contain_text(
        "iteration"
    )
    expect(page.role("tabpanel")).to_contain_text("of 6 inferred steps")


def test_totals_beside_a_single_step_say_that_they_are_of_the_whole_trace(dashboard, scratch):
    board, logdir = scratch
    events = [kernel("earlier", 1, 0, 90), step(1, 100, 200), operator("aten::mm", 100, 120)]
    events += [launch(2, 105, 110), kernel("gemm", 2, 110, 190)]
    write_trace(logdir / "one-step" / "synthetic.json", events)
    page = dashboard("one-step", board=board)
    expect(page.frame.locator(".tile", has_text="Device time")).to_contain_text("whole trace")
    expect(page.role("region", "Top kernels")).to_contain_text("whole trace")


def test_a_slow_callback_leads_to_its_function(dashboard, scratch):
    board, logdir = scratch
    shutil.copytree(RECORDED / "torch213-slow-callback", logdir / "slow-callback")
    page = dashboard("slow-callback", board=board)
    card = page.role("region", "Findings")
    expect(card).to_contain_text("upload_metrics at hf.py:16 takes 107 ms per step")
    card.get_by_role("link", name="Show the function").click()
    expect(page.role("tab", "Python")).to_have_attribute("aria-selected", "true")
    expect(page.role("grid", "Called by")).to_contain_text("on_step_end")
