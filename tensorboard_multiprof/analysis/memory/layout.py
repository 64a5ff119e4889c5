"""How a caching allocator's segments are filled at one moment, and why a request did not fit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.memory.ledger import Ledger
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_bytes
from tensorboard_multiprof.knowledge.allocator import (
    LARGE_PAGE,
    SMALL_PAGE,
    SMALL_REQUEST,
    segment_size,
)
from tensorboard_multiprof.model import Flags, Indices, Int64s, Segments, Snapshot

Cause = Literal["full", "fragmentation", "other-pool", "not-split", "other-streams", "limit"]

# The driver does not hand out quite all that it reports as free.
_DRIVER_MARGIN = 64 << 20
# Where less of the reserve is free, packing it better would only put the failure off.
_MIN_FREE_SHARE = 0.02


class Reserve(msgspec.Struct, kw_only=True):
    """The five parts after the first add up to it."""

    reserved_bytes: int
    allocated_bytes: int
    rounding_bytes: int
    """Blocks are larger than the requests that they serve."""
    awaiting_bytes: int
    """Released, but another stream still uses it."""
    fragmented_bytes: int
    """Free, in segments or pages that hold a block and so cannot go back to the device."""
    cached_bytes: int
    """Free, and given back when a request needs it."""
    largest_free_bytes: int


@dataclass(frozen=True)
class Layout:
    """An entry for each segment, by address."""

    address: Int64s
    size: Int64s
    row: Indices
    """Into `Segments`, for its stream and kind."""
    is_small: Flags
    blocks: Int64s
    allocated: Int64s
    awaiting: Int64s
    free: Int64s
    largest_free: Int64s
    fragmented: Int64s
    """The free memory that cannot go back to the device."""

    def reserve(self) -> Reserve:
        size, allocated, awaiting, free, fragmented = (
            int(column.sum())
            for column in (self.size, self.allocated, self.awaiting, self.free, self.fragmented)
        )
        return Reserve(
            reserved_bytes=size,
            allocated_bytes=allocated,
            rounding_bytes=size - allocated - awaiting - free,
            awaiting_bytes=awaiting,
            fragmented_bytes=fragmented,
            cached_bytes=free - fragmented,
            largest_free_bytes=int(self.largest_free.max(initial=0)),
        )


def _held(segments: Segments, device: int | None, time: int) -> tuple[Int64s, Int64s, Indices]:
    """What is held at a time is what is given back after it, less what is taken after it."""
    later = rows_where((segments.device == device) & (segments.time > time))
    start, size = segments.address[later], segments.size[later]
    edges, at = np.unique(np.append(start, start + np.abs(size)), return_inverse=True)
    weight = -np.sign(size)
    is_held = np.cumsum(sum_by(at, np.append(weight, -weight), len(edges))) > 0
    # Mapped pages that touch are one segment. Other segments stay apart.
    is_cut = sum_by(at[: len(later)], weight * ~segments.is_expandable[later], len(edges)) > 0
    was_held = np.append(False, is_held)[:-1]
    first = edges[is_held & (is_cut | ~was_held)]
    end = edges[was_held & (is_cut | ~is_held)]
    given = later[size < 0][::-1]
    given = given[np.argsort(segments.address[given], kind="stable")]
    return first, end, given[np.searchsorted(segments.address[given], first, side="right") - 1]


def layout_at(snapshot: Snapshot, ledger: Ledger, time: int) -> Layout | None:
    """None where the history contradicts itself, so that the blocks do not fit the segments."""
    segments, blocks, device = snapshot.segments, snapshot.blocks, ledger.index
    first, end, row = _held(segments, device, time)
    used = rows_where((blocks.device == device) & (blocks.start <= time) & (blocks.reusable > time))
    used = used[np.argsort(blocks.address[used], kind="stable")]
    home = np.searchsorted(first, blocks.address[used], side="right") - 1
    address, size, is_alive = blocks.address[used], blocks.size[used], blocks.end[used] > time
    if not len(ledger.reserved) or (home < 0).any():
        return None
    room, count = (
        np.minimum(np.append(address[1:], end[home][-1:]), end[home]) - address,
        len(first),
    )
    if (room < size).any():
        return None

    held = np.bincount(home, minlength=count)
    has_large = np.bincount(home[size > SMALL_REQUEST], minlength=count) > 0
    is_small, is_expandable = segments.is_small[row], segments.is_expandable[row]
    is_small = np.where(is_expandable & (held > 0), ~has_large, is_small)
    gap = room - blocks.extent[used]
    # A large block keeps a remainder that would be too small to split off.
    gap[(gap < 0) | ((gap <= SMALL_REQUEST) & ~(is_small | is_expandable)[home])] = 0
    largest = end - first
    np.minimum.at(largest, home, address - first[home])
    free = largest + sum_by(home, gap, count)
    # A fixed segment goes back as a whole, and an expandable one by its wholly free pages.
    page = np.where(
        is_expandable & (held > 0), np.where(is_small, SMALL_PAGE, LARGE_PAGE), end - first
    )
    page, gap_end = np.maximum(page, 1), address + room - first[home]
    pages = np.maximum(gap_end // page[home] + (gap - gap_end) // page[home], 0)
    cached = (largest // page + sum_by(home, pages, count)) * page * ~segments.is_private[row]
    np.maximum.at(largest, home, gap)
    return Layout(
        address=first,
        size=end - first,
        row=row,
        is_small=is_small,
        blocks=held,
        allocated=sum_by(home, size * is_alive, count),
        awaiting=sum_by(home, size * ~is_alive, count),
        free=free,
        largest_free=largest,
        fragmented=free - cached,
    )


def why_it_failed(
    snapshot: Snapshot, layout: Layout, size: int, stream: int, device_free: int | None
) -> tuple[Cause, str]:
    reserve, segments = layout.reserve(), snapshot.segments
    free, left = reserve.fragmented_bytes + reserve.cached_bytes, device_free or 0
    needed = segment_size(size, snapshot.is_expandable)
    is_own = (segments.stream[layout.row] == stream) & ~segments.is_private[layout.row]
    is_own &= layout.is_small == (size <= SMALL_REQUEST)
    largest, usable = reserve.largest_free_bytes, int(layout.largest_free[is_own].max(initial=0))
    elsewhere = int(layout.free[segments.is_private[layout.row]].sum())
    on_device = "" if device_free is None else f" The device had {format_bytes(left)} free"
    if on_device:
        is_short = size <= left < needed
        on_device += f", and a new segment takes {format_bytes(needed)}." if is_short else "."

    def would_do(extra: int) -> bool:
        is_enough = extra >= size or extra + left >= needed
        return is_enough and extra >= _MIN_FREE_SHARE * reserve.reserved_bytes

    # A free block looks larger by what the block before it keeps unsplit.
    surely_fits = size + SMALL_REQUEST * (size > SMALL_REQUEST)
    cause: Cause
    if left >= needed + _DRIVER_MARGIN:
        cause, text = "limit", "A limit on this process, or a rival for the device, refused it."
    elif usable >= surely_fits:
        cause = "not-split"
        text = f"A free block of {format_bytes(usable)} would have held it, but was not used."
    elif would_do(free) and largest >= surely_fits:
        cause = "other-pool"
        text = f"A free block of {format_bytes(largest)} is kept for another stream or pool."
    elif would_do(elsewhere) and not would_do(free - elsewhere):
        cause, text = "other-pool", f"{format_bytes(elsewhere)} is free, but in private pools."
    elif would_do(free):
        cause = "fragmentation"
        text = (
            f"{format_bytes(free)} of the reserved memory was free, but its largest free block "
            f"was {format_bytes(largest)}."
        )
    elif reserve.awaiting_bytes and would_do(free + reserve.awaiting_bytes):
        cause = "other-streams"
        text = (
            f"{format_bytes(reserve.awaiting_bytes)} was released, but other streams still used it."
        )
    else:
        cause = "full"
        text = (
            f"Tensors held {format_bytes(reserve.allocated_bytes)} of the "
            f"{format_bytes(reserve.reserved_bytes)} reserved, "
            f"and {format_bytes(free)} of it was free."
        )
    return cause, text + on_device
