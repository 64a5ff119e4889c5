"""When a thread does not work but waits: for the device, a collective, or another thread."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import take, with_role
from tensorboard_multiprof.analysis.structure.dependencies.graph import Wait
from tensorboard_multiprof.analysis.structure.dependencies.streams import (
    WAKE_NS,
    Streams,
    last_before,
)
from tensorboard_multiprof.analysis.structure.device_gaps import blocking_calls
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import OPTIMIZER_MARKS, Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Kind, LinkKind, Times

_QUEUE_LENGTH = 1024
_SHORTEST_QUEUE = 500
"""Launches with large arguments, and recorded events, fill the queue sooner."""
_FULL_SHARE = 0.9
_QUEUE_STRIDE = 16
"""Of the launches that did not wait, one in this many holds the host back well enough."""
_HANDOVER_NS = 50_000
_SIDE_BY_SIDE_SHARE = 0.05
_CALLBACK_NS = 2_000_000
"""A host collective's recorded end lies this close to when its waiter resumes."""
_LEAST_POLLS = 3
_WHOLE_DEVICE = Role.DEVICE_SYNC, Role.DEVICE_FREE


class Waits(msgspec.Struct, frozen=True):
    """A row for each dependency. One wait can have several, and lasts as long as its longest."""

    start: Int64s
    """In track time."""
    end: Int64s
    source: Indices
    """A position in Streams, or NONE where the trace does not tell."""
    kind: ArrayLike = Wait.ALWAYS

    def __getitem__(self, rows: Flags) -> Waits:
        kind = np.broadcast_to(self.kind, len(rows))
        return Waits(self.start[rows], self.end[rows], self.source[rows], kind[rows])


def _outermost(streams: Streams, calls: Indices) -> Indices:
    """A runtime call may pass its work on to a driver call."""
    start = streams.axis.starts(calls)
    order = np.lexsort((-streams.events.duration[calls], start))
    reached = np.maximum.accumulate((start + streams.events.duration[calls])[order])
    return calls[order][np.append(0, reached)[:-1] <= start[order]]


def _awaited(streams: Streams, calls: Indices, last: Indices) -> Iterator[Indices]:
    """Columns of the work that each call may wait for. `last` is its thread's latest launch."""
    events, links = streams.events, streams.events.links
    process, end = streams.process_of[events.track[calls]], events.ends(calls)
    links = links[(links.kind >= LinkKind.EVENT_SYNC) & (links.source_track != NONE)]
    link = np.full(len(events), NONE, np.int32)
    link[links.target] = np.arange(len(links.target))
    link = link[calls]
    is_event = with_role(streams.profile, Role.EVENT_SYNC)[calls]
    track = np.where(
        link == NONE, take(streams.track, last), np.append(links.source_track, 0)[link]
    )
    recorded = np.append(links.source, NONE)[link]
    given = np.where(recorded == NONE, end - 1, events.start[recorded])
    # Which event a call waits for cannot be guessed.
    yield np.where(is_event & (recorded == NONE), NONE, streams.latest(track, given))

    device = np.array([*(t.device if t.device is not None else NONE for t in events.tracks), NONE])
    is_wide = with_role(streams.profile, *_WHOLE_DEVICE)[calls]
    for stream, owner, own_device in streams.each() if is_wide.any() else ():
        here = is_wide & (process == owner) & np.isin(device[track], (own_device or 0, NONE))
        yield np.where(here, streams.latest(np.full(len(calls), stream), end - 1), NONE)

    # Whatever ended just before the call returned.
    ended = streams.last_ended(process, end)
    yield np.where(streams.end[ended] > np.maximum(end - WAKE_NS, events.start[calls]), ended, NONE)


def blocked(streams: Streams, is_thread: Flags) -> Iterator[Waits]:
    """Synchronisations and blocking copies, each split into its wait and its own cost."""
    events, profile, axis = streams.events, streams.profile, streams.axis
    is_blocking = blocking_calls(profile) | with_role(profile, *_WHOLE_DEVICE)
    calls = _outermost(streams, rows_where(is_blocking & is_thread[events.track]))
    start, end, track = events.start[calls], events.ends(calls), events.track[calls]
    launches = rows_where(streams.has_call & streams.on_device)
    by = streams.call[launches]
    at = last_before(
        events.start[by], events.track[by], np.maximum(end - 1, start), track, axis.span
    )
    last = np.append(launches, NONE).astype(np.int32)[at]
    is_upload = take(with_role(profile, Role.COPY_TO_DEVICE)[streams.rows], last, False)
    is_upload &= ~with_role(profile, *_WHOLE_DEVICE, Role.EVENT_SYNC)[calls]
    kind = np.where(is_upload, Wait.UPLOAD, Wait.READ)

    # With nothing ahead of its copy, a call first works: it stages the copy.
    is_copy = (last != NONE) & (streams.launched[last] >= start)
    since = np.where(is_copy & (streams.free[last] <= start), streams.handed_over[last], start)
    since = np.clip(since, start, end)
    streams.handed_over[last[is_copy]] = since[is_copy]
    explained = since.copy()
    for source in _awaited(streams, calls, last):
        fits = (source != NONE) & (streams.begin[source] <= end)
        # A copy from pageable memory returns before its last piece has arrived.
        fits &= (streams.end[source] <= end + WAKE_NS) | is_copy & (source == last)
        until = np.clip(streams.end[source], since, end)
        explained[fits] = np.maximum(explained, until)[fits]
        yield Waits(axis.at(track, since), axis.at(track, until), source, kind)[fits]
    only_waits = with_role(profile, Role.BLOCKING_CALL) & ~with_role(profile, Role.COPY_CALL)
    unknown = only_waits[calls] & (end - explained > WAKE_NS)
    yield Waits(axis.at(track, since), axis.at(track, end), np.full_like(last, NONE))[unknown]


