"""The numbers that differ from event to event, as a row for each. INVALID stands for none."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.model import NONE, Flags, Int64s
from tensorboard_multiprof.readers.torch.exact import INVALID, durations, integers, start_times
from tensorboard_multiprof.readers.torch.heads import Purpose
from tensorboard_multiprof.readers.torch.records import Record

_OF_WAITS = ("wait_on_stream", "record_call")
_OF_MEMORY = ("allocation", "allocated", "reserved", "device_type", "device_index")
_COLUMNS = ("ts", "dur", "correlation", "external_id", "id", "address", *_OF_WAITS, *_OF_MEMORY)

NUMBERS = np.dtype([(name, np.int64) for name in ("template", *_COLUMNS)])
COLUMN_OF_FIELD = {name: name for name in _COLUMNS} | {"old_external_id": "external_id"}
"""By the names in `Record` and `Arguments`."""


def numbers_of(records: list[Record], heads: NDArray[Any]) -> NDArray[Any]:
    """What the compiled scanner gives, but only the columns that each record's purpose needs."""
    numbers = np.empty(len(records), NUMBERS)
    arguments = [record.args for record in records]
    numbers["ts"] = start_times([record.ts for record in records])
    numbers["dur"] = durations([record.dur if record.ph == "X" else 0 for record in records])
    numbers["correlation"] = integers([args.correlation for args in arguments], INVALID)
    external_ids = [args.external_id or args.old_external_id for args in arguments]
    numbers["external_id"] = integers(external_ids, INVALID)

    def fill(is_chosen: Flags, *names: str) -> None:
        if len(rows := is_chosen.nonzero()[0]):
            chosen = [arguments[row] for row in rows.tolist()]
            for name in names:
                values = list(map(attrgetter(name), chosen))
                column = _addresses(values) if name == "address" else integers(values, INVALID)
                numbers[name][rows] = column

    purpose = heads["purpose"]
    fill(heads["wait"] != NONE, *_OF_WAITS)
    fill(purpose >= Purpose.MEMORY.value, "address", *_OF_MEMORY)
    flows = (purpose == Purpose.FLOW_START.value) | (purpose == Purpose.FLOW_END.value)
    numbers["id"][flows] = integers([records[n].id for n in flows.nonzero()[0].tolist()], INVALID)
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
