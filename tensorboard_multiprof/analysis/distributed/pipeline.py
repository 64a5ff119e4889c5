"""The stages of a pipeline, and its bubble."""

from __future__ import annotations

from statistics import fmean

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.distributed.channels import channels_of
from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Member, Roster
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.knowledge.collectives import POINT_TO_POINT, group_ranks
from tensorboard_multiprof.model import NONE

# A stage works on what it received before it passes anything on. An exchange does not.
_MIN_WORK_NS = 100_000


class StageRow(msgspec.Struct, kw_only=True):
    """Times are the mean over its ranks and whole steps or, without steps, over the recording."""

    stage: int | None
    """From 0. None where the order of the stages is not known."""
    ranks: str
    step_ns: int
    bubble_ns: int
    bubble_share: float


class Pipeline(msgspec.Struct, kw_only=True):
    message: str
    is_inferred: bool
    """No process group is described as a pipeline's, but the sends and receives form one."""
    of_steps: bool
    bubble_ns: int
    """The mean over the ranks that were recorded."""
    bubble_share: float
    stages: list[StageRow]


def _chained_stages(roster: Roster, matching: Matching) -> dict[int, int]:
    """The members that a step's first activations pass through, with their places in the chain."""
    channels, _ = channels_of(roster, matching.calls)
    first_send: dict[int, tuple[int, int]] = {}
    first_receive: dict[int, tuple[int, int]] = {}
    # A recording may begin in the middle of a step.
    begin = [int((calls["step"] != NONE).argmax()) for calls in matching.calls]
    for (sender, receiver), channel in channels.items():
        for own, other, calls, first in (
            (sender, receiver, channel.sent, first_send),
            (receiver, sender, channel.received, first_receive),
        ):
            if len(calls := calls[calls >= begin[own]]):
                found = int(calls[0]), other
                first[own] = min(first.get(own, found), found)

    def works_between(member: int) -> bool:
        if member not in first_send:
            return True
        received, sent = matching.calls[member][[first_receive[member][0], first_send[member][0]]]
        return bool(sent["end"] - sent["duration"] - received["end"] >= _MIN_WORK_NS)

    def follows(member: int, sender: int) -> bool:
        return first_receive.get(member, (0, NONE))[1] == sender and works_between(member)

    stages: dict[int, int] = {}
    for head, (sent, _) in first_send.items():
        if head in first_receive and first_receive[head][0] <= sent:
            continue
        chain = [head]
        while chain[-1] in first_send and (following := first_send[chain[-1]][1]) not in chain:
            if not follows(following, chain[-1]):
                break
            chain.append(following)
        # A server that several workers send to is no stage.
        is_closed = all((a in chain) == (b in chain) for a, b in channels)
        if len(chain) > 1 and is_closed:
            stages |= {member: stage for stage, member in enumerate(chain)}
    return stages


def stages_of(roster: Roster, matching: Matching) -> dict[int, int | None]:
    """For each member that is a stage of a pipeline, its number if that is known."""
    chained, stages = _chained_stages(roster, matching), dict[int, int | None]()
    for index, member in enumerate(roster.members):
        direct = [kind for kind in member.data.kinds if kind.name in POINT_TO_POINT]
        if named := next((kind for kind in direct if kind.parallelism == "pipeline"), None):
            ranks = group_ranks(named.group_ranks)
            stages[index] = ranks.index(member.rank) if member.rank in ranks else chained.get(index)
        elif index in chained and any(kind.parallelism is None for kind in direct):
            # A stage that was not recorded may lie before the first that was.
            stages[index] = None if roster.is_partial else chained[index]
    return stages


def _waiting_across(
    index: int, member: Member, matching: Matching, stages: dict[int, int | None]
) -> int:
    """Its wait in collectives that join several stages, where one that is done early ends up."""
    calls, data = matching.calls[index], member.data
    across = np.zeros(len(calls), bool)
    for group in matching.groups:
        joined = {stages[each] for each in group.members if each in stages}
        if index in group.members and not group.is_direct and len(joined - {None}) > 1:
            position = group.position[group.members.index(index)]
            across[position[position != NONE]] = True
    if not data.step_count:
        return int(matching.waiting(index, across, exposed=True).sum())
    whole = np.setdiff1d(calls["step"], [NONE, *data.left_out])
    across &= np.isin(calls["step"], whole)
    return int(matching.waiting(index, across, exposed=True).sum()) // max(len(whole), 1)


def pipeline_of(
    roster: Roster, matching: Matching, stages: dict[int, int | None], asked: StepParameters
) -> Pipeline | None:
    if not stages:
        return None
    members = roster.members
    bubble = {
        index: members[index].data.blocked_ns
        + _waiting_across(index, members[index], matching, stages)
        for index in stages
    }

    def row(stage: int | None, indices: list[int]) -> StageRow:
        step_ns = round(fmean(members[index].data.typical[0] for index in indices))
        bubble_ns = min(round(fmean(bubble[index] for index in indices)), step_ns)
        return StageRow(
            stage=stage,
            ranks=roster.listed(indices),
            step_ns=step_ns,
            bubble_ns=bubble_ns,
            bubble_share=bubble_ns / max(step_ns, 1),
        )

    numbers = sorted({stage for stage in stages.values() if stage is not None})
    rows = [row(stage, [i for i in stages if stages[i] == stage]) for stage in numbers]
    rows += [row(None, [index]) for index, stage in stages.items() if stage is None]
    job = row(None, list(stages))
    of_steps = all(members[index].data.step_count for index in stages)
    is_inferred = not any(
        kind.parallelism == "pipeline" and not kind.is_inferred
        for index in stages
        for kind in members[index].data.kinds
    )
    if is_inferred and (asked.within or (asked.has_window and not of_steps)):
        # A part of a step may begin in the backward pass, whose chain runs the other way.
        for each in rows:
            each.stage = None
    whole = "a step" if of_steps else "the window" if asked.has_window else "the recording"
    recorded = "On the ranks recorded, the" if roster.is_partial else "The"
    return Pipeline(
        message=f"{recorded} pipeline's bubble is {format_duration(job.bubble_ns)}, "
        f"{format_share(job.bubble_share)} of {whole}.",
        is_inferred=is_inferred,
        of_steps=of_steps,
        bubble_ns=job.bubble_ns,
        bubble_share=job.bubble_share,
        stages=rows,
    )