def queue_full(streams: Streams) -> Iterator[Waits]:
    """A launch waits until the launch that is a queue's length ahead of it has run."""
    events = streams.events
    launched = rows_where(streams.has_call & streams.on_device)
    launched = launched[~blocking_calls(streams.profile)[streams.call[launched]]]
    device = events.device_of(streams.rows[launched])
    for own in (launched[device == each] for each in np.unique(device)):
        own = own[np.argsort(streams.end[own], kind="stable")]
        calls, backwards = np.unique(streams.call[own[::-1]], return_index=True)
        done = own[np.sort(len(own) - 1 - backwards)]
        calls = calls[np.argsort(events.start[calls], kind="stable")]
        start, end, count = events.start[calls], events.ends(calls), np.arange(len(calls))
        pending = count - np.searchsorted(streams.end[done], end, side="right")
        fills = pending.max() >= _SHORTEST_QUEUE
        is_full = fills & (pending >= _FULL_SHARE * pending.max())
        names = Groups(events.name[calls], is_full.astype(np.int32))
        usual = np.full(len(events.names), np.iinfo(np.int64).max // 2)
        np.minimum.at(
            usual, events.name[calls], np.array(names.spread(end - start).median)[names.index]
        )
        until = np.where(is_full, np.maximum(end - usual[events.name[calls]], start), start)
        # A launch that did wait was let go by the work that ended last.
        length = pending.max() + 1 if fills else _QUEUE_LENGTH
        freed = np.searchsorted(streams.end[done], end, side="right") - 1
        ahead = np.where(until > start, np.minimum(freed, count - 1), count - length)
        since = streams.axis.starts(calls)
        kept = (ahead >= 0) & ((until > start) | (count % _QUEUE_STRIDE == 0))
        yield Waits(since, since + until - start, done[ahead.clip(0)])[kept]


def between(busy: Intervals, span: int) -> Intervals:
    """The gaps in each track's calls."""
    gaps = Intervals(busy.end[:-1], busy.start[1:])
    return gaps[gaps.start // span == gaps.end // span]


def polling(streams: Streams, gaps: Intervals) -> Iterator[Waits]:
    """A thread that asks again and again whether work is done, and stops as that work ends."""
    axis = streams.axis
    polls = np.sort(axis.starts(with_role(streams.profile, Role.POLLING_CALL)))
    first, after = np.searchsorted(polls, gaps.start), np.searchsorted(polls, gaps.end)
    spins = after - first >= _LEAST_POLLS
    start, last = polls[first[spins]], polls[after[spins] - 1]
    before_last = polls[after[spins] - 2] % axis.span
    source = streams.last_ended(streams.process_of[last // axis.span], last % axis.span)
    end = axis.at(last // axis.span, streams.end[source])
    fits = (source != NONE) & (streams.end[source] >= before_last) & (end - start >= WAKE_NS)
    yield Waits(start, end, source, Wait.READ)[fits]


def _works_through(streams: Streams, since: Int64s, time: Int64s) -> Flags:
    """Whether the thread has opened a range since then, which goes on well past the time."""
    events, axis = streams.events, streams.axis
    is_range = events.of_kind(Kind.OPERATOR) & ~with_role(streams.profile, Role.HOST_COLLECTIVE)
    ranges = rows_where(is_range)
    track = (time // axis.span).astype(np.int32)
    at = last_before(events.start[ranges], events.track[ranges], time % axis.span, track, axis.span)
    start = np.append(axis.starts(ranges), NONE)[at]
    end = start + np.append(events.duration[ranges], 0)[at]
    works: Flags = (start >= since) & (end - time > np.maximum((time - start) // 4, _CALLBACK_NS))
    return works


def for_collectives(streams: Streams, gaps: Intervals, step_ends: Times) -> Iterator[Waits]:
    """Nothing records a wait for a host collective: it is the gap in which the collective ends.

    One that ends during work is needed at the next such gap, optimizer step or end of a step.
    """
    events, axis = streams.events, streams.axis
    own = rows_where(~streams.on_device & streams.has_call)
    if not len(own) or not len(gaps):
        return
    ended = axis.at(events.track[streams.call[own]], streams.end[own])
    backward = np.sort(axis.starts(with_role(streams.profile, Role.BACKWARD_NODE)))
    # A backward pass waits for no collective, but a stage's does for the gradients it receives.
    receives = gaps.count(ended[with_role(streams.profile, Role.HOST_RECEIVE)[streams.rows[own]]])
    may_wait = ~np.isin(gaps.end, backward) | (receives > 0)
    gaps = gaps[(gaps.end - gaps.start >= WAKE_NS // 2) & may_wait]
    # Its end is stamped by a callback, which can come after the waiting thread has resumed.
    late = np.minimum((gaps.end - gaps.start) // 4, _CALLBACK_NS)
    at = Intervals(gaps.start, gaps.end + late).index_at(ended)
    at[_works_through(streams, np.append(gaps.start, 0)[at], ended)] = NONE
    waited = gaps[np.unique(at[at != NONE])]
    needs = axis.starts(with_role(streams.profile, Role.GRADIENT_COPY, *OPTIMIZER_MARKS))
    step_ends = np.sort(step_ends - 1)
    ahead = np.searchsorted(step_ends, streams.end[own])
    callers = events.track[streams.call[own]][ahead < len(step_ends)]
    needs = np.append(needs, axis.at(callers, step_ends[ahead[ahead < len(step_ends)]]))
    needs = np.sort(np.concatenate([waited.start, needs, [np.iinfo(np.int64).max]]))
    start = np.where(at == NONE, needs[np.searchsorted(needs, ended)], np.append(gaps.start, 0)[at])
    end = np.where(at == NONE, start, np.minimum(ended, np.append(gaps.end, 0)[at]))
    fits = start // axis.span == ended // axis.span
    fits &= start >= axis.starts(streams.call[own])
    yield Waits(start, end, own)[fits]


def background_threads(streams: Streams, busy: Intervals, step_marks: Indices) -> Flags:
    """For each track: its calls end during those of its process's main thread, not in turn.

    The main thread is the one that marks the steps, or else the busiest.
    """
    events, axis, count = streams.events, streams.axis, len(streams.events.tracks)
    track, ended = np.divmod(busy.end, axis.span)
    busy_time = sum_by(track, busy.end - busy.start, count)
    busy_time[events.track[step_marks]] = axis.span
    processes = Groups(streams.process_of)
    main = processes.largest(busy_time)[processes.index]
    overlaps = busy.holds(axis.at(main[track], ended))
    overlapping, calls = (np.bincount(each, minlength=count) for each in (track[overlaps], track))
    is_background: Flags = overlapping > _SIDE_BY_SIDE_SHARE * calls
    is_background[main] = False
    # A thread that runs the model is waited for, whatever the main thread does meanwhile.
    launched = rows_where(streams.has_call & events.of_kind(Kind.KERNEL)[streams.rows])
    by, rows = events.track[streams.call[launched]], streams.rows[launched]
    kernel_time = sum_by(by, events.duration[rows], count)
    runners = processes.largest(kernel_time)
    is_background[runners[kernel_time[runners] > 0]] = False
    is_background[events.track[with_role(streams.profile, Role.BACKWARD_NODE)]] = False
    return is_background


def handovers(
    streams: Streams, busy: Intervals, is_background: Flags
) -> tuple[Int64s, Int64s, Int64s]:
    """A thread that is in no call while another's calls end waits for those, as in `backward()`.

    A background thread's calls end in such gaps by chance, so nothing waits for them.
    Gives the start and end of each wait, and the instant of the other thread that ends it.
    """
    span, process = streams.axis.span, streams.process_of
    gaps = between(busy, span)
    gaps = gaps[gaps.end - gaps.start >= _HANDOVER_NS]
    ends = busy.end[~is_background[busy.end // span]]
    (track, resumed), (other, ended) = np.divmod(gaps.end, span), np.divmod(ends, span)
    at = last_before(ended, process[other], resumed, process[track], span)
    fits = (at != NONE) & (other[at] != track) & (ended[at] > gaps.start % span)
    return gaps.start[fits], streams.axis.at(track, ended[at])[fits], ends[at][fits]


def starters(streams: Streams, extents: Intervals) -> tuple[Int64s, Int64s]:
    """Where each later thread begins, and that instant on the first thread of its process."""
    track, start = np.divmod(extents.start, streams.axis.span)
    processes = Groups(streams.process_of[track])
    first = track[processes.largest(-start)][processes.index]
    later = first != track
    return extents.start[later], streams.axis.at(first, start)[later]


def busy_calls(streams: Streams) -> Flags:
    """Calls that are surely work. A user's range may lie around a wait."""
    roles = Role.TENSOR_OPERATOR, Role.BACKWARD_NODE, Role.LOADER, Role.COLLECTIVE_CALL
    calls = with_role(streams.profile, *roles) | streams.events.of_kind(Kind.RUNTIME)
    return calls & ~with_role(streams.profile, Role.POLLING_CALL)
