from playwright.sync_api import expect

from tests.browser.test_table import copied_text
from tests.support.traces import operator, write_trace

GPU = "synthetic-resnet18-gpu"


def test_the_tree_folds_sorts_searches_and_leads_to_the_trace(dashboard):
    page = dashboard(GPU, tab="module")
    rows, grid = page.rows("Modules"), page.role("grid", "Modules")
    modules = page.api("modules")["rows"]
    page.role("button", "Expand all").click()
    expect(grid).to_have_attribute("aria-rowcount", str(len(modules) + 1))
    page.role("button", "ResNet_0").click()
    expect(rows).to_have_count(sum(row["depth"] == 0 for row in modules))
    grid.press("Enter")
    expect(rows.nth(1)).to_contain_text("Conv2d_0")

    page.role("columnheader", "Host total").click()
    children = [row for row in modules if row["depth"] == 1]
    expect(rows.nth(1)).to_contain_text(max(children, key=lambda r: r["host_total_ns"])["name"])

    page.role("searchbox", "Search").fill("basicblock_7")
    expect(rows).to_contain_text(["ResNet_0", "Sequential_3", "BasicBlock_7"])
    expect(rows).to_have_count(3)
    rows.last.get_by_role("link", name="Longest").click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    block = next(row for row in modules if row["name"] == "BasicBlock_7")
    assert page.state()["trace.event"] == str(block["longest_event"])


def test_the_flame_graph_zooms_searches_and_exports(dashboard):
    page = dashboard(GPU, tab="module", **{"module.show": "flame"})
    current = page.role("navigation", "Zoom out").locator('[aria-current="true"]')
    page.role("treeitem", "(backward)").click()
    expect(current).to_contain_text("(backward)")
    page.page.reload()
    expect(current).to_contain_text("(backward)")
    for key in ("ArrowDown", "Enter"):
        page.role("tree", "Flame graph").press(key)
    expect(current).to_contain_text("ResNet_*")

    page.role("radio", "Operators").click()
    page.role("radio", "Bottom-up").click()
    expect(current).to_have_count(0)
    page.role("searchbox", "Search").fill("ncclDev")
    expect(page.frame.locator('[data-found="true"][aria-level="1"]').first).to_be_visible()
    expect(page.frame.get_by_text("Found in")).to_be_visible()
    text = page.download("Download folded stacks").decode()
    assert text == page.api("stacks", over="operators")["text"] != ""


def test_a_trace_without_modules_still_has_a_flame_graph(dashboard):
    page = dashboard("torch-ddp-straggler", tab="module")
    expect(page.role("treeitem", "ProfilerStep*")).to_be_visible()
    expect(page.role("note")).to_contain_text("This graph shows operators, not modules.")
    page.role("radio", "Tree").click()
    expect(page.frame.get_by_text("with_stack=True")).to_be_visible()


def test_an_operator_opens_into_its_call_stacks(dashboard):
    page = dashboard("torch-cnn", tab="operator", **{"operator.open": "aten::conv2d"})
    page.rows("Call stacks").first.get_by_role("gridcell").first.click()
    stack = page.frame.locator(".module-stacks pre")
    expect(stack).to_contain_text("torch/nn/modules/conv.py:")
    expect(stack).to_contain_text("nn.Module: ConvNet_0")


def test_a_search_hit_opens_and_back_keeps_what_was_opened(dashboard):
    page = dashboard(GPU, tab="module", **{"module.levels": 1})
    rows = page.rows("Modules")
    page.role("button", "ResNet_0").click()
    page.role("button", "Sequential_0").click()
    expect(page.role("button", "BasicBlock_0")).to_be_visible()
    count = rows.count()
    rows.first.get_by_role("link", name="Longest").click()
    expect(page.role("tab", "Trace")).to_have_attribute("aria-selected", "true")
    page.page.go_back()
    expect(rows).to_have_count(count)

    header, *copied = copied_text(page).splitlines()
    assert len(copied) == count < len(page.api("modules")["rows"])
    assert header.startswith("Module\tCalls") and copied[0].startswith("ResNet_0\t")
    page.role("button", "Close").click()

    page.role("searchbox", "Search").fill("basicblock_7")
    expect(rows).to_have_count(3)
    page.role("button", "BasicBlock_7").click()
    paths = [row["path"].split("/") for row in page.api("modules")["rows"]]
    children = [path[-1] for path in paths if path[-2:-1] == ["BasicBlock_7"]]
    expect(rows).to_contain_text(["ResNet_0", "Sequential_3", "BasicBlock_7", *children])
    page.role("searchbox", "Search").fill("")
    expect(rows).to_have_count(count)


def test_modules_are_ranked_by_self_time_and_lead_to_the_tree(dashboard):
    page = dashboard(GPU, tab="module")
    page.role("radio", "By self time").click()
    top = max(page.api("modules")["rows"], key=lambda row: row["device_self_ns"])
    first = page.rows("Modules by self time").first.get_by_role("gridcell").first
    expect(first).to_contain_text(f"{top['name']} in {top['path'].rpartition('/')[0]}")
    first.click()
    expect(page.rows("Modules")).to_contain_text(top["path"].split("/"))


def test_old_stacks_without_modules_get_no_advice_to_record_stacks(dashboard, scratch):
    board, logdir = scratch
    call = operator("aten::mm", 0, 10, args={"Call stack": "model.py(56): forward"})
    write_trace(logdir / "old-stacks" / "synthetic.json", [call])
    page = dashboard("old-stacks", board=board, tab="module")
    expect(page.role("note")).to_contain_text("has Python stacks, but")
    expect(page.role("tabpanel")).not_to_contain_text("with_stack")

    page.role("radio", "Python").click()
    expect(page.role("note")).to_contain_text("shows Python frames, not modules")
    page.role("searchbox", "Search").fill("model.py:56")
    expect(page.frame.locator('[data-found="true"]')).to_have_count(1)
    expect(page.frame.get_by_text("Found in")).to_contain_text("100% of all")


def test_the_flame_graphs_search_and_export_fit_the_narrowest_window(dashboard):
    narrow = {"viewport": {"width": 1024, "height": 768}}
    page = dashboard(
        "synthetic-resnet18-gpu", tab="module", context=narrow, **{"module.show": "flame"}
    )
    expect(page.role("radio", "Bottom-up")).to_be_visible()
    assert page.role("searchbox").bounding_box()["width"] > 80
    expect(page.role("button", "Export")).to_be_in_viewport(ratio=1)
