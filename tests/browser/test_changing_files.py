"""The page tells the truth about a logdir that changes under it."""

import pytest
from playwright.sync_api import expect

from tests.support.tensorboard import run_tensorboard, wait_for
from tests.support.traces import operator, step, write_trace

KERNELS = (
    "Time\tTotal Time\tInstances\tAvg\tMed\tMin\tMax\tStdDev\tName\n"
    "100%\t{0} ms\t1\t{0} ms\t{0} ms\t{0} ms\t{0} ms\t0 ns\tgemm\n"
)


def record(path, milliseconds, **header):
    events = [step(1, 0, milliseconds * 1000), operator("aten::mm", 0, milliseconds * 1000)]
    return write_trace(path, events, **header)


def test_a_file_overwritten_at_the_same_size_shows_its_new_numbers(dashboard, scratch):
    board, logdir = scratch
    (logdir / "same-size").mkdir()
    path = logdir / "same-size" / "synthetic.tsv"
    path.write_text(KERNELS.format("3.5"))
    page = dashboard("same-size", board=board, tab="kernel")
    expect(page.rows("Kernels")).to_contain_text(["3.50 ms"])
    path.write_text(KERNELS.format("7.5"))
    expect(page.rows("Kernels")).to_contain_text(["7.50 ms"])


@pytest.mark.parametrize(
    ("content", "cause"), [("", "is empty"), ("\0garbled", "is no longer a profile")]
)
def test_a_spoiled_file_is_named_with_the_cause_also_after_a_restart(
    dashboard, tmp_path, content, cause
):
    path = record(tmp_path / "logs" / "run" / "synthetic.json", 200)
    flags = ["--logdir", tmp_path / "logs", "--multiprof_cache_dir", tmp_path / "cache"]

    def expect_the_cause(page):
        expect(page.role("button", "1 unreadable file")).to_be_visible()
        expect(page.role("alert")).to_contain_text([f"synthetic.json: the file {cause}"])

    with run_tensorboard(*flags) as board:
        page = dashboard("run", board=board)
        expect(page.frame.get_by_role("heading", level=1)).to_contain_text("200 ms")
        path.write_text(content)
        expect_the_cause(page)
        link = page.state()
    with run_tensorboard(*flags) as board:
        page = dashboard(board=board, **link)
        expect_the_cause(page)
        record(path, 300)
        expect(page.frame.get_by_role("heading", level=1)).to_contain_text("300 ms")
        expect(page.role("button", "1 unreadable file")).to_have_count(0)


def test_an_empty_logdir_welcomes_and_a_folder_opens_on_its_newest_recording(dashboard, tmp_path):
    with run_tensorboard("--logdir", tmp_path) as board:
        wait_for(lambda: not board.api("list")["scanning"], "the first scan")
        page = dashboard(board=board)
        page.page.goto("about:blank")
        page.page.goto(board.url)
        headline = page.frame.get_by_role("heading", level=1)
        expect(headline).to_have_text("No profiles in this logdir yet")

        record(tmp_path / "a" / "train.1700000001000000000.pt.trace.json", 100)
        expect(headline).to_contain_text("100 ms")
        record(tmp_path / "a" / "train.1700000002000000000.pt.trace.json", 200)
        # A page that is open stays where it is.
        expect(page.role("button", "Open the newest")).to_be_visible()
        expect(headline).to_contain_text("100 ms")
        page.role("button", "Open the newest").click()
        expect(headline).to_contain_text("200 ms")

        record(tmp_path / "b" / "first.1700000003000000000.pt.trace.json", 300)
        record(tmp_path / "b" / "second.1700000004000000000.pt.trace.json", 400)
        board.profiles(at_least=4)
        page.page.goto("about:blank")
        page.page.goto(board.url)
        expect(headline).to_contain_text("200 ms")
        page.pick("Run", "b 2 profiles")
        expect(headline).to_contain_text("400 ms")
