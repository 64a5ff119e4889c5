"""Every event's lane and colour, and each lane's events in order of time."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import stable_order
from tensorboard_multiprof.analysis.core.paths import ancestor_counts
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, with_role
from tensorboard_multiprof.analysis.core.view import Absence
from tensorboard_multiprof.analysis.structure.breakdown import CATEGORIES
from tensorboard_multiprof.analysis.structure.nesting import by_track, parents_among
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.roles import COLLECTIVES, Role
from tensorboard_multiprof.model import (
    DEVICE_WORK,
    Events,
    Indices,
    Int64s,
    Kind,
    Profile,
    Times,
    derived,
)

PALETTE = (*CATEGORIES, "python")
SHADES = 4
"""A colour is its category's place in PALETTE times this, plus its shade."""

_CATEGORY_OF_KIND = {
    Kind.OPERATOR: "host",
    Kind.RUNTIME: "runtime",
    Kind.KERNEL: "kernel",
    Kind.MEMCPY: "memcpy",
    Kind.MEMSET: "memset",
    Kind.GRAPH: "kernel",
    Kind.PYTHON: "python",
    Kind.TIMELINE: "other",
}

Layer = Literal["work", "python", "marks"]
_LAYERS: dict[Layer, tuple[Kind, ...]] = {
    "work": (*HOST_CALLS, *DEVICE_WORK),
    "python": (Kind.PYTHON,),
    "marks": (Kind.TIMELINE,),
}


def no_timeline(profile: Profile) -> Absence:
    reason = "This profile holds totals without the times at which things ran."
    return lacking(profile, "timeline", reason)


def _colors(profile: Profile) -> NDArray[np.uint8]:
    events = events_of(profile)
    by_kind = np.array([PALETTE.index(_CATEGORY_OF_KIND[kind]) for kind in Kind], np.uint8)
    color = by_kind[events.kind]
    color[with_role(profile, *COLLECTIVES)] = PALETTE.index("communication")
    color[with_role(profile, Role.LOADER)] = PALETTE.index("dataloader")
    color[with_role(profile, Role.PROFILER_STEP)] = PALETTE.index("other")
    shades = [zlib.crc32(name.encode(errors="replace")) % SHADES for name in events.names]
    color *= SHADES
    color += np.array(shades, np.uint8)[events.name]
    return color


def pack(start: Times, end: Times) -> Indices:
    """The fewest lanes for spans of some length, given in order of start.

    A span takes the lane that was freed last. With starts and ends as brackets, that is the lane
    of the latest end at its own level.
    """
    count = len(start)
    by_end = np.argsort(end, kind="stable")
    position = np.arange(count)
    level = position - np.searchsorted(end[by_end], start, side="right")
    level_after_end = np.searchsorted(start, end[by_end], side="left") - position - 1
    # Starts and ends alternate at each level, so the nth start there follows the end before it.
    starts = np.argsort(level, kind="stable")
    ends = by_end[np.argsort(level_after_end, kind="stable")]
    # Whenever nothing is open, lanes are assigned from the top again.
    stretch = np.cumsum(level == 0)
    follows = (level[starts[1:]] == level[starts[:-1]]) & (
        stretch[starts[1:]] == stretch[starts[:-1]]
    )
    first = position.copy()
    first[starts[1:][follows]] = ends[:-1][follows]
    while not np.array_equal(earlier := first[first], first):
        first = earlier
    return level[first].astype(np.int32)


def lanes_of(start: Times, end: Times, depth: Indices) -> Indices:
    """Each span lies at its depth, or below all depths if it overlaps a neighbour there.

    The spans have some length and are given in order of start.
    """
    order = stable_order(depth)
    ordered = depth[order]
    overlaps = (ordered[1:] == ordered[:-1]) & (start[order[1:]] < end[order[:-1]])
    is_displaced = np.zeros(len(start), bool)
    for crowded in np.unique(ordered[1:][overlaps]):
        first, after = np.searchsorted(ordered, [crowded, crowded + 1])
        spans = order[first:after]
        is_displaced[spans] = pack(start[spans], end[spans]) > 0
    lane = depth.copy()
    if is_displaced.any():
        lane[is_displaced] = ordered[-1] + 1 + pack(start[is_displaced], end[is_displaced])
    return lane


class Band(msgspec.Struct):
    """The lanes of one layer of one track."""

    track: int
    layer: Layer
    first_lane: int
    lanes: int
    events: int


@dataclass(frozen=True, eq=False)
class Layout:
    bands: list[Band]
    lane: Indices
    """For every event."""
    offsets: Int64s
    """Where each lane begins in the columns below, and where the last one ends."""
    rows: Indices
    start: Times
    covered: Times
    """The sum of the durations before each position, and of them all."""
    color: NDArray[np.uint8]

    @property
    def lane_count(self) -> int:
        return len(self.offsets) - 1


@derived
def timeline_layout(profile: Profile) -> Layout:
    events = events_of(profile)
    bands: list[Band] = []
    lane_of = np.zeros(len(events), np.int32)
    ordered = np.zeros(len(events), np.int32)
    sizes = [np.zeros(1, np.int64)]
    lane_count = placed = 0
    for layer, kinds in _LAYERS.items():
        mask = events.of_kind(*kinds)
        if not mask.any():
            continue
        depth = ancestor_counts(parents_among(events, mask))
        for unordered in by_track(events, rows_where(mask)):
            rows = unordered[np.argsort(events.start[unordered], kind="stable")]
            start = events.start[rows]
            # An instant needs room too.
            lane = lanes_of(start, start + np.maximum(events.duration[rows], 1), depth[rows])
            lane_of[rows] = lane + lane_count
            ordered[placed : placed + len(rows)] = rows[stable_order(lane)]
            sizes.append(np.bincount(lane))
            track, lanes = int(events.track[rows[0]]), len(sizes[-1])
            bands.append(Band(track, layer, lane_count, lanes, len(rows)))
            lane_count += lanes
            placed += len(rows)
    offsets = np.cumsum(np.concatenate(sizes), dtype=np.int64)
    covered = np.zeros(len(events) + 1, np.int64)
    np.cumsum(events.duration[ordered], out=covered[1:])
    color = _colors(profile)[ordered]
    return Layout(bands, lane_of, offsets, ordered, events.start[ordered], covered, color)


def drawable_events(profile: Profile) -> Events | None:
    """None if there is nothing to draw."""
    events = profile.events
    has_memory = events is not None and events.memory is not None and len(events.memory.time)
    return events if events or (has_memory and not profile.snapshot) else None


def check_index(index: int, count: int, thing: str) -> None:
    if not 0 <= index < count:
        raise UsageError(f"This profile has no {thing} number {index}")
