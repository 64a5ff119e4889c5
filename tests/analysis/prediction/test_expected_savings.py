"""What replays add to findings, tables, the timeline and comparisons."""

import json

import pytest

import tensorboard_multiprof as api
from tensorboard_multiprof.analysis.timeline.layout import timeline_layout
from tensorboard_multiprof.analysis.timeline.window import TraceWindowParameters, window
from tests.analysis.jobs import IN_PROCESS, SAMPLES, repeat
from tests.analysis.prediction.machine import kernels, run
from tests.support.command import multiprof, result_of
from tests.support.report import HOST, HOSTILE, embedded, write_report
from tests.support.traces import kernel, launch, read_file, write_trace

FLOAT32 = "ampere_sgemm_128x64_nn"
STALLED = [("load", 2000), *kernels("gemm", 300, 10), ("item",)]


def test_a_fix_that_the_host_would_swallow_comes_last_and_says_so(tmp_path):
    run(tmp_path, kernels(FLOAT32, 65, 50, python=96))
    result = result_of("findings", tmp_path)
    host, cores = result["rows"]
    assert (host["rule"], cores["rule"]) == ("launch-bound", "no-tensor-cores")
    assert cores["saving_ns"] > host["saving_ns"] >= host["expected_saving_ns"] > 1_600_000
    assert cores["expected_saving_ns"] < 20_000
    assert cores["prediction"]["message"].startswith("This would gain nothing today.")
    together = result["together"]
    gain = together["measured_ns"] - together["predicted_ns"]
    assert gain == host["further_saving_ns"] + cores["further_saving_ns"] > 3_500_000
    assert result_of("runs", tmp_path)["rows"][0]["top_finding"] == host["message"]


def test_the_same_time_is_not_promised_twice(tmp_path):
    run(tmp_path, STALLED)
    result = result_of("findings", tmp_path)
    loader, sync = result["rows"]
    assert loader["prediction"]["message"].endswith("(40% less); then the kernels bound it.")
    assert loader["expected_saving_ns"] == 2_000_000
    assert sync["expected_saving_ns"] > 1_500_000 > 50_000 > sync["further_saving_ns"]
    assert "adds nothing" in sync["prediction"]["message"]
    assert result["together"] is None
    assert "Expect: 5.04 ms → 3.04 ms" in multiprof("findings", tmp_path).output


@pytest.mark.parametrize("sample", ["synthetic-resnet18-gpu", "torch-ddp-straggler"])
def test_a_finding_s_changes_give_its_prediction(sample):
    rows = [row for row in result_of("findings", SAMPLES / sample)["rows"] if row["prediction"]]
    assert rows
    for row in rows:
        changes = [f"--change={change}" for change in row["prediction"]["changes"]]
        result = result_of("whatif", SAMPLES / sample, *changes)
        assert result["measured_ns"] - result["predicted_ns"] == row["expected_saving_ns"]


def test_tables_and_the_timeline_know_the_path(tmp_path):
    run(tmp_path, [("launch", "aside", 100, 9), *STALLED])
    rows = {row["name"]: row for row in result_of("kernels", tmp_path)["rows"]}
    assert rows["gemm"]["critical_ns"] == rows["gemm"]["total_ns"]
    assert rows["aside"]["critical_ns"] == 0
    assert result_of("kernels", tmp_path, "--no-critical-path")["rows"][0]["critical_ns"] is None
    rows = {row["name"]: row for row in result_of("operators", tmp_path)["rows"]}
    assert rows[IN_PROCESS]["critical_ns"] == 10_000_000

    profile = read_file(next(tmp_path.iterdir()))
    lanes = tuple(range(timeline_layout(profile).lane_count))
    asked = TraceWindowParameters(
        start_ns=0, pixel_ns=50_000, pixels=99, lanes=lanes, critical=True
    )
    shown = window(profile, asked)
    lit = {
        shown.names[name]: is_match
        for lane in shown.lanes
        for name, is_match in zip(lane.name, lane.is_match, strict=True)
    }
    assert (lit["gemm"], lit[IN_PROCESS]) == (True, True)
    assert (lit["aside"], lit["cudaStreamSynchronize"]) == (False, False)


def test_compare_sets_the_predicted_saving_beside_the_measured(tmp_path):
    before, after = tmp_path / "before", tmp_path / "after"
    run(before, STALLED)
    run(after, STALLED, scales=[{"dataloading": 0.02}])
    fixed = result_of("compare", before, after)["fixed"]
    assert fixed["rows"][0]["rule"] == "input-bound"
    assert fixed["measured_saving_ns"] == 1_960_000
    assert fixed["predicted_saving_ns"] == pytest.approx(2_000_000, rel=0.02)
    assert fixed["headline"] in " ".join(multiprof("compare", before, after).output.split())
    assert result_of("compare", after, before)["fixed"] is None


def write_small_grid(folder, name):
    events = [launch(1, 0, 5), kernel(name, 1, 10, 9000, args={"blocks per SM": 0.1})]
    write_trace(folder / "a.pt.trace.json", repeat(lambda _: events), host_name=HOST)
    return folder


def test_a_kernel_without_a_name_keeps_its_finding(tmp_path):
    rows = {
        row["rule"]: row for row in result_of("findings", write_small_grid(tmp_path, ""))["rows"]
    }
    assert rows["low-occupancy"]["prediction"] is None


@pytest.mark.parametrize("name", ["/home/alice/job/scan.cu", f"scan on {HOST}", HOSTILE])
def test_a_report_s_predictions_pass_nothing_private_on(tmp_path, name):
    _, text = write_report(tmp_path / "report.html", write_small_grid(tmp_path / "run", name))
    data = json.dumps(embedded(text))
    assert '"changes": ["kernel:' in data
    assert not any(each in data for each in ("alice", HOST))
    assert HOSTILE not in text


def test_from_python(tmp_path):
    run(tmp_path, STALLED)
    profile = api.load(tmp_path)
    assert profile.critical_path()["name"].tolist()[:2] == ["gemm", IN_PROCESS]
    frame = profile.whatif(change=["dataloading=0"])
    assert frame.attrs["measured_ns"] - frame.attrs["predicted_ns"] == frame["covered_ns"][0]
