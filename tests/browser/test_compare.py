import re

from playwright.sync_api import expect

from tests.support.traces import operator, step, write_trace

GPU, TUNED = "synthetic-resnet18-gpu", "synthetic-resnet18-gpu-tuned"
BEFORE, AFTER = "torch-attention/before", "torch-attention/after"


def requests_of(page):
    asked = []
    page.page.on("request", lambda request: asked.append(request.url))
    return asked


def test_a_link_opens_the_verdict_and_its_reasons_and_reads_no_other_run(dashboard):
    page = dashboard(AFTER)
    asked = requests_of(page)
    page.open(AFTER, tab="compare", **{"compare.baseline": f"run:{BEFORE}"})
    result = page.api("compare", baseline=f"run:{BEFORE}")
    verdict = page.role("region", "Verdict")
    expect(verdict.get_by_role("heading")).to_have_text(result["headline"])
    bars = page.role("region", "From baseline to candidate").get_by_role("listitem")
    expect(bars).to_have_count(len(result["waterfall"]) + 2)
    expect(page.rows("Changes").first).to_contain_text(result["rows"][0]["name"])
    assert any("api/compare" in url for url in asked)
    assert not any("api/runs" in url for url in asked)

    page.role("radio", "Operator family").click()
    expect(page.role("grid", "Changes")).to_contain_text("matrix multiply")
    page.role("button", "Swap").click()
    expect(verdict).to_contain_text("The candidate is slower")
    page.page.reload()
    expect(verdict).to_contain_text("The candidate is slower")
    expect(page.role("radio", "Operator family")).to_be_checked()

    page.role("radio", "Operator").click()
    expect(page.rows("Changes").first).to_contain_text(result["rows"][0]["name"])
    page.rows("Changes").first.get_by_role("link").last.click()
    expect(page.role("region", "Details")).to_contain_text(result["rows"][0]["name"])
    assert page.state()["profile"] == page.profile_id(BEFORE)


def test_two_runs_are_picked_from_the_sorted_table(dashboard):
    page = dashboard(GPU, tab="compare", context={"viewport": {"width": 1024, "height": 768}})
    page.role("columnheader", "Utilization").click()
    expect(page.rows("Runs").first).to_contain_text(TUNED)
    page.role("button", f"{GPU} as baseline").click()
    page.role("button", f"{TUNED} as candidate").press("Enter")
    page.role("button", "Compare these two").click()
    expect(page.role("region", "Verdict")).to_contain_text(re.compile("faster.*4 workers"))
    assert page.state()["compare.candidate"] == f"run:{TUNED}"
    page.role("radio", "Kernel").click()
    expect(page.rows("Changes").first).to_contain_text("nccl")
    assert page.frame.locator("#tab-panel").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_a_missing_baseline_is_an_error_that_can_be_mended(dashboard):
    page = dashboard(AFTER, tab="compare", **{"compare.baseline": "run:removed"})
    expect(page.frame.get_by_role("alert")).to_contain_text("No run is called 'removed'")
    page.pick("Baseline", "nnabla-lenet")
    expect(page.role("region", "Warnings")).to_contain_text("The bases differ")
    expect(page.role("grid", "Changes")).to_contain_text("unmatched")


def test_a_large_logdir_is_read_only_when_asked(dashboard, scratch):
    board, logdir = scratch
    paths = [logdir / "compare-many" / f"rank{rank}.100.pt.trace.json" for rank in range(101)]
    for path in paths:
        write_trace(path, [step(1, 0, 100), operator("aten::mm", 10, 90)])
    page = dashboard("compare-many", board=board)
    asked = requests_of(page)
    page.role("tab", "Compare").click()
    expect(page.role("button", "Read all runs")).to_be_visible()
    assert not any("api/runs" in url for url in asked)
    page.role("button", "Read all runs").click()
    page.role("searchbox", "Search").fill("compare-many")
    expect(page.rows("Runs").first).to_contain_text("100 µs")
    for path in paths:
        path.unlink()


def test_each_side_shows_its_own_step_mark_until_it_is_cleared(dashboard, scratch):
    board, logdir = scratch
    for run, mark, length in (("marked-a", "lap", 100), ("marked-b", "turn", 300)):
        events = [step(1, 0, 2000), operator("aten::add", 1500, 1900)]
        for start in range(10, 1500, 500):
            events += [operator(mark, start, start + length)]
            events += [operator("aten::mm", start + 1, start + length - 1)]
        write_trace(logdir / run / "worker0.100.pt.trace.json", events)
    page = dashboard("marked-a", board=board)
    state = {"tab": "compare", "step_mark": "lap", "compare.baseline": "run:marked-a"}
    page.open("marked-b", **state)
    expect(page.frame.get_by_role("alert")).to_contain_text("the candidate: no range is named")
    page.role("button", "Clear the candidate's step mark").click()
    verdict = page.role("region", "Verdict")
    expect(verdict).to_contain_text("both take 2 ms")

    for role, mark in (("Baseline", "lap"), ("Candidate", "turn")):
        page.role("button", f"{role} step mark: ProfilerStep#N").click()
        page.role("combobox", "Name of the range").fill(mark)
        page.role("button", "Apply").click()
    expect(verdict).to_contain_text("from 100 µs to 300 µs")
    expect(page.rows("Changes").first).to_contain_text("+200 µs")
    expect(page.role("grid", "Changes")).not_to_contain_text("aten::add")
    assert "--bad" in page.frame.locator(".compare-bar").nth(1).get_attribute("style")
    page.role("button", "Swap").click()
    expect(verdict).to_contain_text("from 300 µs to 100 µs")
    page.role("button", "Clear the baseline's step mark").click()
    expect(verdict).to_contain_text("No verdict: the sides' steps seem to cover different work")
    expect(verdict).not_to_contain_text("×")


def test_the_run_picker_and_the_candidate_follow_each_other(dashboard):
    page = dashboard(GPU, tab="compare", **{"compare.baseline": f"run:{BEFORE}"})
    page.pick("Candidate", AFTER)
    expect(page.role("button", f"Run: {AFTER}")).to_be_visible()
    expect(page.role("region", "Verdict")).to_contain_text("The candidate is faster")
    page.pick("Run", "nnabla-lenet")
    expect(page.role("button", "Candidate: nnabla-lenet")).to_be_visible()
    expect(page.role("region", "Verdict")).to_contain_text("No verdict")
    page.page.go_back()
    expect(page.role("button", f"Candidate: {AFTER}")).to_be_visible()


def test_a_job_is_set_against_all_ranks_of_another(dashboard):
    page = dashboard(TUNED, tab="compare")
    page.role("button", f"{GPU} as baseline").click()
    page.role("button", "Compare these two").click()
    sides = page.frame.locator(".compare-side")
    expect(sides).to_contain_text(["4 workers", "4 workers"])
    page.pick("Run", "torch-ddp-straggler")
    expect(sides).to_contain_text(["4 workers", "2 workers"])
