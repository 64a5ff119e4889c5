"""Runs the compiled scanner, on threads that work ahead of the reader.

A thread guesses where the first event of its block starts. Its scan is used only if the reader then
arrives at that very byte, which proves the guess.
"""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent import futures
from enum import IntEnum
from functools import partial
from itertools import takewhile
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.common.machine import usable_cores
from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.readers.torch.event_numbers import COLUMN_OF_FIELD, NUMBERS
from tensorboard_multiprof.readers.torch.records import Arguments, Record
from tensorboard_multiprof.readers.torch.repair import EVENT_START
from tensorboard_multiprof.readers.torch.stream import section_end

try:
    from tensorboard_multiprof.readers.torch import _scan
except ImportError:
    IS_COMPILED = False
else:
    IS_COMPILED = True

THREADS_VARIABLE = "MULTIPROF_SCANNER_THREADS"
_MAX_THREADS = 4
"""More would wait for the one thread that reads the file and collects their columns."""
_NEXT_EVENT = compile_on_use(rb"\}\s*,\s*(?=" + EVENT_START.pattern + rb")")
_GUESS_BYTES = 64 << 10
_BLOCKS_AHEAD = 3
"""For each thread of the pool, so that it has work while the reader scans a block too."""


class Use(IntEnum):
    """What becomes of a member of an event. The values are those of native/scan.h."""

    TEMPLATE = 0
    ARGUMENTS = 1
    INTEGER = 2
    TIME = 3
    DURATION = 4


def _field(spec: msgspec.structs.FieldInfo, in_arguments: bool) -> tuple[str, bool, int, int]:
    column = COLUMN_OF_FIELD.get(spec.name, "template")
    special = {"args": Use.ARGUMENTS, "ts": Use.TIME, "dur": Use.DURATION}
    use = special.get(spec.name, Use.TEMPLATE if column == "template" else Use.INTEGER)
    return spec.encode_name, in_arguments, use, (NUMBERS.names or ()).index(column)


FIELDS = tuple(
    _field(spec, struct is Arguments)
    for struct in (Record, Arguments)
    for spec in msgspec.structs.fields(struct)
)


def thread_count() -> int:
    """How many threads scan. With 0, Python reads everything."""
    chosen = os.environ.get(THREADS_VARIABLE) or str(min(usable_cores(), _MAX_THREADS))
    if not chosen.isdecimal():
        raise UsageError(f"{THREADS_VARIABLE} must be a whole number: {chosen!r}")
    return int(chosen) if IS_COMPILED else 0


def reader_in_use() -> str:
    if threads := thread_count():
        return f"compiled scanner, on {counted(threads, 'thread')}"
    cause = f"{THREADS_VARIABLE} is 0" if IS_COMPILED else "the compiled scanner was not built"
    return f"Python reader, since {cause}"


class Scan(msgspec.Struct, frozen=True):
    """A run of plain events."""

    numbers: NDArray[Any]
    """A row of NUMBERS for each event."""
    templates: list[bytes]
    """JSON objects, with all that the events' `Record`s hold besides their numbers."""
    start: int
    end: int
    """Offsets in the stream."""


class _Job:
    """A scan for the pool, which the reader's own thread can take over until it has begun."""

    def __init__(self, start: int, scan: Callable[[], Scan | None], pool: futures.Executor) -> None:
        self.start = start
        self.future = pool.submit(scan)
        self._scan = scan

    def take_over(self) -> None:
        if self.future.cancel():
            self.future = futures.Future()
            self.future.set_result(self._scan())


class Scanner:
    """Pass the stream's blocks through `working_ahead`, and call `close` at the end."""

    def __init__(self, limits: Limits, threads: int) -> None:
        self._limits = limits
        self._threads = threads
        self._pool: futures.Executor | None = None
        self._ahead: deque[_Job] = deque()

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def working_ahead(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        held: deque[bytes] = deque()
        offset = 0
        for block in blocks:
            # The first block holds the header, and is all that there is of a small trace.
            if offset and self._threads > 1:
                try:
                    self._submit(block, offset)
                except RuntimeError:  # Python is exiting, or the system allows no further thread.
                    self._threads = 1
            offset += len(block)
            held.append(block)
            if len(held) > _BLOCKS_AHEAD * (self._threads - 1):
                yield held.popleft()
        yield from held

    def _submit(self, block: bytes, offset: int) -> None:
        self._pool = self._pool or futures.ThreadPoolExecutor(
            self._threads - 1, "multiprof-scanner"
        )
        at = 0
        while guess := _NEXT_EVENT.search(block, at, at + _GUESS_BYTES):
            start = offset + guess.end()
            limit = section_end(start)
            scan = partial(self._scan, block, offset, start, limit)
            self._ahead.append(_Job(start, scan, self._pool))
            at = limit - offset

    def take(self, text: bytes, offset: int, start: int) -> Scan | None:
        """The plain events from `start`, where one begins. `text` begins at `offset`."""
        ahead = self._ahead
        while ahead and ahead[0].start < start:
            ahead.popleft().future.cancel()
        if ahead and ahead[0].start == start:
            for job in takewhile(lambda _: not ahead[0].future.done(), ahead):
                job.take_over()
            return ahead.popleft().future.result()
        limit = min(section_end(start), ahead[0].start) if ahead else section_end(start)
        return self._scan(text, offset, start, limit)

    def _scan(self, text: bytes, offset: int, start: int, limit: int) -> Scan | None:
        bounds = (min(self._limits.nesting, 1 << 30), min(self._limits.event_bytes, 1 << 30))
        end, rows, templates = _scan.scan(
            text, start - offset, limit - offset, FIELDS, NUMBERS.itemsize // 8, *bounds
        )
        return Scan(np.frombuffer(rows, NUMBERS), templates, start, offset + end) if rows else None
