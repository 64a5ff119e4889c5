"""What the timeline holds: its extent, tracks, counters and steps."""

from __future__ import annotations

from collections import Counter
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.analysis.distributed.per_rank import communicating_processes
from tensorboard_multiprof.analysis.structure.steps import detected_steps
from tensorboard_multiprof.analysis.timeline.counters import Counters, timeline_counters
from tensorboard_multiprof.analysis.timeline.layout import (
    PALETTE,
    SHADES,
    Band,
    Layer,
    drawable_events,
    no_timeline,
    timeline_layout,
)
from tensorboard_multiprof.model import Events, Int64s, Kind, Profile, Times, Track

_STRIP_BINS = 1000
_IDLE_THREADS = "Other Python threads"
_LONE_MARKS = "Other marks"
_LAYER_ORDER = {"marks": 0, "work": 1, "python": 2}
_Process = tuple[str, str | None]
"""Its id and its name, since nsys names each GPU that a process uses as a process of that id."""


class TraceTrack(msgspec.Struct):
    label: str
    layer: Layer
    first_lane: int
    lanes: int
    events: int


class TraceCounter(msgspec.Struct):
    number: int
    label: str
    kind: Literal["share", "bytes"]
    least: int
    most: int


class TraceGroup(msgspec.Struct):
    label: str
    counters: list[TraceCounter] = []
    tracks: list[TraceTrack] = []
    folded: bool = False
    """It holds too little to be given room until the reader asks."""


class TraceStep(msgspec.Struct):
    name: str
    start_ns: int
    end_ns: int


class TraceOutline(Result, kw_only=True):
    end_ns: int = 0
    """The timeline runs from 0 to here."""
    groups: list[TraceGroup] = msgspec.field(default_factory=list)
    steps: list[TraceStep] = msgspec.field(default_factory=list)
    ranks: int = 0
    """How many of its processes communicate. A merged file has several."""
    palette: tuple[str, ...] = PALETTE
    shades: int = SHADES
    host_activity: list[int] = msgspec.field(default_factory=list)
    """How many calls begin in each of some equal parts of the timeline."""
    device_activity: list[float] = msgspec.field(default_factory=list)
    """The devices' mean utilization in the same parts."""


def timeline_end(events: Events) -> int:
    last_allocation = events.memory.time.max(initial=0) if events.memory else 0
    return int(max((events.start + np.maximum(events.duration, 1)).max(initial=1), last_allocation))


def strip_counts(times: Times, end_ns: int) -> Int64s:
    """How many of the times lie in each part of the overview strip."""
    part = np.minimum((times * (_STRIP_BINS / end_ns)).astype(np.int64), _STRIP_BINS - 1)
    return np.bincount(part, minlength=_STRIP_BINS)


def _device_activity(counters: Counters, end_ns: int) -> list[float]:
    if not counters.busy:
        return []
    edges = np.linspace(0, end_ns, min(_STRIP_BINS, end_ns) + 1).astype(np.int64)
    shares: list[float] = np.mean([b.shares(edges) for b in counters.busy], 0).round(3).tolist()
    return shares


def _numbered(noun: str, name: str) -> str:
    return f"{noun} {name}" if name.removeprefix("-").isdecimal() else name or "(unnamed)"


def track_label(track: Track) -> str:
    if track.thread_name:
        return track.thread_name
    return _numbered("thread" if track.device is None else "stream", track.thread)


def process_label(track: Track) -> str:
    if track.process_name:
        return track.process_name
    if track.device is not None:
        return f"Device {track.device_index}"
    return _numbered("Process", track.process)


def _disambiguated(labels: list[str], ids: list[str]) -> list[str]:
    uses = Counter(label for label, _ in set(zip(labels, ids, strict=True)))
    pairs = zip(labels, ids, strict=True)
    return [f"{label} · {own}" if uses[label] > 1 else label for label, own in pairs]


