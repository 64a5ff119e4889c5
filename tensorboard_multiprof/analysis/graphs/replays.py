"""Which device work each graph launch ran, and which launches ran the same graph."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.repeats import scramble
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Indices,
    Int64s,
    Kind,
    Profile,
    Times,
    derived,
)


@dataclass(frozen=True)
class Replays:
    """The columns from `start` on have an entry for each replay, in order of time."""

    of_work: Indices
    """For each piece of `device_work`, its replay, or NONE if it was launched eagerly."""
    names: list[str]
    """Of the graphs."""
    start: Times
    end: Times
    busy: Times
    """How long any of its work runs."""
    kernels: Int64s
    """How many are recorded."""
    graph: Indices
    device: Indices
    launch: Indices
    """The runtime call, or NONE."""
    first: Indices
    """Its first piece of work."""

    def __len__(self) -> int:
        return len(self.start)

    @property
    def origin(self) -> Indices:
        """The event that places it in a step: its launch, else its first work."""
        return np.where(self.launch == NONE, self.first, self.launch)


def _graph_ids(events: Events, rows: Indices) -> Int64s:
    return np.array([d.graph_id or 0 for d in events.detail_table], np.int64)[events.details[rows]]


def _by_launch(events: Events, rows: Indices) -> Groups:
    correlation = events.correlation[rows]
    launch = np.where(correlation > 0, correlation, -1 - rows)
    return Groups(events.device_of(rows), np.unique(launch, return_inverse=True)[1])


def _is_replayed(profile: Profile) -> Flags:
    events, work = events_of(profile), device_work(profile)
    found: Flags = take(with_role(profile, Role.GRAPH_LAUNCH), work.launch, False).astype(bool)
    found |= (events.kind[work.rows] == Kind.GRAPH) | (_graph_ids(events, work.rows) > 0)
    if (work.launch == NONE).all():
        # In a recording of the device alone, only a graph's kernels share a correlation.
        launches = _by_launch(events, work.rows)
        found |= launches.sum(events.kind[work.rows] == Kind.KERNEL)[launches.index] > 1
    return found


def _busy(events: Events, rows: Indices, replay: Indices, start: Times, end: Times) -> Times:
    """Replays may overlap, so each is moved to a time of its own."""
    until = np.cumsum(end - start)
    moved = events.start[rows] + (until - end)[replay]
    running = Intervals.covering(moved, moved + events.duration[rows])
    return running.time_within(until - (end - start), until)


def _graphs(
    events: Events, rows: Indices, replays: Groups, first: Indices
) -> tuple[Indices, list[str]]:
    """Replays without an id are of one graph if they run the same kernels on the same grids."""
    grid = intern(details.grid for details in events.detail_table)[0][events.details[rows]]
    content = replays.sum(scramble(Groups(events.name[rows], grid).index).astype(np.int64))
    ids = _graph_ids(events, rows)
    ids = ids[replays.largest(ids)]
    device = events.device_of(first)
    alike = Groups(device, ids, np.unique(content * (ids == 0), return_inverse=True)[1])
    examples = alike.largest(-events.start[first])
    names, unnamed = [""] * alike.size, dict.fromkeys(device.tolist(), 0)
    for graph in np.argsort(events.start[first[examples]], kind="stable").tolist():
        example = examples[graph]
        track = events.tracks[events.track[first[example]]]
        if ids[example]:
            names[graph] = f"CUDA graph {ids[example]}"
        elif events.kind[first[example]] == Kind.GRAPH:
            names[graph] = events.name_of(first[example])
        else:
            unnamed[device[example]] += 1
            names[graph] = f"Graph {unnamed[device[example]]}"
        if len(unnamed) > 1:
            names[graph] += f" on device {track.device_index}"
            names[graph] += f" of {track.process}" * (track.own_device is not None)
    return alike.index, names


@derived
def graph_replays(profile: Profile) -> Replays:
    events, work = events_of(profile), device_work(profile)
    is_replayed = _is_replayed(profile)
    rows = work.rows[is_replayed]
    replays = _by_launch(events, rows)
    earliest = replays.largest(-events.start[rows])
    first, last = rows[earliest], rows[replays.largest(events.ends(rows))]
    start, end = events.start[first], events.ends(last)
    graph, names = _graphs(events, rows, replays, first)
    order = np.argsort(start, kind="stable")
    of_work = np.full(len(work.rows), NONE, np.int32)
    of_work[is_replayed] = np.argsort(order)[replays.index]
    return Replays(
        of_work=of_work,
        names=names,
        start=start[order],
        end=end[order],
        busy=_busy(events, rows, replays.index, start, end)[order],
        kernels=replays.sum(events.kind[rows] == Kind.KERNEL)[order],
        graph=graph[order],
        device=events.device_of(first[order]),
        launch=work.launch[is_replayed][earliest[order]],
        first=first[order],
    )
