"""The rank that the others keep waiting for. Its collectives are the shortest, as it comes last."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean, median
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Roster, short_list
from tensorboard_multiprof.analysis.distributed.rounds import Rounds
from tensorboard_multiprof.analysis.distributed.summary import EXPOSED, Rank
from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.knowledge.collectives import POINT_TO_POINT
from tensorboard_multiprof.model import NONE, Flags, Indices, Times

_SHOWN_OF_EACH = 3
_SHARE_OF_WAIT = 0.1

_CATEGORY_WORDS = {
    "kernel": "running kernels",
    "memcpy": "copying memory",
    "memset": "setting memory",
    "runtime": "in runtime calls",
    "dataloader": "loading data",
    "host": "in host operators",
    "other": "outside any operator",
}

# A rank is last at a collective if it waits there no more than this share of the usual wait.
_LAST = 0.2
# A rank is late in a round if the delay it causes, less its own waits, is this share of it.
_LATE_SHARE = 0.025
_CONSISTENT_SHARE = 0.75
_WAIT_SHARE = 0.05
# A rank that holds the others up for this share of the straggler's time is named beside it.
_AS_LATE = 0.8


class Difference(msgspec.Struct, kw_only=True):
    """Times are per step or, without steps, over the whole recording."""

    kind: Literal["category", "kernel", "operator"]
    name: str
    """For a category, one of the step breakdown's. An operator's time is its host self time."""
    straggler_ns: int
    others_ns: int
    """The other ranks' median. For a name that a rank's summary omits, an upper bound is used."""
    extra_ns: int


def _differences(rank: Rank, others: list[Rank], wait_ns: int) -> list[Difference]:
    """Categories first, and the largest first. Only those that explain a good part of the wait."""
    result = []
    for kind in ("category", "kernel", "operator"):
        theirs = [other.activities[kind] for other in others]
        found = []
        for name, own in rank.activities[kind].times.items():
            usual = round(median(each.times.get(name, each.rest_ns) for each in theirs))
            is_work = kind != "category" or name in _CATEGORY_WORDS
            if is_work and own - usual >= _SHARE_OF_WAIT * wait_ns:
                found.append(
                    Difference(
                        kind=kind,
                        name=name,
                        straggler_ns=own,
                        others_ns=usual,
                        extra_ns=own - usual,
                    )
                )
        result += sorted(found, key=lambda each: -each.extra_ns)[:_SHOWN_OF_EACH]
    return result


class Straggler(msgspec.Struct, kw_only=True):
    rank: int | None
    """None only for a worker without a rank among others that have one."""
    label: str
    """`rank 3`, or the worker's name."""
    profile: str
    message: str
    basis: Literal["steps", "stretches"]
    """What was compared: steps or, with fewer than two, stretches of the collectives."""
    late: int
    """In how many of those it was last."""
    compared: int
    wait_ns: int | None
    """The mean wait of another rank for it, per step. None without whole steps."""
    exposed_wait_ns: int | None
    """Of `wait_ns`, what computing does not hide: their exposed communication beyond its own."""
    wait_total_ns: int
    wait_share: float
    """Of the time compared."""
    meanwhile: list[Difference]
    also_late: list[str]
    """The labels of ranks that are about as late, as on one slow machine."""
    is_stage: bool
    """It is the slowest stage of a pipeline."""


@dataclass(frozen=True)
class _Lateness:
    rounds: Rounds
    delays: Times
    """For each round, how long the rank held the others up."""
    stages: list[int]
    """For a stage of a pipeline, the other stages."""

    @property
    def late(self) -> int:
        return int((self.delays > _LATE_SHARE * self.rounds.lengths).sum())

    @property
    def delay_ns(self) -> int:
        return int(self.delays.sum())


def _delays(matching: Matching, direct: list[Flags]) -> list[Times]:
    """For each collective, how long the rank delayed the others. Its own waits are negative."""
    delays = [-np.maximum(wait, 0) * ~own for wait, own in zip(matching.wait, direct, strict=True)]
    for group in (group for group in matching.groups if not group.is_direct):
        for member, position in zip(group.members, group.position, strict=True):
            last = (position != NONE) & _is_last(matching.wait[member][position], group.usual_wait)
            delays[member][position[last]] += group.usual_wait[last]
    return delays


def _is_last(wait: Times, usual_wait: Times) -> Flags:
    return (usual_wait > 0) & (wait <= _LAST * usual_wait)


def _lateness(roster: Roster, matching: Matching, ranks: list[Rounds]) -> Iterator[_Lateness]:
    direct = [
        member.data.named(calls, POINT_TO_POINT)
        for member, calls in zip(roster.members, matching.calls, strict=True)
    ]
    delays = _delays(matching, direct)
    # Even in a balanced pipeline each stage waits for its neighbours, and all wait equally long.
    # The slowest is the one that waits less. That shows only where all its peers were recorded.
    shares = {
        each.member: each.wait_ns / each.span_ns
        for each in ranks
        if (own := direct[each.member]).any()
        and (matching.tried[each.member] | ~own).all()
        and (each.counted & own).any()
    }
    for each in ranks:
        if each.member in shares and len(shares) > 1:
            stages = [member for member in shares if member != each.member]
            usual = median(shares[member] for member in stages) * each.lengths
            yield _Lateness(each, np.rint(usual).astype(np.int64) - each.waits, stages)
        else:
            yield _Lateness(each, each.groups.sum(delays[each.member][each.counted]), [])


