from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.analysis.core.paths import merge_paths
from tensorboard_multiprof.analysis.stacks import callers, flame, folded
from tensorboard_multiprof.analysis.stacks.selection import StackParameters
from tests.support.command import multiprof, result_of
from tests.support.traces import US, event, kernel, launch, operator, profile_of, read_file, step

ROOT = Path(__file__).parents[3]
GPU = ROOT / "sample_logs/synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz"


def frame(name, start, end, tid=1):
    return event("python_function", name, start, end, tid=tid)


def lines(text):
    return {stack: int(time) for stack, time in (line.rsplit(" ", 1) for line in text.splitlines())}


def stacks(profile, **parameters):
    return lines(folded.folded_stacks(profile, StackParameters(**parameters)).text)


def graph(profile, **parameters):
    return flame.flame(profile, flame.FlameParameters(**parameters))


def totals(result):
    """Each box's total, by the names that lead to it."""
    ways = {-1: tuple(result.names[box.name] for box in result.trail)}
    for at, box in enumerate(result.boxes):
        ways[at] = (*ways[box.parent], result.names[box.name])
    return {ways[at]: box.total_ns for at, box in enumerate(result.boxes)}


PROGRAM = [
    frame("a.py(1): main", 0, 100),
    frame("p.py(9): step", 2, 6),
    step(1, 4, 90),
    frame("<built-in method mm of type object at 0x7f01>", 10, 30),
    operator("aten::mm", 12, 28),
    launch(1, 14, 16),
    kernel("gemm;\n\x1b", 1, 20, 70),
    frame("<built-in method mm of type object at 0x7f02>", 40, 50),
    operator("aten::mm", 42, 46),
    kernel("early", 99, 0, 3),
]
MM = "a.py(1): main;<built-in method mm of type object>"


def test_python_stacks_merge_addresses_and_leave_out_ranges_that_cross_frames(tmp_path):
    profile = profile_of(tmp_path, PROGRAM)
    assert stacks(profile, weight="host") == {
        "a.py(1): main": 66 * US,
        "a.py(1): main;p.py(9): step": 4 * US,
        MM: 10 * US,
        f"{MM};aten::mm": 18 * US,
        f"{MM};aten::mm;cudaLaunchKernel": 2 * US,
    }
    assert stacks(profile) == {
        f"{MM};aten::mm;gemm,  ": 50 * US,
        "(launch not recorded);early": 3000,
    }
    [row] = callers.call_stacks(profile, callers.CallStackParameters(operator="aten::mm")).rows
    assert (row.name, row.frames) == ("a.py(1): main", MM.split(";")[::-1])
    assert (row.calls, row.host_total_ns, row.device_total_ns) == (2, 20 * US, 50 * US)


def test_threads_are_roots_once_there_are_several(tmp_path):
    profile = profile_of(tmp_path, [frame("f", 0, 5), frame("f", 0, 9, tid=2)])
    assert stacks(profile) == {"thread 1;f": 5 * US, "thread 2;f": 9 * US}


def test_the_older_call_stack_argument_gives_the_same_views(tmp_path, monkeypatch):
    def called(name, start, end, stack):
        return operator(name, start, end, args={"Call stack": stack})

    profile = profile_of(
        tmp_path,
        [
            called("range", 0, 50, "a.py(1): main"),
            called("aten::linear", 10, 30, "a.py(7): f;a.py(2): main"),
            called("aten::mm", 12, 20, "a.py(7): f;a.py(2): main"),
            called("aten::mm", 40, 43, "a.py(3): main"),
        ],
    )
    assert stacks(profile) == {
        "a.py(1): main;range": 27 * US,
        "a.py(2): main;a.py(7): f;aten::linear": 12 * US,
        "a.py(2): main;a.py(7): f;aten::linear;aten::mm": 8 * US,
        "a.py(3): main;aten::mm": 3 * US,
    }
    monkeypatch.setattr(callers, "MAX_STACKS", 1)
    rows = callers.call_stacks(profile, callers.CallStackParameters(operator="aten::mm")).rows
    assert [(row.name, row.host_total_ns) for row in rows] == [
        ("a.py(7): f", 8 * US),
        ("(1 smaller stack)", 3 * US),
    ]


def test_stacks_of_one_name_show_where_they_differ(tmp_path):
    stacks = [f"torch/a.py(1): f;site-packages/net.py({n}): g;main.py(5): run" for n in (8, 9)]
    events = [operator("mm", n, n + 1, args={"Call stack": text}) for n, text in enumerate(stacks)]
    parameters = callers.CallStackParameters(operator="mm")
    rows = callers.call_stacks(profile_of(tmp_path, events), parameters).rows
    assert {(row.name, row.through) for row in rows} == {
        ("main.py(5): run", "net.py:8"),
        ("main.py(5): run", "net.py:9"),
    }


@pytest.fixture(scope="module")
def gpu():
    return read_file(GPU)


