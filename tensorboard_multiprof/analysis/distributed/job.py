"""The whole answer about a job: its ranks, its collectives and its straggler."""

from __future__ import annotations

from statistics import fmean

import msgspec

from tensorboard_multiprof.analysis.core.links import Link
from tensorboard_multiprof.analysis.core.view import Part, Result, combined_view
from tensorboard_multiprof.analysis.distributed.collectives import (
    CollectiveRow,
    SlowestRow,
    collective_rows,
    slowest_rows,
)
from tensorboard_multiprof.analysis.distributed.heat_map import HeatMap, heat_map
from tensorboard_multiprof.analysis.distributed.imbalance import Imbalance
from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.per_rank import rank_summary
from tensorboard_multiprof.analysis.distributed.pipeline import Pipeline, pipeline_of, stages_of
from tensorboard_multiprof.analysis.distributed.process_groups import GroupRow, group_rows
from tensorboard_multiprof.analysis.distributed.roster import Member, Roster, roster_of
from tensorboard_multiprof.analysis.distributed.straggler import Straggler
from tensorboard_multiprof.analysis.distributed.summary import RankSummary
from tensorboard_multiprof.analysis.distributed.waiting import Waiting, waiting_in
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import counted, format_duration, format_share
from tensorboard_multiprof.model import NONE


class RankRow(msgspec.Struct, kw_only=True):
    """From `compute_ns` to `idle_ns`, the times add up to the rank's whole recording."""

    rank: int | None
    worker: str
    link: str
    """The id of its profile."""
    steps: int
    step_ns: int | None
    compute_ns: int
    overlapped_communication_ns: int | None
    """None without a device: on a CPU, all communication counts as exposed."""
    exposed_communication_ns: int
    copy_ns: int | None
    idle_ns: int
    waiting_ns: int | None
    """The part of its matched collectives, overlapped or exposed, spent waiting for others."""


class MeanStep(msgspec.Struct, kw_only=True):
    """The mean over ranks and whole steps or, unless every rank has steps, whole recordings."""

    of_steps: bool
    duration_ns: int
    compute_ns: int
    overlapped_communication_ns: int | None
    exposed_communication_ns: int
    copy_ns: int | None
    idle_ns: int


class Distributed(Result, kw_only=True):
    headline: str | None = None
    rows: list[RankRow] = msgspec.field(default_factory=list)
    collectives: list[CollectiveRow] = msgspec.field(default_factory=list)
    collectives_by_size: list[CollectiveRow] = msgspec.field(default_factory=list)
    parallelisms: list[GroupRow] = msgspec.field(default_factory=list)
    groups: list[GroupRow] = msgspec.field(default_factory=list)
    """`parallelisms`, split by process group."""
    pipeline: Pipeline | None = None
    slowest: list[SlowestRow] = msgspec.field(default_factory=list)
    straggler: int | None = None
    straggler_evidence: Straggler | None = None
    imbalance: Imbalance | None = None
    late_call: Link | None = None
    """Where the straggler, or the imbalance, makes the others wait longest."""
    world_size: int | None = None
    backend: str | None = None
    typical: MeanStep | None = None
    typical_by_rank: list[MeanStep] = msgspec.field(default_factory=list)
    """For each of `rows`, its part in `typical`."""
    heat_map: HeatMap | None = None


def _row(index: int, member: Member, matching: Matching) -> RankRow:
    data = member.data
    _, compute, overlapped, exposed, copy, idle = data.totals
    matched = matching.wait[index] != NONE
    return RankRow(
        rank=member.rank,
        worker=member.worker,
        link=member.info.id,
        steps=data.step_count,
        step_ns=data.typical[0] if data.step_count else None,
        compute_ns=compute,
        overlapped_communication_ns=overlapped if data.on_device else None,
        exposed_communication_ns=exposed,
        copy_ns=copy if data.on_device else None,
        idle_ns=idle,
        waiting_ns=int(matching.waiting(index, matched).sum()) if matched.any() else None,
    )


def _mean_step(members: list[Member], of_steps: bool) -> MeanStep:
    on_device = any(member.data.on_device for member in members)
    times = (member.data.typical if of_steps else member.data.totals for member in members)
    duration, compute, overlapped, exposed, copy, idle = (
        round(fmean(column)) for column in zip(*times, strict=True)
    )
    return MeanStep(
        of_steps=of_steps,
        duration_ns=duration,
        compute_ns=compute,
        overlapped_communication_ns=overlapped if on_device else None,
        exposed_communication_ns=exposed,
        copy_ns=copy if on_device else None,
        idle_ns=idle,
    )


def _cost(typical: MeanStep, ranks: int) -> str:
    exposed, duration = typical.exposed_communication_ns, typical.duration_ns
    what = "Communication" if typical.copy_ns is None else "Exposed communication"
    # Without this, a straggler's wait that is longer than the mean would read as a contradiction.
    if ranks > 1:
        what = f"On the mean rank, {what.lower()}"
    return (
        f"{what} takes {format_duration(exposed)} {'a step' if typical.of_steps else 'in all'}, "
        f"{format_share(exposed / max(duration, 1))} of {format_duration(duration)}."
    )


def _no_straggler(roster: Roster, judged: int) -> str:
    count = len(roster.members)
    if count == 1:
        return "With one rank recorded, waiting cannot be told from transfer."
    if judged < 2:
        return "Too few collectives match across ranks to look for a straggler."
    if judged < count or roster.is_partial:
        return f"Of the {counted(judged, 'rank')} compared, none stands out as a straggler."
    return "No rank stands out as a straggler."


def _verdict(waiting: Waiting) -> str:
    if waiting.straggler:
        return waiting.straggler.message
    verdict = _no_straggler(waiting.roster, len(waiting.ranks))
    return f"{waiting.imbalance.message} {verdict}" if waiting.imbalance else verdict


@combined_view(
    "distributed",
    "Communication per rank and collective, and the rank that the others wait for",
    part=rank_summary,
    scope="run",
)
def distributed(parts: list[Part[RankSummary]], parameters: StepParameters) -> Distributed:
    roster = roster_of(parts)
    members = roster.members
    summaries = [p.value for p in sorted(parts, key=lambda part: not part.chosen) if p.value]
    if not members:
        absent = summaries[0].absent if summaries else None
        return Distributed(absent=absent, warnings=roster.warnings)
    waiting = waiting_in(roster)
    matching, straggler = waiting.matching, waiting.straggler
    collectives, by_size = collective_rows(members, matching)
    of_steps = all(member.data.step_count for member in members)
    typical = _mean_step(members, of_steps)
    stages = stages_of(roster, matching)
    parallelisms, groups = group_rows(roster, matching, stages)
    pipeline = pipeline_of(roster, matching, stages, parameters)
    bubble = f"{pipeline.message} " if pipeline else ""
    return Distributed(
        headline=f"{_cost(typical, len(members))} {bubble}{_verdict(waiting)}",
        rows=[_row(index, member, matching) for index, member in enumerate(members)],
        collectives=collectives,
        collectives_by_size=by_size,
        parallelisms=parallelisms,
        groups=groups,
        pipeline=pipeline,
        slowest=slowest_rows(members, matching),
        imbalance=waiting.imbalance,
        late_call=waiting.late_call(),
        straggler=straggler.rank if straggler else None,
        straggler_evidence=straggler,
        world_size=roster.world_size,
        backend=next((summary.backend for summary in summaries if summary.backend), None),
        typical=typical,
        typical_by_rank=[_mean_step([member], of_steps) for member in members],
        heat_map=heat_map(members, matching),
        warnings=roster.warnings + matching.warnings,
    )
