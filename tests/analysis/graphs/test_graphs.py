"""Replays, their gaps and eager steps, on traces whose times are known. Times are microseconds."""

from pathlib import Path

import pytest

from tensorboard_multiprof.analysis.graphs.table import GraphParameters, graphs
from tensorboard_multiprof.errors import UsageError
from tests.support.nsys_export import Export
from tests.support.traces import US, event, kernel, launch, operator, profile_of, read_file, step

SERVING = Path(__file__).parents[3] / "sample_logs" / "synthetic-llm-serving"


def replay(at, names=("gemm", "norm"), *, length=40, device=0, **args):
    """The launch takes 10. Then each kernel runs for `length`, with 2 between them."""
    starts = [at + 10 + number * (length + 2) for number in range(len(names))]
    return [
        launch(at + device + 1, at, at + 10, name="cudaGraphLaunch"),
        *(
            kernel(name, at + device + 1, start, start + length, device=device, args=args)
            for name, start in zip(names, starts, strict=True)
        ),
    ]


def eager(at, name="gemm", length=40):
    return [launch(at + 1, at, at + 5), kernel(name, at + 1, at + 5, at + 5 + length)]


def graphs_of(folder, events, **parameters):
    return graphs(profile_of(folder, events), GraphParameters(**parameters))


def test_replays_without_ids_are_told_apart_by_kernels_and_grids(tmp_path):
    events = [
        *replay(0, grid=[8, 1, 1]),
        *replay(200, grid=[16, 1, 1], length=60),
        *replay(400, grid=[8, 1, 1]),
        *replay(600, ["softmax"], grid=[8, 1, 1]),
        *eager(700),
    ]
    result = graphs_of(tmp_path, events, graph="Graph 2")
    assert [(r.name, r.calls, r.total_ns, r.kernels, r.idle_ns) for r in result.rows] == [
        ("Graph 1", 2, 164 * US, 2, 2 * US),
        ("Graph 2", 1, 122 * US, 2, 2 * US),
        ("Graph 3", 1, 40 * US, 1, 0),
    ]
    assert [(k.name, k.total_ns) for k in result.kernels] == [("gemm", 60 * US), ("norm", 60 * US)]
    assert result.replayed_share == 320 / 360
    with pytest.raises(UsageError, match="no graph is named 'Graph 9'; this profile has Graph 1"):
        graphs_of(tmp_path, events, graph="Graph 9")


def test_ids_tell_equal_graphs_apart_and_0_is_no_graph(tmp_path):
    plain = [launch(900, 900, 905), kernel("add", 900, 905, 910, args={"graph id": 0})]
    events = [*replay(0, **{"graph id": 5}), *replay(200, **{"graph id": 8}), *plain]
    assert [row.name for row in graphs_of(tmp_path, events).rows] == [
        "CUDA graph 5",
        "CUDA graph 8",
    ]


def test_each_device_has_its_own_graphs_and_gaps(tmp_path):
    events = [e for at in (0, 200) for device in (0, 1) for e in replay(at, device=device)]
    result = graphs_of(tmp_path, events)
    assert [row.name for row in result.rows] == ["Graph 1 on device 0", "Graph 1 on device 1"]
    assert [(gaps.calls, gaps.median_ns) for gaps in result.gaps] == [(2, 118 * US)]


def test_a_gap_divides_into_eager_work_and_the_stages_of_the_host(tmp_path):
    events = [
        event("python_function", "server.py(1): loop", 0, 700),
        *replay(0),
        operator("aten::argmax", 100, 120),
        *eager(105, "argmax", 20),
        event("python_function", "server.py(9): schedule", 150, 450),
        event("python_function", "<built-in function len>", 200, 400),
        *replay(500),
    ]
    result = graphs_of(tmp_path, events)
    [gaps] = result.gaps
    assert (gaps.total_ns, gaps.eager_ns, gaps.idle_ns) == (418 * US, 20 * US, 398 * US)
    assert sum(cause.idle_ns for cause in result.causes) == gaps.idle_ns
    assert {call.name: call.idle_ns // US for call in result.host_calls} == {
        "schedule at server.py:9": 300,
        "(no recorded call)": 78,
        "aten::argmax": 10,
        "cudaGraphLaunch": 10,
    }


