"""Runs the compiled scanner, on threads that read and scan ahead of the reader.

A thread guesses where the first event of its block starts. Its scan is used only if the reader then
arrives at that very byte, which proves the guess.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from enum import IntEnum

import msgspec
import numpy as np

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.common.working_ahead import (
    THREADS_VARIABLE,
    WorkingAhead,
    usable_threads,
)
from tensorboard_multiprof.readers.torch.event_numbers import COLUMN_OF_FIELD, COLUMNS, Numbers
from tensorboard_multiprof.readers.torch.records import Arguments, Record
from tensorboard_multiprof.readers.torch.repair import EVENT_START
from tensorboard_multiprof.readers.torch.stream import section_end

try:
    from tensorboard_multiprof.readers.torch import _scan
except ImportError:
    IS_COMPILED = False
else:
    IS_COMPILED = True

_NEXT_EVENT = compile_on_use(rb"\}\s*,\s*(?=" + EVENT_START.pattern + rb")")
_GUESS_BYTES = 64 << 10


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
    return spec.encode_name, in_arguments, use, COLUMNS.index(column)


FIELDS = tuple(
    _field(spec, struct is Arguments)
    for struct in (Record, Arguments)
    for spec in msgspec.structs.fields(struct)
)


def thread_count() -> int:
    """How many threads scan. With 0, Python reads everything."""
    return usable_threads() if IS_COMPILED else 0


def reader_in_use() -> str:
    if threads := thread_count():
        return f"compiled scanner, on {counted(threads, 'thread')}"
    cause = f"{THREADS_VARIABLE} is 0" if IS_COMPILED else "the compiled scanner was not built"
    return f"Python reader, since {cause}"


class Scan(msgspec.Struct, frozen=True):
    """A run of plain events."""

    numbers: Numbers
    templates: list[bytes]
    """JSON objects, with all that the events' `Record`s hold besides their numbers."""
    start: int
    end: int
    """Offsets in the stream."""


class Scanner:
    """Pass the stream's blocks through `working_ahead`, and call `close` at the end."""

    def __init__(self, limits: Limits, threads: int) -> None:
        self._limits = limits
        self._threads = threads
        self._scanned: WorkingAhead[tuple[int, bytes], tuple[bytes, list[Scan]]] | None = None
        self._ahead: deque[Scan] = deque()

    def close(self) -> None:
        if self._scanned:
            self._scanned.close()

    def working_ahead(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        if self._threads < 2:
            yield from blocks
            return
        self._scanned = WorkingAhead(self._scan_block, _with_offsets(blocks), self._threads)
        for block, scans in self._scanned:
            self._ahead += scans
            yield block

    def _scan_block(self, placed: tuple[int, bytes]) -> tuple[bytes, list[Scan]]:
        (offset, block), scans, at = placed, [], 0
        while guess := _NEXT_EVENT.search(block, at, at + _GUESS_BYTES):
            start = offset + guess.end()
            scans.append(self._scan(block, offset, start, section_end(start)))
            at = section_end(start) - offset
        return block, list(filter(None, scans))

    def take(self, text: bytes, offset: int, start: int) -> Scan | None:
        """The plain events from `start`, where one begins. `text` begins at `offset`."""
        ahead = self._ahead
        while ahead and ahead[0].start < start:
            ahead.popleft()
        if ahead and ahead[0].start == start:
            return ahead.popleft()
        limit = min(section_end(start), ahead[0].start) if ahead else section_end(start)
        return self._scan(text, offset, start, limit)

    def _scan(self, text: bytes, offset: int, start: int, limit: int) -> Scan | None:
        bounds = (min(self._limits.nesting, 1 << 30), min(self._limits.event_bytes, 1 << 30))
        end, columns, templates = _scan.scan(
            text, start - offset, limit - offset, FIELDS, len(COLUMNS), *bounds
        )
        if not templates:
            return None
        named = zip(COLUMNS, columns, strict=True)
        numbers = {name: np.frombuffer(column, np.int64) for name, column in named if column}
        return Scan(numbers, templates, start, offset + end)


def _with_offsets(blocks: Iterator[bytes]) -> Iterator[tuple[int, bytes]]:
    offset = 0
    for block in blocks:
        yield offset, block
        offset += len(block)
