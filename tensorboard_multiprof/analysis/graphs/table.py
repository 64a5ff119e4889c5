"""Time per CUDA graph and per kernel inside it."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.core.timed_rows import TimedRow, longest_first, rows_from_events
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.graphs.fallbacks import Fallback, fallbacks
from tensorboard_multiprof.analysis.graphs.gaps import ReplayGaps, WaitedFor, gaps_between
from tensorboard_multiprof.analysis.graphs.replays import Replays, graph_replays
from tensorboard_multiprof.analysis.overview.idle import IdleCause
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.call_filter import CallFilter, calls_within
from tensorboard_multiprof.analysis.structure.chosen_steps import steps_around
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.analysis.structure.window import time_window
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import clip, counted, format_duration, format_share
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.compiler_names import fused_operators
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Kind, Notice, Profile

_CUT_SHARE = 0.1


class GraphParameters(CallFilter, frozen=True, kw_only=True):
    graph: Annotated[
        str | None, msgspec.Meta(description="List the kernels of this graph alone")
    ] = None


class GraphRow(TimedRow, kw_only=True):
    """A call is a replay, from the start of its first work to the end of its last."""

    kernels: int | None
    """In one replay. None where the graph is recorded as a whole."""
    idle_ns: int | None
    """The mean time inside a replay in which none of its work runs."""
    launch_ns: int | None
    """The mean time of the host's launch call."""
    step: str | None
    """That of its longest replay."""


class GraphKernel(TimedRow, kw_only=True):
    fused_operators: str | None = None


class Graphs(Result, kw_only=True):
    """Times are totals over all chosen replays and devices, unless they say otherwise."""

    headline: str = ""
    rows: list[GraphRow]
    kernels: list[GraphKernel] = msgspec.field(default_factory=list)
    """With the copies and memsets inside graphs. Shares are of this table."""
    fallbacks: list[Fallback] = msgspec.field(default_factory=list)
    gaps: list[ReplayGaps] = msgspec.field(default_factory=list)
    causes: list[IdleCause] = msgspec.field(default_factory=list)
    """Of the idle time in the gaps. Shares are of the gaps' whole time."""
    host_calls: list[WaitedFor] = msgspec.field(default_factory=list)
    replayed_share: float | None = None
    """Of all the chosen device work's time."""


