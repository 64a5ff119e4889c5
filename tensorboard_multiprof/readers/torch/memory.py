"""Allocations and releases, which torch writes as instant events."""

from __future__ import annotations

from typing import Any

import numpy as np

from tensorboard_multiprof.model import NONE, Int64s
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.torch import categories
from tensorboard_multiprof.readers.torch.damage import Damage, DamageLog
from tensorboard_multiprof.readers.torch.exact import INVALID, integers, start_times
from tensorboard_multiprof.readers.torch.labels import Tracks
from tensorboard_multiprof.readers.torch.records import Record


def add_memory(
    builder: EventsBuilder, tracks: Tracks, records: list[Record], offset: int, log: DamageLog
) -> None:
    arguments = [record.args for record in records]
    time = start_times([record.ts for record in records])
    size = integers([args.allocation for args in arguments], INVALID)
    columns: dict[str, Any] = {
        "time": time,
        "track": np.array([tracks[record.pid, record.tid] for record in records], np.int32),
        "device_type": integers([args.device_type for args in arguments], NONE),
        "device_index": integers([args.device_index for args in arguments], NONE),
        "address": _addresses([args.address for args in arguments]),
        "size": size,
        "allocated": integers([args.allocated for args in arguments], NONE),
        "reserved": integers([args.reserved for args in arguments], NONE),
        "out_of_memory": np.array([record.name != categories.MEMORY for record in records]),
    }
    usable = (time != INVALID) & (size != INVALID)
    log.add(Damage.NO_SIZE, f"after byte {offset:,}", int(np.count_nonzero(~usable)))
    builder.memory.append(**{name: column[usable] for name, column in columns.items()})


def _addresses(values: list[Any]) -> Int64s:
    """XPU's addresses use all 64 bits. They only have to stay distinct, so they wrap around."""
    addresses = integers(values, NONE)
    for row in np.flatnonzero(addresses == NONE).tolist():
        if isinstance(values[row], int) and 1 << 63 <= values[row] < 1 << 64:
            addresses[row] = values[row] - (1 << 64)
    return addresses
