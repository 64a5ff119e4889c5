"""The Query tab."""

import re

from playwright.sync_api import expect

RUN = "synthetic-resnet18-gpu"


def ask(page, query):
    page.role("textbox", "SQL query").fill(query)
    page.role("textbox", "SQL query").press("Control+Enter")


def test_a_query_stays_in_the_link_and_its_result_downloads(dashboard):
    page = dashboard(RUN, tab="query")
    query = "SELECT 'a=b&c%20#é+' AS text,\n  NULL AS nothing, count(*) AS profiles FROM profiles"
    ask(page, query)
    expect(page.rows("Query result")).to_have_text(["a=b&c%20#é+–1"])
    page.role("radio", "This run (4)").click()
    expect(page.rows("Query result")).to_have_text(["a=b&c%20#é+–4"])
    page.page.reload()
    expect(page.role("textbox", "SQL query")).to_have_value(query)
    expect(page.rows("Query result")).to_have_text(["a=b&c%20#é+–4"])
    lines = page.download("Download CSV").decode("utf-8-sig").split()
    assert lines == ["text,nothing,profiles", "a=b&c%20#é+,,4"]


def test_a_row_opens_its_event_in_the_trace_of_its_own_profile(dashboard):
    query = "FROM events SELECT name, id WHERE rank = 2 AND kind = 'memcpy' ORDER BY id LIMIT 1"
    page = dashboard(RUN, tab="query", **{"query.sql": query, "query.scope": "run"})
    page.rows("Query result").get_by_role("gridcell").first.click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    [event] = page.api("events", kind="memcpy", limit=1)["rows"]
    assert (event["rank"], str(event["id"])) == (2, page.state()["trace.event"])
    assert page.api("trace_event", event=event["id"])["span"]["name"] == event["name"]


def test_examples_run_the_schema_fills_the_editor_and_errors_are_shown(dashboard):
    page = dashboard(RUN, tab="query")
    page.role("button", "Device time by step and phase").click()
    expect(page.rows("Query result").filter(has_text="backward").first).to_be_visible()
    editor = page.role("textbox", "SQL query")
    editor.fill("SELECT ")
    page.role("button", "duration_ns bigint").click()
    expect(editor).to_have_value("SELECT duration_ns")
    page.role("button", "Run").click()
    expect(page.role("alert")).to_contain_text(re.compile("duration_ns.* not found"))
    ask(page, "FROM read_text('notes.txt')")
    expect(page.role("alert")).to_contain_text("queries cannot read files")


def test_a_query_is_over_the_dashboards_window(dashboard):
    query = "SELECT min(start_ns) >= 100000000 AS inside FROM events"
    page = dashboard(RUN, tab="query", **{"query.sql": query, "from": "100ms"})
    expect(page.rows("Query result")).to_have_text(["Yes"])