def _graph_rows(profile: Profile, steps: Steps, replays: Replays, chosen: Flags) -> list[GraphRow]:
    events, own = events_of(profile), rows_where(chosen)
    duration, launch = (replays.end - replays.start)[own], replays.launch[own]
    graphs = Groups(replays.graph[own])
    spread, whole = graphs.spread(duration), int(duration.sum())
    idle = graphs.sum(duration - replays.busy[own]) // graphs.counts
    launching, launches = graphs.sum(take(events.duration, launch, 0)), graphs.sum(launch != NONE)
    longest = own[graphs.largest(duration)]
    step = steps.at_host_time(events.start[replays.origin[longest]])
    is_whole = events.kind[replays.first[longest]] == Kind.GRAPH
    return [
        GraphRow(
            name=replays.names[replays.graph[replay]],
            calls=spread.calls[at],
            total_ns=spread.total[at],
            share=spread.total[at] / whole if whole else None,
            mean_ns=spread.mean[at],
            median_ns=spread.median[at],
            min_ns=spread.min[at],
            max_ns=spread.max[at],
            stddev_ns=spread.stddev[at],
            longest_event=int(replays.origin[replay]),
            kernels=None if is_whole[at] else int(replays.kernels[replay]),
            idle_ns=None if is_whole[at] else int(idle[at]),
            launch_ns=int(launching[at] // launches[at]) if launches[at] else None,
            step=None if step[at] == NONE else steps.names[step[at]],
        )
        for at, replay in enumerate(longest)
    ]


def _kernel_rows(profile: Profile, replays: Replays, chosen: Flags) -> list[GraphKernel]:
    events = events_of(profile)
    rows = device_work(profile).rows[np.append(chosen, False)[replays.of_work]]
    rows = rows[events.kind[rows] != Kind.GRAPH]
    whole = int(events.duration[rows].sum())
    table = rows_from_events(GraphKernel, events, rows, Groups(events.name[rows]), whole)
    for row in table:
        row.fused_operators = ", ".join(fused_operators(row.name)) or None
    return longest_first(table)


def _of_graph(replays: Replays, name: str) -> Flags:
    if name not in replays.names:
        known = clip(", ".join(sorted(replays.names)), 200)
        raise UsageError(f"no graph is named {clip(name)!r}; this profile has {known}")
    flags: Flags = replays.graph == replays.names.index(name)
    return flags


def _cut_by(window: Intervals, replays: Replays, chosen: Flags) -> list[Notice]:
    """Warns if much of the replays' time lies on the other side of an edge."""
    inside = window.time_within(replays.start, replays.end)
    lacking_ns = int(inside[~window.holds(replays.start)].sum())
    beyond_ns = int((replays.end - replays.start - inside)[chosen].sum())
    return [
        Notice("window", f"A replay counts in whole where it begins, so {fate}.")
        for time, fate in (
            (lacking_ns, f"{format_duration(lacking_ns)} of replay in the window are left out"),
            (beyond_ns, f"{format_duration(beyond_ns)} after the window are counted"),
        )
        if time > _CUT_SHARE * window.length
    ]


def _headline(result: Graphs) -> str:
    replays = counted(sum(row.calls or 0 for row in result.rows), "replay")
    text = f"{format_share(result.replayed_share or 0)} of the device's work is in {replays} of "
    text += f"{counted(len(result.rows), 'graph')}."
    if not result.rows:
        text = "No replay begins in the chosen steps or window."
    if gaps := sum(row.calls for row in result.gaps):
        time, idle = (sum(getattr(g, key) for g in result.gaps) for key in ("total_ns", "idle_ns"))
        text += (
            f" The mean gap between replays is {format_duration(time / gaps)}, "
            f"and the device idles for {format_duration(idle / gaps)} of it."
        )
    if count := len(result.fallbacks):
        text += f" {counted(count, 'step')} fall{'s' * (count == 1)} back to eager launches."
    return text


def _absence(profile: Profile) -> Absence:
    if profile.events and with_role(profile, Role.GRAPH_LAUNCH).any():
        return Absence("The job launches CUDA graphs, but the recording lacks the work they ran.")
    if profile.events and len(device_work(profile).rows):
        return Absence("This recording holds no replay of a CUDA graph.")
    return lacking(profile, "device_timeline", "This profile has no timeline of device work.")


@view("graphs", "Time per CUDA graph, the gaps between replays, and steps that run eagerly")
def graphs(profile: Profile, parameters: GraphParameters) -> Graphs:
    if not profile.events or not len(replays := graph_replays(profile)):
        return Graphs(rows=[], absent=_absence(profile))
    events, work = profile.events, device_work(profile)
    steps, calls = steps_around(profile, parameters), calls_within(profile, parameters)
    calls = np.ones(len(events), bool) if calls is None else calls
    # A replay counts in whole where it begins.
    chosen = calls[replays.first]
    is_replayed = np.append(chosen, False)[replays.of_work]
    passes = is_replayed | (calls[work.rows] & (replays.of_work == NONE))
    listed = chosen if parameters.graph is None else chosen & _of_graph(replays, parameters.graph)
    in_steps = steps.host_windows.count(events.start[work.origin[passes & (work.origin != NONE)]])
    time = events.duration[work.rows]
    whole = int(time[passes].sum())
    result = Graphs(
        rows=longest_first(_graph_rows(profile, steps, replays, chosen)),
        kernels=_kernel_rows(profile, replays, listed),
        fallbacks=fallbacks(profile, steps, replays, in_steps > 0),
        replayed_share=int(time[is_replayed].sum()) / whole if whole else None,
        warnings=steps.warnings + _cut_by(time_window(events, parameters), replays, chosen),
    )
    result.gaps, result.causes, result.host_calls = gaps_between(profile, steps, replays, chosen)
    result.headline = _headline(result)
    return result
