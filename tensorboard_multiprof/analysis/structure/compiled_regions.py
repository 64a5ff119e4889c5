"""The calls of compiled regions: which follow a graph break, and what entering each costs."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest, parents_among
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.compiler_names import resumed_function
from tensorboard_multiprof.knowledge.frames import Frame, parse_frame
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, Times, derived


@dataclass(frozen=True)
class Regions:
    """An entry for each call of a region, in order of time."""

    rows: Indices
    after_break: Flags
    """It goes on with a compiled call that an earlier region began."""
    guard: Indices
    """The check that chose it, or NONE."""
    entered: Times
    """When its graph begins or, where that is not recorded, its prologue ends."""
    frame: Indices
    """The Python frame of its function, or NONE."""
    cause: Indices
    """The eager operator that comes right before it, after a break. Else NONE."""


def neighbours(events: Events, among: Flags, rows: Indices) -> tuple[Indices, Indices]:
    """On each row's thread: the last flagged event to start before it, and the next. Or NONE."""
    axis, others = TrackTime(events), rows_where(among)
    others = others[np.lexsort((-events.duration[others], axis.starts(others)))]
    position = np.searchsorted(axis.starts(others), axis.starts(rows))
    padded = np.append(others, NONE).astype(np.int32)
    before, after = (
        np.where(events.track[found] == events.track[rows], found, NONE)
        for found in (padded[position - 1], padded[position])
    )
    return before, after


def _after_break(profile: Profile, is_region: Flags, rows: Indices) -> Flags:
    """A region holds all that follows a break in its function, so the next region lies inside it.

    After a break in a loop, Dynamo gives the function up and compiles its callees one by one. Only
    the frame of the compiled call tells these from blocks that were compiled one by one on purpose.
    """
    is_call = with_role(profile, Role.COMPILED_CALL)
    around = is_call | with_role(profile, Role.COMPILED_REGION)
    above = parents_among(events_of(profile), around)[rows]
    is_later = np.ones(len(rows), bool)
    is_later[np.unique(above, return_index=True)[1]] = False
    found: Flags = (above != NONE) & (is_region[above] | (is_call[above] & is_later))
    return found


def _entered(profile: Profile, is_region: Flags, rows: Indices) -> Times:
    events, parent = events_of(profile), call_tree(profile).parent
    prologues = rows_where(with_role(profile, Role.REGION_PROLOGUE))
    entered = np.append(events.start, 0)
    np.maximum.at(entered, nearest(parent, prologues, is_region), events.ends(prologues))
    graph = neighbours(events, with_role(profile, Role.COMPILED_GRAPH), rows)[1]
    is_own = nearest(parent, graph, is_region) == rows
    return np.where(is_own, events.start[graph], entered[rows])


def _causes(profile: Profile, is_region: Flags, rows: Indices) -> Indices:
    events, parent = events_of(profile), call_tree(profile).parent
    is_graph = with_role(profile, Role.COMPILED_GRAPH)
    # Without ranges around graphs, only reading a value is known to lie outside them.
    is_eager = with_role(profile, Role.DISPATCHED_OPERATOR if is_graph.any() else Role.SCALAR_READ)
    is_eager &= ~take(is_eager, parent, False).astype(bool)
    inner = rows_where(is_eager)
    is_eager[inner[nearest(parent, inner, is_graph) != NONE]] = False
    before = neighbours(events, is_eager | is_graph | is_region, rows)[0]
    return np.where(is_eager[before], before, NONE)


@derived
def compiled_regions(profile: Profile) -> Regions:
    events, is_region = events_of(profile), with_role(profile, Role.COMPILED_FRAME)
    rows = rows_where(is_region)
    if not len(rows):
        return Regions(rows, is_region[rows], rows, events.start[rows], rows, rows)
    rows = rows[np.argsort(events.start[rows], kind="stable")]
    after_break = _after_break(profile, is_region, rows)
    guard = neighbours(events, with_role(profile, Role.GUARD_CHECK) | is_region, rows)[0]
    frame = neighbours(events, events.of_kind(Kind.PYTHON), rows)[1]
    is_own = events.start[frame] < events.ends(rows)
    is_own &= 2 * events.duration[frame] >= events.duration[rows]
    return Regions(
        rows=rows,
        after_break=after_break,
        guard=np.where(is_region[guard], NONE, guard),
        entered=_entered(profile, is_region, rows),
        frame=np.where(is_own, frame, NONE),
        cause=np.where(after_break, _causes(profile, is_region, rows), NONE),
    )


def reentries(profile: Profile, axis: TrackTime) -> Intervals:
    """The guard checks and prologues of the regions that follow breaks, in track time."""
    regions = compiled_regions(profile)
    rows, guard = regions.rows[regions.after_break], regions.guard[regions.after_break]
    entered = axis.at(axis.events.track[rows], regions.entered[regions.after_break])
    return Intervals.covering(axis.starts(rows), entered) | axis.during(guard[guard != NONE])


def function_of(events: Events, frame: int) -> Frame | None:
    """As the user wrote it. Where it is resumed, the line is that of the break."""
    if frame == NONE:
        return None
    found = parse_frame(events.name_of(frame))
    return msgspec.structs.replace(
        found, function=resumed_function(found.function) or found.function
    )
