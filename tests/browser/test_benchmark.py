import re
import shutil
from pathlib import Path

from playwright.sync_api import expect

SAVED = Path(__file__).parents[1] / "data" / "python" / "benchmark-version1.json"
CASE = "500x500-cpu-1-thread-forward-backward"


def test_a_slower_variant_leads_to_its_comparison_with_the_best(dashboard):
    window = {"viewport": {"width": 1024, "height": 768}}
    page = dashboard("torch-dot-product", tab="benchmark", context=window)
    result = page.api("benchmarks")
    expect(page.frame.get_by_role("heading", level=1)).to_have_text(result["headline"])
    assert page.frame.locator("#tab-panel").evaluate("e => e.scrollWidth <= e.clientWidth")

    case = page.role("region", "500×500, forward + backward")
    expect(case.get_by_role("row", name="mul, sum")).to_contain_text("best")
    expect(case.get_by_role("columnheader", name="Backward")).to_be_visible()
    case.get_by_role("link", name="See why").click()
    expect(page.role("tab", "Compare")).to_have_attribute("aria-selected", "true")
    run, state = "torch-dot-product/{}/" + CASE, page.state()
    assert state["compare.baseline"] == page.profile_id(run.format("mul-sum"))
    assert state["compare.candidate"] == page.profile_id(run.format("bmm"))
    expect(page.frame.locator("#tab-panel")).to_contain_text("aten::bmm")
    slower = next(r for r in result["rows"] if (r["trace"] or "").startswith(f"bmm/{CASE}/"))
    measured = page.role("region", "Benchmark's result")
    expect(measured).to_contain_text(f"bmm takes {slower['ratio']:#.3g}× as long as mul, sum")
    expect(measured).to_contain_text("overhead")
    page.role("button", "Swap").click()
    expect(measured).to_contain_text("mul, sum takes 0.")


def test_every_comparison_repeats_the_benchmarks_own_ratio(dashboard):
    page = dashboard("torch-dot-product", tab="benchmark")
    links = page.role("link", "See why")
    expect(links).to_have_count(4)
    for link in links.all():
        ratio = re.search(r"[\d.]+×", link.locator("xpath=ancestor::tr").inner_text())[0]
        link.click()
        expect(page.role("region", "Benchmark's result")).to_contain_text(f"takes {ratio} as")
        page.page.go_back()


def test_traces_of_different_sizes_get_no_ratio_from_the_benchmark(dashboard):
    page = dashboard("torch-dot-product", tab="benchmark")
    page.role("link", "See why").first.click()
    measured = page.role("region", "Benchmark's result")
    expect(measured).to_be_visible()
    page.pick("Candidate", f"bmm/{CASE}")
    expect(page.role("region", "Verdict")).to_contain_text("ms")
    expect(measured).to_have_count(0)


def test_without_its_traces_a_benchmark_has_no_dead_links(dashboard, scratch):
    board, logdir = scratch
    (logdir / "samples-alone").mkdir()
    shutil.copy(SAVED, logdir / "samples-alone")
    page = dashboard("samples-alone", board=board, tab="benchmark")
    expect(page.frame.locator(".benchmark-bar")).to_have_count(8)
    expect(page.frame.locator("#tab-panel").get_by_role("link")).to_have_count(0)
    page.role("radio", "Table").click()
    expect(page.rows("Timings")).to_have_count(8)
