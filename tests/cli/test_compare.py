import json
import shutil
from pathlib import Path
from statistics import median

import pytest

from tests.support.command import multiprof, result_of
from tests.support.traces import US, event, kernel, launch, operator, step, write_trace

RECORDED = Path(__file__).parents[1] / "data" / "recorded"
SAMPLES = Path(__file__).parents[2] / "sample_logs"
BEFORE, AFTER = RECORDED / "torch213-layer-before", RECORDED / "torch213-layer-after"


def job(folder, lengths, worker="worker0", *, first=0, kernels=("gemm",), gpu="Small GPU"):
    """Steps of these lengths in µs. Each runs a module with one operator, and 10 µs kernels."""
    events, start = [], 1000 * first
    for number, length in enumerate(lengths, first):
        events += [
            step(number, start, start + length),
            event("python_function", "nn.Module: Linear_0", start + 1, start + length - 1),
            operator("aten::mm", start + 2, start + length - 2),
        ]
        for index, name in enumerate(kernels):
            at, correlation = start + 5 + 12 * index, 10 * number + index + 1
            events += [launch(correlation, at, at + 1), kernel(name, correlation, at + 1, at + 11)]
        start += length
    path = folder / f"{worker}.{100 + first}.pt.trace.json"
    write_trace(path, events, deviceProperties=[{"id": 0, "name": gpu}])
    return folder


def summary(path, rows):
    lines = [
        "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name"
    ]
    whole = sum(time for _, time in rows)
    lines += [f'{100 * t / whole:.1f},{t},1,{t},{t},{t},{t},0,"{name}"' for name, t in rows]
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


def messages(result):
    return {warning["code"]: warning["message"] for warning in result["warnings"]}


def test_the_convolution_whose_kernel_grew_leads():
    result = result_of("compare", BEFORE, AFTER, "--group-by", "shape")
    was, now = (
        median(step["duration_ns"] for step in result_of("overview", path)["steps"])
        for path in (BEFORE, AFTER)
    )
    assert (result["verdict"], result["basis"]) == ("slower", "step")
    assert result["ratio"] == pytest.approx(now / was)
    assert 1 < result["interval"][0] < result["ratio"] < result["interval"][1]
    assert sum(part["change_ns"] for part in result["waterfall"]) == round(now) - round(was)
    top = result["rows"][0]
    assert (top["name"], top["status"]) == ("aten::convolution_backward", "reshaped")
    assert top["shapes"] == top["baseline_shapes"].replace("3, 3]", "15, 15]")


def test_rows_are_those_of_the_operator_table_per_step():
    rows = result_of("compare", BEFORE, AFTER)["rows"]
    own = {row["name"]: row for row in result_of("operators", AFTER)["rows"]}
    assert {row["name"] for row in rows} == {name for name in own if own[name]["host_self_ns"]}
    for row in rows:
        assert row["candidate_ns"] == pytest.approx(own[row["name"]]["host_self_ns"] / 6, abs=1)
    assert sum(row["share"] for row in rows) == pytest.approx(1)


def test_a_slow_step_is_pointed_out_and_misleads_no_table():
    noisy, bmm = RECORDED / "torch213-dot-mulsum-noisy", RECORDED / "torch213-dot-bmm"
    result = result_of("compare", noisy, bmm, "--fail-above", "5%")
    assert (result["verdict"], result["gate"]["status"]) == ("unclear", "passed")
    assert [s["name"] for s in result["baseline"]["steps"] if s["slow"]] == ["ProfilerStep#8"]
    assert any("ProfilerStep#8 took 2.67 ms" in w["message"] for w in result["warnings"])
    assert [(row["name"], row["status"]) for row in result["rows"][:2]] == [
        ("aten::bmm", "new"),
        ("aten::mul", "gone"),
    ]
    assert sum(row["change_ns"] for row in result["rows"]) > 0


@pytest.mark.parametrize("grouping", ["operator", "family", "kernel", "kernel_family", "module"])
def test_more_steps_of_the_same_job_are_no_change(tmp_path, grouping):
    short, long = job(tmp_path / "a", [100] * 4), job(tmp_path / "b", [100] * 11)
    result = result_of("compare", short, long, "--group-by", grouping)
    assert (result["ratio"], result["verdict"]) == (1, "unclear")
    (row,) = result["rows"]
    assert (row["baseline_ns"], row["candidate_ns"]) == (10 * US, 10 * US)


