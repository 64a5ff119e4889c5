"""Links that open one collective on the timelines of several ranks."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from tensorboard_multiprof.analysis.core.links import Link
from tensorboard_multiprof.analysis.distributed.matching import Group, Matching
from tensorboard_multiprof.analysis.distributed.roster import Member
from tensorboard_multiprof.analysis.distributed.rounds import Rounds
from tensorboard_multiprof.model import NONE

_SHOWN_RANKS = 4


def _profiles(
    members: list[Member], matching: Matching, group: Group, column: int, own: int
) -> str:
    """The member's own, that of the rank that came last, and those that waited longest."""
    waits = sorted(
        (matching.wait[member][at], member)
        for member, at in zip(group.members, group.position[:, column], strict=True)
        if at != NONE
    )
    chosen = dict.fromkeys([own, *(member for _, member in (waits[0], *waits[::-1]))])
    return ",".join(dict.fromkeys(members[i].info.id for i in sorted([*chosen][:_SHOWN_RANKS])))


def profiles_at(members: list[Member], matching: Matching, member: int, event: int) -> str | None:
    """Whom to show with one call, as the Trace tab's `ranks`. None unless it was matched."""
    positions = np.flatnonzero(members[member].data.events() == event)
    for group in (group for group in matching.groups if member in group.members):
        own = group.position[group.members.index(member)]
        for column in np.flatnonzero(np.isin(own, positions)).tolist():
            return _profiles(members, matching, group, column, member)
    return None


def worst_call(
    members: list[Member], matching: Matching, ranks: list[Rounds], late: Container[int]
) -> Link | None:
    """Of the calls that one of these members reached last, that with the most exposed waiting."""
    counted = {rounds.member: rounds.counted for rounds in ranks}
    most, found = 0, None
    for group in matching.groups:
        last, caused = matching.caused(group, counted)
        caused *= np.array([member in late for member in group.members])[last]
        if caused[column := int(caused.argmax())] > most:
            most, found = caused[column], (group, column, int(last[column]))
    if not found:
        return None
    group, column, row = found
    member = members[group.members[row]]
    state = {
        "ranks": _profiles(members, matching, group, column, group.members[row]),
        "event": str(member.data.events()[group.position[row, column]]),
    }
    label = f"See {member.label} come late"
    return Link(label=label, tab="trace", state=state, profile=member.info.id)
