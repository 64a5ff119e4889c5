"""Lanes, windows and counters, against plain loops over the same events."""

import itertools

import msgspec
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.analysis.core.view import Parameters
from tensorboard_multiprof.analysis.timeline.counters import UNKNOWN, Level
from tensorboard_multiprof.analysis.timeline.layout import PALETTE, SHADES, pack, timeline_layout
from tensorboard_multiprof.analysis.timeline.outline import outline
from tensorboard_multiprof.analysis.timeline.window import TraceWindowParameters, window
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Details, Events, Kind, Profile, Track
from tests.support.nsys_export import Export
from tests.support.traces import ORIGIN, US, event, kernel, operator, profile_of, read_file, step

seeded = settings(derandomize=True, deadline=None, max_examples=120)
spans = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 25)), min_size=1, max_size=30)


def stream_of(spans):
    start, duration = np.array(spans, np.int64).T
    zeros = np.zeros(len(spans), np.int32)
    events = Events(
        kind=np.full(len(spans), Kind.KERNEL, np.uint8),
        name=zeros,
        category=zeros.astype(np.uint16),
        track=zeros,
        start=start,
        duration=duration,
        correlation=start * 0 - 1,
        external_id=start * 0 - 1,
        details=zeros,
        names=["gemm"],
        categories=["kernel"],
        tracks=[Track("0", "7", device=0)],
        detail_table=[Details()],
    )
    return Profile("synthetic", events)


def look(profile, start_ns, pixel_ns, pixels, counters=()):
    lanes = tuple(range(timeline_layout(profile).lane_count))
    grid = {"start_ns": start_ns, "pixel_ns": pixel_ns, "pixels": pixels}
    return window(profile, TraceWindowParameters(**grid, lanes=lanes, counters=counters))


def overlap_in_a_lane(spans, lanes):
    return any(
        lane == other_lane
        and start < other + max(other_length, 1)
        and other < start + max(length, 1)
        for ((start, length), lane), ((other, other_length), other_lane) in itertools.combinations(
            zip(spans, lanes, strict=True), 2
        )
    )


@pytest.mark.slow
@seeded
@given(spans)
def test_packing_takes_no_more_lanes_than_are_open_at_once(spans):
    spans = sorted((start, length + 1) for start, length in spans)
    start, length = np.array(spans).T
    lanes = pack(start, start + length)
    assert not overlap_in_a_lane(spans, lanes)
    assert lanes.max() + 1 == max(((start <= t) & (t < start + length)).sum() for t in start)


@seeded
@given(spans)
def test_no_event_hides_another(spans):
    assert not overlap_in_a_lane(spans, timeline_layout(stream_of(spans)).lane)


def test_nested_events_lie_at_their_depth_and_a_crossing_one_below_them():
    nested = [(0, 100), (0, 40), (10, 5), (40, 30), (50, 5), (200, 5)]
    assert timeline_layout(stream_of(nested)).lane.tolist() == [0, 1, 2, 1, 2, 0]
    assert timeline_layout(stream_of([*nested, (90, 50)])).lane.tolist() == [0, 1, 2, 1, 2, 0, 3]


def test_kernels_that_each_overlap_the_next_need_two_lanes():
    assert timeline_layout(stream_of([(10 * n, 12) for n in range(100)])).lane_count == 2