def _group(events: Events, label: str, bands: list[Band], step_tracks: set[int]) -> TraceGroup:
    """The thread that marks the steps comes first, then the tracks that do most."""
    work = Counter({band.track: band.events for band in bands if band.layer == "work"})
    bands = sorted(
        bands,
        key=lambda b: (b.track not in step_tracks, -work[b.track], b.track, _LAYER_ORDER[b.layer]),
    )
    tracks = [events.tracks[band.track] for band in bands]
    labels = _disambiguated(list(map(track_label, tracks)), [track.thread for track in tracks])
    return TraceGroup(
        label,
        tracks=[
            TraceTrack(name, band.layer, band.first_lane, band.lanes, band.events)
            for name, band in zip(labels, bands, strict=True)
        ],
    )


def _lone_marks(profile: Profile, bands: list[Band]) -> TraceGroup:
    """Each track is named after its one mark."""
    events, layout = events_of(profile), timeline_layout(profile)
    names = (events.name_of(layout.rows[layout.offsets[band.first_lane]]) for band in bands)
    tracks = [
        TraceTrack(name, band.layer, band.first_lane, band.lanes, band.events)
        for name, band in zip(names, bands, strict=True)
    ]
    return TraceGroup(_LONE_MARKS, tracks=tracks, folded=True)


def _process_groups(profile: Profile, events: Events, counters: Counters) -> list[TraceGroup]:
    """Devices first, since they have few lanes; then the processes that do most."""
    bands: dict[_Process, list[Band]] = {}
    representative: dict[_Process, Track] = {}
    of_devices = {(t.process, t.process_name) for t in events.tracks if t.device is not None}
    for band in timeline_layout(profile).bands:
        track = events.tracks[band.track]
        if band.layer == "python" and (track.process, track.process_name) in of_devices:
            # torch gives process 0 to a Python thread that ran no operator, as it does to GPU 0.
            track = Track(process=track.process, thread=track.thread, process_name=_IDLE_THREADS)
        process = track.process, track.process_name
        bands.setdefault(process, []).append(band)
        if track.device is not None or process not in representative:
            representative[process] = track

    def order(process: _Process) -> tuple[bool, int]:
        if (device := representative[process].device) is not None:
            return False, device
        return True, -sum(band.events for band in bands[process] if band.layer != "marks")

    # A profiler makes up processes for the marks of its own start and end.
    lone = [p for p in bands if all(b.layer == "marks" and b.events == 1 for b in bands[p])]
    marks = [band for p in lone for band in bands.pop(p)] if len(lone) < len(bands) else []
    processes = sorted(bands, key=order)
    labels = _disambiguated(
        [process_label(representative[process]) for process in processes],
        [pid for pid, _ in processes],
    )
    step_tracks = set(events.track[detected_steps(profile).mark_rows].tolist())
    groups = {
        process: _group(events, label, bands[process], step_tracks)
        for process, label in zip(processes, labels, strict=True)
    }
    process_of_device = {
        events.tracks[band.track].device: p for p in reversed(processes) for band in bands[p]
    }
    for number, busy in enumerate(counters.busy):
        index = events.track_of_device(busy.device).device_index
        counter = TraceCounter(number, f"Device {index} utilization", "share", 0, 1)
        groups[process_of_device[busy.device]].counters.append(counter)
    return [*groups.values(), *([_lone_marks(profile, marks)] if marks else [])]


@view("trace_outline", "The timeline's extent, tracks, counters and steps", command=False)
def outline(profile: Profile, parameters: Parameters) -> TraceOutline:
    if (events := drawable_events(profile)) is None:
        return TraceOutline(absent=no_timeline(profile))
    counters, steps = timeline_counters(profile), detected_steps(profile)
    groups = _process_groups(profile, events, counters)
    memory = [
        TraceCounter(
            number, level.label, "bytes", min(0, int(level.values.min())), int(level.values.max())
        )
        for number, level in enumerate(counters.levels, len(counters.busy))
    ]
    end_ns = timeline_end(events)
    calls = events.start[events.of_kind(*HOST_CALLS, Kind.PYTHON)]
    return TraceOutline(
        end_ns=end_ns,
        groups=[TraceGroup("Memory", memory), *groups] if memory else groups,
        steps=list(map(TraceStep, steps.names, steps.start.tolist(), steps.end.tolist())),
        ranks=len(communicating_processes(profile)[1]),
        host_activity=strip_counts(calls, end_ns).tolist(),
        device_activity=_device_activity(counters, end_ns),
    )
