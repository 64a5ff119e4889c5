"""Jobs that write a folder for each rank or node. Their profiles keep their runs and ids."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set

import msgspec

from tensorboard_multiprof.store.naming import ListedProfile

_NUMBER = re.compile(r"[0-9]+")
_FOLDER = re.compile(r"[^/]+")
_RANK_FOLDER = re.compile(r"(?:^|/)(?:global_)?rank[-_]?([0-9]{1,6})(?=/|$)", re.IGNORECASE)


def _wildcards(run: str, part: re.Pattern[str]) -> Iterator[str]:
    return (f"{run[: found.start()]}*{run[found.end() :]}" for found in part.finditer(run))


def _rank_of_folder(run: str) -> int | None:
    found = _RANK_FOLDER.findall(run)
    return int(found[-1]) if found else None


def _job_of_each_run(recorded: dict[str, set[int]]) -> dict[str, str]:
    """Runs are one job if their names differ in one place, and no rank is in two of them."""
    ranks: dict[str, Set[int | None]] = {
        run: own or {_rank_of_folder(run)} for run, own in recorded.items()
    }
    candidates: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for run in (run for run in ranks if None not in ranks[run] and run != "."):
        for part in (_NUMBER, _FOLDER):
            for name in _wildcards(run, part):
                candidates[name, part is _NUMBER].append(run)
    jobs: dict[str, str] = {}
    for (name, numbered), runs in sorted(candidates.items(), key=lambda item: -len(item[1])):
        held = [rank for run in runs for rank in ranks[run]]
        # With less to go by than numbered folders and recorded ranks, none may be missing.
        is_evident = numbered and all(recorded[run] for run in runs)
        fits = len(set(held)) == len(held) if is_evident else set(held) == set(range(len(held)))
        if len(runs) > 1 and fits and jobs.keys().isdisjoint(runs):
            jobs |= dict.fromkeys(runs, name)
    return jobs


def with_jobs(profiles: Sequence[ListedProfile]) -> list[ListedProfile]:
    recorded: defaultdict[str, set[int]] = defaultdict(set)
    for each in profiles:
        rank = None if each.info.is_snapshot else each.info.rank
        recorded[each.info.run] |= set() if rank is None else {rank}
    jobs = _job_of_each_run(recorded)

    def in_job(listed: ListedProfile) -> ListedProfile:
        info = listed.info
        rank = info.rank if recorded[info.run] else _rank_of_folder(info.run)
        return msgspec.structs.replace(
            listed, info=msgspec.structs.replace(info, job=jobs[info.run], rank=rank)
        )

    return [in_job(each) if each.info.run in jobs else each for each in profiles]
