"""A job's ranks on the time axis of one profile, and the collectives that join them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.view import (
    Parameters,
    Part,
    Result,
    chosen_of,
    combined_view,
)
from tensorboard_multiprof.analysis.distributed.matching import Group
from tensorboard_multiprof.analysis.distributed.pipeline import stages_of
from tensorboard_multiprof.analysis.timeline.clocks import (
    Basis,
    Job,
    Placement,
    Timeline,
    clock_offset,
    job_of,
    place,
)
from tensorboard_multiprof.analysis.timeline.landmarks import Landmarks, landmarks
from tensorboard_multiprof.knowledge.parallelism import Parallelism
from tensorboard_multiprof.model import NONE, Flags, Times

_MAX_CALLS = 20_000
_ABOUT_RANKS = ("rank-unknown", "ranks-missing", "ranks-duplicated", "merged-file", "jobs-mixed")
_LIMIT = 1 << 62


class TraceRank(msgspec.Struct, kw_only=True):
    label: str
    profile: str
    tracks: list[int] | None
    """The first lanes of its tracks, where the profile holds several ranks."""
    shift_ns: int
    """Added to a time of its profile, it gives the time on the axis."""
    basis: Basis
    """What it was aligned on. `clock` is the machines' clocks, with nothing to check them."""
    offset_ns: int
    """How far its clock is ahead of the reference's. 0 where they agree within the error."""
    error_ns: int | None
    calls: int
    """How many it was aligned on."""


class TraceRanks(Result, kw_only=True):
    ranks: list[TraceRank] = msgspec.field(default_factory=list)
    reference: int = 0
    """The place in `ranks` of the one whose time the axis shows: the profile's first."""


def _placed(parts: list[Part[Landmarks]]) -> tuple[Job, Timeline, dict[Timeline, Placement]]:
    job, own = job_of(parts), chosen_of(parts)
    reference = next(each for each in job.timelines if each.landmarks is own)
    return job, reference, place(job, reference)


@combined_view(
    "trace_ranks",
    "Where each rank's timeline lies on that of the profile",
    part=landmarks,
    scope="run",
    about_one=True,
    command=False,
)
def ranks(parts: list[Part[Landmarks]], parameters: Parameters) -> TraceRanks:
    if absent := chosen_of(parts).absent:
        return TraceRanks(absent=absent)
    job, reference, placed = _placed(parts)
    return TraceRanks(
        ranks=[
            TraceRank(
                label=each.label,
                profile=each.info.id,
                tracks=each.places.tracks if each.places else None,
                shift_ns=placed[each].shift_ns,
                basis=placed[each].basis,
                offset_ns=clock_offset(each, reference, placed[each]),
                error_ns=placed[each].error_ns,
                calls=placed[each].calls,
            )
            for each in job.timelines
        ],
        reference=job.timelines.index(reference),
        warnings=[w for w in job.roster.warnings if w.code in _ABOUT_RANKS] + job.matching.warnings,
    )


class TraceCollectivesParameters(Parameters, frozen=True, kw_only=True):
    profiles: tuple[str, ...] = ()
    """The ids of those that are shown. By default, all."""
    start_ns: int = -_LIMIT
    end_ns: int = _LIMIT


class TraceCall(msgspec.Struct):
    """One rank's part in a collective."""

    rank: int
    """Its place in `trace_ranks`."""
    event: int
    lane: int
    start_ns: int
    """On the axis."""
    duration_ns: int


class TraceCollective(msgspec.Struct, kw_only=True):
    name: str
    parallelism: Parallelism | None
    is_inferred: bool
    ranks: int
    """On how many ranks it was found, shown or not."""
    first_ns: int
    """When the first of them came."""
    last: TraceCall
    """That of the rank that came last, shown or not."""
    late_ns: int | None
    """From the first to the last. None where the clocks are not aligned well enough to tell."""
    calls: list[TraceCall]
    """Of the ranks that are shown, in the order in which they came."""


class TraceCollectives(Result, kw_only=True):
    collectives: list[TraceCollective] = msgspec.field(default_factory=list)
    left_out: int = 0
    """Of too many, those with the least lateness. A shorter window holds them."""


