"""Which ranks there are, and what is wrong with the set of them."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from tensorboard_multiprof.analysis.core.view import Part
from tensorboard_multiprof.analysis.distributed.summary import Rank, RankSummary
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.model import ErrorCode, Notice, ProfileInfo, WarningCode

_MAX_LISTED = 6
_MAX_WARNING_CODES = 8


def _worker(info: ProfileInfo) -> str:
    """In a folder for each rank, the files often have one name."""
    return f"{info.run}/{info.worker}" if info.job else info.worker


@dataclass
class Member:
    rank: int | None
    info: ProfileInfo
    data: Rank

    @property
    def worker(self) -> str:
        process = self.data.process
        return _worker(self.info) + (f", process {process}" if process else "")

    @property
    def label(self) -> str:
        return self.worker if self.rank is None else f"rank {self.rank}"


@dataclass
class Roster:
    members: list[Member]
    """Those that communicate, by rank."""
    world_size: int | None
    warnings: list[Notice]

    @property
    def is_partial(self) -> bool:
        return len(self.members) < (self.world_size or 0)

    def listed(self, indices: Iterable[int]) -> str:
        """Some members, as `0-3, 8`."""
        members = [self.members[index] for index in indices]
        ranks = sorted(member.rank for member in members if member.rank is not None)
        runs = [[r for _, r in run] for _, run in groupby(enumerate(ranks), lambda e: e[1] - e[0])]
        names = [f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
        return short_list(names + [member.worker for member in members if member.rank is None])


def short_list(names: Sequence[str]) -> str:
    more = len(names) - _MAX_LISTED
    return ", ".join(names[:_MAX_LISTED]) + (f" and {more:,} more" if more > 0 else "")


def _gaps(present: Iterable[int], size: int) -> list[str]:
    """The numbers below `size` that are not present, as ranges."""
    gaps, expected = [], 0
    for rank in [*sorted(rank for rank in present if 0 <= rank < size), size]:
        if rank > expected:
            gaps.append(str(expected) if rank == expected + 1 else f"{expected} to {rank - 1}")
        expected = rank + 1
    return gaps


def _merged_warnings(parts: Sequence[Part[RankSummary]]) -> list[Notice]:
    """One warning for each kind that the profiles have, however many have it."""
    by_code: defaultdict[WarningCode | ErrorCode, dict[str, str]] = defaultdict(dict)
    for part in parts:
        if part.value is None:
            by_code["rank-unreadable"][_worker(part.info)] = f"Left out. {part.info.error}"
        for warning in part.value.warnings if part.value else ():
            by_code[warning.code].setdefault(_worker(part.info), warning.message)
    warnings = []
    for code in sorted(by_code, key=lambda code: code != "rank-unreadable")[:_MAX_WARNING_CODES]:
        (worker, message), *others = by_code[code].items()
        also = f" Likewise {short_list([name for name, _ in others])}." if others else ""
        warnings.append(Notice(code, message if len(parts) == 1 else f"{worker}: {message}{also}"))
    if (more := len(by_code) - _MAX_WARNING_CODES) > 0:
        message = f"The ranks' own pages show {counted(more, 'more warning')}."
        warnings.append(Notice("more-warnings", message))
    return warnings


def _without_merged(members: list[Member]) -> tuple[list[Member], list[Member]]:
    """Leaves out the ranks of a merged file that have files of their own, and gives those too."""

    def calls(member: Member) -> tuple[int, int]:
        kinds = member.data.kinds
        return sum(kind.calls for kind in kinds), sum(kind.total_ns for kind in kinds)

    alone = Counter(calls(m) for m in members if not m.data.process and m.data.devices < 2)
    kept: list[Member] = []
    repeated: list[Member] = []
    for member in members:
        is_repeat = (member.data.process or member.data.devices > 1) and alone[calls(member)] > 0
        alone[calls(member)] -= bool(is_repeat)
        (repeated if is_repeat else kept).append(member)
    return kept, repeated


def _without_duplicates(members: list[Member], chosen: set[str]) -> tuple[list[Member], list[str]]:
    by_rank: dict[int | None, Member] = {}
    for member in sorted(members, key=lambda member: member.info.id not in chosen):
        by_rank.setdefault(member.rank, member)
    kept, dropped = [], []
    for member in members:
        if member.rank is None or by_rank[member.rank] is member:
            kept.append(member)
        else:
            dropped.append(f"{member.worker} ({member.label})")
    return kept, dropped


def _rank_of(info: ProfileInfo, summary: RankSummary) -> int | None:
    if len(summary.ranks) > 1:
        return None
    return info.rank if summary.rank is None else summary.rank


def roster_of(parts: Sequence[Part[RankSummary]]) -> Roster:
    read = [(part.info, part.value) for part in parts if part.value]
    members, repeated = _without_merged(
        [
            Member(_rank_of(info, summary), info, data)
            for info, summary in read
            for data in summary.ranks
        ]
    )
    unused = {each.info.id for each in repeated} - {each.info.id for each in members}
    warnings = _merged_warnings([part for part in parts if part.info.id not in unused])

    def warn(code: WarningCode, message: str) -> None:
        warnings.append(Notice(code, message))

    if not members:
        return Roster([], None, warnings)
    if merged := list(dict.fromkeys(_worker(member.info) for member in repeated)):
        message = "Ranks that have files of their own are read from those, and not from"
        warn("merged-file", f"{message} {short_list(merged)}.")
    if silent := [_worker(info) for info, summary in read if not summary.ranks]:
        warn("rank-silent", f"Left out, with no communication to count: {short_list(silent)}.")

    members, dropped = _without_duplicates(members, {part.info.id for part in parts if part.chosen})
    if dropped:
        warn(
            "ranks-duplicated",
            f"Left out, because another profile has the same rank: {short_list(dropped)}. "
            "Give each job a folder of its own.",
        )
    sizes = Counter(each.world_size for _, each in read if each.ranks and each.world_size)
    world_size = sizes.most_common(1)[0][0] if sizes else None
    if len(sizes) > 1:
        listed = short_list([str(size) for size in sorted(sizes)])
        warn("jobs-mixed", f"The profiles give different world sizes ({listed}): is this one job?")

    ranks = [member.rank for member in members if member.rank is not None]
    unranked = [member for member in members if member.rank is None]
    if ranks and unranked:
        warn("rank-unknown", f"No rank is recorded for {short_list([m.worker for m in unranked])}.")
    elif unranked:
        for number, member in enumerate(members):
            member.rank = number
        warn(
            "rank-unknown",
            "No ranks are recorded. The numbers shown count the workers in order of name and "
            "device, and may differ from the job's own.",
        )
    expected = world_size or max(ranks, default=-1) + 1
    if len(members) < expected:
        which = f" (missing: {short_list(_gaps(ranks, expected))})" if not unranked else ""
        warn(
            "ranks-missing",
            f"This covers {len(members):,} of {'' if world_size else 'at least '}{expected:,} "
            f"ranks{which}. Waiting for a missing rank looks like transfer, and the straggler "
            "may be among them.",
        )
    members.sort(key=lambda member: (member.rank is None, member.rank or 0))
    return Roster(members, world_size, warnings)
