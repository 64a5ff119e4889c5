"""Hands the rows of an export's tables to the builder, without those whose times are impossible."""

from __future__ import annotations

import functools
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.model import (
    NONE,
    Details,
    Flags,
    Indices,
    Int64s,
    Kind,
    Notice,
    Times,
    Track,
)
from tensorboard_multiprof.model.builder import EventsBuilder

_ID_BITS = 24
_CUPTI_ID_BITS = 32
# Within it, the difference of any two times fits an int64.
_TIME_BOUND = 1 << 62


def process_of(global_id: int) -> int:
    """The pid inside a globalPid or a globalTid."""
    return max(global_id, 0) >> _ID_BITS & (1 << _ID_BITS) - 1


def thread_of(global_id: int) -> int:
    return max(global_id, 0) & (1 << _ID_BITS) - 1


def global_ids(pid: Int64s, ids: Int64s) -> Int64s:
    """CUPTI's ids made distinct across processes, each of which counts from 1. NONE for no id."""
    return np.where(ids > 0, pid << _CUPTI_ID_BITS | ids, NONE)


class Label(NamedTuple):
    """What many rows have in common."""

    kind: Kind
    category: str
    name: str
    track: Track
    details: Details = Details()


class SpanCollector:
    def __init__(self, builder: EventsBuilder) -> None:
        self._builder = builder
        self._numbers = functools.cache(self._register)
        self._dropped: Counter[str] = Counter()
        self._first_dropped: dict[str, str] = {}

    def _register(self, label: Label | None) -> tuple[int, int, int]:
        """The builder's numbers for the label and its details, and its pid."""
        if label is None:
            return NONE, NONE, NONE
        number = self._builder.label(label.kind, label.category, label.name, label.track)
        return number, self._builder.details[label.details], int(label.track.process)

    def check_times(self, table: str, start: Times, end: Times) -> Flags:
        """Which rows have possible times. The others are counted for a warning."""
        is_valid: Flags = (start > -_TIME_BOUND) & (start <= end) & (end < _TIME_BOUND)
        self._dropped[table] += int(np.count_nonzero(~is_valid))
        if not is_valid.all():
            row = int(is_valid.argmin())
            self._first_dropped.setdefault(table, f"start {start[row]}, end {end[row]}")
        return is_valid

    def add(
        self,
        table: str,
        labels: Sequence[Label | None],
        label_of_row: Indices,
        start: Times,
        end: Times,
        correlation: Int64s | None = None,
    ) -> None:
        """Rows without a label are left out. `correlation` counts within each row's process."""
        numbers = np.array(list(map(self._numbers, labels)), np.int64)
        kept = self.check_times(table, start, end) & (numbers[:, 0] != NONE)[label_of_row]
        label, details, pid = numbers.T[:, label_of_row[kept]]
        ids = None if correlation is None else global_ids(pid, correlation[kept])
        self._builder.add(label, start[kept], (end - start)[kept], details=details, correlation=ids)

    def last_end(self) -> int | None:
        spans = self._builder.spans.view()
        return int((spans["start"] + spans["duration"]).max()) if len(spans["start"]) else None

    def warnings(self) -> list[Notice]:
        return [
            Notice(
                "events-dropped",
                f"Left out {counted(count, 'row')} of {table} with impossible times "
                f"({'the first has ' if count > 1 else ''}{self._first_dropped[table]}).",
            )
            for table, count in self._dropped.items()
            if count
        ]
