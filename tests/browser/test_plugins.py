import shutil

from playwright.sync_api import expect

from tests.integration.test_example_reader import PROFILE
from tests.support.plugins import SPANS, SPANS_READER, install_example, write_plugin
from tests.support.tensorboard import run_tensorboard


def test_the_example_reader_fills_the_tabs_beside_broken_plugins(dashboard, tmp_path):
    site, logdir = install_example(tmp_path), tmp_path / "logs"
    write_plugin(site, "print('loading', flush=True)\nraise SystemExit(1)", module="exiting")
    write_plugin(site, SPANS_READER.replace("int(row[2])", "-1"))
    shutil.copytree(PROFILE.parent, logdir / "onnx")
    (logdir / "job.spans").write_text(SPANS)
    with run_tensorboard("--logdir", logdir, env={"PYTHONPATH": str(site)}) as board:
        page = dashboard("onnx", board=board)
        expect(page.frame.get_by_role("heading", level=1)).to_contain_text("A step takes 61.8 µs")
        page.frame.get_by_role("button", name="1 notice").click()
        expect(page.frame.locator(".problems")).to_contain_text("the plug-in exiting 1.0")
        page.page.keyboard.press("Escape")
        page.role("tab", "Operator").click()
        expect(page.rows("Operators").first).to_contain_text("Sigmoid")
        expect(page.rows("Operators").first).to_contain_text("200 µs")

        longest = page.api("operators")["rows"][0]["longest_event"]
        page.open("onnx", tab="trace", **{"trace.event": longest})
        expect(page.role("img", "Events")).to_have_attribute("aria-busy", "false")
        for text in ("156 µs", "Sigmoid_0", "[3, 4, 5]"):
            expect(page.role("tabpanel")).to_contain_text(text)

        page.open(".")
        expect(page.role("alert")).to_contain_text("spans-reader 1.0 failed to read it")
        page.page.goto("about:blank")
