"""Ranks that wait for one another, though for no single straggler."""

from __future__ import annotations

from collections import defaultdict
from statistics import fmean, median
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Member
from tensorboard_multiprof.analysis.distributed.rounds import Rounds
from tensorboard_multiprof.analysis.distributed.summary import USES
from tensorboard_multiprof.common.units import format_duration
from tensorboard_multiprof.knowledge.collectives import POINT_TO_POINT
from tensorboard_multiprof.model import Times

_WAIT_SHARE = 0.05
# Waiting recurs if the median rank waits for this share of a round, in this share of the rounds.
_NOTABLE_SHARE, _RECURRING_SHARE = 0.025, 1 / 3
# Ranks take turns unless one of them causes more than this share of the waiting.
_ONE_RANKS_SHARE = 0.75
_NAMED_RANKS = 4
_WORK = [USES.index(use) for use in ("compute", "overlapped", "copy")]
_IDLE = USES.index("idle")


class LateRank(msgspec.Struct, kw_only=True):
    label: str
    profile: str
    share: float
    """Of all waiting, the part at calls that it reached last."""


class Imbalance(msgspec.Struct, kw_only=True):
    message: str
    cause: Literal["work", "idle", "pipeline", "unknown"]
    """Ranks differ in their compute or their idle time, or wait mostly in sends and receives."""
    of_steps: bool
    wait_ns: int
    """The mean rank's waiting that no compute hides: per step or, without steps, in all."""
    wait_share: float
    """Of the time compared."""
    extra_ns: int | None
    """For `work` and `idle`: how much more of it a step's slowest rank has than the mean rank."""
    late: list[LateRank]
    """Those that cause the most waiting."""


def _waiting_caused(matching: Matching, ranks: list[Rounds]) -> Times:
    """For each member, the others' waits at the calls that it reached last."""
    counted = {rounds.member: rounds.counted for rounds in ranks}
    caused = np.zeros(len(matching.calls), np.int64)
    for group in matching.groups:
        last, total = matching.caused(group, counted)
        np.add.at(caused, np.array(group.members)[last], total)
    return caused


def _excess(members: list[Member], matching: Matching, ranks: list[Rounds]) -> tuple[int, int]:
    """The work, and the idle time, that the rank which waits least in a step has above the mean."""
    by_step: defaultdict[str, list[tuple[int, int, int]]] = defaultdict(list)
    for rounds in (each for each in ranks if each.steps > 1):
        data = members[rounds.member].data
        steps = np.unique(matching.calls[rounds.member]["step"][rounds.counted])
        times = data.steps()[steps]
        columns = (steps, rounds.waits, times[:, _WORK].sum(axis=1), times[:, _IDLE])
        for step, wait, work, idle in np.stack(columns, axis=1).tolist():
            by_step[data.step_names[step]].append((wait, work, idle))
    excess = [min(each) - np.mean(each, axis=0) for each in by_step.values()]
    _, work, idle = np.mean(excess, axis=0) if excess else (0, 0, 0)
    return round(work), round(idle)


def _in_pipeline(members: list[Member], matching: Matching, rounds: Rounds) -> int:
    direct = members[rounds.member].data.named(matching.calls[rounds.member], POINT_TO_POINT)
    return int(matching.waiting(rounds.member, rounds.counted & direct, exposed=True).sum())


def imbalance_of(
    members: list[Member], matching: Matching, ranks: list[Rounds]
) -> Imbalance | None:
    share = fmean(each.wait_ns / each.span_ns for each in ranks) if len(ranks) > 1 else 0
    if share < _WAIT_SHARE:
        return None
    caused = _waiting_caused(matching, ranks)
    direct = sum(_in_pipeline(members, matching, each) for each in ranks)
    is_pipeline = 2 * direct > sum(each.wait_ns for each in ranks)
    often = median((each.waits > _NOTABLE_SHARE * each.lengths).mean() for each in ranks)
    takes_turns = often >= _RECURRING_SHARE and caused.max() <= _ONE_RANKS_SHARE * caused.sum()
    if not takes_turns and not is_pipeline:
        return None

    of_steps = all(each.steps for each in ranks)
    wait_ns = round(fmean(each.wait_ns / (each.steps if of_steps else 1) for each in ranks))
    amount = f"{format_duration(wait_ns)} {'a step' if of_steps else 'in all'}"
    found = Imbalance(
        message=f"Ranks take turns to be late, and each waits {amount} for the others.",
        cause="unknown",
        of_steps=of_steps,
        wait_ns=wait_ns,
        wait_share=min(share, 1),
        extra_ns=None,
        late=[
            LateRank(
                label=members[index].label,
                profile=members[index].info.id,
                share=float(caused[index] / caused.sum()),
            )
            for index in np.argsort(-caused, kind="stable")[:_NAMED_RANKS].tolist()
            if caused[index]
        ],
    )
    work, idle = _excess(members, matching, ranks)
    if is_pipeline:
        found.cause = "pipeline"
        found.message = f"Each rank waits {amount} for the others, mostly in sends and receives."
    elif 2 * max(work, idle) >= wait_ns:
        found.cause, found.extra_ns = ("work", work) if work >= idle else ("idle", idle)
    return found
