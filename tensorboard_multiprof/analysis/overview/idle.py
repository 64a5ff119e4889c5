"""Why the device idles: by cause, by what the host was in, and gap by gap."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import round_parts, sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals, lowest_covering
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, with_role
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import measured_windows, span_name
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.device_gaps import (
    DeviceGaps,
    blocking_calls,
    device_gaps,
)
from tensorboard_multiprof.analysis.structure.flaws import profiler_pauses
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps, host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.knowledge.frames import parse_frame
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Kind, Profile

LONGEST_GAPS = 10
TOP_CALLS = 10
# Some clocks leave a nanosecond between kernels that run back to back.
_SHORTEST_GAP_NS = 1000
NO_CALL = "(no recorded call)"

Cause = Literal[
    "profiler", "dataloader", "blocked", "runtime", "host", "other", "queued", "unknown"
]
_LABELS: dict[Cause, str] = {
    "profiler": "Profiler pauses the host",
    "dataloader": "Host loads data",
    "blocked": "Host is in a blocking call",
    "runtime": "Host is in the runtime",
    "host": "Host runs operators",
    "other": "Host runs other code",
    "queued": "Work is queued",
    "unknown": "Not recorded",
}


class IdleCause(msgspec.Struct, kw_only=True):
    cause: Cause
    name: str
    idle_ns: int
    share: float
    """Of the step, or of the span without steps."""


class HostCall(msgspec.Struct, kw_only=True):
    name: str
    idle_ns: int
    """While it was the innermost call."""


class Gap(msgspec.Struct, kw_only=True):
    duration_ns: int
    waiting_ns: int | None
    """For the host. The rest is queued. None where the next work's launch is not recorded."""
    step: str | None
    device: int
    host_activity: str | None
    next_work: str | None
    start_ns: int
    link: links.Link


class Idle(Result, kw_only=True):
    """Times are means per step and device or, without steps, cover the device's whole span."""

    headline: str = ""
    basis: Literal["step", "trace"] = "trace"
    rows: list[IdleCause]
    host_calls: list[HostCall] = msgspec.field(default_factory=list)
    gaps: list[Gap] = msgspec.field(default_factory=list)
    idle_ns: int | None = None
    duration_ns: int | None = None


def _by_cause(profile: Profile, steps: Steps, devices: list[DeviceGaps]) -> Int64s:
    """In the order of _LABELS. An instant of waiting goes to the first cause that applies."""
    events = events_of(profile)
    pauses = profiler_pauses(profile)
    loading = pauses | Intervals.of(events, with_role(profile, Role.LOADER))
    layers = (
        blocking_calls(profile),
        events.of_kind(Kind.RUNTIME),
        host_work(profile, steps, *HOST_CALLS),
    )
    totals = np.zeros(len(_LABELS), np.int64)
    for gaps in devices:
        waits, running = gaps.waits, loading
        covered = [0, pauses.overlap(waits), running.overlap(waits)]
        for layer in layers:
            running |= Intervals.of(events, layer & gaps.on_host)
            covered.append(running.overlap(waits))
        length = gaps.end - gaps.start
        totals += np.diff([*covered, waits.length, length[gaps.known].sum(), length.sum()])
    return totals


def _shared_among_threads(axis: TrackTime, running: Intervals, during: Intervals) -> Intervals:
    """Each instant of `during` on the least busy thread that runs then, in track time."""
    track, start = np.divmod(running.start, axis.span)
    length = running.end - running.start
    by_busy_time = np.argsort(sum_by(track, length, len(axis.events.tracks)), kind="stable")
    matters = during.time_within(start, start + length) > 0
    rank = np.argsort(by_busy_time)[track[matters]]
    pieces, lowest = lowest_covering(start[matters], (start + length)[matters], rank)
    shared = pieces & during
    owner = by_busy_time[lowest[pieces.index_at(shared.start)]]
    return Intervals.covering(*(axis.at(owner, t) for t in (shared.start, shared.end)))


def time_by_innermost_call(profile: Profile, calls: Flags, during: Intervals) -> Int64s:
    """For each name, how long a flagged call of that name was the innermost one running.

    An instant goes to one thread, the least busy that is in a call: the main thread stays inside
    its range all the while that the autograd thread works for it.
    """
    events = events_of(profile)
    tree, size = call_tree(profile), len(events.names)
    rows = rows_where(calls & (tree.is_operator | events.of_kind(Kind.RUNTIME)))
    axis = TrackTime(events)
    start = axis.starts(rows)
    own = _shared_among_threads(axis, axis.during(rows), during)
    inside = own.time_within(start, start + events.duration[rows])
    parent = tree.parent[rows]
    nested = (parent != NONE) & calls[parent]
    totals = sum_by(events.name[rows], inside, size)
    return totals - sum_by(events.name[parent[nested]], inside[nested], size)


