"""Replays a job with changes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.groups import round_parts
from tensorboard_multiprof.analysis.prediction.changes import PATH_KINDS, Change, PathKind
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.analysis.prediction.levelling import levelling
from tensorboard_multiprof.analysis.structure.dependencies.graph import Edges, Shifts, Wait
from tensorboard_multiprof.model import NONE, Flags

Factors = NDArray[np.float64]
_DROPPED_WAITS = {"no-syncs": Wait.READ, "async-uploads": Wait.UPLOAD}


class Kinds(msgspec.Struct):
    """Time on the critical path."""

    host: int
    dataloader: int
    kernel: int
    transfer: int
    communication: int

    @classmethod
    def of(cls, totals: NDArray[np.float64], whole: int) -> Kinds:
        """In the proportions of `totals`, adding up to `whole`."""
        totals = totals if totals.any() else np.eye(len(totals))[0]
        return cls(*round_parts(totals / totals.sum() * whole))

    @property
    def largest(self) -> PathKind:
        return max(PATH_KINDS, key=lambda kind: getattr(self, kind))


@dataclass(frozen=True)
class Replay:
    job: Job
    step_ns: int
    edges: Edges
    last: int
    time: Factors
    """Of each piece."""
    extra: Shifts
    shifts: Shifts

    def kinds(self) -> Kinds:
        job = self.job
        if self.edges is job.edges and not self.extra.any():
            return Kinds.of(job.by_kind(job.path, job.time), self.step_ns)
        path = self.edges.path_to(self.last, self.extra, self.shifts)
        return Kinds.of(job.by_kind(path, self.time), self.step_ns)


class Replayer:
    def __init__(self, job: Job) -> None:
        self.job = job
        self._covered: dict[tuple[str, int | None], Flags] = {}
        self._levelled: dict[str, Factors] = {}

    def covered(self, change: Change) -> Flags:
        """For each piece, whether a change with a factor applies to it."""
        job, key = self.job, (change.target, change.rank)
        if key not in self._covered:
            flags = np.array(change.covers(job.labels), bool)[job.label] & (job.changeable > 0)
            if change.rank is not None:
                named = [i for i, each in enumerate(job.roster.members) if each.rank == change.rank]
                flags &= np.isin(job.member_of_node[job.node], named)
            self._covered[key] = flags
        return self._covered[key]

    def covered_time(self, change: Change) -> float:
        """Per step, on the rank that has most."""
        job, covered = self.job, self.covered(change)
        by_rank = np.bincount(job.member_of_node[job.node[covered]], job.time[covered])
        return float(by_rank.max(initial=0)) / len(job.windows)

    def applies(self, change: Change) -> bool:
        if change.factor is not None:
            return bool(self.covered(change).any())
        if change.target in _DROPPED_WAITS:
            return bool((self.job.edges.wait == _DROPPED_WAITS[change.target]).any())
        return bool((self._levelling(change.target) != 1).any())

    def _levelling(self, switch: str) -> Factors:
        if switch not in self._levelled:
            self._levelled[switch] = levelling(self.job, switch)
        return self._levelled[switch]

    @cached_property
    def _host_excess(self) -> float | None:
        """Where the device had a backlog: by how much the host alone overstates the steps."""
        job = self.job
        backlog = job.edges.wait == Wait.BACKLOG
        if job.own.host_finish == NONE or not backlog.any():
            return None
        shifts = job.edges[~backlog].replay(np.zeros(job.size))
        return max(job.own.host_ns + shifts[job.own.host_finish] - job.windows.length, 0)

    def replay(self, changes: Sequence[Change]) -> Replay:
        job, own = self.job, self.job.own
        factors, edges = np.ones(len(job.time)), job.edges
        for change in changes:
            if change.factor is not None:
                factors[self.covered(change)] *= change.factor
            elif change.target in _DROPPED_WAITS:
                edges = edges[edges.wait != _DROPPED_WAITS[change.target]]
            else:
                factors *= self._levelling(change.target)
        longer = job.changeable * (factors - 1)
        extra = np.bincount(job.node, longer, job.size).astype(np.float64)

        def result(edges: Edges, ends: list[int], recorded: float) -> Replay:
            shifts = edges.replay(extra)
            # A rank gets ahead of the others only once, so the one that gains least sets the pace.
            last = ends[int(shifts[ends].argmax())]
            step = round(max(recorded + shifts[last], 0) / len(job.windows))
            return Replay(job, step, edges, last, job.time + longer, extra, shifts)

        found = result(edges, job.finishes, job.windows.length)
        if self._host_excess is None:
            return found
        # A host that begins far ahead hides for a few steps that it cannot keep up.
        alone = edges[edges.wait != Wait.BACKLOG]
        host = result(alone, [own.host_finish], own.host_ns - self._host_excess)
        return host if host.step_ns > found.step_ns else found
