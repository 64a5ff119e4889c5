"""Device utilization and memory, as values for each pixel."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.memory.ledger import Ledger, memory_ledgers
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import DEVICE_WORK, Int64s, Profile, Times, derived

UNKNOWN = np.iinfo(np.int64).min


@dataclass(frozen=True)
class Busy:
    device: int
    working: Intervals

    def shares(self, edges: Times) -> NDArray[np.float64]:
        """The device's utilization between each two edges."""
        return np.diff(self.working.time_before(edges)) / np.diff(edges)


@dataclass(frozen=True)
class Level:
    """A number of bytes that holds from each time until the next."""

    label: str
    time: Times
    tree: Int64s
    """Its second half holds the values; entry i of the first is the larger of 2i and 2i + 1."""

    @classmethod
    def of(cls, label: str, time: Times, values: Int64s) -> Level:
        tree = np.concatenate([np.full(len(values), UNKNOWN), values])
        after = len(values)
        while after > 1:
            first = (after + 1) // 2
            tree[first:after] = tree[2 * first : 2 * after].reshape(-1, 2).max(axis=1)
            after = first
        return cls(label, time, tree)

    @property
    def values(self) -> Int64s:
        return self.tree[len(self.time) :]

    def peaks(self, edges: Times) -> Int64s:
        """The largest value between each two edges; UNKNOWN before the first."""
        count = len(self.time)
        position = np.searchsorted(self.time, edges, side="left")
        low, high = np.maximum(position[:-1] - 1, 0) + count, position[1:] + count
        peak = np.full(len(low), UNKNOWN)
        while (is_open := low < high).any():
            for is_odd, node in ((low & 1, low), (high & 1, high - 1)):
                taken = np.flatnonzero(is_open & (is_odd == 1))
                peak[taken] = np.maximum(peak[taken], self.tree[node[taken]])
            low, high = (low + 1) >> 1, high >> 1
        return peak


@dataclass(frozen=True)
class Counters:
    """They are numbered in this order."""

    busy: list[Busy]
    levels: list[Level]


def _levels(ledger: Ledger) -> Iterator[Level]:
    if not len(ledger.time):
        return
    allocated = "net allocated" if ledger.basis == "relative" else "allocated"
    yield Level.of(f"{ledger.device} {allocated}", ledger.time, ledger.allocated[1:])
    if len(ledger.reserved):
        yield Level.of(f"{ledger.device} reserved", ledger.time, ledger.reserved[1:])


@derived
def timeline_counters(profile: Profile) -> Counters:
    events = events_of(profile)
    work = rows_where(events.of_kind(*DEVICE_WORK))
    busy = [Busy(device, Intervals.of(events, rows)) for device, rows in events.by_device(work)]
    ledgers = memory_ledgers(profile)
    return Counters(busy, [level for ledger in ledgers for level in _levels(ledger)])
