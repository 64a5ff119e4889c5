import io
import re

import openpyxl
from playwright.sync_api import expect

from tests.support.traces import kernel, launch, operator, step, write_trace

GPU = "synthetic-resnet18-gpu"


def test_overview_leads_to_an_operator_its_shapes_and_a_kernels_whole_name(dashboard):
    page = dashboard(GPU, context={"viewport": {"width": 1024, "height": 768}})
    overview = page.api("overview")
    expect(page.frame.get_by_role("heading", level=1)).to_have_text(overview["headline"])
    expect(page.frame.locator(".chart-column").first).to_be_visible()
    assert page.frame.locator("#tab-panel").evaluate("e => e.scrollWidth <= e.clientWidth")

    name = overview["top_operators"][0]["name"]
    page.role("region", "Top operators").get_by_role("link", name=name).first.click()
    expect(page.role("region", "Details").get_by_role("heading", level=2)).to_have_text(name)
    shapes = page.api(
        "operators", name=name, group_by="shape", sort="device_total_ns", order="desc"
    )
    count = str(shapes["page"]["total"] + 1)
    expect(page.role("grid", "Input shapes")).to_have_attribute("aria-rowcount", count)

    page.rows("Input shapes").first.click()
    kernels = page.api("kernels", operator=name, shapes=shapes["rows"][0]["shapes"])["rows"]
    expect(page.rows("Kernels of the operator")).to_have_count(len(kernels))
    page.rows("Kernels of the operator").first.click()
    expect(page.role("tab", "Kernel")).to_have_attribute("aria-selected", "true")
    expect(page.role("region", "Details")).to_contain_text(kernels[0]["name"])
    expect(page.role("grid", "Launches")).to_contain_text(name)

    for label, view in (("Runtime calls", "runtime"), ("Transfers", "transfers")):
        page.role("radio", label).click()
        expect(page.rows(label).first).to_contain_text(page.api(view)["rows"][0]["name"])


def test_summaries_show_what_they_hold_and_how_to_record_the_rest(dashboard):
    page = dashboard("nnabla-lenet", **{"operator.group": "instance"})
    functions = page.api("overview")["graph"]["functions"]
    expect(page.frame.locator(".chart-column")).to_have_count(len(functions))
    page.role("tab", "Operator").click()
    expect(page.rows("Operators")).to_have_count(len(functions))
    expect(page.role("columnheader", "Backward")).to_be_visible()
    expect(page.role("columnheader", "Device self")).to_have_count(0)

    page.pick("Run", "ampere")
    absent = page.api("operators")["absent"]
    expect(page.role("heading", absent["reason"])).to_be_visible()
    expect(page.role("tabpanel")).to_contain_text(absent["how_to_record"])
    page.role("tab", "Kernel").click()
    expect(page.rows("Kernels").first).to_contain_text("3.55 s")
    expect(page.role("region", "Warnings")).to_contain_text("excerpt")


def test_names_stay_text_and_unattributed_time_is_shown(dashboard, scratch):
    board, logdir = scratch
    name = "<img src=x onerror=alert(1)><script>a&b=c#d</script>"
    events = [
        operator(name, 0, 100),
        launch(1, 10, 20),
        kernel(name, 1, 30, 330),
        kernel("orphan", 2, 400, 500),
    ]
    write_trace(logdir / "markup" / "synthetic.json", events)
    page = dashboard("markup", board=board)
    page.role("region", "Top operators").get_by_role("link", name=name).click()
    expect(page.rows("Kernels of the operator")).to_have_text([re.compile(re.escape(name))])
    expect(page.role("tabpanel")).to_contain_text("Unattributed 100 µs (25%)")
    expect(page.frame.locator(".app img, .app script")).to_have_count(0)
    assert page.state()["operator.open"] == name


def test_a_thousand_steps_keep_their_slow_one_and_export_from_the_page(dashboard, scratch):
    board, logdir = scratch
    lengths = [900 if number == 617 else 100 for number in range(1000)]
    events = []
    for number, length in enumerate(lengths):
        start = number * 1000
        events += [step(number, start, start + length), operator("mm", start, start + 50)]
    write_trace(logdir / "long" / "synthetic.json", events)
    page = dashboard("long", board=board)

    columns = page.frame.locator(".chart-column")
    expect(columns.first).to_be_visible()
    boxes = columns.evaluate_all("all => all.map(g => g.getBBox()).map(b => [b.width, b.height])")
    assert min(width for width, _ in boxes) >= 3
    tallest = max(range(len(boxes)), key=lambda index: boxes[index][1])
    columns.nth(tallest).click()
    expect(page.frame.get_by_role("heading", name="ProfilerStep#617")).to_contain_text("900 µs")

    page.role("radio", "Table").click()
    expect(page.rows("Steps").first).to_contain_text("ProfilerStep#0")
    rows = list(openpyxl.load_workbook(io.BytesIO(page.download("Download xlsx"))).active.values)
    assert rows[0][:2] == ("Step", "Duration (ns)")
    assert [row[1] for row in rows[1:]] == [length * 1000 for length in lengths]