def test_the_tables_look_where_the_step_changed(tmp_path):
    before = job(tmp_path / "a", [100] * 4)
    on_host = result_of("compare", before, job(tmp_path / "b", [150] * 4))
    assert (on_host["measure"], on_host["rows"][0]["change_ns"]) == ("host_self", 50 * US)
    busier = job(tmp_path / "c", [122] * 4, kernels=("gemm", "relu", "relu"))
    on_device = result_of("compare", before, busier)
    assert (on_device["measure"], on_device["rows"][0]["change_ns"]) == ("device_self", 20 * US)


def test_ranks_add_no_samples_but_spans_do(tmp_path):
    for name, length in (("a", 100), ("b", 120)):
        for rank in range(8):
            job(tmp_path / name, [length + 2 * rank] * 3, f"rank{rank}")
    result = result_of("compare", tmp_path / "a", tmp_path / "b")
    assert [step["duration_ns"] for step in result["baseline"]["steps"]] == [107 * US] * 3
    assert (result["interval"], result["verdict"]) == (None, "slower")
    assert "Noise is unknown" in result["noise"]
    assert "8 workers" in result["candidate"]["pooling"]

    for name, length in (("a", 100), ("b", 120)):
        for rank in range(8):
            job(tmp_path / name, [length] * 3, f"rank{rank}", first=10)
    result = result_of("compare", tmp_path, tmp_path, "--baseline", "a", "--candidate", "b")
    assert len(result["baseline"]["steps"]) == 6
    assert result["interval"][0] > 1


def test_a_path_of_several_runs_asks_which(tmp_path):
    job(tmp_path / "a", [100]), job(tmp_path / "b", [100])
    outcome = multiprof("compare", tmp_path / "a", tmp_path)
    assert outcome.status == 2
    assert "--candidate" in outcome.errors


@pytest.mark.parametrize(
    ("lengths", "limit", "status"),
    [
        ([110] * 5, "10%", 0),
        ([110] * 5, "9.9%", 1),
        ([90] * 5, "0%", 0),
        ([90, 90, 150, 150, 150], "5%", 0),
        ([90, 150, 150], "5%", 1),
        ([110] * 5, "0.05", 2),
        ([110] * 5, "nan%", 2),
    ],
)
def test_the_gate(tmp_path, lengths, limit, status):
    before, after = job(tmp_path / "a", [100] * 5), job(tmp_path / "b", lengths)
    assert multiprof("compare", before, after, "--fail-above", limit).status == status


def test_what_cannot_be_compared_never_passes_the_gate(tmp_path):
    kernels = summary(tmp_path / "kernels.csv", [("gemm", 500)])
    instant = write_trace(tmp_path / "instant.json", [operator("aten::mm", 5, 5)])
    graph, excerpt = RECORDED / "nnabla-lenet", SAMPLES / "nsys-ampere"
    for pair in ((AFTER, kernels), (AFTER, graph), (instant, AFTER), (kernels, excerpt)):
        assert multiprof("compare", *pair).status == 0
        outcome = multiprof("compare", *pair, "--fail-above", "9999%", "--format", "json")
        assert (outcome.status, json.loads(outcome.output)["gate"]["status"]) == (2, "undecided")
        assert "undecided" in outcome.errors


def test_a_trace_against_a_summary_of_kernels(tmp_path):
    names = ["void f<4, true>(float*)", "void g<1>(int)", "void g<2>(int)", "only_here"]
    trace = job(tmp_path / "torch", [100], kernels=names)
    rows = [("void f<(int)4, (bool)1>(T1 *)", 30 * US), ("void g<(in…", 50 * US)]
    result = result_of("compare", trace, summary(tmp_path / "kernels.csv", rows))
    assert (result["basis"], result["ratio"], result["verdict"]) == ("kernel", 2, "slower")
    assert sum(part["change_ns"] for part in result["waterfall"]) == 40 * US
    assert [(row["name"], row["status"], row["change_ns"]) for row in result["rows"]] == [
        (rows[1][0], "ambiguous", 30 * US),
        (rows[0][0], None, 20 * US),
        ("only_here", "unmatched", None),
    ]
    assert result["rows"][0]["ratio_per_call"] == 5
    said = messages(result)
    assert "1 row of the baseline (25%" in said["unmatched"]
    assert {"ambiguous-match", "totals-compared", "hardware-unknown", "tools-differ"} <= set(said)


