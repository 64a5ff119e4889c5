"""Which call ran inside which."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.groups import stable_order
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, take, with_role
from tensorboard_multiprof.common.interning import distinct
from tensorboard_multiprof.common.slices import gather, map_slices, rows_where, slices_of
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

_FEW_TRACKS = 16
"""A pass for each of so many is quicker than a sort, and needs a third of its memory."""
_JUMPS = 32
"""Jumps halve a row of siblings, but leave a deep stack only one level at a time."""
_STEPS_PER_EVENT = 2
"""A walk that has cost this much goes on by two levels at a time, and so on."""


def by_track(events: Events, rows: Indices) -> Iterator[Indices]:
    """The rows of each track, in their given order."""
    track = gather(events.track, rows)
    if len(tracks := distinct(track)) <= _FEW_TRACKS:
        return iter([rows[track == each] for each in tracks])
    parts = np.split(rows[stable_order(track)], np.cumsum(np.bincount(track))[:-1])
    return (part for part in parts if len(part))


def in_nesting_order(events: Events, rows: Indices) -> Indices:
    """By start, then the longer first, then operators before runtime calls."""
    rows = gather(rows, np.argsort(gather(events.start, rows), kind="stable"))
    start = gather(events.start, rows)
    same = start[1:] == start[:-1]
    del start
    # Few events share a start, so only those pay for the full comparison.
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    ties = rows[tied]
    rows[tied] = ties[np.lexsort((events.kind[ties], -events.duration[ties], events.start[ties]))]
    return rows


def _enclosing(end: Times, reach: Times) -> Indices:
    """For spans in nesting order, the nearest earlier one that lasts as far as each reaches."""
    spans = np.arange(len(end))
    # A span that the next outlasts is no later span's parent, so the search skips it.
    is_inside = np.append(False, end[:-1] >= reach[1:])
    above = np.maximum.accumulate(np.where(is_inside, spans - 1, NONE))
    parent = above.astype(np.int32)
    or_root = np.append(end, np.iinfo(np.int64).max)  # NONE points to the last entry.
    for _ in range(_JUMPS):
        if not len(outlasting := (or_root.take(above) < reach).nonzero()[0]):
            return parent
        spans, reach = spans.take(outlasting), reach.take(outlasting)
        parent[spans] = above = parent.take(above.take(outlasting))
    parent[spans] = first_reaching(parent, end, parent[spans], reach)
    return parent


def _find_parents(events: Events, rows: Indices, parent: Indices) -> None:
    """For one track's rows in nesting order. Each slice is nested alone, and then joined."""

    def nest(part: Indices) -> tuple[Indices, Times, Indices, Times]:
        duration = events.duration.take(part)
        end = events.start.take(part) + duration
        # A span of no length at another's very end lies outside it, as in key_averages().
        reach = end + (duration == 0)
        above = _enclosing(end, reach)
        parent.put(part, part.take(above))
        roots = np.flatnonzero(above == NONE)
        lasts = np.flatnonzero(np.append(end[:-1] > np.maximum.accumulate(end[:0:-1])[::-1], True))
        return part[roots], reach[roots], part[lasts], end[lasts]

    # The spans that outlast all later ones so far, and so can hold those of the next slice.
    stack, ends = rows[:0], np.empty(0, np.int64)
    for roots, reach, lasting, lasting_ends in map_slices(nest, rows):
        parent[roots] = np.append(NONE, stack)[np.searchsorted(-ends, -reach, side="right")]
        kept = ends > lasting_ends[0]
        stack, ends = np.append(stack[kept], lasting), np.append(ends[kept], lasting_ends)


def parents_among(events: Events, mask: Flags) -> Indices:
    """For every event, its parent among the flagged events of its thread, or NONE."""
    parent = np.full(len(events), NONE, np.int32)
    for rows in by_track(events, rows_where(mask)):
        _find_parents(events, in_nesting_order(events, rows), parent)
    return parent


