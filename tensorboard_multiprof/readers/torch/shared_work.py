"""Work that helper threads share with the thread that needs its results.

With an executor that thread would wait for a job, and leave its own core idle.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Job(Generic[T]):
    """Runs at most once, on the first thread that gets to it."""

    _value: T

    def __init__(self, work: Callable[[], T]) -> None:
        self._unclaimed = [work]
        self._error: BaseException | None = None
        self.done = threading.Event()

    def cancel(self) -> None:
        self._unclaimed.clear()

    def run(self) -> None:
        try:
            work = self._unclaimed.pop()
        except IndexError:
            return
        try:
            self._value = work()
        except BaseException as error:
            self._error = error
            if not isinstance(error, Exception):
                raise  # Ctrl-C must not wait until this job's result is asked for.
        finally:
            self.done.set()

    def wait(self) -> T:
        self.done.wait()
        if self._error:
            raise self._error
        return self._value


class SharedWork:
    def __init__(self) -> None:
        self._helpers: list[threading.Thread] = []
        self._queue: SimpleQueue[Job[Any] | None] = SimpleQueue()

    @property
    def helpers(self) -> int:
        return len(self._helpers)

    def start_helpers(self, count: int) -> None:
        """Fewer start if Python is exiting, or the system allows no more threads."""
        with suppress(RuntimeError):
            for _ in range(count):
                helper = threading.Thread(target=self._help, name="multiprof-scanner", daemon=True)
                helper.start()
                self._helpers.append(helper)

    def _help(self) -> None:
        while job := self._queue.get():
            job.run()

    def submit(self, work: Callable[[], T]) -> Job[T]:
        job = Job(work)
        if self._helpers:
            self._queue.put(job)
        return job

    def result(self, job: Job[T]) -> T:
        """Runs the job here or, while a helper is at it, those that come next."""
        job.run()
        with suppress(Empty):
            while not job.done.is_set() and (other := self._queue.get_nowait()):
                other.run()
        return job.wait()

    def close(self) -> None:
        """Drops the jobs that have not begun, and waits for the others."""
        with suppress(Empty):
            while self._queue.get_nowait():
                pass
        for _ in self._helpers:
            self._queue.put(None)
        for helper in self._helpers:
            helper.join()
