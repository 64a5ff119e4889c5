"""A bounded pool of warm workers, in which the newest request goes first."""

from __future__ import annotations

import itertools
import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress

import msgspec

from tensorboard_multiprof.common import machine
from tensorboard_multiprof.engine import jobs
from tensorboard_multiprof.engine.process import WorkerProcess
from tensorboard_multiprof.engine.runner import OPEN_PROFILES, memory_to_read
from tensorboard_multiprof.errors import NoSpaceError, WorkerDiedError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.store.problems import as_notice

_MAX_READERS = 16
_IDLE_SECONDS = 600
_WORKER_BYTES = 64 << 20
_log = logging.getLogger(__name__)
_ProfileKey = tuple[bytes, int]
"""The location of a profile's first file, and which part of that file it is."""


class Task:
    """A job in the pool."""

    def __init__(self, job: jobs.Job, on_failure: Callable[[Notice], None] | None = None) -> None:
        """`on_failure` is called before `done` is set, if the profile itself cannot be read."""
        self.job = job
        self.on_failure = on_failure
        self.done: Future[jobs.JobResult] = Future()
        self.progress = jobs.Progress("waiting")
        self.files = job.files if isinstance(job, jobs.ReadingJob) else None
        self.priority = 0
        self.profile_key: _ProfileKey | None = None
        self.memory_bytes = 0
        self.needs_reading = False
        self.may_read = False
        if self.files:
            self.profile_key = self.files.states[0].location, self.files.pieces[0].part
            self.memory_bytes = _WORKER_BYTES + memory_to_read(self.files)

    def set_progress(self, progress: jobs.Progress) -> None:
        self.progress = progress


class _Slot:
    """A place for one worker, with the thread that sends it jobs."""

    def __init__(self) -> None:
        self.inbox: queue.SimpleQueue[Task | None] = queue.SimpleQueue()
        self.thread: threading.Thread | None = None
        self.process: WorkerProcess | None = None
        self.task: Task | None = None
        self.recent: deque[_ProfileKey | None] = deque(maxlen=OPEN_PROFILES)


