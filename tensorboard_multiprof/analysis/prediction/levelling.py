"""The changes that even out work over ranks or over steps."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.distributed.waiting import waiting_in
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.common.interning import intern

Table: TypeAlias = NDArray[np.float64]
"""Time by rank, step and sort of work."""
_SLOW_STEP = 1.25


def _even_ranks(job: Job, table: Table) -> Table:
    mean: Table = table.sum(axis=0) / np.maximum(table.any(axis=2, keepdims=True).sum(axis=0), 1)
    return mean


def _no_straggler(job: Job, table: Table) -> Table:
    if len(table) < 2:
        return table
    waiting = waiting_in(job.roster)
    waits = np.array([np.maximum(each, 0).sum() for each in waiting.matching.wait])
    is_late = waits == waits.min()
    if straggler := waiting.straggler:
        late = {straggler.label, *straggler.also_late}
        is_late = np.array([member.label in late for member in job.roster.members])
    if is_late.all():
        return table
    means = table.sum(axis=1) / np.maximum(table.any(axis=2).sum(axis=1, keepdims=True), 1)
    factors = np.minimum(np.median(means[~is_late], axis=0) / np.maximum(means, 1), 1)
    return np.where(is_late[:, None, None], table * factors[:, None], table)


def _no_outliers(job: Job, table: Table) -> Table:
    whole, length = np.array(job.own.whole), job.windows.end - job.windows.start
    # Where slow and fast steps alternate, the median may be a slow one.
    is_slow = length > _SLOW_STEP * np.sort(length)[(len(length) - 1) // 4]
    usual = table[:, whole[~is_slow]].mean(axis=1, keepdims=True)
    wanted = table.copy()
    wanted[:, whole[is_slow]] = np.minimum(table[:, whole[is_slow]], usual)
    return wanted


def _no_slowdown(job: Job, table: Table) -> Table:
    wanted: Table = np.minimum(table, table[:, job.own.whole[:1]])
    return wanted


_WANTED: dict[str, Callable[[Job, Table], Table]] = {
    "even-ranks": _even_ranks,
    "no-straggler": _no_straggler,
    "no-outliers": _no_outliers,
    "no-slowdown": _no_slowdown,
}


def levelling(job: Job, switch: str) -> NDArray[np.float64]:
    """The factor for each piece. Transfers between the ranks stay as they are."""
    sort_of_label, sorts = intern((each.kind, "pauses" in each.tags) for each in job.labels)
    place = job.member_of_node[job.node], job.step[job.node], sort_of_label[job.label]
    steps = max(int(job.step.max()), *job.own.whole) + 2  # The last is what NONE points to.
    table = np.zeros((max(len(job.roster.members), 1), steps, len(sorts)))
    np.add.at(table, place, job.changeable)
    table[:, :, [kind == "communication" for kind, _ in sorts]] = 0
    return np.where(table > 0, _WANTED[switch](job, table) / np.maximum(table, 1), 1)[place]