@pytest.mark.parametrize("over", ["modules", "operators", "python"])
@pytest.mark.parametrize("direction", ["top-down", "bottom-up"])
def test_boxes_agree_with_folded_stacks_before_and_after_a_zoom(gpu, over, direction):
    text = stacks(gpu, over=over)
    assert sum(text.values()) == int(gpu.events.duration[np.isin(gpu.events.kind, (2, 3, 4))].sum())
    expected = Counter()
    for stack, time in text.items():
        names = stack.split(";")[:: 1 if direction == "top-down" else -1]
        expected.update({tuple(names[: n + 1]): time for n in range(len(names))})

    whole = graph(gpu, over=over, direction=direction, find="CONV")
    assert whole.found_ns == sum(time for stack, time in text.items() if "conv" in stack.lower())
    target = next(box for box in whole.boxes if box.parent >= 0)
    zoomed = graph(gpu, over=over, direction=direction, zoom=target.key)
    assert (zoomed.trail[-1].key, zoomed.shown_ns) == (target.key, target.total_ns)
    for result in (whole, zoomed):
        trail = tuple(result.names[box.name] for box in result.trail)
        assert totals(result) == {
            way: time
            for way, time in expected.items()
            if way[: len(trail)] == trail != way and time >= result.shown_ns / flame.SMALLEST_PART
        }


def test_numbered_modules_merge(gpu):
    apart, merged = (stacks(gpu, over="modules", merge_numbered=flag) for flag in (False, True))
    assert sum(merged.values()) == sum(apart.values())
    deep = [t for s, t in apart.items() if s.startswith("ResNet") and s.count(";") == 3]
    assert sum(
        t for s, t in merged.items() if s.startswith("ResNet_*") and s.count(";") == 3
    ) == sum(deep)
    assert "ResNet_*;Sequential_*;BasicBlock_*;Conv2d_*" in merged


def test_deep_and_wide_stacks_are_folded_without_losing_time(tmp_path, monkeypatch):
    deep = [frame("deep", n, 20_000 - n) for n in range(3000)]
    wide = [frame(f"wide{n}", 20_000 + n, 20_001 + n) for n in range(3000)]
    profile = profile_of(tmp_path, deep + wide)
    result = graph(profile)
    assert (len(result.boxes), result.folded_ns) == (flame.MAX_LEVELS, 3000 * US)
    assert sum(box.self_ns + box.folded_ns for box in result.boxes) == 20_000 * US
    assert len(graph(profile, zoom=result.boxes[-1].key).boxes) == flame.MAX_LEVELS
    assert graph(profile, zoom="1-0-abc").trail == graph(profile, zoom="99999-0-a").trail == []

    monkeypatch.setattr(flame, "MAX_BOXES", 7)
    assert graph(profile).boxes[-1].folded_ns == (20_000 - 14) * US
    monkeypatch.setattr(folded, "MAX_CHARACTERS", 5000)
    text = folded.folded_stacks(profile, StackParameters())
    assert len(text.text) <= 5000
    assert sum(lines(text.text).values()) == 23_000 * US
    assert [warning.code for warning in text.warnings] == ["stacks-folded"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 2)), max_size=30))
def test_items_share_a_node_exactly_when_their_paths_are_equal(items):
    parents = [choice % (at + 1) - 1 for at, (choice, _) in enumerate(items)]
    labels = [label for _, label in items]
    ways = {-1: ()}
    for at, parent in enumerate(parents):
        ways[at] = (labels[at], *ways[parent])
    paths, node = merge_paths(np.array(parents, np.int32), np.array(labels, np.int32))
    assert len(paths) == len(set(ways.values())) - 1
    for at, each in enumerate(node):
        assert tuple(paths.label[above] for above in paths.upwards(each)) == ways[at]


def test_the_command_prints_only_stacks_or_fails():
    # The second time, the stacks come from the cache.
    for weight in ("host", "device"):
        outcome = multiprof("stacks", GPU, "--over", "operators", "--weight", weight)
        assert outcome.errors == f"Stacks of operators, by {weight} time in ns\n"
    assert sum(lines(outcome.output).values()) == result_of("operators", GPU)["device_ns"]

    nnabla = ROOT / "sample_logs/nnabla-lenet"
    functions = result_of("operators", nnabla)["rows"]
    time = sum(lines(multiprof("stacks", nnabla).output).values())
    assert time == sum(row["total_ns"] for row in functions)
    refused = multiprof("stacks", nnabla, "--over", "python")
    assert (refused.status, refused.output) == (2, "")
    assert "holds no Python stacks" in refused.errors


def test_other_formats_hold_the_same_stacks_as_rows():
    nnabla = ROOT / "sample_logs/nnabla-lenet"
    rows = result_of("stacks", nnabla)["rows"]
    assert {row["stack"]: row["self_ns"] for row in rows} == lines(
        multiprof("stacks", nnabla).output
    )
    table = multiprof("stacks", nnabla, "--format", "csv").output.splitlines()
    assert (table[0], len(table)) == ("stack,self_ns", len(rows) + 1)
    lacking = result_of("stacks", nnabla, "--over", "python")
    assert (lacking["rows"], bool(lacking["absent"])) == ([], True)