@dataclass(frozen=True)
class _Arrivals:
    """A group's calls on the axis: a row for each rank, and a column for each collective."""

    group: Group
    present: Flags
    shown: Flags
    start: Times
    end: Times

    @property
    def late(self) -> Times:
        first = self.start.min(axis=0, where=self.present, initial=_LIMIT)
        late: Times = self.start.max(axis=0, where=self.present, initial=-_LIMIT) - first
        return late


def _arrivals(
    job: Job, placed: dict[Timeline, Placement], group: Group, asked: TraceCollectivesParameters
) -> _Arrivals:
    starts, ends, is_shown = [], [], []
    for member, at in zip(group.members, group.position, strict=True):
        timeline = job.of_member[member]
        starts.append(timeline.starts_and_lanes[0, at] + placed[timeline].shift_ns)
        ends.append(job.matching.calls[member]["end"][at] + placed[timeline].shift_ns)
        is_shown.append([not asked.profiles or timeline.info.id in asked.profiles])
    start, end, present = np.array(starts), np.array(ends), group.position != NONE
    shown = present & is_shown
    shown &= (shown & (start <= asked.end_ns) & (end >= asked.start_ns)).any(axis=0)
    return _Arrivals(group, present, shown, start, end)


def _collectives(
    job: Job, placed: dict[Timeline, Placement], found: _Arrivals, columns: Flags, staged: bool
) -> Iterator[TraceCollective]:
    group = found.group
    timelines = [job.of_member[member] for member in group.members]
    events = [job.roster.members[member].data.events() for member in group.members]
    errors = [placed[timeline].error_ns for timeline in timelines]

    def call(row: int, column: int) -> TraceCall:
        at, start = group.position[row, column], int(found.start[row, column])
        lane, end = int(timelines[row].starts_and_lanes[1, at]), int(found.end[row, column])
        return TraceCall(group.members[row], int(events[row][at]), lane, start, end - start)

    for column in np.flatnonzero(columns).tolist():
        rows = np.flatnonzero(found.present[:, column])
        rows = rows[np.argsort(found.start[rows, column], kind="stable")]
        first, last = int(rows[0]), int(rows[-1])
        member = group.members[last]
        kind = job.roster.members[member].data.kinds[
            job.matching.calls[member]["kind"][group.position[last, column]]
        ]
        late = int(found.start[last, column] - found.start[first, column])
        one, other = errors[first], errors[last]
        yield TraceCollective(
            name="send_recv" if group.is_direct else kind.name,
            parallelism=kind.parallelism or ("pipeline" if staged else None),
            is_inferred=kind.is_inferred,
            ranks=len(rows),
            first_ns=int(found.start[first, column]),
            last=call(last, column),
            late_ns=None if one is None or other is None or late <= max(one, other) else late,
            calls=[call(row, column) for row in rows[found.shown[rows, column]].tolist()],
        )


@combined_view(
    "trace_collectives",
    "The calls of each collective on the ranks that are shown, and who came last",
    part=landmarks,
    scope="run",
    about_one=True,
    command=False,
)
def collectives(
    parts: list[Part[Landmarks]], parameters: TraceCollectivesParameters
) -> TraceCollectives:
    if absent := chosen_of(parts).absent:
        return TraceCollectives(absent=absent)
    job, _, placed = _placed(parts)
    groups = [_arrivals(job, placed, group, parameters) for group in job.matching.groups]
    if not groups:
        return TraceCollectives()
    calls = np.concatenate([each.shown.sum(axis=0) for each in groups])
    order = np.argsort(-np.concatenate([each.late for each in groups]), kind="stable")
    kept = calls > 0
    kept[order[np.cumsum(calls[order]) > _MAX_CALLS]] = False
    borders = np.cumsum([len(each.group.transfer) for each in groups])[:-1]
    stages = stages_of(job.roster, job.matching)
    found: list[TraceCollective] = []
    for each, columns in zip(groups, np.split(kept, borders), strict=True):
        staged = each.group.is_direct and each.group.members[0] in stages
        found += _collectives(job, placed, each, columns, staged)
    return TraceCollectives(
        collectives=sorted(found, key=lambda each: each.first_ns),
        left_out=int(np.count_nonzero(calls)) - len(found),
    )