def first_reaching(
    parent: Indices, value: NDArray[Any], rows: Indices, needed: NDArray[Any]
) -> Indices:
    """Each row or its nearest ancestor whose value is at least the one that it needs, or NONE."""
    found = rows.copy()
    if not len(parent):
        return found
    waiting = rows_where((found != NONE) & (value[found] < needed))
    steps_left = _STEPS_PER_EVENT * len(parent)
    while len(waiting):
        above = parent[found[waiting]]
        if (steps_left := steps_left - len(waiting)) < 0:
            of_pair = np.where(parent == NONE, value, np.maximum(value, value[parent]))
            above = first_reaching(take(parent, parent), of_pair, above, needed[waiting])
            found[waiting] = np.where(value[above] < needed[waiting], take(parent, above), above)
            break
        found[waiting] = above
        waiting = waiting[(above != NONE) & (value[above] < needed[waiting])]
    return found


def nearest(parent: Indices, rows: Indices, wanted: Flags) -> Indices:
    """Each row itself if it is wanted, else its nearest wanted ancestor, else NONE."""
    return first_reaching(parent, wanted, rows, np.ones(len(rows), bool))


def farthest(parent: Indices, rows: Indices, wanted: Flags) -> Indices:
    """The last wanted one on the way from each row to its root, or NONE."""
    is_last = wanted.copy()
    is_last[wanted] = nearest(parent, parent[wanted], wanted) == NONE
    return nearest(parent, rows, is_last)


def roll_up(parent: Indices, rows: Indices, values: Int64s) -> Int64s:
    """For every event, the sum of the values given to it and to its descendants."""
    totals = np.zeros(len(parent), np.int64)
    steps_left = _STEPS_PER_EVENT * len(parent)
    while len(rows):
        if steps_left < 0:
            at_even_levels = roll_up(take(parent, parent), rows, values)
            np.add.at(totals, parent[parent != NONE], at_even_levels[parent != NONE])
            return totals + at_even_levels
        if not (present := rows != NONE).all():
            rows, values = rows[present], values[present]
        np.add.at(totals, rows, values)
        rows, steps_left = parent[rows], steps_left - len(rows)
    return totals


class CallTree(msgspec.Struct, frozen=True):
    """Operators and runtime calls, nested. Both columns have an entry for every event."""

    parent: Indices
    is_operator: Flags
    """False also for an operator that was merged into its parent of the same name."""


@derived
def call_tree(profile: Profile) -> CallTree:
    events = events_of(profile)
    asynchronous = with_role(profile, Role.HOST_COLLECTIVE)
    parent = parents_among(events, events.of_kind(*HOST_CALLS) & ~asynchronous)
    is_operator = events.of_kind(Kind.OPERATOR)

    is_child = is_operator & (parent != NONE)
    same_name = rows_where(is_child & (events.name == gather(events.name, parent)))
    same_name = same_name[is_operator[parent[same_name]]]
    if len(same_name):
        children = np.zeros(len(events), np.int32)
        np.add.at(children, parent[parent != NONE], np.int32(1))
        merged = np.zeros(len(events), bool)
        merged[same_name[children[parent[same_name]] == 1]] = True
        orphans = rows_where((parent != NONE) & gather(merged, parent))
        parent[orphans] = nearest(parent, parent[orphans], ~merged)
        is_operator &= ~merged
    return CallTree(parent, is_operator)


def self_times(events: Events, parent: Indices, included: Flags) -> Times:
    """For every event, its duration less that of its direct children among the included."""
    own = np.array(events.duration)
    is_child = included & (parent != NONE)
    columns = (slices_of(parent), slices_of(events.duration), slices_of(is_child))
    for above, time, counts in zip(*columns, strict=True):
        np.subtract.at(own, above[counts], time[counts])
    return own


def host_self_times(profile: Profile) -> Times:
    """For every operator, its duration less that of the calls directly inside it."""
    events, tree = events_of(profile), call_tree(profile)
    own = self_times(events, tree.parent, tree.is_operator | events.of_kind(Kind.RUNTIME))
    own[with_role(profile, Role.HOST_COLLECTIVE)] = 0
    return own
