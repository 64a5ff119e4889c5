from playwright.sync_api import expect

from tests.support.traces import operator, write_trace

GPU = "synthetic-resnet18-gpu"


def expect_rows(page, table, count):
    expect(page.role("grid", table)).to_have_attribute("aria-rowcount", str(count + 1))


def test_a_phase_leads_to_its_operators_their_roofline_and_the_trace(dashboard):
    page = dashboard(GPU)
    page.role("region", "Phases").get_by_role("link", name="Backward").first.click()
    expect_rows(page, "Operators", page.api("operators", phase="backward")["page"]["total"])
    step = page.api("overview")["steps"][1]["name"]
    page.pick("Step", step)
    page.role("radio", "Efficiency").click()
    rows = page.api("efficiency", phase="backward", step=step)["rows"]
    expect(page.frame.locator(".scatter circle")).to_have_count(len(rows))
    expect_rows(page, "Efficiency", len(rows))
    page.rows("Efficiency").first.get_by_role("link").click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    assert page.state()["trace.event"] == str(rows[0]["longest_event"])


def test_a_roof_is_drawn_only_once_a_peak_is_given(dashboard):
    narrow = {"viewport": {"width": 1024, "height": 1000}}
    state = {"tab": "operator", "operator.view": "efficiency"}
    page = dashboard("nnabla-lenet", context=narrow, **state)
    expect(page.frame.locator(".scatter circle").first).to_be_visible()
    expect(page.frame.locator(".operator-roof")).to_have_count(0)
    page.role("textbox", "Peak TFLOP/s").fill("0.2")
    page.role("textbox", "Peak TFLOP/s").press("Enter")
    expect(page.frame.locator(".operator-roof")).to_contain_text("200 GFLOP/s")
    expect(page.role("columnheader", "Of roof")).to_be_in_viewport(ratio=1)


def test_a_family_keeps_only_its_kernels(dashboard):
    page = dashboard(GPU, tab="kernel")
    page.role("region", "Kernel families").get_by_role("button", name="Convolution").click()
    expect_rows(page, "Kernels", page.api("kernels", family="convolution")["page"]["total"])


def test_a_named_mark_reaches_other_tabs_and_is_set_aside_where_it_fails(dashboard, scratch):
    board, logdir = scratch
    events = [operator(f"batch {n}", 100 * n, 100 * n + 90) for n in range(3)]
    write_trace(logdir / "batches" / "synthetic.json", [*events, operator("only", 110, 120)])
    write_trace(logdir / "no-batches" / "synthetic.json", [operator("mm", 0, 10)])
    page = dashboard("batches", board=board)
    page.role("button", "Step mark: None").click()
    field = page.role("combobox", "Name of the range")
    field.fill("epoch")
    field.press("Enter")
    expect(page.role("alert")).to_contain_text("no range is named 'epoch'")
    field.fill("batch *")
    field.press("Enter")
    expect(page.frame.get_by_role("heading", level=1)).to_contain_text("A step takes 90 µs")
    assert page.state()["step_mark"] == "batch *"

    page.role("radio", "Table").click()
    page.role("link", "batch 1").click()
    window = page.api("overview", step_mark="batch *")["steps"][1]["start_ns"]
    assert page.state()["trace.from"] == str(window)
    page.role("tab", "Operator").click()
    page.pick("Step", "batch 1")
    expect_rows(page, "Operators", 2)

    page.open("no-batches", step_mark="batch *")
    expect(page.frame.get_by_role("heading", level=1)).to_contain_text("has no steps")
    expect(page.role("region", "Warnings")).to_contain_text("step mark in the address is not used")