def _activity(profile: Profile, rows: Indices, start: int, end: int) -> str:
    """The loader, or else the innermost call or frame, that fills half of a wait."""
    events = events_of(profile)
    wait = Intervals.between(start, end)
    inside = wait.time_during(events, rows)
    filling = rows[2 * inside >= end - start]
    filling = filling[np.lexsort((events.duration[filling], events.kind[filling] == Kind.PYTHON))]
    names = [events.names[name] for name in events.name[filling]]
    if names:
        name = next(filter(Role.LOADER.matches, names), names[0])
        return str(parse_frame(name)) if events.kind[filling[0]] == Kind.PYTHON else name
    is_call = (inside > 0) & (events.kind[rows] != Kind.PYTHON)
    if 2 * Intervals.of(events, rows[is_call]).overlap(wait) < end - start:
        return NO_CALL
    longest = events.names[events.name[rows[is_call][inside[is_call].argmax()]]]
    return f"{longest} and {int(is_call.sum()) - 1:,} more"


def _on_host_during(profile: Profile, steps: Steps, gaps: DeviceGaps, spans: Intervals) -> Indices:
    events = events_of(profile)
    working = host_work(profile, steps, *HOST_CALLS, Kind.PYTHON) & gaps.on_host
    rows = rows_where(working | with_role(profile, Role.PROFILER_PAUSE))
    return rows[spans.time_during(events, rows) > 0]


def host_activity(profile: Profile, steps: Steps, gaps: DeviceGaps, start: int, end: int) -> str:
    """What the threads that feed a device did between two instants."""
    span = Intervals.between(start, end)
    return _activity(profile, _on_host_during(profile, steps, gaps, span), start, end)


def _longest_gaps(profile: Profile, steps: Steps, gaps: DeviceGaps) -> list[Gap]:
    chosen = np.argsort(gaps.start - gaps.end, kind="stable")[:LONGEST_GAPS]
    chosen = chosen[gaps.end[chosen] - gaps.start[chosen] >= _SHORTEST_GAP_NS]
    spans = Intervals.covering(gaps.start[chosen], gaps.end[chosen])
    rows = _on_host_during(profile, steps, gaps, spans)
    found = []
    for index in chosen.tolist():
        start, launched, end = (int(t[index]) for t in (gaps.start, gaps.launched, gaps.end))
        waiting = launched - start if gaps.known[index] else None
        step = int(np.searchsorted(steps.end, (start + end) // 2, side="right"))
        work = gaps.next_work[index]
        found.append(
            Gap(
                duration_ns=end - start,
                waiting_ns=waiting,
                step=steps.names[step] if step < len(steps) else None,
                device=events_of(profile).track_of_device(gaps.device).device_index or 0,
                host_activity=_activity(profile, rows, start, launched) if waiting else None,
                next_work=None if work == NONE else events_of(profile).name_of(work),
                start_ns=start,
                link=links.to_window("Show the gap", start, end),
            )
        )
    return found


def idle_causes(
    profile: Profile, steps: Steps, devices: list[DeviceGaps], samples: int, whole_ns: int
) -> list[IdleCause]:
    """The largest first. Times are divided by `samples`, and are then shares of `whole_ns`."""
    times = round_parts(_by_cause(profile, steps, devices), samples)
    rows = [
        IdleCause(cause=cause, name=label, idle_ns=time, share=time / max(whole_ns, 1))
        for (cause, label), time in zip(_LABELS.items(), times, strict=True)
        if time
    ]
    return sorted(rows, key=lambda row: -row.idle_ns)


def _headline(rows: list[IdleCause], idle_ns: int, duration_ns: int, whole: str) -> str:
    if not rows:
        return "The device never idles."
    waiting = sum(row.idle_ns for row in rows if row.cause not in ("queued", "unknown"))
    amount = f"{format_duration(idle_ns)}, {format_share(idle_ns / duration_ns)} of {whole}"
    if all(row.cause == "unknown" for row in rows):
        return f"The device idles for {amount}. The trace lacks the records that tell why."
    return f"The device idles for {amount}; {format_duration(waiting)} of that waits for the host."


@view("idle", "Why the device idles, and its longest gaps")
def idle(profile: Profile, parameters: StepParameters) -> Idle:
    steps, events = chosen_steps(profile, parameters), profile.events
    if events is None or not len(device_work(profile).rows):
        reason = "This profile has no timeline of device work."
        return Idle(rows=[], absent=lacking(profile, "device_timeline", reason))
    windows = measured_windows(profile, steps)
    devices = device_gaps(profile, windows)
    samples = len(windows) * len(devices)
    duration = round(windows.length / len(windows))

    rows = idle_causes(profile, steps, devices, samples, duration)
    idle_ns = sum(row.idle_ns for row in rows)
    calls = host_work(profile, steps, *HOST_CALLS)
    pauses = profiler_pauses(profile)
    by_name = sum(
        (time_by_innermost_call(profile, calls & g.on_host, g.waits - pauses) for g in devices),
        np.zeros(len(events.names), np.int64),
    )
    longest = [gap for gaps in devices for gap in _longest_gaps(profile, steps, gaps)]
    return Idle(
        headline=_headline(
            rows, idle_ns, max(duration, 1), "a step" if len(steps) else span_name(profile, steps)
        ),
        basis="step" if len(steps) else "trace",
        rows=rows,
        host_calls=[
            HostCall(name=events.names[name], idle_ns=round(by_name[name] / samples))
            for name in np.argsort(-by_name, kind="stable")[:TOP_CALLS].tolist()
            if by_name[name] > 0
        ],
        gaps=sorted(longest, key=lambda gap: -gap.duration_ns)[:LONGEST_GAPS],
        idle_ns=idle_ns,
        duration_ns=duration,
        warnings=steps.warnings,
    )
