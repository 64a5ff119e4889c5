from playwright.sync_api import expect


def test_a_graph_opens_into_its_kernels_and_an_eager_step_into_the_trace(dashboard):
    page = dashboard("synthetic-llm-serving", tab="kernel")
    page.role("radio", "CUDA graphs").click()
    page.rows("Graphs").filter(has_text="CUDA graph 2").get_by_text("CUDA graph 2").click()
    longest = page.api("graphs", graph="CUDA graph 2")["kernels"][0]
    expect(page.rows("Kernels inside").first).to_contain_text(f"{longest['calls']:,}")
    expect(page.role("region", "Gaps between replays")).to_contain_text("schedule")
    eager = page.api("graphs")["fallbacks"][0]
    page.role("link", eager["name"]).click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    assert page.state()["trace.from"] == str(eager["start_ns"])


def test_the_finding_on_graph_breaks_leads_to_their_source_lines(dashboard):
    page = dashboard("torch-compiled/breaks-with-stacks")
    page.role("link", "Show the breaks").click()
    expect(page.rows("Graph breaks")).to_have_count(3)
    first = page.api("compiled")["breaks"][0]
    expect(page.rows("Graph breaks").first).to_contain_text(f"record_compiled.py:{first['line']}")
    page.pick("Run", "torch-cnn")
    expect(page.frame.get_by_text("holds no region of torch.compile")).to_be_visible()
    page.role("radio", "Time").click()
    expect(page.role("radio", "torch.compile")).to_have_count(0)
