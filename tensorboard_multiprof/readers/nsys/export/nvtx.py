"""NVTX: ranges, which are an export's operators, marks, and the names of domains and threads."""

from __future__ import annotations

import functools
import itertools
import re
import sqlite3
from collections.abc import Iterator
from typing import Any

import numpy as np

from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.model import Details, Kind, Notice, Track
from tensorboard_multiprof.readers.nsys.export.database import Database
from tensorboard_multiprof.readers.nsys.export.spans import (
    Label,
    SpanCollector,
    process_of,
    thread_of,
)
from tensorboard_multiprof.readers.nsys.names import split_range_name

TABLE = "NVTX_EVENTS"

_MARK, _THREAD_NAME, _DOMAIN = 34, 39, 75
# Push/pop and start/end, as the job made them and as imported from an .nvtxt file.
_RANGES = (59, 60, 70, 71)
_ROWS_PER_BATCH = 1 << 16
# These counters make nearly every PyTorch range unique. Blanking them lets names be cached.
_COUNTERS = re.compile(r", (?:seq|op_id) = \d+(?:, op_id = \d+)?|, input_op_ids = \[.*")


def _text(database: Database, text: object, text_id: Any) -> str | None:
    if text is not None:
        return text.decode(errors="replace") if isinstance(text, bytes) else str(text)
    return None if text_id is None else database.string(text_id)


def _global_id(cell: object) -> int:
    if isinstance(cell, int | None):
        return cell or 0
    raise sqlite3.DatabaseError(f"{TABLE}.globalTid holds something that is not a whole number")


def _names(database: Database, event_type: int) -> Iterator[tuple[int, Any, str | None]]:
    columns = ("globalTid", "domainId?", "text?", "textId?", "eventType")
    rows = database.rows(TABLE, *columns, where=f"eventType = {event_type}")
    for thread, domain, text, text_id, _ in rows:
        yield _global_id(thread), domain, _text(database, text, text_id)


class Threads:
    """Host threads, under the names that the job gave them through NVTX."""

    def __init__(self, database: Database) -> None:
        self._names = {thread: name for thread, _, name in _names(database, _THREAD_NAME)}

    def track(self, thread: int) -> Track:
        name = self._names.get(thread)
        return Track(str(process_of(thread)), str(thread_of(thread)), thread_name=name)


class Ranges:
    def __init__(self, database: Database, threads: Threads) -> None:
        self._database = database
        self._threads = threads
        self._domains = {
            (process_of(thread), domain): name for thread, domain, name in _names(database, _DOMAIN)
        }
        self._unclosed: list[tuple[Label, int]] = []

    def read(self, spans: SpanCollector) -> Iterator[int]:
        """Yields each batch's row count. Call it last: unclosed ranges end with the last event."""
        columns = "start end eventType text? textId? domainId? globalTid endGlobalTid?"
        types = ", ".join(map(str, (_MARK, *_RANGES)))
        rows = self._database.rows(TABLE, *columns.split(), where=f"eventType IN ({types})")
        label_for = functools.cache(self._label)
        while batch := list(itertools.islice(rows, _ROWS_PER_BATCH)):
            found = []
            for start, end, event_type, text, *rest in batch:
                if not (isinstance(start, int) and isinstance(end, int | None)):
                    raise sqlite3.DatabaseError(f"{TABLE} holds a time that is not a whole number")
                if isinstance(text, str):
                    text = _COUNTERS.sub(", op_id = 0", text)
                label = label_for(event_type, text, *rest)
                if event_type == _MARK:
                    found.append((label, start, start))
                elif end is None:
                    self._unclosed.append((label, start))
                else:
                    found.append((label, start, end))
            _add(spans, found)
            yield len(batch)
        if self._unclosed:
            ends = [spans.last_end(), *(start for _, start in self._unclosed)]
            last = max(end for end in ends if end is not None)
            _add(spans, [(label, start, last) for label, start in self._unclosed])

    def warnings(self) -> list[Notice]:
        if not self._unclosed:
            return []
        message = (
            f"{counted(len(self._unclosed), 'NVTX range')} had not ended when recording stopped, "
            f'such as "{self._unclosed[0][0].name}". Each counts up to the last event.'
        )
        return [Notice("repaired", message)]

    def _label(
        self, event_type: int, text: object, text_id: Any, domain: Any, thread: Any, end_thread: Any
    ) -> Label:
        thread = _global_id(thread)
        name, shapes = split_range_name(_text(self._database, text, text_id) or "(unnamed)")
        if domain_name := self._domains.get((process_of(thread), domain)):
            name = f"{domain_name}:{name}"
        track = self._threads.track(thread)
        if event_type == _MARK:
            return Label(Kind.TIMELINE, "nvtx_mark", name, track)
        if end_thread not in (None, thread):
            # A range that ends on another thread gets its own track, so that no calls nest in it.
            track = Track(track.process, f"{track.thread} to {thread_of(_global_id(end_thread))}")
        return Label(Kind.OPERATOR, "nvtx", name, track, Details(shapes=shapes))


def _add(spans: SpanCollector, found: list[tuple[Label, int, int]]) -> None:
    if found:
        labels, starts, ends = zip(*found, strict=True)
        label_of_row, distinct = intern(labels)
        spans.add(TABLE, distinct, label_of_row, *np.array([starts, ends], np.int64))