def test_other_hardware_and_unreadable_ranks_are_said(tmp_path):
    before, after = job(tmp_path / "a", [100]), job(tmp_path / "b", [100], gpu="Big GPU")
    (after / "worker1.100.pt.trace.json").write_text('{"schemaVersion": 1, "traceEvents": []}')
    said = messages(result_of("compare", before, after))
    assert "Small GPU in the baseline, Big GPU in the candidate" in said["hardware-differs"]
    assert "worker1" in said["unreadable-file"]


def test_graphs_compare_by_their_whole_time_and_with_torch_by_family():
    lenet, resnet = RECORDED / "nnabla-lenet", RECORDED / "nnabla-resnet"
    graphs = [result_of("overview", path)["graph"] for path in (lenet, resnet)]
    was, now = (graph["forward_ns"] + graph["backward_ns"] for graph in graphs)
    result = result_of("compare", lenet, resnet)
    assert (result["basis"], result["ratio"]) == ("graph", now / was)

    result = result_of("compare", BEFORE, lenet)
    assert (result["basis"], result["groupings"]) == ("mixed", ["family"])
    assert "basis-differs" in messages(result)
    rows = {row["name"]: row for row in result["rows"]}
    totals = {row["name"]: row["host_total_ns"] for row in result_of("operators", BEFORE)["rows"]}
    convolving = (totals["aten::conv2d"] + totals["aten::convolution_backward"]) / 6
    assert rows["convolution"]["baseline_ns"] == pytest.approx(convolving, abs=1)
    assert rows["convolution"]["candidate_ns"] == sum(
        row["total_ns"] for row in graphs[0]["functions"] if row["name"] == "Convolution"
    )
    assert rows["optimizer"]["status"] == "unmatched"


def test_markdown_keeps_names_as_text_and_the_waterfall_whole(tmp_path):
    before = job(tmp_path / "a", [100] * 4)
    after = job(tmp_path / "b", [200] * 4, kernels=("<b>|@team",) * 2)
    outcome = multiprof(
        "compare", before, after, "--format", "markdown", "--limit", 1, "--fail-above", "5%"
    )
    assert outcome.status == 1
    assert outcome.output.startswith("**The candidate is slower: median step time")
    for text in ("Gate failed", r"| \<b\>\|\@team |", "| kernel |", "| host |", "1 more (1 gone)"):
        assert text in outcome.output


@pytest.mark.slow
def test_the_table_of_runs_agrees_with_the_other_views(tmp_path):
    gpu = shutil.copytree(SAMPLES / "synthetic-resnet18-gpu", tmp_path / "gpu")
    shutil.copytree(RECORDED / "nnabla-lenet", tmp_path / "graph")
    write_trace(tmp_path / "empty" / "worker0.100.pt.trace.json", [])
    rows = {row["run"]: row for row in result_of("runs", tmp_path)["rows"]}
    ranks = sorted(gpu.iterdir())
    used = [result_of("overview", rank)["device"]["utilization"] for rank in ranks]
    assert rows["gpu"]["step_ns"] == result_of("compare", gpu, gpu)["baseline"]["time_ns"]
    assert rows["gpu"]["utilization"] == pytest.approx(sum(used) / len(used))
    assert rows["gpu"]["peak_bytes"] == result_of("memory", ranks[0])["devices"][0]["peak_bytes"]
    assert "data" in rows["gpu"]["top_finding"]
    assert (rows["graph"]["utilization"], rows["graph"]["peak_bytes"]) == (None, None)
    assert "worker0" in rows["empty"]["error"]


def test_the_terminal_shows_which_sizes_changed():
    output = multiprof("compare", BEFORE, AFTER, "--format", "markdown").output
    assert "16, 8, 3→15, 3→15" in output


def test_hardware_is_named_where_rocm_numbers_devices_otherwise(tmp_path):
    events = [step(0, 0, 100), launch(1, 1, 2), kernel("gemm", 1, 5, 50, device=9)]
    path = write_trace(tmp_path / "a.json", events, deviceProperties=[{"id": 0, "name": "MI300X"}])
    assert result_of("compare", path, path)["baseline"]["hardware"] == ["MI300X"]
