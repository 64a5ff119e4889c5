"""Builds a profile's dependency graph from its streams, its threads and their waits."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals, instants_within
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, take, with_role
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.structure.breakdown import measured_windows
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.dependencies import host_waits
from tensorboard_multiprof.analysis.structure.dependencies.draft import Draft
from tensorboard_multiprof.analysis.structure.dependencies.graph import Graph, Wait, Work
from tensorboard_multiprof.analysis.structure.dependencies.streams import Streams
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Kind, Profile, derived

# A loader's call that is shorter than this, or than this share of a step, only fetches a batch.
_FETCH_NS = 3_000_000
_WORKER_WAIT_SHARE = 0.1
_WORKER_WAITS = 1 / 8
"""Of the loader's calls. Rarer waits, as at the start of an epoch, do not set the pace."""
_STEP_GAP_SHARE = 0.05
"""Of a step. With less time between two marks, the steps count as back to back."""


class _Threads:
    """The host's nodes: stretches of a thread's work, cut wherever something depends on it."""

    def __init__(self, extents: Intervals, cuts: Int64s, start: Int64s, end: Int64s, span: int):
        order = np.argsort(start, kind="stable")
        start, reached = start[order], np.maximum.accumulate(end[order])
        is_apart = (start[1:] >= reached[:-1]) & (start[1:] > start[:-1])
        self.waits = Intervals(start, reached).joined(is_apart)
        cuts = cuts[extents.holds(cuts) & ~self.waits.holds(cuts)]
        # Each thread opens with a node of no length, so that its first wait has a source too.
        cuts = np.unique(np.concatenate([cuts, self.waits.start, extents.start, extents.end]))
        self.opening: Flags = np.append(True, cuts[1:] // span != cuts[:-1] // span)[: len(cuts)]
        self.end = cuts
        self.begin = np.where(self.opening, cuts, np.roll(cuts, 1))
        resumed = np.searchsorted(cuts, self.waits.start, side="right")
        self.begin[resumed] = self.waits.end
        self.nodes: Indices = np.empty(0, np.int32)

    def ending(self, time: Int64s) -> Indices:
        return self.nodes[np.searchsorted(self.end, time, side="right") - 1]

    def resuming(self, start: Int64s) -> Indices:
        """The node after the wait that holds each start."""
        wait = np.searchsorted(self.waits.start, start, side="right") - 1
        return self.nodes[np.searchsorted(self.end, self.waits.start[wait], side="right")]


def _thread_tracks(streams: Streams) -> Flags:
    """Threads that launch work or run operators. One that only polls holds nothing up."""
    events = streams.events
    is_thread = np.zeros(len(events.tracks), bool)
    operators = events.of_kind(Kind.OPERATOR)
    if len(collectives := streams.rows[~streams.on_device]):
        # A collective's own thread runs operators for it.
        operators[collectives] = False
        operators &= ~streams.axis.during(collectives).holds(
            streams.axis.starts(np.arange(len(events)))
        )
    is_thread[events.track[operators]] = True
    is_thread[events.track[streams.call[streams.has_call]]] = True
    if not is_thread.any():
        is_thread[events.track[events.of_kind(*HOST_CALLS)]] = True
    return is_thread


def _extents(axis: TrackTime, calls: Flags) -> Intervals:
    """For each thread, from its first call to just after its last."""
    events, rows = axis.events, rows_where(calls)
    first, last = np.full(len(events.tracks), axis.span), np.full(len(events.tracks), NONE)
    np.minimum.at(first, events.track[rows], events.start[rows])
    np.maximum.at(last, events.track[rows], events.ends(rows))
    tracks = np.flatnonzero(last != NONE)
    return Intervals(axis.at(tracks, first[tracks]), axis.at(tracks, last[tracks] + 1))


def _worker_waits(profile: Profile, axis: TrackTime, windows: Intervals) -> Intervals:
    """The calls in which a loader's workers, which the trace lacks, set the pace."""
    events, calls = axis.events, rows_where(with_role(profile, Role.LOADER_WITH_WORKERS))
    least = max(_WORKER_WAIT_SHARE * windows.length / len(windows), _FETCH_NS)
    waits = calls[events.duration[calls] >= least]
    is_regular = len(waits) >= max(2, _WORKER_WAITS * len(calls))
    return axis.during(waits) if is_regular else Intervals.empty()


class _Builder:
    def __init__(self, profile: Profile, steps: Steps) -> None:
        self.profile, self.steps, self.events = profile, steps, events_of(profile)
        self.axis, self.draft = TrackTime(self.events), Draft()
        self.streams = Streams(profile, self.axis)
        self.windows = measured_windows(profile, steps)
        self.marks = steps.host_windows if len(steps) else self.windows
        self.whole = steps.whole if len(steps) else np.ones(1, bool)

    def add_streams(self) -> None:
        """A collective is two nodes, so that the ranks can be joined between them."""
        streams = self.streams
        placed = np.where(streams.has_call, self.events.start[streams.call], streams.start)
        self.step = self.marks.index_at(placed)
        if self.steps.span is not None:
            self.step = self.windows.index_at(streams.begin)
            self.step[streams.end > self.windows.end[0]] = NONE
        elif not len(self.steps):
            self.step[:] = 0
        elif streams.has_call.any():
            # It was launched before the recording began.
            self.step[(streams.launched == 0) & ~streams.has_call] = NONE
        repeats = 1 + streams.is_collective
        last = np.cumsum(repeats) - 1
        each = np.repeat(np.arange(len(streams)), repeats)
        work, end = np.full(len(each), Work.NOTHING), streams.begin[each]
        work[last] = np.where(streams.is_collective, Work.COLLECTIVE, Work.DEVICE)
        end[last] = streams.end
        nodes = self.draft.add_lanes(
            streams.begin[each],
            end,
            lag=streams.stream_lag,
            work=work,
            event=streams.rows[each],
            track=streams.track[each],
            step=self.step[each],
        )
        self.entry, self.exit = nodes[last - streams.is_collective], nodes[last]
        for ahead, behind in streams.waits() if streams.on_device.any() else ():
            self.draft.add_edges(self.exit[ahead], self.entry[behind], streams.stream_lag)

    def _threads_at(self, time: Int64s) -> tuple[Int64s, Int64s]:
        """The tracks whose extents hold each instant, and that instant's position."""
        track, start = np.divmod(self.extents.start, self.axis.span)
        extent, at = instants_within(start, self.extents.end % self.axis.span, time)
        return track[extent], at

    def _step_ends(self, tracks: Indices) -> host_waits.Waits:
        """Where the device is done before the next whole step, the marks' threads wait for it.

        They need not really do so. But the time between two steps then keeps its length, and
        does not absorb a change to the first one's device work.
        """
        streams, marks, windows = self.streams, self.marks[self.whole], self.windows
        least = _STEP_GAP_SHARE * (windows.end - windows.start)[:-1]
        is_apart = np.zeros(len(self.whole), bool)
        is_apart[np.flatnonzero(self.whole)[:-1]] = (marks.start[1:] - marks.end[:-1] >= least) & (
            marks.start[1:] > windows.end[:-1]
        )
        own = rows_where(take(is_apart, self.step, False) & streams.on_device & streams.has_call)
        last = own[Groups(streams.track[own], self.step[own]).largest(streams.end[own])]
        track, at = self._threads_at(self.marks.end[self.step[last]])
        order = np.lexsort((track, at))
        order = order[np.isin(track[order], tracks)]
        last, track = last[at[order]], track[order]
        since = self.marks.end[self.step[last]]
        start, end = (self.axis.at(track, t) for t in (since, np.maximum(streams.end[last], since)))
        fits = (streams.process_of[track] == streams.process[last]) & self.extents.holds(end)
        return host_waits.Waits(start, end, last)[fits]

    def add_threads(self) -> None:
        events, streams, axis, draft = self.events, self.streams, self.axis, self.draft
        is_thread = _thread_tracks(streams)
        calls = is_thread[events.track] & events.of_kind(*HOST_CALLS)
        calls &= ~with_role(self.profile, Role.HOST_COLLECTIVE)
        self.extents = extents = _extents(axis, calls)
        busy = axis.during(calls & host_waits.busy_calls(streams))
        gaps = host_waits.between(busy | Intervals(extents.end, extents.end), axis.span)
        waits = [
            wait[extents.holds(wait.start)]
            for wait in host_waits.for_collectives(streams, gaps, self.steps.host_end)
        ]
        if streams.on_device.any():
            waits += [*host_waits.blocked(streams, is_thread), *host_waits.queue_full(streams)]
            waits += host_waits.polling(streams, gaps)
            waits.append(self._step_ends(np.unique(events.track[self.steps.mark_rows])))
        self.is_background = host_waits.background_threads(streams, busy, self.steps.mark_rows)
        since = until = other = started = starter = np.empty(0, np.int64)
        if len(extents) > 1:
            opened = Intervals(extents.start, extents.start)
            since, until, other = host_waits.handovers(streams, busy | opened, self.is_background)
            started, starter = host_waits.starters(streams, extents)
        self.handovers = Intervals.covering(since, until)
        batches = _worker_waits(self.profile, axis, self.windows)

        opens = streams.opens_launch
        launches = axis.at(events.track[streams.call[opens]], streams.handed_over[opens])
        borders = np.append(self.marks.start, self.marks.end)
        track, at = self._threads_at(borders)
        self.threads = threads = _Threads(
            extents,
            np.concatenate([launches, other, starter, axis.at(track, borders[at]), batches.end]),
            np.concatenate([since, batches.start[1:], *(wait.start for wait in waits)]),
            np.concatenate([until, batches.end[1:], *(wait.end for wait in waits)]),
            axis.span,
        )
        track, begin = np.divmod(threads.begin, axis.span)
        threads.nodes = draft.add_lanes(
            begin,
            threads.end % axis.span,
            work=Work.HOST,
            track=track,
            step=self.marks.index_at(begin),
        )
        draft.add_edges(threads.ending(launches), self.entry[opens], streams.launch_lag)
        draft.add_edges(threads.ending(other), threads.resuming(since))
        draft.add_edges(threads.ending(starter), threads.ending(started))
        for wait in waits:
            source = take(self.exit, wait.source)
            draft.add_edges(source, threads.resuming(wait.start), wait=wait.kind)
        self._add_workers(batches)

    def _add_workers(self, batches: Intervals) -> None:
        """From one batch that the job waited for to the next, the workers were never idle."""
        track, ready = np.divmod(batches.end, self.axis.span)
        follows = track[1:] == track[:-1]
        nodes = self.draft.add_lanes(
            ready[:-1][follows],
            ready[1:][follows],
            work=Work.LOADER_WORKERS,
            track=track[1:][follows],
            step=self.marks.index_at(ready[1:][follows] - 1),
        )
        self.draft.add_edges(nodes, self.threads.resuming(batches.start[1:][follows]))
        opens = np.append(True, ~follows)[:-1][follows]
        self.draft.add_edges(self.threads.ending(batches.end[:-1][follows][opens]), nodes[opens])

    def _host_finish(self) -> int:
        """The node that ends the last whole step: on the marks' thread, or else the busiest."""
        if not len(self.steps) and (self.streams.on_device & (self.step != NONE)).any():
            return NONE
        events, span = self.events, self.axis.span
        tracks = self.extents.start // span
        time = self.axis.at(tracks, self.marks.end[self.whole][-1])
        fits = self.extents.holds(time) & ~self.threads.waits.holds(time - 1)
        if not fits.any():
            return NONE
        calls = np.bincount(events.track, minlength=len(events.tracks))
        calls[events.track[self.steps.mark_rows[:1]]] = len(events) + 1
        return int(self.threads.ending(time[fits])[calls[tracks[fits]].argmax()])

    def _add_instant(self, time: int) -> int:
        at = np.array([time], np.int64)
        return int(self.draft.add_lanes(at, at, work=Work.NOTHING)[0])

    def finished(self) -> Graph:
        streams, draft = self.streams, self.draft
        own = rows_where(take(self.whole, self.step, False))
        _, first = np.unique(streams.track[own], return_index=True)
        origin = NONE
        if self.windows.start[0] > self.marks.start[self.whole][0]:
            # The device was still busy, perhaps with work that the recording lacks.
            origin = self._add_instant(self.windows.start[0])
            held = own[first][streams.begin[own[first]] >= self.windows.start[0]]
            draft.add_edges(origin, self.entry[held], streams.stream_lag)
        finish, host_finish = self._add_instant(self.windows.end[-1]), self._host_finish()
        # A background thread's copies come at its own pace, and are for a later step.
        is_prefetch = self.is_background[self.events.track[streams.call]] & streams.has_call
        own = own[~(is_prefetch & self.events.of_kind(Kind.MEMCPY)[streams.rows])[own]]
        _, backwards = np.unique(streams.track[own[::-1]], return_index=True)
        last = own[::-1][backwards]
        last = last[streams.end[last] <= self.windows.end[-1]]
        draft.add_edges(np.append(self.exit[last], host_finish), finish)
        if not len(last) and host_finish == NONE:
            draft.add_edges(self._add_instant(self.windows.start[0]), finish)

        nodes = draft.nodes()
        # A collective cannot end before the last rank has joined, so it is ordered by its end.
        time = np.where(nodes["work"] == Work.COLLECTIVE, nodes["end"], nodes["begin"])
        place, edges, contradictions = draft.sorted(nodes, time)
        is_backlog = np.zeros(len(place), bool)
        earlier = (streams.launched < self.marks.start[self.whole][0]) & (len(self.steps) > 0)
        is_backlog[place[self.exit[earlier & ~take(self.whole, self.step, False)]]] = True
        if origin != NONE:
            is_backlog[place[origin]] = True
        edges.wait[is_backlog[edges.source] & ~is_backlog[edges.target]] = Wait.BACKLOG
        order = np.empty_like(place)
        order[place] = np.arange(len(place))
        return Graph(
            **{name: column[order] for name, column in nodes.items()},
            process=streams.launcher[nodes["track"][order]],
            counted=take(self.whole, nodes["step"][order], False).astype(bool),
            edges=edges,
            finish=int(place[finish]),
            host_finish=NONE if host_finish == NONE else int(place[host_finish]),
            handovers=self.handovers,
            background_threads=int(self.is_background.sum()),
            contradictions=contradictions,
        )


def _build(profile: Profile, steps: Steps) -> Graph:
    builder = _Builder(profile, steps)
    builder.add_streams()
    builder.add_threads()
    return builder.finished()


@derived
def detected_graph(profile: Profile) -> Graph:
    return _build(profile, chosen_steps(profile, StepParameters()))


def dependency_graph(profile: Profile, parameters: StepParameters) -> Graph:
    """For a profile with operators, runtime calls or device work."""
    if parameters.is_default:
        return detected_graph(profile)
    return _build(profile, chosen_steps(profile, parameters))
