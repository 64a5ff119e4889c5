"""The stretches of time in which ranks are compared, and how long each rank waits in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Member
from tensorboard_multiprof.analysis.distributed.summary import EXPOSED
from tensorboard_multiprof.model import NONE, Flags, Times

_STRETCHES = 8
_MIN_CALLS = 4


@dataclass(frozen=True)
class Rounds:
    """Of one member. A round is a whole step or, with fewer than two, a stretch of its calls."""

    member: int
    counted: Flags
    """For each of its calls."""
    groups: Groups
    """Of the counted calls, by round."""
    lengths: Times
    steps: int
    waits: Times
    """For each round, the waiting that no compute hides."""
    exposed_ns: int
    """All its exposed communication in the rounds."""

    @property
    def span_ns(self) -> int:
        return max(int(self.lengths.sum()), 1)

    @property
    def wait_ns(self) -> int:
        return int(self.waits.sum())


def _rounds(index: int, member: Member, matching: Matching, flawed: set[str]) -> Rounds | None:
    data, step = member.data, matching.calls[index]["step"]
    counted = matching.comparable(index)
    if (step != NONE).any():
        counted &= np.array([*(name not in flawed for name in data.step_names), False])[step]
    calls = matching.calls[index][counted]
    steps = np.unique(calls["step"][calls["step"] != NONE])
    if len(steps) > 1:
        groups, lengths = Groups(calls["step"]), data.steps()[steps, 0]
    elif len(calls) >= _MIN_CALLS:
        count = min(_STRETCHES, len(calls))
        groups = Groups(np.arange(len(calls)) * count // len(calls))
        span = calls["end"].max() - (calls["end"] - calls["duration"]).min()
        lengths = np.full(count, max([span, *data.steps()[steps, 0]]) // count)
    else:
        return None
    waits = groups.sum(matching.waiting(index, counted, exposed=True))
    if len(steps):
        exposed = data.steps()[steps, EXPOSED].sum()
    else:
        exposed = data.totals[EXPOSED] * len(step) // sum(kind.calls for kind in data.kinds)
    return Rounds(index, counted, groups, lengths, len(steps), waits, int(exposed))


def rounds_by_rank(members: list[Member], matching: Matching) -> list[Rounds]:
    """Without the ranks for which too little was matched to judge."""
    # A step that is flawed on one rank makes the others wait.
    flawed = {member.data.step_names[step] for member in members for step in member.data.left_out}
    each = (_rounds(index, member, matching, flawed) for index, member in enumerate(members))
    return [rounds for rounds in each if rounds]
