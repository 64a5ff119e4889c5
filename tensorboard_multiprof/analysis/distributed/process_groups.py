"""Communication by process group, and by the kind of parallelism that a group serves."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Literal

import msgspec

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Roster
from tensorboard_multiprof.analysis.distributed.summary import CallKind
from tensorboard_multiprof.knowledge.collectives import POINT_TO_POINT
from tensorboard_multiprof.knowledge.parallelism import Parallelism
from tensorboard_multiprof.model import NONE

Basis = Literal["recorded", "inferred"]


class GroupRow(msgspec.Struct, kw_only=True):
    """Calls, bytes and times are per rank: the mean over the ranks that made such calls."""

    parallelism: Parallelism | Literal["unknown"]
    basis: Basis | None
    """Whether the group's description names the parallelism, or the calls suggest it."""
    group: str | None
    """Its name. None where that is not recorded, or the row holds several groups."""
    description: str | None
    group_size: int | None
    ranks: str
    """Those that were recorded making these calls."""
    collectives: str
    """Their names, the one that takes longest first."""
    calls: int
    size_bytes: int | None
    total_ns: int
    exposed_ns: int | None
    """The time of its calls for which no compute ran beside them. None without a device."""
    waiting_ns: int | None
    """In the calls that were matched across ranks."""


@dataclass(frozen=True)
class _Share:
    """One member's calls of one kind."""

    member: int
    kind: CallKind
    waiting_ns: int | None


def _row(
    roster: Roster, parallelism: Parallelism | None, basis: Basis | None, shares: list[_Share]
) -> GroupRow:
    members = sorted({share.member for share in shares})
    kinds, count = [share.kind for share in shares], len(members)
    times: Counter[str] = Counter()
    for kind in kinds:
        times[kind.name] += kind.total_ns
    first = kinds[0]
    sizes = [kind.size_bytes for kind in kinds if kind.size_bytes is not None]
    waits = [share.waiting_ns for share in shares if share.waiting_ns is not None]
    on_device = any(roster.members[member].data.on_device for member in members)

    def agree(field: str) -> bool:
        return len({getattr(kind, field) for kind in kinds}) == 1

    return GroupRow(
        parallelism=parallelism or "unknown",
        basis=basis,
        group=first.group_name if agree("group") else None,
        description=first.description if agree("description") else None,
        group_size=first.group_size if agree("group_size") else None,
        ranks=roster.listed(members),
        collectives=", ".join(name for name, _ in times.most_common()),
        calls=round(sum(kind.calls for kind in kinds) / count),
        size_bytes=sum(sizes) // count if len(sizes) == len(kinds) else None,
        total_ns=times.total() // count,
        exposed_ns=sum(k.total_ns - k.hidden_ns for k in kinds) // count if on_device else None,
        waiting_ns=sum(waits) // count if waits else None,
    )


def group_rows(
    roster: Roster, matching: Matching, stages: Container[int]
) -> tuple[list[GroupRow], list[GroupRow]]:
    """A row for each kind of parallelism; and those split by process group."""
    Key = tuple[Parallelism | None, Basis | None]
    by_kind: defaultdict[Key, list[_Share]] = defaultdict(list)
    by_group: defaultdict[tuple[Key, str | None], list[_Share]] = defaultdict(list)
    for index, member in enumerate(roster.members):
        kinds, matched = member.data.kinds, matching.wait[index] != NONE
        of_call = matching.calls[index]["kind"][matched]
        waits = sum_by(of_call, matching.wait[index][matched], len(kinds)).tolist()
        have_match = set(of_call.tolist())
        for number, kind in enumerate(kinds):
            key: Key = None, None
            if kind.parallelism:
                key = kind.parallelism, "inferred" if kind.is_inferred else "recorded"
            elif index in stages and kind.name in POINT_TO_POINT:
                key = "pipeline", "inferred"
            share = _Share(index, kind, waits[number] if number in have_match else None)
            by_kind[key].append(share)
            by_group[key, kind.group].append(share)
    whole = [_row(roster, *key, shares) for key, shares in by_kind.items()]
    split = [_row(roster, *key, shares) for (key, _), shares in by_group.items()]
    return sorted(whole, key=lambda r: -r.total_ns), sorted(split, key=lambda r: -r.total_ns)
