"""What ran between two times, on any track."""

from __future__ import annotations

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.selection import with_role
from tensorboard_multiprof.analysis.core.view import Absence, Parameters, Result, view
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.analysis.timeline.layout import drawable_events, no_timeline
from tensorboard_multiprof.analysis.timeline.spans import KIND_NAMES, KindName
from tensorboard_multiprof.analysis.timeline.window import Instant
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import parse_frame
from tensorboard_multiprof.knowledge.roles import Role, operator_label
from tensorboard_multiprof.model import NONE, Events, Indices, Kind, Profile, Times


class TraceRangeParameters(Parameters, frozen=True, kw_only=True):
    start_ns: Instant
    end_ns: Instant

    def __post_init__(self) -> None:
        if self.end_ns <= self.start_ns:
            raise ValueError("end_ns must lie after start_ns")


class TraceRangeRow(msgspec.Struct):
    name: str
    kind: KindName
    calls: int
    total_ns: int
    """Only the time inside the range, as is the self time. Calls that are nested or overlap on
    one track count once, so only several tracks can add up to more than the range."""
    self_ns: int
    longest_event: int
    tracks: int | None = None
    """On how many threads or streams it ran. None throughout if each row ran on one."""


class TraceRange(Result, kw_only=True):
    rows: list[TraceRangeRow]


def _self_times(profile: Profile, events: Events, rows: Indices, inside: Times) -> Times:
    parent = call_tree(profile).parent[rows]
    if (is_frame := events.kind[rows] == Kind.PYTHON).any():
        parent[is_frame] = enclosing_frames(profile)[rows[is_frame]]
    is_child = parent != NONE
    own = inside - sum_by(parent[is_child], inside[is_child], len(events))[rows]
    own[with_role(profile, Role.HOST_COLLECTIVE)[rows]] = 0
    return own


def _running_times(groups: Groups, start: Times, end: Times) -> Times:
    """For each group, the time during which any of its spans is running."""
    # Which start belongs to which end does not change a union, so each is sorted alone.
    start, end = groups.sorted_within_groups(start), groups.sorted_within_groups(end)
    first = np.cumsum(groups.counts) - groups.counts
    covered_until = np.roll(end, 1)
    covered_until[first] = 0
    return np.add.reduceat(end - np.maximum(start, covered_until), first)


def _label(name: str, kind: int) -> str:
    if kind == Kind.PYTHON:
        return str(parse_frame(name))
    return operator_label(name) if kind == Kind.OPERATOR else name


@view("trace_range", "What ran between two times", command=False, stored=False)
def range_table(profile: Profile, parameters: TraceRangeParameters) -> TraceRange:
    if (events := drawable_events(profile)) is None:
        return TraceRange(rows=[], absent=no_timeline(profile))
    start, end = parameters.start_ns, parameters.end_ns
    counted = ~events.of_kind(Kind.OPERATOR, Kind.TIMELINE) | call_tree(profile).is_operator
    rows = rows_where(counted & (events.start < end))
    rows = rows[(events.ends(rows) > start) | (events.start[rows] >= start)]
    if not len(rows):
        return TraceRange(rows=[], absent=Absence("Nothing that was recorded ran in this range."))
    began, ended = np.maximum(events.start[rows], start), np.minimum(events.ends(rows), end)
    inside = ended - began

    spellings = Groups(events.name[rows], events.kind[rows].astype(np.int32))
    examples = rows[spellings.largest(inside)]
    pairs = zip(events.name[examples].tolist(), events.kind[examples].tolist(), strict=True)
    label_of, labels = intern([(_label(events.names[name], kind), kind) for name, kind in pairs])
    groups = Groups(label_of[spellings.index])
    on_track = Groups(groups.index, events.track[rows])
    group_of = groups.index[on_track.largest(inside)]
    total = sum_by(group_of, _running_times(on_track, began, ended), groups.size)
    own = groups.sum(_self_times(profile, events, rows, inside))
    columns = [groups.counts, total, np.minimum(own, total), rows[groups.largest(inside)]]
    if on_track.size > groups.size:
        columns.append(np.bincount(group_of))
    table = [
        TraceRangeRow(name, KIND_NAMES[kind], *figures)
        for (name, kind), figures in zip(labels, np.stack(columns, 1).tolist(), strict=True)
    ]
    return TraceRange(rows=sorted(table, key=lambda row: -row.self_ns))
