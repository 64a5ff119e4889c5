"""One device's history, joined to the state that it ends in.

The history may begin anywhere, so whatever it releases or ends with, and never allocated, is taken
to have been there from its start.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeVar

import msgspec
import numpy as np

from tensorboard_multiprof.knowledge.allocator import LARGE_PAGE, SMALL_PAGE
from tensorboard_multiprof.model import NEVER, NONE, Blocks, Flags, Indices, Int64s, Segments, Times

Table = TypeVar("Table", Blocks, Segments)

_ROUNDING = 512


class Action(IntEnum):
    """As torch spells them, in upper case. The first three are in the order of a block's life."""

    ALLOC = 0
    FREE_REQUESTED = 1
    FREE_COMPLETED = 2
    SEGMENT_ALLOC = 3
    SEGMENT_MAP = 4
    SEGMENT_FREE = 5
    SEGMENT_UNMAP = 6
    OOM = 7
    SNAPSHOT = 8


@dataclass(frozen=True)
class History:
    action: Indices
    time: Times
    """Above 0, and rising."""
    address: Int64s
    size: Int64s
    stream: Int64s
    stack: Indices
    is_private: Flags
    device_free: Int64s


def lifetimes(device: int, history: History, held: Blocks) -> tuple[Blocks, Flags]:
    """Every block, and whether its release is missing. `held` are those of the final state."""
    own = history.action <= Action.FREE_COMPLETED

    def joined(of_history: Int64s | Indices, of_held: Int64s | Indices) -> Int64s:
        return np.append(of_history[own], of_held).astype(np.int64)

    # A final block stands for the event that is still to come for it.
    awaited = np.where(held.end == NEVER, Action.FREE_REQUESTED, Action.FREE_COMPLETED)
    address = joined(history.address, held.address)
    order = np.argsort(address, kind="stable")
    address, action = address[order], joined(history.action, awaited)[order]
    time, size = joined(history.time, held.reusable)[order], joined(history.size, held.size)[order]
    stack = joined(history.stack, held.stack)[order]
    extent = joined(np.zeros(len(own), np.int64), held.extent)[order]

    begins = np.ones(len(order), bool)
    begins[1:] = (address[1:] != address[:-1]) | (action[1:] <= action[:-1])
    first, last = np.flatnonzero(begins), np.flatnonzero(np.roll(begins, -1))
    is_new = action[first] == Action.ALLOC
    is_lost = action[last] == Action.ALLOC
    # Without a release, a block has ended at the latest when its address is next seen.
    following = np.minimum(last + 1, len(order) - 1)
    reused = np.where(
        (following > last) & (address[following] == address[last]), time[following], NEVER
    )
    end = np.where(is_lost, reused, time[np.minimum(first + is_new, last)])
    end[~is_new & (action[first] == Action.FREE_COMPLETED) & _requests_are_seen(history)] = 0
    # Only the first block at an address can be older than the history.
    is_later = ~is_new & (first > 0) & (address[first - 1] == address[first])
    blocks = Blocks(
        device=np.full(len(first), device, np.int32),
        address=address[first],
        size=size[first],
        extent=np.maximum(extent[last], -(-size[first] // _ROUNDING) * _ROUNDING),
        stack=np.where(stack[first] == NONE, stack[last], stack[first]).astype(np.int32),
        start=np.where(is_new, time[first], np.where(is_later, np.minimum(end, time[first]), 0)),
        end=end,
        reusable=np.where(is_lost, end, time[last]),
    )
    return blocks, is_lost | is_later


def _requests_are_seen(history: History) -> bool:
    """They can be left out of the recording. A release is then seen when it completes."""
    seen = np.bincount(history.action, minlength=len(Action))
    return bool(seen[Action.FREE_REQUESTED] or not seen[Action.FREE_COMPLETED])


def segment_changes(device: int, history: History, held: Segments) -> Segments:
    own = (history.action >= Action.SEGMENT_ALLOC) & (history.action <= Action.SEGMENT_UNMAP)
    action, size = history.action[own], history.size[own]
    is_expandable = np.isin(action, (Action.SEGMENT_MAP, Action.SEGMENT_UNMAP))
    changes = Segments(
        device=np.full(len(size), device, np.int32),
        time=history.time[own],
        address=history.address[own],
        size=np.where(action < Action.SEGMENT_FREE, size, -size),
        stream=history.stream[own],
        is_small=np.where(is_expandable, size % LARGE_PAGE != 0, size == SMALL_PAGE),
        is_private=history.is_private[own],
        is_expandable=is_expandable,
    )
    return joined_tables([changes, held])


def joined_tables(tables: list[Table]) -> Table:
    columns: Any = zip(*map(msgspec.structs.astuple, tables), strict=True)
    return type(tables[0])(*map(np.concatenate, columns))


def _total(times: Times, changed: Times, change: Int64s) -> Int64s:
    """At each of the times, the sum of the changes so far."""
    order = np.argsort(changed, kind="stable")
    sums: Int64s = np.append(0, np.cumsum(change[order]))
    return sums[np.searchsorted(changed[order], times, side="right")]


def memory_events(history: History, blocks: Blocks, segments: Segments) -> dict[str, Int64s]:
    """The columns of `MemoryEvents` that differ from row to row. A new reserve has no size."""
    made = (blocks.start > 0) & (blocks.start < blocks.end)
    released = (blocks.end < NEVER) & (blocks.start < blocks.end)
    failed = history.action == Action.OOM
    moments = np.append(0, segments.time[segments.time < NEVER])
    time = np.concatenate([moments, blocks.end[released], blocks.start[made], history.time[failed]])
    size = [0 * moments, -blocks.size[released], blocks.size[made], history.size[failed]]
    address = [0 * moments + NONE, blocks.address[released], blocks.address[made]]
    columns = {
        "time": time,
        "size": np.concatenate(size),
        "address": np.concatenate([*address, np.full(failed.sum(), NONE)]),
        "out_of_memory": np.arange(len(time)) >= len(time) - failed.sum(),
    }
    order = np.argsort(time, kind="stable")
    columns = {name: column[order] for name, column in columns.items()}
    changed, change = np.append(blocks.start, blocks.end), np.append(blocks.size, -blocks.size)
    allocated = _total(columns["time"], changed, change)
    reserved = _total(columns["time"], segments.time, segments.size) - segments.size.sum()
    if (reserved < allocated).any():
        reserved[:] = NONE
    return {**columns, "allocated": allocated, "reserved": reserved}
