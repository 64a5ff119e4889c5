"""A request, as tasks in the pool."""

from __future__ import annotations

import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from concurrent import futures
from concurrent.futures import Future
from functools import partial

import msgspec

from tensorboard_multiprof.analysis.core.view import CombinedView, Parameters, View
from tensorboard_multiprof.engine import jobs, runner
from tensorboard_multiprof.engine.choice import Member
from tensorboard_multiprof.engine.parameters import part_parameters
from tensorboard_multiprof.engine.pool import Pool, Task
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.naming import ListedProfile
from tensorboard_multiprof.store.problems import as_error

_STAGE_NAMES = {
    "waiting": "Waiting to read",
    "opening": "Opening",
    "reading": "Reading",
    "analysing": "Analysing",
}


class Request(ABC):
    """A task for each profile, and then the work that joins them. Threads may share one."""

    last_stage = "Combining"

    def __init__(self, pool: Pool, members: Sequence[Member]) -> None:
        self.pool = pool
        self.members = members
        self.result_key = ""
        self.asked_at = time.monotonic()
        self._parts: dict[int, Task] = {}
        self._last: Future[jobs.JobResult] | None = None
        self._lock = threading.Lock()

    @abstractmethod
    def _job(self, index: int, cache_location: bytes) -> jobs.Job:
        """The work on one member."""

    @abstractmethod
    def _join(self) -> Future[jobs.JobResult]:
        """Starts the last piece of work, once every member's is done."""

    def submit(
        self, cache_location: str, on_failure: Callable[[ListedProfile, Notice], None] | None = None
    ) -> None:
        """`on_failure` is called for each profile that turns out to be unreadable."""
        for index, member in enumerate(self.members):
            if (listed := member.listed).problem is None:
                job = self._job(index, os.fsencode(cache_location))
                self._parts[index] = Task(job, partial(on_failure, listed) if on_failure else None)
        self.pool.submit(self.tasks)

    def cancel(self) -> None:
        self.pool.cancel(self.tasks)

    @property
    def tasks(self) -> list[Task]:
        return list(self._parts.values())

    def wait_for_parts(self, timeout: float) -> bool:
        return not futures.wait([task.done for task in self._parts.values()], timeout).not_done

    def outcomes(self) -> list[bytes | Notice]:
        results = {index: task.done.result() for index, task in self._parts.items()}
        return [
            member.listed.problem or results[index].problem or results[index].value
            for index, member in enumerate(self.members)
        ]

    def wait(self, timeout: float) -> bytes | None:
        """The result's JSON, or None if it takes longer. Raises MultiprofError."""
        deadline = time.monotonic() + timeout
        if not self.wait_for_parts(timeout):
            return None
        with self._lock:
            last = self._last = self._last or self._join()
        if futures.wait([last], max(0, deadline - time.monotonic())).not_done:
            return None
        if problem := last.result().problem:
            raise as_error(problem)
        return last.result().value

    def progress(self) -> tuple[float | None, str]:
        """The fraction that is done, where that can be told, and the stage in words."""
        tasks = self.tasks
        if self._last or not tasks:
            return None, self.last_stage
        if len(tasks) == 1:
            now = tasks[0].progress
            return now.fraction, f"{_STAGE_NAMES[now.stage]} {jobs.label_of(tasks[0].job)}"
        finished = sum(task.done.done() for task in tasks)
        done = sum(t.memory_bytes * (t.done.done() or t.progress.fraction or 0) for t in tasks)
        fraction = done / sum(task.memory_bytes for task in tasks)
        return fraction, f"Read {finished:,} of {len(tasks):,} profiles"


class ViewRequest(Request):
    def __init__(
        self, pool: Pool, view: View, parameters: Parameters, members: Sequence[Member]
    ) -> None:
        super().__init__(pool, members)
        self._view = view
        self._parameters = parameters
        self._combining: Task | None = None

    @property
    def tasks(self) -> list[Task]:
        return [self._combining] if self._combining else super().tasks

    def _job(self, index: int, cache_location: bytes) -> jobs.Job:
        member = self.members[index]
        own = msgspec.json.encode(part_parameters(self._view, self._parameters, member.baseline))
        return jobs.ProfileJob(member.listed.files, cache_location, self._view.name, own)

    def _join(self) -> Future[jobs.JobResult]:
        if not isinstance(self._view, CombinedView):
            return self._parts[0].done
        outcomes = self.outcomes()
        runner.check_outcomes(self._view, self.members, outcomes)
        parts = runner.encode_parts(self.members, outcomes)
        parameters = msgspec.json.encode(self._parameters)
        self._combining = Task(jobs.CombineJob(self._view.name, parameters, parts))
        self.pool.submit([self._combining])
        return self._combining.done
