"""A request for a view, as tasks in the pool."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures
from dataclasses import dataclass, field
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


@dataclass
class ViewRequest:
    """A task for each profile and, for a combined view, then one more. Threads may share one."""

    pool: Pool
    view: View
    parameters: Parameters
    members: Sequence[Member]
    result_key: str = ""
    asked_at: float = field(default_factory=time.monotonic)
    _parts: dict[int, Task] = field(default_factory=dict)
    _combining: Task | None = None
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def submit(
        self, cache_location: str, on_failure: Callable[[ListedProfile, Notice], None] | None = None
    ) -> None:
        """`on_failure` is called for each profile that turns out to be unreadable."""
        location = os.fsencode(cache_location)
        for index, member in enumerate(self.members):
            if (listed := member.listed).problem is None:
                own = part_parameters(self.view, self.parameters, member.baseline)
                job = jobs.ProfileJob(
                    listed.files, location, self.view.name, msgspec.json.encode(own)
                )
                self._parts[index] = Task(job, partial(on_failure, listed) if on_failure else None)
        self.pool.submit(self.tasks)

    @property
    def tasks(self) -> list[Task]:
        return [self._combining] if self._combining else list(self._parts.values())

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
        last = self._last_task()
        if futures.wait([last.done], max(0, deadline - time.monotonic())).not_done:
            return None
        if problem := last.done.result().problem:
            raise as_error(problem)
        return last.done.result().value

    def progress(self) -> tuple[float | None, str]:
        """The fraction that is done, where that can be told, and the stage in words."""
        tasks = self.tasks
        if self._combining or not tasks:
            return None, "Combining"
        if len(tasks) == 1:
            now = tasks[0].progress
            return now.fraction, f"{_STAGE_NAMES[now.stage]} {jobs.label_of(tasks[0].job)}"
        finished = sum(task.done.done() for task in tasks)
        done = sum(t.memory_bytes * (t.done.done() or t.progress.fraction or 0) for t in tasks)
        fraction = done / sum(task.memory_bytes for task in tasks)
        return fraction, f"Read {finished:,} of {len(tasks):,} profiles"

    def _last_task(self) -> Task:
        if not isinstance(self.view, CombinedView):
            return self._parts[0]
        with self._lock:
            if self._combining is None:
                outcomes = self.outcomes()
                runner.check_outcomes(self.view, self.members, outcomes)
                parts = runner.encode_parts(self.members, outcomes)
                parameters = msgspec.json.encode(self.parameters)
                self._combining = Task(jobs.CombineJob(self.view.name, parameters, parts))
                self.pool.submit([self._combining])
            return self._combining
