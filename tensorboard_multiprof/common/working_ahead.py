"""`map` on threads, for items that must be fetched in order.

An executor would not do. The thread that fetches an item also works on it, while it is in that
core's cache, and the caller's thread works too instead of waiting.
"""

from __future__ import annotations

import _thread
import functools
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

from tensorboard_multiprof.common.machine import usable_cores
from tensorboard_multiprof.errors import UsageError

T = TypeVar("T")
U = TypeVar("U")

THREADS_VARIABLE = "MULTIPROF_SCANNER_THREADS"
_MAX_THREADS = 4
"""More would wait for the one thread that collects their outcomes."""
_AHEAD_PER_THREAD = 2

_cores = functools.cache(usable_cores)


def usable_threads() -> int:
    chosen = os.environ.get(THREADS_VARIABLE) or str(min(_cores(), _MAX_THREADS))
    if not chosen.isdecimal():
        raise UsageError(f"{THREADS_VARIABLE} must be a whole number: {chosen!r}")
    return int(chosen)


class _End:
    """The traceback of a StopIteration would form a cycle, and keep the items' memory."""


class WorkingAhead(Generic[T, U]):
    """An iterator. `threads` includes the caller's. Call `close` at the end."""

    def __init__(self, function: Callable[[T], U], items: Iterator[T], threads: int) -> None:
        self._function, self._items = function, items
        self._turn = _thread.allocate_lock()
        self._room: SimpleQueue[None] = SimpleQueue()
        """A token for each item that may be begun. A Semaphore is several times slower."""
        for _ in range(_AHEAD_PER_THREAD * threads):
            self._room.put(None)
        self._outcomes: SimpleQueue[SimpleQueue[U | BaseException | _End]] = SimpleQueue()
        """For each item that was begun, in order, the place where its outcome will be."""
        self._is_closed = False
        self._unstarted = threads - 1
        self._helpers: list[_thread.LockType] = []
        """For each, a lock that is held until it ends."""

    def __iter__(self) -> WorkingAhead[T, U]:
        return self

    def __next__(self) -> U:
        if self._unstarted:  # Not sooner, or Ctrl-C could come before anyone would close them.
            self._start_helpers()
        if self._outcomes.empty() and self._has_room(wait=False):
            self._work_on_next()
        place = self._outcomes.get()
        while place.empty() and self._has_room(wait=False):
            self._work_on_next()
        outcome = place.get()
        self._room.put(None)
        if isinstance(outcome, _End):
            raise StopIteration
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def close(self) -> None:
        self._is_closed = True
        self._room.put(None)
        for running in self._helpers:
            with running:
                pass

    def _start_helpers(self) -> None:
        # A threading.Thread runs Python code as it is freed, which can swallow Ctrl-C or SIGTERM.
        with suppress(RuntimeError):  # Python is exiting, or the system allows no further thread.
            while self._unstarted > 0:
                self._unstarted -= 1
                (running := _thread.allocate_lock()).acquire()
                _thread.start_new_thread(self._help, (running,))
                self._helpers.append(running)

    def _has_room(self, wait: bool) -> bool:
        try:
            self._room.get(wait)
        except Empty:
            return False
        return True

    def _help(self, running: _thread.LockType) -> None:
        try:
            while self._has_room(wait=True) and not self._is_closed:
                self._work_on_next()
        finally:
            self._room.put(None)  # This wakes the next helper, which then ends too.
            running.release()

    def _work_on_next(self) -> None:
        place: SimpleQueue[U | BaseException | _End] = SimpleQueue()
        try:
            with self._turn:
                self._outcomes.put(place)
                item = next(self._items, _End())
            place.put(item if isinstance(item, _End) else self._function(item))
        except BaseException as error:
            place.put(error)
            if not isinstance(error, Exception):
                raise  # Ctrl-C must not wait for its turn.
