"""Turns the builder's flows and waits, which name their ends by a time or an id, into links."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.slices import by_slices, gather, rows_where
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Indices,
    Kind,
    LinkKind,
    Links,
    Times,
    look_up,
)
from tensorboard_multiprof.model.builder import EventsBuilder


def with_links(events: Events, builder: EventsBuilder) -> Events:
    """Call it last: a link's ends can lie in different parts, and depend on ids and kinds."""
    links = _backward_links(events, builder) + _wait_links(events, builder)
    return replace(events, links=links[links.source != links.target])


def _wait_links(events: Events, builder: EventsBuilder) -> Links:
    kind, call, stream, record_call, record_stream = builder.waits.view().values()
    if not len(kind) or not len(events):
        return Links()
    target, source = np.split(events.calls_with(np.append(call, record_call)), 2)
    is_for_event = (kind == LinkKind.STREAM_WAIT) | (kind == LinkKind.EVENT_SYNC)
    source[~is_for_event] = NONE
    source_track = np.where(is_for_event, record_stream, stream)
    # A CUDA event can be recorded again, and Kineto may name that later record.
    is_later = (source != NONE) & (events.start[source] > events.start[target])
    source[is_later] = source_track[is_later] = NONE
    target_track = np.where(kind == LinkKind.STREAM_WAIT, stream, events.track[target])
    # CUPTI also writes a record for cudaEventQuery and cudaStreamQuery, which never wait.
    is_query = np.array(["Query" in name for name in events.names])[events.name[target]]
    return Links(kind, source, target, source_track, target_track)[(target != NONE) & ~is_query]


def _backward_links(events: Events, builder: EventsBuilder) -> Links:
    builder.flows.keep(builder.flows.view()["time"] >= events.origin_ns)
    flow, track, time, end = builder.flows.view().values()
    # Sorting by time as well pairs ids that are used again in a later step.
    order = np.lexsort((end, time, flow))
    first, second = order[:-1], order[1:]
    is_pair = (flow[first] == flow[second]) & ~end[first] & end[second]
    if not is_pair.any():
        return Links()
    operator = _operators_at(events, track, time - events.origin_ns)
    first, second = first.compress(is_pair), second.compress(is_pair)
    kind = np.full(len(first), LinkKind.BACKWARD, np.uint8)
    links = Links(kind, operator[first], operator[second], track[first], track[second])
    return links[(links.source != NONE) & (links.target != NONE)]


def _operators_at(events: Events, track: Indices, time: Times) -> Indices:
    """The longest operator that starts at each time on each track, or NONE."""
    # The low bits rule out most operators, at a fraction of the cost of sorting them.
    low_bits = (8 << len(time).bit_length()) - 1
    may_be_asked = np.zeros(low_bits + 1, bool)
    may_be_asked[time & low_bits] = True

    def may_match(start: Times, kind: NDArray[np.uint8]) -> Flags:
        matches: Flags = may_be_asked.take(start & low_bits) & (kind == Kind.OPERATOR.value)
        return matches

    if not len(rows := rows_where(by_slices(may_match, events.start, events.kind))):
        return np.full(len(time), NONE, np.int32)
    rows = gather(rows, np.argsort(gather(events.start, rows), kind="stable"))
    start = gather(events.start, rows)
    place = by_slices(start[:-1].searchsorted, time)
    found = rows.take(place)

    # Few start together, so only those are told apart by track and length.
    same = start[1:] == start[:-1]
    is_tied = np.append(same, False) | np.append(False, same)
    tied, asked = rows[is_tied], np.flatnonzero(is_tied.take(place))
    tied = tied[np.argsort(-events.duration[tied], kind="stable")]
    keys = start.searchsorted(events.start[tied]) * len(events.tracks) + events.track[tied]
    found[asked] = look_up(tied, keys, place[asked] * len(events.tracks) + track[asked])
    found[(start.take(place) != time) | (events.track.take(found) != track)] = NONE
    return found