@pytest.mark.slow
@seeded
@given(spans, st.integers(0, 70), st.integers(1, 12), st.integers(1, 20))
def test_a_window_holds_every_event_in_it_once(spans, first, pixel_ns, pixels):
    profile, after = stream_of(spans), first + pixel_ns * pixels
    answer, lane_of = look(profile, first, pixel_ns, pixels, (0,)), timeline_layout(profile).lane
    for lane in answer.lanes:
        whole, merged = set(), {}
        for row, (start, length) in enumerate(spans):
            if lane_of[row] != lane.lane or start >= after:
                continue
            if start < first < start + length or (start >= first and length >= pixel_ns):
                whole.add((row, start, length))
            elif start >= first:
                merged.setdefault((start - first) // pixel_ns, []).append(length)
        assert sorted(zip(lane.event, lane.start_ns, lane.duration_ns, strict=True)) == sorted(
            whole
        )
        densities = {pixel: value for pixel, value in enumerate(lane.merged_density) if value}
        expected = {pixel: min(sum(all_) / pixel_ns, 1) * 255 for pixel, all_ in merged.items()}
        assert densities == pytest.approx(expected, abs=1)
    busy = {time for start, length in spans for time in range(start, start + length)}
    shares = [
        len(busy & set(range(t, t + pixel_ns))) / pixel_ns for t in range(first, after, pixel_ns)
    ]
    assert answer.counters[0].values == pytest.approx(shares, abs=1e-4)


def test_the_size_of_a_window_follows_its_pixels_and_not_its_events():
    def size(count):
        profile = stream_of([(10 * n, 5) for n in range(count)])
        return len(msgspec.json.encode(look(profile, 0, count // 10, 100)))

    assert size(1000) == size(50_000) < 600


def test_a_merged_pixel_has_the_colour_of_what_fills_most_of_it(tmp_path):
    work = [kernel("gemm", 1, 0, 1), kernel("ncclKernel", 2, 1, 7), kernel("gemm", 3, 7, 9)]
    (lane,) = look(profile_of(tmp_path, work), 0, 10 * US, 1).lanes
    assert PALETTE[lane.merged_color[0] // SHADES] == "communication"


@seeded
@given(st.lists(st.tuples(st.integers(0, 60), st.integers(-9, 99)), min_size=1), st.integers(1, 30))
def test_thinning_a_level_keeps_every_peak(changes, pixel_ns):
    changes.sort(key=lambda change: change[0])
    edges = np.arange(0, 100, pixel_ns)
    expected = []
    for low, high in itertools.pairwise(edges):
        held = [value for time, value in changes if time < low][-1:]
        expected.append(max(held + [v for t, v in changes if low <= t < high], default=UNKNOWN))
    assert Level.of("", *np.array(changes, np.int64).T).peaks(edges).tolist() == expected


def test_the_outline_of_a_torch_trace(tmp_path):
    def allocation(time, size, total):
        args = {"Bytes": size, "Total Allocated": total, "Device Type": 1, "Device Id": 0}
        return {
            "ph": "i",
            "name": "[memory]",
            "pid": 1,
            "tid": 1,
            "ts": ORIGIN + time,
            "args": args,
        }

    profile = profile_of(
        tmp_path,
        [
            *(operator("backward", 10 * n, 10 * n + 5, tid=2) for n in range(3)),
            step(1, 0, 100),
            event("python_function", "train.py(1): main", 0, 90),
            kernel("gemm", 1, 20, 70),
            allocation(30, 900, 1000),
            allocation(31, -900, 100),
        ],
    )
    found = outline(profile, Parameters())
    assert [(g.label, [(t.label, t.layer) for t in g.tracks]) for g in found.groups] == [
        ("Memory", []),
        ("Device 0", [("stream 7", "work")]),
        ("Process 1", [("thread 1", "work"), ("thread 1", "python"), ("thread 2", "work")]),
    ]
    assert (found.end_ns, [s.name for s in found.steps]) == (100 * US, ["ProfilerStep#1"])
    assert np.mean(found.device_activity) == pytest.approx(0.5)
    (memory,) = found.groups[0].counters
    samples = look(profile, 0, 25 * US, 4, (memory.number,)).counters[0]
    assert (memory.most, samples.values) == (1000, [None, 1000, 100, 100])
    with pytest.raises(UsageError, match="no counter number 2"):
        look(profile, 0, 1, 1, (2,))


def test_an_export_keeps_its_threads_apart_from_its_gpus(tmp_path):
    export = Export()
    for device in (0, 1):
        export.kernel("gemm", 20, 30, export.call("cudaLaunchKernel", 0, 10), deviceId=device)
    groups = outline(read_file(export.save(tmp_path / "a.sqlite")), Parameters()).groups
    shown = [([c.label for c in g.counters], [t.label for t in g.tracks]) for g in groups]
    assert shown == [
        (["Device 0 utilization"], ["stream 7"]),
        (["Device 1 utilization"], ["stream 7"]),
        ([], ["thread 1"]),
    ]


def test_the_profilers_own_marks_share_one_folded_group(tmp_path):
    marks = [
        event("Trace", "PyTorch Profiler (0)", 0, 90, pid="Spans", tid="PyTorch Profiler"),
        {"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": ORIGIN + 99},
    ]
    pauses = [event("overhead", "Buffer Flush", at, at + 1, pid=-1, tid=0) for at in (3, 7)]
    profile = profile_of(tmp_path, [operator("aten::add", 1, 9), *marks, *pauses])
    groups = outline(profile, Parameters()).groups
    assert [(g.label, g.folded, [t.label for t in g.tracks]) for g in groups] == [
        ("Process 1", False, ["thread 1"]),
        ("Process -1", False, ["thread 0"]),
        ("Other marks", True, ["PyTorch Profiler (0)", "Record Window End"]),
    ]


def test_a_summary_says_how_to_record_a_timeline():
    assert "nsys profile" in outline(Profile("nnabla"), Parameters()).absent.how_to_record


def test_a_search_marks_the_pixels_of_merged_matches(tmp_path):
    names = {1: "add", 3: "Needle", 5: "add", 12: "add", 25: "needle_", 41: "add"}
    profile = profile_of(tmp_path, [operator(name, at, at + 1) for at, name in names.items()])

    def marks(search):
        grid = {"start_ns": 0, "pixel_ns": 10 * US, "pixels": 5}
        (lane,) = window(profile, TraceWindowParameters(**grid, lanes=(0,), search=search)).lanes
        return list(lane.merged_match)

    assert marks("needle") == [1, 0, 1, 0, 0]
    assert marks("add") == [1, 1, 0, 0, 1]
    assert marks("") == []


def test_python_frames_of_process_0_are_not_listed_under_gpu_0(tmp_path):
    waiting = event("python_function", "threading.py(359): wait", 0, 9, pid=0, tid=0)
    profile = profile_of(tmp_path, [waiting, {**kernel("gemm", 1, 2, 4), "pid": 0}])
    device, threads = outline(profile, Parameters()).groups
    assert [track.layer for track in device.tracks] == ["work"]
    assert (threads.label, threads.tracks[0].layer) == ("Other Python threads", "python")
