"""Each collective's time on every rank of its group, and from that, who waited for whom."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.distributed.channels import Channel, channels_of
from tensorboard_multiprof.analysis.distributed.pairing import CallSequence, pair_up
from tensorboard_multiprof.analysis.distributed.roster import Member, Roster, short_list
from tensorboard_multiprof.common.interning import Interner
from tensorboard_multiprof.common.units import format_share
from tensorboard_multiprof.knowledge.collectives import (
    POINT_TO_POINT,
    SAME_SIZE_EVERYWHERE,
    SYNCHRONISING,
)
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Notice, Times

_ABSENT = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Group:
    """The ranks of a process group, as rows, and its collectives, as columns."""

    members: list[int]
    position: Indices
    """Among the member's calls, or NONE where it has no match."""
    transfer: Times
    """The shortest time that any rank took. The rank that comes last does not wait."""
    usual_wait: Times
    """The median of the ranks' waits; of two in the middle, the longer."""
    is_direct: bool = False
    """It is two ranks, with the sends and receives between them."""


@dataclass(frozen=True)
class Matching:
    calls: list[NDArray[np.void]]
    """For each member."""
    wait: list[Times]
    """For each of those calls, or NONE if it has no match."""
    tried: list[Flags]
    """For each of those calls, whether a rank that should hold its match was recorded."""
    groups: list[Group]
    warnings: list[Notice]

    def comparable(self, member: int) -> Flags:
        """Its matched calls, leaving out steps in which a usually matched collective is not."""
        calls, matched = self.calls[member], self.wait[member] != NONE
        lost = self.tried[member] & ~matched & (calls["step"] != NONE)
        lost &= np.isin(calls["kind"], calls["kind"][matched])
        whole: Flags = matched & ~np.isin(calls["step"], calls["step"][lost])
        return whole

    def waiting(self, member: int, among: Flags | Indices, *, exposed: bool = False) -> Times:
        """The wait in each of these matched calls. An instant that several share counts once.

        With `exposed`, without the time that compute hides, which is taken to come first.
        """
        calls = self.calls[member][among]
        start = calls["end"] - calls["duration"]
        end = start + self.wait[member][among]
        start = start + exposed * calls["hidden"]
        order = np.argsort(start, kind="stable")
        start[order] = np.maximum(
            start[order], np.maximum.accumulate(np.append(0, end[order]))[:-1]
        )
        waits: Times = np.maximum(end - start, 0)
        return waits

    def caused(self, group: Group, counted: Mapping[int, Flags]) -> tuple[Int64s, Times]:
        """For each of a group's collectives, the row of the member that came last, and the others'
        waiting that no compute hides, in the calls that count."""
        rows = list(zip(group.members, group.position, strict=True))
        wait = np.stack([self.wait[member][at] for member, at in rows])
        present = group.position != NONE
        last = np.where(present, wait, _ABSENT).argmin(axis=0)
        total = np.zeros(len(last), np.int64)
        for (member, at), own, here in zip(rows, wait, present, strict=True):
            if member in counted:
                exposed = np.maximum(own - self.calls[member]["hidden"][at], 0)
                total += exposed * (here & counted[member][at])
        return last, total


def _sequence(
    member: Member, calls: NDArray[Any], position: Int64s, numbers: Interner[str]
) -> CallSequence:
    data, calls = member.data, calls[position]
    name = np.array([numbers[kind.name] for kind in data.kinds])[calls["kind"]]
    size = np.where(data.named(calls, SAME_SIZE_EVERYWHERE), calls["size"] + 1, 0)
    # Inferred steps need not begin at the same call on every rank.
    steps = [NONE if data.steps_inferred else numbers[step] for step in data.step_names]
    return CallSequence(
        position=position,
        signature=np.where(data.named(calls, POINT_TO_POINT), 0, name << 44 | size),
        step=np.array([*steps, NONE])[calls["step"]],
        synchronising=data.named(calls, SYNCHRONISING),
        end=calls["end"],
        duration=calls["duration"],
    )


def _calls_by_group(
    members: list[Member], calls: list[NDArray[np.void]]
) -> dict[str | None, dict[int, Flags]]:
    groups: defaultdict[str | None, dict[int, Flags]] = defaultdict(dict)
    for index, member in enumerate(members):
        kinds = member.data.kinds
        shared = np.array([kind.name not in POINT_TO_POINT for kind in kinds])
        for group in dict.fromkeys(kind.group for kind in kinds):
            own = (shared & [kind.group == group for kind in kinds])[calls[index]["kind"]]
            if own.any():
                groups[group][index] = own
    return {group: ranks for group, ranks in groups.items() if len(ranks) > 1}


