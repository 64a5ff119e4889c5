from playwright.sync_api import expect

from tests.analysis.operators.test_mfu import job, launched
from tests.support.tensorboard import run_tensorboard

CARD, FLOPS = "Model FLOPs utilization", "Model FLOPs per step and device"


def test_given_flops_belong_to_their_profile_and_reach_all_runs(dashboard, tmp_path):
    job(tmp_path / "eager")
    job(tmp_path / "graphs", lambda at: launched(at, "bf16_gemm", call="cudaGraphLaunch"))
    with run_tensorboard("--logdir", tmp_path) as board:
        page = dashboard("graphs", board=board)
        card, tile = page.role("region", CARD), page.frame.locator(".tile", has_text="MFU")
        expect(card).to_contain_text("CUDA graphs record no shapes")
        expect(tile).to_have_count(0)
        for text, shown in (("lots", "Not used"), ("1.56e11", "is 50%")):
            page.role("textbox", FLOPS).fill(text)
            page.role("textbox", FLOPS).press("Enter")
            expect(card).to_contain_text(shown)
        page.page.reload()
        expect(tile).to_contain_text("50%")

        page.pick("Run", "eager")
        expect(tile).to_contain_text("25%")
        expect(page.role("textbox", FLOPS)).to_have_value("")
        page.role("tab", "Compare").click()
        expect(page.rows("Runs").filter(has_text="eager")).to_contain_text("25%")
        expect(page.rows("Runs").filter(has_text="graphs")).to_contain_text("50%")
        page.page.goto("about:blank")
