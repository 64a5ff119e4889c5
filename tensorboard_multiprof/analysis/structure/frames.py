"""The Python stack around an event, from recorded frames or from its `Call stack` argument."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of
from tensorboard_multiprof.analysis.structure.nesting import (
    by_track,
    call_tree,
    first_reaching,
    in_nesting_order,
    parents_among,
)
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import Frame, parse_frame
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, Times, derived


def spans_around(
    events: Events, among: Flags, parent: Indices, track: Indices, start: Times, end: Times
) -> Indices:
    """The innermost flagged event around each stretch of time on a track, or NONE.

    `parent` nests the flagged events. Both ends of an event count as inside it.
    """
    found = np.full(len(track), NONE, np.int32)
    order = np.argsort(track, kind="stable").astype(np.int32)
    bounds = np.append(0, np.cumsum(np.bincount(track, minlength=len(events.tracks))))
    for unordered in by_track(events, rows_where(among)):
        on = int(events.track[unordered[0]])
        asked = order[bounds[on] : bounds[on + 1]]
        if not len(asked):
            continue
        spans = in_nesting_order(events, unordered)
        position = np.searchsorted(events.start[spans], start[asked], side="right") - 1
        found[asked] = np.where(position == NONE, NONE, spans[position])
    # From the last one to start in time, up to one that also lasts long enough.
    return first_reaching(parent, events.start + events.duration, found, end)


def spans_around_events(events: Events, among: Flags, parent: Indices, rows: Indices) -> Indices:
    """As `spans_around`, for events. A flagged event finds itself."""
    track, start = events.track[rows], events.start[rows]
    return spans_around(events, among, parent, track, start, events.ends(rows))


@derived
def enclosing_frames(profile: Profile) -> Indices:
    """For every event, the innermost other Python frame around it, or NONE."""
    events = events_of(profile)
    # Ranges open in one frame and close in another, so frames are nested without them.
    is_frame = events.of_kind(Kind.PYTHON)
    parent = parents_among(events, is_frame)
    if is_frame.any():
        calls = rows_where(events.of_kind(*HOST_CALLS))
        parent[calls] = spans_around_events(events, is_frame, parent, calls)
    return parent


def stack_of(profile: Profile, event: int) -> list[Frame]:
    """Innermost first. Empty if stacks were not recorded."""
    events = events_of(profile)
    around, stack = enclosing_frames(profile), []
    row = int(around[event])
    while row != NONE:
        stack.append(parse_frame(events.name_of(row)))
        row = int(around[row])
    row = event
    while not stack and row != NONE:
        stack = [parse_frame(text) for text in events.frames_of(row)]
        row = int(call_tree(profile).parent[row])
    return stack
