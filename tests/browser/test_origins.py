"""An opened operator or kernel leads on, or says why it cannot."""

from playwright.sync_api import expect

from tests.analysis.stacks.test_origins import LINKED
from tests.support.traces import kernel, write_trace

GPU = "synthetic-resnet18-gpu"


def test_the_footer_adds_up_the_chosen_family(dashboard, scratch):
    board, logdir = scratch
    events = [kernel("sgemm_nn", 1, 0, 248), kernel("elementwise_kernel", 2, 300, 506)]
    write_trace(logdir / "families" / "synthetic.json", events)
    page = dashboard("families", board=board, tab="kernel")
    page.frame.get_by_role("button", name="GEMM").click()
    expect(page.rows("Kernels")).to_have_count(1)
    expect(page.frame.locator(".table-footer .inline-stat")).to_have_text(
        ["GEMM kernels 248 µs", "All kernels 454 µs"]
    )

    page.rows("Kernels").first.get_by_role("gridcell").first.click()
    expect(page.role("note")).to_contain_text(["holds no operators", "holds no Python stacks"])


def test_an_operator_opens_into_its_copies(dashboard):
    page = dashboard(GPU, tab="operator", **{"operator.open": "aten::copy_"})
    copy = page.rows("Kernels of the operator").filter(has_text="Memcpy HtoD")
    copy.get_by_role("gridcell").first.click()
    expect(page.rows("Transfers")).to_contain_text(["Memcpy HtoD"])

    page.open(GPU, tab="operator", **{"operator.open": "aten::empty"})
    expect(page.role("region", "Details")).to_contain_text("It launched no work on the device.")


def test_a_backward_kernel_leads_to_its_forward_stack(dashboard, scratch):
    board, logdir = scratch
    write_trace(logdir / "linked" / "synthetic.json", LINKED)
    page = dashboard("linked", board=board, tab="kernel", **{"kernel.open": "backward"})
    expect(page.role("columnheader", "Backward of")).to_be_visible()
    page.rows("Call stacks").get_by_text("aten::mm").click()
    expect(page.frame.locator(".module-stacks pre")).to_contain_text("net.py:7  forward")

    page.rows("Kernels").get_by_text("launched without an operator").click()
    expect(page.role("note")).to_contain_text("outside every recorded operator")
    expect(page.rows("Call stacks")).to_contain_text(["Net_0"])
