"""What a replay cannot model in one profile, in sentences for a result's assumptions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.prediction.pieces import between_operators
from tensorboard_multiprof.analysis.structure import flaws
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import span_name, whole_marks
from tensorboard_multiprof.analysis.structure.dependencies.graph import Graph, Work
from tensorboard_multiprof.analysis.structure.device_gaps import STALL_NS
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.units import counted, format_share
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Kind, Profile

NOTABLE_SHARE = 0.05


def _device_limits(
    profile: Profile, graph: Graph, steps: Steps, windows: Intervals
) -> Iterator[str]:
    events, work = events_of(profile), device_work(profile)
    inside = windows.time_during(events, work.rows)
    total = max(int(inside.sum()), 1)
    own = np.isin(work.rows, graph.event[graph.counted], kind="table")
    if (share := inside[own & (work.launch == NONE)].sum() / total) >= NOTABLE_SHARE:
        yield (
            f"Launches are missing for {format_share(share)} of the device's work, so the gaps "
            "before it stay as recorded, and the host is not seen to hold it up."
        )
    lost = int(whole_marks(steps, windows).holds(events.start[flaws.lost_launches(profile)]).sum())
    if lost:
        yield f"For {counted(lost, 'launch call')}, the kernels are not recorded."
    busy = sum(
        Intervals.of(events, rows).overlap(windows) for _, rows in events.by_device(work.rows)
    )
    if len(work.rows) and (share := 1 - busy / total) >= NOTABLE_SHARE:
        yield (
            f"Kernels and copies share the device for {format_share(share)} of their time. The "
            "replay does not know how much they slow one another."
        )


def _unnamed_waits(profile: Profile, marks: Intervals) -> int:
    """Waits for an event, where the recording does not say which work the event follows."""
    events = events_of(profile)
    streams = np.unique(events.track[device_work(profile).rows])
    unnamed = with_role(profile, Role.EVENT_SYNC) & (len(streams) > 0)
    unnamed |= with_role(profile, Role.STREAM_WAIT) & (len(streams) > 1)
    unnamed[events.links.target] = False
    return int(marks.holds(events.start[unnamed]).sum())


def _possible_waits(profile: Profile, graph: Graph, windows: Intervals) -> Intervals:
    """When the device is busy in a launching thread's long pause, and finishes within it."""
    events, work = events_of(profile), device_work(profile)
    axis, busy = TrackTime(events), Intervals.of(events, work.rows)
    gaps = between_operators(profile, graph, axis)
    launchers = events.track[work.launch[work.launch != NONE]]
    pauses = gaps[(gaps.end - gaps.start >= STALL_NS) & np.isin(gaps.start // axis.span, launchers)]
    times = Intervals(pauses.start % axis.span, pauses.end % axis.span)
    times = times[times.count(busy.end) > 0]
    return Intervals.covering(times.start, times.end) & busy & windows


def _wait_limits(profile: Profile, graph: Graph, steps: Steps, windows: Intervals) -> Iterator[str]:
    marks = whole_marks(steps, windows)
    if unnamed := _unnamed_waits(profile, marks):
        yield (
            f"For {counted(unnamed, 'wait')} on an event, the recording does not name the work "
            "that is awaited. That is guessed from the times, and missed if it held nothing up."
        )
    share = _possible_waits(profile, graph, windows).length / max(windows.length, 1)
    if share >= NOTABLE_SHARE:
        yield (
            f"For {format_share(share)} of the time, the host is in a long pause while the device "
            "finishes its work. That counts as host work. If it is a wait that the recording "
            "lacks, faster kernels and communication gain more than predicted."
        )
    if graph.background_threads:
        yield (
            f"The main thread has {counted(graph.background_threads, 'background thread')} beside "
            "it. Waits for such a thread are not recorded, and count as host work."
        )
    every = steps.host_windows if len(steps) else marks
    if (share := 1 - every.length / max(every.end[-1] - every.start[0], 1)) >= NOTABLE_SHARE:
        yield (
            f"Between the steps lies {format_share(share)} of the host's time. It stays as "
            "it is, so the job gains a smaller share than the step."
        )


def limits_of(profile: Profile, graph: Graph, steps: Steps, windows: Intervals) -> Iterator[str]:
    events, work = events_of(profile), device_work(profile)
    yield from _device_limits(profile, graph, steps, windows)
    yield from _wait_limits(profile, graph, steps, windows)
    calls = int(windows.holds(events.start[events.of_kind(Kind.OPERATOR)]).sum())
    if events.of_kind(Kind.PYTHON).any() or (
        flaws.cost_per_operator(profile) * calls >= NOTABLE_SHARE * windows.length
    ):
        yield "Recording slows the host. Without the profiler, the host bounds the step less."
    if with_role(profile, Role.LOADER_WITH_WORKERS).any():
        yield (
            "The loader's workers set the pace at which batches came, whatever the job gains."
            if (graph.work == Work.LOADER_WORKERS).any()
            else "The loader's workers are not recorded, and are taken to keep up."
        )
    if steps.span is not None:
        yield "This is of the window, and work that crosses its edges stays as recorded."
    elif not len(steps):
        span = span_name(profile, steps)
        yield f"There are no steps, so this is of {span}, which may hold start-up."
    elif len(windows) < 3 and len(work.rows):
        yield "With so few steps, little is seen of how one overlaps the next."