def _match_group(
    members: list[Member], calls: list[NDArray[np.void]], own: dict[int, Flags]
) -> Group:
    numbers = Interner[str]()

    def sequence(index: int) -> CallSequence:
        return _sequence(members[index], calls[index], np.flatnonzero(own[index]), numbers)

    # Each rank is paired with one that has the usual number of calls.
    lengths = {index: int(flags.sum()) for index, flags in own.items()}
    frequency = Counter(lengths.values())
    leader = max(own, key=lambda index: (frequency[lengths[index]], lengths[index]))
    reference = sequence(leader)
    position = np.full((len(own), len(reference)), NONE, np.int32)
    duration = np.full(position.shape, _ABSENT)
    for row, index in enumerate(own):
        other = sequence(index)
        pairs = (np.arange(len(other)),) * 2 if index == leader else pair_up(reference, other)
        if pairs:
            position[row, pairs[0]] = other.position[pairs[1]]
            duration[row, pairs[0]] = other.duration[pairs[1]]
    present = (position != NONE).sum(axis=0)
    shared = np.flatnonzero(present > 1)
    duration.sort(axis=0)
    transfer = duration[0, shared]
    usual_wait = duration[present[shared] // 2, shared] - transfer
    return Group(list(own), position[:, shared], transfer, usual_wait)


def _match_pair(
    members: list[Member],
    calls: list[NDArray[np.void]],
    pair: tuple[int, int],
    channels: dict[tuple[int, int], Channel],
) -> Group:
    forth, back = channels[pair], channels[pair[::-1]]
    numbers, found = Interner[str](), [np.empty((2, 0), np.int64)]
    for ours, theirs in ((forth.sent, forth.received), (back.received, back.sent)):
        one = _sequence(members[pair[0]], calls[pair[0]], ours, numbers)
        other = _sequence(members[pair[1]], calls[pair[1]], theirs, numbers)
        if len(one) and len(other) and (pairs := pair_up(one, other)):
            found.append(np.stack([ours[pairs[0]], theirs[pairs[1]]]))
    # A batch that both sends and receives is found in each direction.
    position = np.unique(np.hstack(found), axis=1).astype(np.int32)
    duration = np.sort([calls[i]["duration"][at] for i, at in zip(pair, position, strict=True)], 0)
    return Group(list(pair), position, duration[0], duration[1] - duration[0], is_direct=True)


def _groups(
    roster: Roster, calls: list[NDArray[np.void]], warnings: list[Notice]
) -> Iterator[tuple[Group, list[Int64s]]]:
    """Each group, with the calls of each of its members that should have a match in it."""
    members = roster.members
    for name, own in _calls_by_group(members, calls).items():
        group = _match_group(members, calls, own)
        yield group, [np.flatnonzero(flags) for flags in own.values()]
        sizes = {k.group_size for i in own for k in members[i].data.kinds if k.group is None}
        if len(group.transfer) and name is None and len(own) > 2 and sizes != {len(own)}:
            message = (
                "The process group of some collectives is not recorded. Their order and "
                "timing fit one group of all the ranks, so they are matched as one."
            )
            warnings.append(Notice("group-unknown", message))
    channels, unrouted = channels_of(roster, calls)
    for pair in (pair for pair in channels if pair[0] < pair[1]):
        forth, back = channels[pair], channels[pair[::-1]]
        expected = [np.union1d(forth.sent, back.received), np.union1d(forth.received, back.sent)]
        yield _match_pair(members, calls, pair, channels), expected
    if len(members) > 1 and any(flags.any() for flags in unrouted):
        message = (
            "Some sends and receives do not record the rank at their other end, so their waiting "
            "is not measured. A torch trace tells it with `record_shapes=True`."
        )
        warnings.append(Notice("collectives-unmatched", message))


def match(roster: Roster) -> Matching:
    members = roster.members
    calls = [member.data.calls() for member in members]
    wait = [np.full(len(each), NONE, np.int64) for each in calls]
    tried = [np.zeros(len(each), bool) for each in calls]
    groups: list[Group] = []
    warnings: list[Notice] = []
    lacking: dict[str, None] = {}
    for group, expected in _groups(roster, calls, warnings):
        for index, position, own in zip(group.members, group.position, expected, strict=True):
            found = position != NONE
            duration = calls[index]["duration"][position[found]]
            # A batch for several peers waits for the last of them.
            np.maximum.at(wait[index], position[found], duration - group.transfer[found])
            tried[index][own] = True
            # Where ranks are paired step by step, calls outside the steps are not meant to match.
            in_step = calls[index]["step"][own] != NONE
            if not found.all() or not np.isin(own[in_step | ~in_step.any()], position).all():
                lacking[members[index].label] = None
        if len(group.transfer):
            groups.append(group)
    matched = sum(int((each != NONE).sum()) for each in wait)
    if lacking:
        share = matched / sum(int(each.sum()) for each in tried)
        outcome = (
            f"Waiting is measured on the {format_share(share)} that match, among the "
            "ranks that hold them."
            if matched
            else "None could be matched with confidence, so waiting is not measured."
        )
        message = (
            "The recordings do not hold the same collectives: they differ in number, order or "
            f"timing on {short_list(list(lacking))}. {outcome}"
        )
        warnings.append(Notice("collectives-unmatched", message))
    counts = (sum(kind.calls for kind in member.data.kinds) for member in members)
    if matched and any(count > len(kept) for count, kept in zip(counts, calls, strict=True)):
        message = (
            f"Waiting is measured on the first {max(map(len, calls)):,} collectives of each rank. "
            "Calls, bytes and times cover the whole recording."
        )
        warnings.append(Notice("collectives-sampled", message))
    return Matching(calls, wait, tried, groups, warnings)
