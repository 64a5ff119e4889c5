"""The numbers that differ from event to event, as columns. INVALID stands for none."""

from __future__ import annotations

from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.model import NONE, Flags, Int64s
from tensorboard_multiprof.readers.torch.exact import INVALID, durations, integers, start_times
from tensorboard_multiprof.readers.torch.heads import Purpose
from tensorboard_multiprof.readers.torch.records import Arguments, Record

_OF_WAITS = ("wait_on_stream", "record_call")
_OF_MEMORY = ("allocation", "allocated", "reserved", "device_type", "device_index")
_OF_SPANS = ("ts", "dur", "correlation", "external_id")
_FIELDS = (*_OF_SPANS, "id", "address", *_OF_WAITS, *_OF_MEMORY)

COLUMNS = ("template", *_FIELDS)
COLUMN_OF_FIELD = {name: name for name in _FIELDS} | {"old_external_id": "external_id"}
"""By the names in `Record` and `Arguments`."""

Numbers: TypeAlias = dict[str, NDArray[Any]]
"""By the names in COLUMNS. A column that holds only INVALID may be left out."""


class JoinedNumbers(Numbers):
    """Several batches, which each have a column `head`. Only what is asked for is copied."""

    def __init__(self, batches: list[Numbers]) -> None:
        self._batches = batches

    def __missing__(self, name: str) -> NDArray[Any]:
        parts = [b[name] if name in b else np.full(len(b["head"]), INVALID) for b in self._batches]
        column = self[name] = np.concatenate(parts)
        return column


def numbers_of(records: list[Record], heads: NDArray[Any]) -> Numbers:
    """What the compiled scanner gives, but only what each record's purpose needs."""
    arguments = [record.args for record in records]
    external_ids = [args.external_id or args.old_external_id for args in arguments]
    numbers = {
        "ts": start_times([record.ts for record in records]),
        "dur": durations([record.dur if record.ph == "X" else 0 for record in records]),
        "correlation": integers([args.correlation for args in arguments], INVALID),
        "external_id": integers(external_ids, INVALID),
    }

    def fill(is_chosen: Flags, owners: list[Record] | list[Arguments], *names: str) -> None:
        if len(rows := is_chosen.nonzero()[0]):
            chosen = [owners[row] for row in rows.tolist()]
            for name in names:
                values = list(map(attrgetter(name), chosen))
                column = _addresses(values) if name == "address" else integers(values, INVALID)
                numbers[name] = np.full(len(records), INVALID)
                numbers[name][rows] = column

    purpose = heads["purpose"]
    fill(heads["wait"] != NONE, arguments, *_OF_WAITS)
    fill(purpose >= Purpose.MEMORY.value, arguments, "address", *_OF_MEMORY)
    fill((purpose == Purpose.FLOW_START.value) | (purpose == Purpose.FLOW_END.value), records, "id")
    return numbers


def or_none(column: Int64s) -> Int64s:
    return np.where(column == INVALID, NONE, column)


def _addresses(values: list[Any]) -> Int64s:
    """XPU's addresses use all 64 bits. They only have to stay distinct, so they wrap around."""
    addresses = integers(values, INVALID).copy()
    for row in (addresses == INVALID).nonzero()[0].tolist():
        if isinstance(values[row], int) and 1 << 63 <= values[row] < 1 << 64:
            addresses[row] = values[row] - (1 << 64)
    return addresses
