"""Turns the builder's flows and waits, which name their ends by a time or an id, into links."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tensorboard_multiprof.common.slices import by_slices, rows_where
from tensorboard_multiprof.model import NONE, Events, Indices, Kind, LinkKind, Links, Times, look_up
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
    is_pair &= (operator[first] != NONE) & (operator[second] != NONE)
    kind = np.full(len(first), LinkKind.BACKWARD, np.uint8)
    return Links(kind, operator[first], operator[second], track[first], track[second])[is_pair]


def _operators_at(events: Events, track: Indices, time: Times) -> Indices:
    """The longest operator that starts at each time on each track, or NONE."""
    times, asked = np.unique(time, return_inverse=True)

    # The low bits rule out most operators, at a fraction of the cost of a search.
    low_bits = (16 << len(times).bit_length()) - 1
    may_be_asked = np.zeros(low_bits + 1, bool)
    may_be_asked[times & low_bits] = True
    rows = rows_where(
        by_slices(lambda start: may_be_asked.take(start & low_bits), events.start)
        & events.of_kind(Kind.OPERATOR)
    )
    place = np.searchsorted(times[:-1], start := events.start[rows])
    is_asked = times[place] == start
    rows, place, tracks = rows[is_asked], place[is_asked], len(events.tracks)
    # Few start together, so only those are put in order of length.
    order = np.arange(len(rows))
    tied = order[np.bincount(place)[place] > 1]
    order[tied] = tied[np.argsort(-events.duration[rows[tied]], kind="stable")]
    keys = place * tracks + events.track[rows]
    return look_up(rows[order], keys[order], asked * tracks + track)