def test_piecewise_graphs_have_gaps_within_steps_and_no_fallback(tmp_path):
    events = []
    for number, at in enumerate((0, 1000, 2000)):
        events += [step(number, at, at + 1000), *replay(at + 400, ["head"])]
        for layer in (at, at + 200):
            events += [*replay(layer), *eager(layer + 100, "attention")]
    result = graphs_of(tmp_path, events)
    assert [row.calls for row in result.rows] == [6, 3]
    assert [(g.name, g.calls, g.median_ns // US, g.eager_ns // US) for g in result.gaps] == [
        ("Between steps", 2, 560, 0),
        ("Within a step", 6, 118, 240),
    ]
    assert result.fallbacks == []
    assert [row.calls for row in graphs_of(tmp_path, events, step="1").rows] == [2, 1]


def test_only_a_step_whose_class_replays_falls_back(tmp_path):
    both = lambda at: [*eager(at), *eager(at + 50)]  # noqa: E731
    steps = [
        ("step[EXTEND bs=1 toks=500]", both),
        ("step[DECODE bs=8]", replay),
        ("step[DECODE bs=40]", both),
        ("step[DECODE bs=8]", replay),
        ("step[DECODE bs=41]", lambda at: [*both(at), *replay(at + 100, ["draft"], length=5)]),
        ("step[DECODE bs=1]", lambda at: replay(at, length=10)),
        ("step[DECODE bs=8]", replay),
        ("step[DECODE bs=8]", replay),
    ]
    events = []
    for number, (name, run) in enumerate(steps):
        at = 200 * number
        events += [event("user_annotation", name, at, at + 150), *run(at)]
    result = graphs_of(tmp_path, events)
    assert [(each.name.split("]")[0], each.launches) for each in result.fallbacks] == [
        ("step[DECODE bs=40", 2),
        ("step[DECODE bs=41", 2),
    ]
    # The step that runs no graph is no gap between two replays.
    assert sum(gaps.calls for gaps in result.gaps) == 4


def test_a_recording_of_the_device_alone_shows_graphs_by_their_shared_correlation(tmp_path):
    events = [e for e in [*replay(0), *eager(100), *replay(200)] if e["cat"] == "kernel"]
    result = graphs_of(tmp_path, events)
    assert [(row.calls, row.launch_ns) for row in result.rows] == [(2, None)]
    assert [cause.cause for cause in result.causes] == ["unknown"]


@pytest.mark.parametrize(
    ("recorded", "name", "kernels"),
    [("whole", "CUDA graph 4", None), ("by node", "CUDA graph 4", 2), ("oldest", "Graph 1", 2)],
)
def test_an_nsys_export_holds_graphs_whole_or_by_node(tmp_path, recorded, name, kernels):
    export = Export(oldest_schema=recorded == "oldest")
    for at in (0, 1000):
        call = export.call("cudaGraphLaunch_v10000", at, at + 100)
        if recorded == "whole":
            export.graph(4, at + 100, at + 700, call)
        else:
            export.kernel("gemm", at + 100, at + 700, call, graphId=4)
            export.kernel("norm", at + 200, at + 300, call, graphId=4, streamId=8)
    result = graphs(read_file(export.save(tmp_path / "report.sqlite")), GraphParameters())
    [row] = result.rows
    assert (row.name, row.calls, row.mean_ns, row.kernels) == (name, 2, 600, kernels)
    assert row.idle_ns == (0 if kernels else None)
    assert len(result.kernels) == (kernels or 0)
    assert [gaps.idle_ns for gaps in result.gaps] == [400]


def test_the_reason_for_no_graphs_fits_the_recording(tmp_path):
    assert "no replay" in graphs_of(tmp_path, eager(0)).absent.reason
    assert "lacks the work" in graphs_of(tmp_path, replay(0, [])).absent.reason
    assert graphs_of(tmp_path, [operator("aten::mm", 0, 5)]).absent.how_to_record


def test_the_serving_sample_falls_back_for_batches_above_its_largest_graph():
    result = graphs(read_file(min(SERVING.iterdir())), GraphParameters())
    assert [row.kernels for row in result.rows] == [120] * 3
    assert [each.name.split("generation_")[1][:2] for each in result.fallbacks] == [
        "35",
        "35",
        "33",
    ]
    assert all(each.duration_ns > 1.3 * each.usual_ns for each in result.fallbacks)
    assert any(call.name.startswith("schedule at") for call in result.host_calls[:2])


def test_a_class_or_a_window_limits_replays_gaps_and_fallbacks(tmp_path):
    serving = read_file(min(SERVING.iterdir()))
    prefill, decode = (
        graphs(serving, GraphParameters(step_class=c)) for c in ("prefill", "decode")
    )
    assert (prefill.rows, prefill.gaps, prefill.fallbacks) == ([], [], [])
    assert prefill.headline.startswith("No replay begins")
    assert decode.replayed_share > 0.9
    assert len(graphs(serving, GraphParameters(to="485ms")).fallbacks) == 1

    # The window ends inside the third replay.
    events = [each for at in range(0, 1000, 200) for each in replay(at)]
    result = graphs_of(tmp_path, events, from_="150us", to="420us")
    assert (result.rows[0].calls, result.gaps[0].calls, result.replayed_share) == (2, 1, 1)
    assert [kernel.calls for kernel in result.kernels] == [2, 2]


def test_a_window_that_cuts_a_replay_says_so(tmp_path):
    events = [*replay(0), *replay(200)]
    inside = graphs_of(tmp_path, events, from_="20us", to="80us")
    assert (inside.rows, inside.replayed_share) == ([], None)
    assert "60 µs of replay in the window are left out" in inside.warnings[-1].message
    cut = graphs_of(tmp_path, events, from_="150us", to="222us")
    assert [row.total_ns for row in cut.rows] == [82 * US]
    assert "70 µs after the window are counted" in cut.warnings[-1].message
    assert graphs_of(tmp_path, events, from_="150us").warnings == []
