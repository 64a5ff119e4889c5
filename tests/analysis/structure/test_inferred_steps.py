"""Recordings without marks: passes are steps, and layers are not."""

import contextlib

import pytest

from tensorboard_multiprof.analysis.overview.summary import overview
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tests.analysis.jobs import IN_PROCESS
from tests.support.traces import US, kernel, launch, operator, profile_of, read_file

LAYER = ["norm", "qkv", "rope", "softmax", "out", "add", "norm", "up", "gelu", "down", "add"]
PASS = ["embed", *LAYER * 12, "norm", "head"]
SYNC = "cudaDeviceSynchronize"


def stream(names, with_launches=True):
    """Synthetic work of 10 µs each. A number is a pause, and a list is one graph."""
    events, time = [], 0
    for number, name in enumerate(names, 1):
        if isinstance(name, int):
            time += name
        elif name == SYNC:
            events.append(launch(number, time - 1, time, name=SYNC))
        else:
            call = "cudaGraphLaunch" if isinstance(name, list) else "cudaLaunchKernel"
            events += [launch(number, time, time + 1, name=call)] * with_launches
            for each in name if isinstance(name, list) else [name]:
                events.append(kernel(each, number, time, time + 10))
                time += 10
    return events


def overview_of(folder, events):
    return overview(profile_of(folder, events), StepParameters())


def whole(result):
    return [each.duration_ns // US for each in result.steps if not each.flaw]


@pytest.mark.parametrize("with_launches", [True, False])
def test_passes_are_steps_and_start_up_is_none(tmp_path, with_launches):
    result = overview_of(tmp_path, stream(["fill"] * 100 + [5000] + PASS * 4, with_launches))
    assert whole(result) == [1350] * 4
    assert (result.steps_inferred, result.step_mark) == (True, "a run of 135 kernels")
    assert result.headline.startswith("An inferred step takes 1.35 ms")
    assert [warning.code for warning in result.warnings] == ["steps-inferred"]


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (PASS * 2, [1350] * 2),
        (PASS[50:] + PASS * 3 + PASS[:20], [1350] * 3),
        (PASS * 2 + [name.replace("up", "tuned") for name in PASS] + PASS * 2, [1350] * 5),
        ([PASS[0], 9000, *PASS[1:]] + PASS * 3, [1350] * 3),
        ([*PASS, 650] * 5, [2000] * 4),
        (["init", *["mm", "relu", "mm", SYNC] * 6], [30] * 6),
        (["init", SYNC, *["mm", "relu"] * 6, SYNC, "check"], [20] * 6),
        (["init", *[SYNC, *LAYER[:6], 5000] * 2, SYNC], [5060]),
        (["fill", PASS] * 5, [1360] * 5),
        ((PASS * 3 + ["log"]) * 3, [1350] * 3 + [1360, 1350, 1350] * 2),
    ],
    ids=[
        *("two", "cut", "other kernels", "warm-up", "pauses", "waits", "timed loop"),
        *("two timed passes", "graph", "log"),
    ],
)
def test_runs_of_kernels(tmp_path, names, expected):
    assert whole(overview_of(tmp_path, stream(names))) == expected


@pytest.mark.parametrize(
    "names",
    [PASS, PASS[:-2], [*PASS[60:], SYNC, *PASS[:70]], [f"k{n}" for n in range(50)]],
    ids=["one pass", "no head", "across two passes", "nothing repeats"],
)
def test_layers_are_no_steps(tmp_path, names):
    result = overview_of(tmp_path, stream(names))
    assert (result.steps, result.steps_inferred) == ([], False)


@pytest.mark.parametrize(
    ("name", "mark"), [("iteration {}", "iteration *"), ("forward", "forward"), ("run", "run")]
)
def test_a_range_around_each_pass_is_the_mark(tmp_path, name, mark):
    ranges = [operator(name.format(n), n * 1350, n * 1350 + 1350) for n in range(4)]
    layers = [
        operator("mixer", n * 1350 + t, n * 1350 + t + 110)
        for n in range(4)
        for t in range(10, 1300, 110)
    ]
    result = overview_of(tmp_path, [*stream(PASS * 4), *ranges, *layers])
    assert (result.step_mark, whole(result)) == (mark, [1350] * 4)


@pytest.mark.parametrize(("outer", "inner"), [("forward", "mixer"), ("all", "DecoderLayer")])
def test_ranges_around_the_layers_of_one_pass_are_no_steps(tmp_path, outer, inner):
    layers = [operator(inner, t, t + 110) for t in range(10, 1300, 110)]
    assert overview_of(tmp_path, [*stream(PASS), operator(outer, 0, 1350), *layers]).steps == []


def test_a_graph_is_one_step_even_where_no_launch_is_recorded(tmp_path):
    result = overview_of(tmp_path, stream([["mm", "relu"] * 20] * 5, with_launches=False))
    assert (result.step_mark, whole(result)) == ("a graph launch", [400] * 4)


@pytest.mark.parametrize(
    ("around", "steps"),
    [(IN_PROCESS, 4), ("autograd::engine::evaluate_function: MmBackward0", 4), ("mixer", 0)],
)
def test_a_batch_or_a_backward_pass_tells_a_pass_from_a_layer(tmp_path, around, steps):
    names = ["conv2d", "relu", "max_pool2d", "linear", "sum", "mm", "add", "mul"]
    events = [operator(f"aten::{name}", 10 * n, 10 * n + 9) for n, name in enumerate(names * 4)]
    events += [operator(around, t + 50, t + 70) for t in range(0, 320, 80)]
    assert len(overview_of(tmp_path, events).steps) == steps


def test_requests_served_side_by_side_are_no_steps(tmp_path):
    events = stream(PASS * 4)
    for number, each in enumerate(events[::2]):
        each["tid"] = 1 + number % 4
    assert overview_of(tmp_path, events).steps == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("passes", "stacks", "name", "mark"),
    [
        (5, True, None, "nn.Module: TransformerEncoder_0"),
        (5, False, "model_inference", "model_inference"),
        (5, False, None, "operators"),
        (1, True, None, None),
        (1, False, None, None),
    ],
)
def test_real_recordings(tmp_path, passes, stacks, name, mark):
    import torch

    layer = torch.nn.TransformerEncoderLayer(32, 2, 64, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 6)
    with torch.profiler.profile(with_stack=stacks) as profiler:
        batch = torch.randn(2, 8, 32)
        for _ in range(passes):
            with torch.profiler.record_function(name) if name else contextlib.nullcontext():
                model(batch).sum()
    profiler.export_chrome_trace(str(tmp_path / "trace.json"))
    result = overview(read_file(tmp_path / "trace.json"), StepParameters())
    assert len(result.steps) == (passes if mark else 0)
    assert (result.step_mark or "").endswith(mark or "")
