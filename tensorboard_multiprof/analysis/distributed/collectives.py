"""Tables of collectives: time, waiting and bandwidth by kind and size, and the longest calls."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import msgspec

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.distributed.call_links import profiles_at
from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Member
from tensorboard_multiprof.analysis.distributed.summary import KEPT_SLOWEST
from tensorboard_multiprof.knowledge.collectives import bus_factor
from tensorboard_multiprof.model import NONE


class CollectiveRow(msgspec.Struct, kw_only=True):
    """Calls, bytes and times are per rank: the mean over the ranks that made such calls."""

    name: str
    group_size: int | None
    calls: int
    size_bytes: int | None
    """None unless the size of every call is known."""
    mean_size_bytes: int | None
    total_ns: int
    waiting_ns: int | None
    """With `transfer_ns`, the time of the calls that were matched across ranks."""
    transfer_ns: int | None
    matched_share: float
    algorithm_bytes_per_second: float | None
    """Over the transfer time of matched calls or, with none, over the time with waiting."""
    bus_bytes_per_second: float | None
    link: str
    """The id of the profile that holds its longest call."""
    longest_event: int
    link_ranks: str | None = None
    """The ids of the profiles to show with that call, joined by commas, if it was matched."""


class SlowestRow(msgspec.Struct, kw_only=True):
    """One call on one rank."""

    name: str
    rank: int | None
    worker: str
    step: str | None
    size_bytes: int | None
    duration_ns: int
    waiting_ns: int | None
    """None unless it was matched."""
    exposed_ns: int
    """The time for which no compute ran beside it."""
    link: str
    """The id of its profile."""
    event: int
    link_ranks: str | None = None
    """The ids of the profiles to show with it, joined by commas, if it was matched."""


@dataclass
class _Totals:
    members: set[int] = field(default_factory=set)
    calls: int = 0
    total_ns: int = 0
    sized_calls: int = 0
    size_bytes: int = 0
    sized_ns: int = 0
    matched_calls: int = 0
    waiting_ns: int = 0
    transfer_ns: int = 0
    matched_bytes: int = 0
    sized_transfer_ns: int = 0
    longest: tuple[int, int, int] = (NONE, NONE, NONE)
    """Its duration, member and event."""

    def row(
        self, members: list[Member], matching: Matching, name: str, group_size: int | None
    ) -> CollectiveRow:
        ranks = len(self.members)
        size, time = self.size_bytes, self.sized_ns
        if self.matched_calls:
            size, time = self.matched_bytes, self.sized_transfer_ns
        bandwidth = size / time * 1e9 if time else None
        factor = bus_factor(name, group_size)
        all_sized = self.sized_calls == self.calls
        return CollectiveRow(
            name=name,
            group_size=group_size,
            calls=round(self.calls / ranks),
            size_bytes=self.size_bytes // ranks if all_sized else None,
            mean_size_bytes=self.size_bytes // self.calls if all_sized else None,
            total_ns=self.total_ns // ranks,
            waiting_ns=self.waiting_ns // ranks if self.matched_calls else None,
            transfer_ns=self.transfer_ns // ranks if self.matched_calls else None,
            matched_share=self.matched_calls / self.calls,
            algorithm_bytes_per_second=bandwidth,
            bus_bytes_per_second=bandwidth * factor if bandwidth and factor else None,
            link=members[self.longest[1]].info.id,
            longest_event=self.longest[2],
            link_ranks=profiles_at(members, matching, *self.longest[1:]),
        )


def collective_rows(
    members: list[Member], matching: Matching
) -> tuple[list[CollectiveRow], list[CollectiveRow]]:
    """A row for each collective and size of group; and those split by the size of the message."""
    whole: defaultdict[tuple[str, int | None], _Totals] = defaultdict(_Totals)
    by_size: defaultdict[tuple[str, int | None, int], _Totals] = defaultdict(_Totals)
    for index, member in enumerate(members):
        kinds = member.data.kinds
        matched = matching.wait[index] != NONE
        calls, wait = matching.calls[index][matched], matching.wait[index][matched]
        columns = (wait >= 0, wait, calls["duration"] - wait, calls["size"])
        sums = (sum_by(calls["kind"], c.astype("i8"), len(kinds)).tolist() for c in columns)
        for kind, count, waiting, transfer, size in zip(kinds, *sums, strict=True):
            targets = [whole[kind.name, kind.group_size]]
            if kind.size_class is not None:
                targets.append(by_size[kind.name, kind.group_size, kind.size_class])
            for totals in targets:
                totals.members.add(index)
                longest = kind.longest_ns, index, kind.longest_event
                totals.longest = max(totals.longest, longest)
                totals.calls += kind.calls
                totals.total_ns += kind.total_ns
                totals.matched_calls += count
                totals.waiting_ns += waiting
                totals.transfer_ns += transfer
                if kind.size_bytes is not None:
                    totals.sized_calls += kind.calls
                    totals.size_bytes += kind.size_bytes
                    totals.sized_ns += kind.total_ns
                    totals.matched_bytes += size
                    totals.sized_transfer_ns += transfer

    def longest_first(rows: list[CollectiveRow]) -> list[CollectiveRow]:
        return sorted(rows, key=lambda row: -row.total_ns)

    return (
        longest_first([totals.row(members, matching, *key) for key, totals in whole.items()]),
        longest_first([totals.row(members, matching, *key[:2]) for key, totals in by_size.items()]),
    )


def slowest_rows(members: list[Member], matching: Matching) -> list[SlowestRow]:
    calls = [(call, index) for index, member in enumerate(members) for call in member.data.slowest]
    rows = []
    for call, index in sorted(calls, key=lambda each: -each[0].duration_ns)[:KEPT_SLOWEST]:
        member, waits = members[index], matching.wait[index]
        wait = int(waits[call.position]) if call.position < len(waits) else NONE
        rows.append(
            SlowestRow(
                name=call.name,
                rank=member.rank,
                worker=member.worker,
                step=call.step,
                size_bytes=call.size_bytes,
                duration_ns=call.duration_ns,
                waiting_ns=None if wait == NONE else wait,
                exposed_ns=call.duration_ns - call.hidden_ns,
                link=member.info.id,
                event=call.event,
                link_ranks=profiles_at(members, matching, index, call.event),
            )
        )
    return rows
