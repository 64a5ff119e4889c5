"""The time between one replay and the next, and what device and host do in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of
from tensorboard_multiprof.analysis.graphs.replays import Replays
from tensorboard_multiprof.analysis.overview.idle import NO_CALL, TOP_CALLS, IdleCause, idle_causes
from tensorboard_multiprof.analysis.structure.device_gaps import DeviceGaps, device_gaps
from tensorboard_multiprof.analysis.structure.flaws import profiler_pauses
from tensorboard_multiprof.analysis.structure.nesting import by_track, in_nesting_order
from tensorboard_multiprof.analysis.structure.steps import Steps, host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import parse_frame
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Kind, Profile


class ReplayGaps(msgspec.Struct, kw_only=True):
    name: str
    """Where they lie: between steps, or within one."""
    calls: int
    total_ns: int
    median_ns: int
    max_ns: int
    eager_ns: int
    """Of the total, how long the device runs work that was launched eagerly."""
    idle_ns: int
    link: links.Link
    """To the longest."""


class WaitedFor(msgspec.Struct, kw_only=True):
    name: str
    idle_ns: int
    share: float
    """Of the gaps' whole time."""


@dataclass(frozen=True)
class _OfDevice:
    between: Intervals
    within_step: Flags
    idle: DeviceGaps
    launches: Indices


def _of_devices(
    profile: Profile, steps: Steps, replays: Replays, chosen: Flags
) -> Iterator[_OfDevice]:
    launched = events_of(profile).start[replays.origin]
    for device in np.unique(replays.device).tolist():
        own = rows_where(replays.device == device)
        ended = np.maximum.accumulate(replays.end[own])[:-1]
        between = Intervals(ended, np.maximum(replays.start[own[1:]], ended))
        steps_on = np.diff(np.searchsorted(steps.host_start, launched[own], side="right"))
        # A whole step without a replay is no gap between replays.
        counts = chosen[own[1:]] & chosen[own[:-1]] & (steps_on <= 1)
        within_step = (steps_on == 0) & steps.host_windows.holds(launched[own[1:]])
        if counts.any():
            idle = next(g for g in device_gaps(profile, between[counts]) if g.device == device)
            launches = replays.launch[own]
            yield _OfDevice(between[counts], within_step[counts], idle, launches[launches != NONE])


def _gap_rows(steps: Steps, devices: list[_OfDevice]) -> list[ReplayGaps]:
    start = np.concatenate([d.between.start for d in devices])
    end = np.concatenate([d.between.end for d in devices])
    within_step = np.concatenate([d.within_step for d in devices])
    eager = np.concatenate(
        [d.idle.busy.time_within(d.between.start, d.between.end) for d in devices]
    )
    groups = Groups(within_step.astype(np.int32))
    spread, eager_ns = groups.spread(end - start), groups.sum(eager).tolist()
    names = ("Between steps" if len(steps) else "Between replays", "Within a step")
    return [
        ReplayGaps(
            name=names[int(within_step[longest])],
            calls=spread.calls[index],
            total_ns=spread.total[index],
            median_ns=spread.median[index],
            max_ns=spread.max[index],
            eager_ns=eager_ns[index],
            idle_ns=spread.total[index] - eager_ns[index],
            link=links.to_window("Show the longest", int(start[longest]), int(end[longest])),
        )
        for index, longest in enumerate(groups.largest(end - start))
    ]


def _host_time(profile: Profile, calls: Flags, device: _OfDevice) -> Int64s:
    """For each name, and last for no call, how long the device waits while the host is in it.

    Calls around a graph launch are the serving or training loop itself. The outermost of the others
    are its stages, such as scheduling and sampling.
    """
    events = events_of(profile)
    waits = device.idle.waits - profiler_pauses(profile)
    rows = rows_where(calls & device.idle.on_host)
    launches = Intervals(events.start[rows], events.ends(rows)).count(events.start[device.launches])
    rows = rows[(launches == 0) | np.isin(rows, device.launches)]
    totals = np.zeros(len(events.names), np.int64)
    for unordered in by_track(events, rows):
        own = in_nesting_order(events, unordered)
        covered = np.maximum.accumulate(events.ends(own))
        start = np.maximum(events.start[own], np.append(0, covered[:-1]))
        totals += sum_by(events.name[own], waits.time_within(start, covered), len(totals))
        waits -= Intervals.of(events, own)
    return np.append(totals, waits.length)


def _function_first(name: str) -> str:
    frame = parse_frame(name)
    return f"{frame.function} at {frame.file}:{frame.line}" if frame.file else frame.function


def gaps_between(
    profile: Profile, steps: Steps, replays: Replays, chosen: Flags
) -> tuple[list[ReplayGaps], list[IdleCause], list[WaitedFor]]:
    """Of chosen replays that follow one another. Times are totals over all gaps and devices."""
    devices = list(_of_devices(profile, steps, replays, chosen))
    if not devices:
        return [], [], []
    rows = _gap_rows(steps, devices)
    whole = max(sum(row.total_ns for row in rows), 1)
    calls = host_work(profile, steps, *HOST_CALLS, Kind.PYTHON)
    time = np.sum([_host_time(profile, calls, device) for device in devices], axis=0)
    names = [*events_of(profile).names, NO_CALL]
    waited_for = [
        WaitedFor(name=_function_first(names[name]), idle_ns=idle_ns, share=idle_ns / whole)
        for name in np.argsort(-time, kind="stable")[:TOP_CALLS].tolist()
        if (idle_ns := int(time[name]))
    ]
    return rows, idle_causes(profile, steps, [d.idle for d in devices], 1, whole), waited_for
