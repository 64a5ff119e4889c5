"""Matches each send with its receive."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.distributed.roster import Roster
from tensorboard_multiprof.knowledge.collectives import POINT_TO_POINT
from tensorboard_multiprof.model import Flags, Int64s


@dataclass
class Channel:
    """What one member sends to another: positions among the calls of each, in order."""

    sent: Int64s = field(default_factory=lambda: np.empty(0, np.int64))
    received: Int64s = field(default_factory=lambda: np.empty(0, np.int64))


def _only_peers(roster: Roster) -> dict[tuple[int, str | None], int]:
    """For a member and a group of two, the other member."""
    is_pair = len(roster.members) == 2 and not roster.is_partial
    groups: defaultdict[str | None, set[int]] = defaultdict(set)
    for index, member in enumerate(roster.members):
        for kind in member.data.kinds:
            if kind.name in POINT_TO_POINT and (is_pair or kind.group_size == 2):
                groups[kind.group].add(index)
    return {
        (own, group): other
        for group, pair in groups.items()
        if len(pair) == 2 and (is_pair or group)
        for own, other in (sorted(pair), sorted(pair)[::-1])
    }


def channels_of(
    roster: Roster, calls: list[NDArray[np.void]]
) -> tuple[dict[tuple[int, int], Channel], list[Flags]]:
    """By sender and receiver; and for each member, its sends and receives that name no peer."""
    member_of = {member.rank: index for index, member in enumerate(roster.members)}
    only_peers = _only_peers(roster)
    channels: defaultdict[tuple[int, int], Channel] = defaultdict(Channel)
    unrouted = []

    def add(own: int, other: int | None, sent: Int64s, received: Int64s) -> None:
        if other is not None and other != own:
            channel, back = channels[own, other], channels[other, own]
            channel.sent = np.sort(np.append(channel.sent, sent))
            back.received = np.sort(np.append(back.received, received))

    for index, member in enumerate(roster.members):
        data, routes = member.data, member.data.routes()
        for peer in np.unique(routes["peer"]).tolist():
            own = routes[routes["peer"] == peer]
            add(index, member_of.get(peer), own["call"][own["sends"]], own["call"][~own["sends"]])
        left = data.named(calls[index], POINT_TO_POINT)
        left[routes["call"]] = False
        for group in dict.fromkeys(kind.group for kind in data.kinds) if left.any() else ():
            if (other := only_peers.get((index, group))) is not None:
                found = (
                    left & np.array([k.group == group for k in data.kinds])[calls[index]["kind"]]
                )
                sent, received = (
                    np.flatnonzero(found & data.named(calls[index], {name, "send_recv"}))
                    for name in ("send", "recv")
                )
                add(index, other, sent, received)
                left &= ~found
        unrouted.append(left)
    return dict(channels), unrouted
