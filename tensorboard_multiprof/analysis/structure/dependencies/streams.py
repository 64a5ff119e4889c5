"""Work that the host hands off: each stream's order, and streams that wait for one another."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.flaws import CLOCK_TOLERANCE_NS
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import COLLECTIVES, Role
from tensorboard_multiprof.model import (
    NONE,
    Flags,
    Indices,
    Int64s,
    LinkKind,
    Profile,
    Times,
)

WAKE_NS = 200_000
"""A thread that waits for something resumes within this."""
_STREAM_WAKE_NS = 20_000
_USUAL_LAUNCH_NS = 5000
_LONGEST_LAG_NS = 20_000


def _usual(gaps: Times, otherwise: int) -> int:
    return int(np.clip(np.median(gaps), 0, _LONGEST_LAG_NS)) if len(gaps) else otherwise


def last_before(
    times: Int64s, group: Indices, time: Int64s, its_group: Indices, span: int
) -> Indices:
    """For each instant, the position of the latest of `times` in its group at or before it."""
    if not len(times):
        return np.full(len(time), NONE, np.int32)
    keys = group.astype(np.int64) * span + times
    order = np.argsort(keys, kind="stable")
    wanted = its_group.astype(np.int64) * span + np.minimum(time, span - 1)
    at = np.searchsorted(keys[order], wanted, side="right") - 1
    return np.where((at >= 0) & (group[order[at]] == its_group), order[at], NONE).astype(np.int32)


def host_collectives(profile: Profile, process: Indices, span: int) -> tuple[Indices, Indices]:
    """Collectives that run on threads of their own, and the calls that handed them over."""
    events = events_of(profile)
    rows, calls = (
        (found := rows_where(with_role(profile, role)))[np.argsort(events.start[found])]
        for role in (Role.HOST_COLLECTIVE, Role.COLLECTIVE_CALL)
    )
    owner, caller = process[events.track[rows]], process[events.track[calls]]
    is_paired = len(rows) == len(calls) and np.array_equal(owner, caller)
    if is_paired and (events.start[calls] <= events.start[rows]).all():
        return rows, calls
    at = last_before(events.start[calls], caller, events.start[rows], owner, span)
    return rows, np.append(calls, NONE).astype(np.int32)[at]


def _ends(profile: Profile, axis: TrackTime, rows: Indices) -> Times:
    """A send that its thread works through takes no time. The receiver waits for its start."""
    events, end = axis.events, axis.events.ends(rows)
    if len(sends := rows_where(with_role(profile, Role.HOST_SEND)[rows])):
        start = axis.starts(rows[sends])
        during = Intervals(start + WAKE_NS, start + events.duration[rows[sends]] - WAKE_NS)
        pending = sends[during.count(axis.starts(with_role(profile, Role.DISPATCHED_OPERATOR))) > 0]
        end[pending] = events.start[rows[pending]]
    return end


class Streams:
    """Columns of all device work and host collectives, by track and then by time."""

    def __init__(self, profile: Profile, axis: TrackTime) -> None:
        self.profile, self.axis = profile, axis
        self.events = events = events_of(profile)
        self.process_of = events.processes()[0]
        work = device_work(profile)
        on_host, callers = host_collectives(profile, self.process_of, axis.span)
        rows, call = np.append(work.rows, on_host), np.append(work.launch, callers)
        order = np.argsort(axis.starts(rows), kind="stable")
        self.rows, self.call = rows[order], call[order]
        self.on_device: Flags = order < len(work.rows)
        self.is_collective: Flags = with_role(profile, *COLLECTIVES)[self.rows]
        self.track = events.track[self.rows]
        self.start = events.start[self.rows]
        offset = axis.at(self.track, 0)
        # Where work overlaps on one stream, the shared time belongs to the earlier.
        reached = np.maximum.accumulate(offset + _ends(profile, axis, self.rows))
        self.end: Times = reached - offset
        self.free: Times = np.maximum(np.append(0, reached)[:-1] - offset, 0)
        """When the work ahead of it has ended."""
        self.begin: Times = np.maximum(self.start, self.free)
        self.has_call: Flags = self.call != NONE
        launched = np.where(self.has_call, events.start[self.call], 0)
        self.launched: Times = np.maximum.accumulate(offset + launched) - offset
        """Work without a recorded launch counts as launched with the work ahead of it."""
        self.launcher = launcher = self.process_of.copy()
        """For each track, the process that it works for."""
        known = self.has_call
        launcher[self.track[known]] = self.process_of[events.track[self.call[known]]]
        self.process: Indices = launcher[self.track]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def _launch_keys(self) -> Int64s:
        return self.axis.at(self.track, self.launched)

    def _on(self, track: Indices, position: Int64s) -> Indices:
        found: Indices = np.where(np.append(self.track, NONE)[position] == track, position, NONE)
        return found.astype(np.int32)

    def latest(self, track: Indices, time: Times) -> Indices:
        """The last work that was given to each track by each time, or NONE."""
        at = np.searchsorted(self._launch_keys, self.axis.at(track, time), side="right")
        return self._on(track, at - 1)

    def following(self, track: Indices, time: Times) -> Indices:
        return self._on(track, np.searchsorted(self._launch_keys, self.axis.at(track, time)))

    def last_ended(self, process: Indices, time: Times) -> Indices:
        """The device work of each process that ended last by each time, or NONE."""
        own = rows_where(self.on_device)
        at = last_before(self.end[own], self.process[own], time, process, self.axis.span)
        return np.append(own, NONE).astype(np.int32)[at]

    def each(self) -> Iterator[tuple[int, int, int | None]]:
        """The track, process and device of each stream."""
        tracks, first = np.unique(self.track[self.on_device], return_index=True)
        for track, process in zip(tracks, self.process[self.on_device][first], strict=True):
            yield int(track), int(process), self.events.tracks[track].device

    @cached_property
    def opens_launch(self) -> Flags:
        """It is the first work of its launch on its stream. A graph's launch has many."""
        opens: Flags = self.has_call.copy()
        opens[1:] &= (self.call[1:] != self.call[:-1]) | (self.track[1:] != self.track[:-1])
        return opens

    @cached_property
    def handed_over(self) -> Times:
        """The instant of its call from which the work can run."""
        start = self.events.start[self.call]
        return np.clip(self.start, start, self.events.ends(self.call))

    @cached_property
    def stream_lag(self) -> int:
        queued = (
            self.on_device & (self.free > 0) & (~self.has_call | (self.handed_over < self.free))
        )
        return _usual((self.begin - self.free)[queued], 0)

    @cached_property
    def launch_lag(self) -> int:
        idle = self.on_device & self.opens_launch & (self.handed_over > self.free)
        return _usual((self.start - self.handed_over)[idle], _USUAL_LAUNCH_NS)

    def _recorded_waits(self) -> tuple[Indices, Indices, Indices]:
        """Sources and targets, and the calls that they explain."""
        links, start = self.events.links, self.events.start
        links = links[(links.kind == LinkKind.STREAM_WAIT) & (links.source_track != NONE)]
        recorded = start[np.where(links.source == NONE, links.target, links.source)]
        source = self.latest(links.source_track, recorded)
        return source, self.following(links.target_track, start[links.target]), links.target

    def _likely_waits(self, explained: Indices) -> Iterator[tuple[Indices, Indices]]:
        """The launch after a wait that names no stream, and a collective, follow all streams."""
        events, span = self.events, self.axis.span
        is_wait = with_role(self.profile, Role.STREAM_WAIT)
        is_wait[explained] = False
        waits, launches = rows_where(is_wait), rows_where(self.opens_launch & self.on_device)
        # Time is mirrored, to find the first launch after each wait.
        at = last_before(
            span - 1 - events.start[self.call[launches]],
            self.process[launches],
            span - 1 - events.start[waits],
            self.process_of[events.track[waits]],
            span,
        )
        target = launches[at[at != NONE]]
        if not len(explained):
            target = np.append(target, launches[self.is_collective[launches]])
        target = np.unique(target)
        for track, process, _ in self.each():
            own = target[(self.process[target] == process) & (self.track[target] != track)]
            yield self.latest(np.full(len(own), track), self.launched[own] - 1), own

    def _evident_waits(self) -> tuple[Indices, Indices]:
        """Work that stayed queued and then began as other work ended, as in a graph's branches."""
        ready = np.maximum(self.free, np.where(self.has_call, self.handed_over, 0))
        target = rows_where(self.on_device & (self.begin - ready > _STREAM_WAKE_NS))
        source = self.last_ended(self.process[target], self.begin[target])
        fits = self.end[source] > np.maximum(self.begin[target] - _STREAM_WAKE_NS, ready[target])
        fits &= self.launched[source] <= self.launched[target]
        return np.where(fits, source, NONE), target

    def waits(self) -> Iterator[tuple[Indices, Indices]]:
        """Work on one stream, and work on another that waits for it, where the times agree."""
        source, target, explained = self._recorded_waits()
        for ahead, behind in (
            (source, target),
            *self._likely_waits(explained),
            self._evident_waits(),
        ):
            fits = (ahead != NONE) & (behind != NONE)
            ahead, behind = ahead[fits], behind[fits]
            fits = take(self.end, ahead) <= self.begin[behind] + CLOCK_TOLERANCE_NS
            fits &= (self.track[ahead] != self.track[behind]) & (
                self.begin[ahead] < self.begin[behind]
            )
            yield ahead[fits], behind[fits]