class Pool:
    """At most `readers` workers read at once, as far as memory allows.

    An interactive pool has one more worker, which never reads a profile but answers from the cache,
    so that quick jobs do not wait behind long ones. A profile is with one worker at a time.
    """

    def __init__(
        self,
        readers: int | None = None,
        *,
        interactive: bool = False,
        memory_bytes: int | None = None,
    ) -> None:
        self._readers = readers or min(machine.usable_cores(), _MAX_READERS)
        self._memory_bytes = memory_bytes or machine.usable_memory_bytes() * 3 // 4
        self._interactive = interactive
        self._slots = [_Slot() for _ in range(self._readers + interactive)]
        self._waiting: list[Task] = []
        self._priorities = itertools.count(1)
        self._lock = threading.Lock()
        self._is_closed = False
        self.cache_warning: Notice | None = None

    def submit(self, tasks: Sequence[Task]) -> None:
        """The tasks go before all that are waiting, in the order given."""
        with self._lock:
            self._waiting += tasks
        self.prioritise(tasks)

    def prioritise(self, tasks: Sequence[Task]) -> None:
        with self._lock:
            for task in reversed(tasks):
                task.priority = next(self._priorities)
            self._dispatch()

    def cancel(self, tasks: Sequence[Task]) -> None:
        """Running tasks are left to finish, since their work goes to the cache."""
        unwanted = set(tasks)
        with self._lock:
            self._waiting = [task for task in self._waiting if task not in unwanted]

    def warm_up(self) -> None:
        with self._lock:
            if not self._is_closed and not any(slot.process or slot.task for slot in self._slots):
                self._wake(self._slots[0], None)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            self._dispatch()
            for slot in self._slots:
                slot.inbox.put(None)
                if process := slot.process:
                    process.kill()
        for slot in self._slots:
            if slot.thread:
                slot.thread.join()

    def _dispatch(self) -> None:
        if self._is_closed:
            for task in self._waiting:
                task.done.set_result(_worker_died(task.job, "was shut down"))
            self._waiting = []
        idle = [slot for slot in self._slots if slot.task is None]
        running = [slot.task for slot in self._slots if slot.task]
        busy_profiles = {task.profile_key for task in running} - {None}
        reading = [task.memory_bytes for task in running if task.may_read]
        # Once a read has to wait, older ones wait behind it, or small ones would starve it.
        has_room = True
        self._waiting.sort(key=lambda task: -task.priority)
        for task in list(self._waiting):
            if not idle:
                break
            if task.profile_key in busy_profiles:
                continue
            if task.profile_key:
                fits = not reading or sum(reading) + task.memory_bytes <= self._memory_bytes
                has_room = has_room and fits and len(reading) < self._readers
                if not has_room and (task.needs_reading or not self._interactive):
                    continue
                task.may_read = has_room
                reading += [task.memory_bytes] * has_room
                busy_profiles.add(task.profile_key)
            slot = max(idle, key=lambda s: (task.profile_key in s.recent, s.process is not None))
            idle.remove(slot)
            self._waiting.remove(task)
            slot.task = task
            self._wake(slot, task)

    def _wake(self, slot: _Slot, task: Task | None) -> None:
        slot.inbox.put(task)
        if slot.thread is None:
            slot.thread = threading.Thread(
                target=self._serve, args=(slot,), name="multiprof-pool", daemon=True
            )
            slot.thread.start()

    def _serve(self, slot: _Slot) -> None:
        while not self._is_closed or not slot.inbox.empty():
            try:
                self._take(slot, slot.inbox.get(timeout=_IDLE_SECONDS if slot.process else None))
            except queue.Empty:
                self._end_process(slot)
        self._end_process(slot)

    def _take(self, slot: _Slot, task: Task | None) -> None:
        if task is None:  # A request to start the worker ahead of need.
            with suppress(OSError, NoSpaceError):
                self._process(slot)
            return
        done = self._run(slot, task)
        if done.traceback:
            _log.log(logging.ERROR if self._interactive else logging.DEBUG, "%s", done.traceback)
        if done.exiting:
            self._end_process(slot)
            if self._interactive:
                slot.inbox.put(None)
        settled = [] if done.needs_reading else [task]
        with self._lock:
            slot.task = None
            if failure := _failure_of_profile(task, done):
                # The other views of these files would fail in the same way.
                settled += [other for other in self._waiting if other.files == task.files]
                self._waiting = [other for other in self._waiting if other not in settled]
            if done.needs_reading:
                task.needs_reading, task.progress = True, jobs.Progress("waiting")
                self._waiting.append(task)
            elif task.profile_key and slot.process and task.profile_key not in slot.recent:
                slot.recent.append(task.profile_key)
            if done.cache_warning or done.filled_cache:
                self.cache_warning = done.cache_warning
            self._dispatch()
        for each in settled:
            if failure and each.on_failure:
                each.on_failure(failure)
            each.done.set_result(done)

    def _run(self, slot: _Slot, task: Task) -> jobs.JobResult:
        job = task.job
        if isinstance(job, jobs.ProfileJob | jobs.TablesJob):
            job = msgspec.structs.replace(job, may_read=task.may_read)

        for _ in range(2):
            try:
                process = self._process(slot)
            except NoSpaceError as error:
                return jobs.JobResult(problem=as_notice(error))
            except OSError as error:
                return _worker_died(job, f"could not start ({error})")
            if done := process.run(job, task.set_progress):
                return done
            cause = process.cause_of_death()
            self._end_process(slot)
            # Try again only if the worker had died before it began this job.
            if task.progress.stage != "waiting":
                break
        return _worker_died(job, cause)

    def _process(self, slot: _Slot) -> WorkerProcess:
        if slot.process is None and not self._is_closed:
            slot.process = WorkerProcess()
        if self._is_closed or slot.process is None:
            raise OSError("the pool is closed")
        return slot.process

    def _end_process(self, slot: _Slot) -> None:
        with self._lock:
            process, slot.process = slot.process, None
            slot.recent.clear()
        if process:
            process.close()


def _failure_of_profile(task: Task, done: jobs.JobResult) -> Notice | None:
    """The problem, unless it came from analysis and so concerns only that one view."""
    if done.problem is None or task.profile_key is None:
        return None
    is_of_view = task.progress.stage == "analysing" and done.problem.code != "worker-died"
    return None if is_of_view else done.problem


def _worker_died(job: jobs.Job, cause: str) -> jobs.JobResult:
    message = f"{jobs.label_of(job)}: the process working on it {cause}"
    return jobs.JobResult(problem=as_notice(WorkerDiedError(message)))