def _waits_for(late: Rounds, matching: Matching) -> dict[int, int]:
    """How long each rank that shares a group with this one waited where this one was last."""
    positions: defaultdict[int, list[Indices]] = defaultdict(list)
    for group in matching.groups:
        if late.member in group.members and not group.is_direct:
            own = group.position[group.members.index(late.member)]
            last = (own != NONE) & _is_last(matching.wait[late.member][own], group.usual_wait)
            last &= late.counted[own]
            for member, position in zip(group.members, group.position[:, last], strict=True):
                if member != late.member and (position != NONE).any():
                    positions[member].append(position[position != NONE])
    return {
        member: int(matching.waiting(member, np.concatenate(found)).sum())
        for member, found in positions.items()
    }


def _message(found: Straggler, roster: Roster, has_steps: bool) -> str:
    among = f"Of the {len(roster.members):,} ranks recorded, " if roster.is_partial else ""
    label = found.label if among or found.rank is None else found.label.capitalize()
    unit = "steps" if found.basis == "steps" else "stretches of the recording"
    waited = (
        f"{format_duration(found.wait_total_ns)} for it, {format_share(found.wait_share)} of "
        "the time compared"
        if found.wait_ns is None
        else f"{format_duration(found.wait_ns)} a step for it"
    )
    if found.wait_ns and (exposed := found.exposed_wait_ns) is not None:
        hidden = exposed < 0.8 * found.wait_ns
        waited += f", {format_duration(exposed)} of that exposed" if hidden else ""
    does = "is the slowest stage" if found.is_stage else "reaches collectives last"
    text = (
        f"{among}{label} {does} in {found.late} of {found.compared} {unit}, "
        f"and the others wait {waited}."
    )
    if found.meanwhile and (cause := found.meanwhile[0]).kind == "category":
        text += (
            f" It spends {format_duration(cause.extra_ns)} more {'a step ' if has_steps else ''}"
            f"{_CATEGORY_WORDS[cause.name]} than they do."
        )
    return text + (f" About as late: {short_list(found.also_late)}." if found.also_late else "")


def straggler_of(roster: Roster, matching: Matching, ranks: list[Rounds]) -> Straggler | None:
    """None for a balanced job, and where too few collectives can be matched to tell."""
    consistent = [
        each
        for each in _lateness(roster, matching, ranks)
        if each.late >= math.ceil(_CONSISTENT_SHARE * len(each.delays)) and each.delay_ns > 0
    ]
    if not consistent:
        return None
    worst, *rest = sorted(consistent, key=lambda lateness: -lateness.delay_ns)
    rounds = worst.rounds
    also = sorted(each.rounds.member for each in rest if each.delay_ns >= _AS_LATE * worst.delay_ns)
    waits = dict.fromkeys(worst.stages, worst.delay_ns) or _waits_for(rounds, matching)
    others = [member for member in waits if member not in also] or list(waits)
    total = round(fmean(waits[member] for member in others)) if others else 0
    if not total or min(total, worst.delay_ns) < _WAIT_SHARE * rounds.span_ns:
        return None
    members = roster.members
    late = members[rounds.member]
    wait_ns = total // rounds.steps if rounds.steps else None
    wait_share = min(total / rounds.span_ns, 1.0)
    # Times per step cannot be set against times of a whole recording.
    has_steps = bool(late.data.step_count)
    peers = [members[i].data for i in others if bool(members[i].data.step_count) == has_steps]
    usual_wait = round(wait_share * late.data.typical[0])
    # Stages are compared on the waiting that no compute hides.
    exposed_wait_ns = wait_ns if worst.stages else None
    if wait_ns is not None and peers and not worst.stages:
        exposed = round(fmean(peer.typical[EXPOSED] for peer in peers))
        exposed_wait_ns = min(wait_ns, max(0, exposed - late.data.typical[EXPOSED]))
    found = Straggler(
        rank=late.rank,
        label=late.label,
        profile=late.info.id,
        message="",
        basis="steps" if rounds.steps > 1 else "stretches",
        late=worst.late,
        compared=len(worst.delays),
        wait_ns=wait_ns,
        exposed_wait_ns=exposed_wait_ns,
        wait_total_ns=total,
        wait_share=wait_share,
        meanwhile=_differences(late.data, peers, usual_wait) if peers else [],
        also_late=[members[index].label for index in also],
        is_stage=bool(worst.stages),
    )
    found.message = _message(found, roster, has_steps)
    return found
