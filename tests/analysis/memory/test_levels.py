import random

import pytest

from tensorboard_multiprof.analysis.memory import owners
from tensorboard_multiprof.analysis.memory.allocations import AllocationParameters, allocations
from tensorboard_multiprof.analysis.memory.curve import CurveParameters, memory_curve
from tensorboard_multiprof.analysis.memory.ledger import MemoryParameters
from tensorboard_multiprof.analysis.memory.summary import memory
from tests.support.command import multiprof, result_of
from tests.support.traces import ORIGIN, US, event, operator, profile_of, step, write_trace


def change(time, size, address=None, total=None, *, gpu=0, name="[memory]", tid=1):
    args = {"Bytes": size, "Device Type": int(gpu >= 0), "Device Id": gpu}
    if address is not None:
        args["Addr"] = address
    if total is not None:
        args |= {"Total Allocated": total, "Total Reserved": 4096 if gpu >= 0 else 0}
    return {"ph": "i", "name": name, "pid": 1, "tid": tid, "ts": ORIGIN + time, "args": args}


def sizes(holders):
    return {holder.name: holder.size_bytes for holder in holders}


JOB = [
    step(1, 0, 100),
    event("python_function", "nn.Module: Linear_0", 5, 35),
    operator("aten::linear", 10, 30),
    operator("aten::empty", 11, 13),
    change(12, 300, 1, 1300),
    change(20, -200, 9, 1100),
    operator("aten::relu", 40, 50),
    change(45, 500, 2, 1600),
    change(60, -300, 1, 1300),
]


def test_the_peak_is_split_among_what_is_alive(tmp_path):
    result = memory(profile_of(tmp_path, JOB), MemoryParameters())
    [use] = result.devices
    assert (use.start_bytes, use.peak_bytes, use.peak_time_ns) == (1000, 1600, 45 * US)
    before = {owners.FROM_BEFORE: 800}
    assert sizes(result.operators_at_peak) == {**before, "aten::relu": 500, "aten::linear": 300}
    assert sizes(result.modules_at_peak) == {**before, "(outside modules)": 500, "Linear_0": 300}


def test_a_range_starts_from_the_level_before_it(tmp_path):
    result = memory(profile_of(tmp_path, JOB), MemoryParameters(from_ns=15 * US, to_ns=35 * US))
    [use] = result.devices
    assert (use.peak_bytes, use.peak_time_ns, use.end_bytes) == (1300, 15 * US, 1100)
    assert sizes(result.operators_at_peak) == {owners.FROM_BEFORE: 1000, "aten::linear": 300}
    net = {row.name: (row.net_bytes, row.self_net_bytes) for row in result.rows}
    assert net == {"ProfilerStep*": (-200, 0), "aten::linear": (-200, -200)}


@pytest.mark.parametrize(("alive", "expected"), [("in-range", 3), ("at-peak", 2), ("at-end", 1)])
def test_lifetimes_are_null_where_the_recording_misses_an_end(tmp_path, alive, expected):
    rows = allocations(profile_of(tmp_path, JOB), AllocationParameters(alive=alive)).rows
    everything = [
        ("aten::relu", 45 * US, None, None, "never released"),
        ("aten::linear", 12 * US, 60 * US, 48 * US, "released"),
        (owners.FROM_BEFORE, None, 20 * US, None, "released"),
    ]
    found = [(row.name, row.start_ns, row.end_ns, row.lifetime_ns, row.fate) for row in rows]
    assert found == everything[:expected]


def test_devices_and_threads_stay_apart(tmp_path):
    events = [
        operator("aten::to", 0, 10),
        change(1, 7000, 1, 7000, gpu=-1),
        change(2, 10, 1, 10),
        change(3, 20, 1, 20, gpu=1),
        change(4, -10, 1, 0, tid=2),
        change(5, 999, None, 20, gpu=1, name="[OutOfMemory]"),
    ]
    path = write_trace(tmp_path / "trace.json", events)
    result = result_of("memory", path)
    peaks = [(use["device"], use["peak_bytes"], use["failures"]) for use in result["devices"]]
    assert peaks == [("cuda:1", 20, 1), ("cuda:0", 10, 0), ("cpu", 7000, 0)]
    rows = result_of("memory", path, "--device", "cuda:0")["rows"]
    assert [(row["name"], row["net_bytes"]) for row in rows] == [
        ("aten::to", 10),
        ("(outside operators)", -10),
    ]
    assert "only on cuda:1, cuda:0, cpu" in multiprof("memory", path, "--device", "gpu").errors
    assert multiprof("memory", path, "--from-ns", 9, "--to-ns", 1).status == 2


def test_an_old_trace_says_what_it_cannot_know(tmp_path):
    profile = profile_of(tmp_path, [step(1, 0, 9), change(1, -50), change(2, 80), change(3, -80)])
    result = memory(profile, MemoryParameters())
    assert (result.devices[0].basis, result.devices[0].peak_bytes) == ("relative", 30)
    assert "above its level when the recording began" in result.headline
    assert [notice.code for notice in result.warnings] == ["memory-relative", "memory-no-addresses"]
    assert result.operators_at_peak == []
    assert memory_curve(profile, CurveParameters()).allocated_bytes == [0, -50, 30, -50]
    assert max(memory_curve(profile, CurveParameters(columns=1)).allocated_bytes) == 30
    [row] = allocations(profile, AllocationParameters()).rows
    assert (row.fate, row.lifetime_ns) == ("unknown", None)


def test_releases_that_were_not_recorded_are_not_passed_off_as_alive(tmp_path):
    reused = [operator("aten::ones", 0, 9), change(1, 10, 1, 10), change(2, 30, 1, 30)]
    profile = profile_of(tmp_path, reused)
    assert sizes(memory(profile, MemoryParameters()).operators_at_peak) == {"aten::ones": 30}
    fates = [row.fate for row in allocations(profile, AllocationParameters()).rows]
    assert fates == ["never released", "release not recorded"]

    result = memory(profile_of(tmp_path, [*reused, change(3, 40, 2, 40)]), MemoryParameters())
    assert [notice.code for notice in result.warnings] == ["releases-missing"]


def test_a_device_with_nothing_but_a_failure_has_no_peak(tmp_path):
    profile = profile_of(tmp_path, [step(1, 0, 9), change(5, 9, None, 7, name="[OutOfMemory]")])
    result = memory(profile, MemoryParameters())
    assert result.devices[0].peak_bytes is None
    assert result.headline == "1 request ran out of memory on cuda:0."
    assert memory_curve(profile, CurveParameters()).allocated_bytes == []


def test_thinning_keeps_each_columns_extremes(tmp_path):
    generator = random.Random(0)
    levels = [0, *(generator.randrange(1, 10**9) for _ in range(2000))]
    events = [change(n, levels[n + 1] - levels[n], n, levels[n + 1]) for n in range(2000)]
    profile = profile_of(tmp_path, [step(1, 0, 2000), *events])
    curve = memory_curve(profile, CurveParameters(columns=20))
    assert len(curve.time_ns) <= 1 + 4 * 20
    points = list(zip(curve.time_ns, curve.allocated_bytes, strict=True))[1:]
    assert all(levels[time // US + 1] == level for time, level in points)
    for first in range(1, 2001, 100):
        column = levels[first : first + 100]
        assert {min(column), max(column), column[-1]} <= set(curve.allocated_bytes)
