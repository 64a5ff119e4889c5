"""Group-by over integer columns, with exact sums and medians."""

from __future__ import annotations

from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensorboard_multiprof.common.slices import by_slices, gather, slices_of
from tensorboard_multiprof.model import Indices, Int64s

# Up to this many possible keys, a lookup table is cheaper than sorting.
_DENSE_KEYS = 1 << 22


def sum_by(index: NDArray[Any], values: NDArray[Any], size: int) -> Int64s:
    """Exact, where np.bincount would pass through floating point."""
    totals = np.zeros(size, np.int64)
    np.add.at(totals, index, values)
    return totals


def _renumber(key: NDArray[Any]) -> tuple[Indices, int]:
    size = int(key.max()) + 1
    if size > _DENSE_KEYS:
        distinct, inverse = np.unique(key, return_inverse=True)
        return inverse.astype(np.int32), len(distinct)
    present = np.zeros(size, bool)
    present[key] = True
    number = np.cumsum(present, dtype=np.int32) - 1
    return gather(number, key), int(number[-1]) + 1


class Spread(msgspec.Struct, frozen=True):
    """A list for each statistic, with an entry per group."""

    calls: list[int]
    total: list[int]
    mean: list[int]
    median: list[int]
    min: list[int]
    max: list[int]
    stddev: list[int]


class Groups:
    """Rows with equal values in all the key columns, which hold nothing below NONE."""

    def __init__(self, *keys: NDArray[Any]) -> None:
        self.index: Indices = np.zeros(len(keys[0]), np.int32)
        self.size = 0
        if len(self.index):
            self.index, self.size = _renumber(keys[0] + 1)
            for key in keys[1:]:
                width = int(key.max()) + 2
                self.index, self.size = _renumber(self.index.astype(np.int64) * width + key + 1)
        self.counts: Int64s = np.zeros(self.size, np.int64)
        for part in slices_of(self.index, least_rows=self.size):  # Each is copied to 64 bits.
            self.counts += np.bincount(part, minlength=self.size)

    def sum(self, values: NDArray[Any]) -> Int64s:
        return sum_by(self.index, values, self.size)

    def sum_at(self, column: NDArray[Any], rows: Indices) -> Int64s:
        """`sum(column[rows])`, without that copy."""
        totals = np.zeros(self.size, np.int64)
        for index, part in zip(slices_of(self.index), slices_of(rows), strict=True):
            np.add.at(totals, index, column.take(part))
        return totals

    def largest(self, values: Int64s) -> Indices:
        """The position of each group's largest value; the first, if several are equal."""
        top = np.full(self.size, np.iinfo(np.int64).min)
        np.maximum.at(top, self.index, values)
        candidates = np.flatnonzero(by_slices(lambda v, i: v == top.take(i), values, self.index))
        first = np.full(self.size, len(values))
        np.minimum.at(first, self.index[candidates], candidates)
        return first.astype(np.int32)

    def weighted_mean(self, values: NDArray[np.float64], weights: Int64s) -> list[float | None]:
        """Over the values that are not NaN."""
        known = ~np.isnan(values)
        # Old traces give short kernels no length, and those must still count.
        index, weight = self.index[known], np.maximum(weights[known], 1)
        sums = np.bincount(index, values[known] * weight, self.size).tolist()
        totals = np.bincount(index, weight, self.size).tolist()
        return [round(s / t, 6) if t else None for s, t in zip(sums, totals, strict=True)]

    def spread(self, values: Int64s) -> Spread:
        """Of values that are not negative. A single value has deviation 0, as in nsys."""
        ordered = self.sorted_within_groups(values)
        first = np.cumsum(self.counts) - self.counts
        total = self.sum(values)
        mean = total / np.maximum(self.counts, 1)
        squares = np.bincount(self.index, (values - mean[self.index]) ** 2, self.size)
        middles = ordered[first + (self.counts - 1) // 2] + ordered[first + self.counts // 2]
        stddev = np.sqrt(squares / np.maximum(self.counts - 1, 1))
        return Spread(
            calls=self.counts.tolist(),
            total=total.tolist(),
            mean=np.rint(mean).astype(np.int64).tolist(),
            median=((middles + 1) // 2).tolist(),
            min=ordered[first].tolist(),
            max=ordered[first + self.counts - 1].tolist(),
            stddev=np.rint(stddev).astype(np.int64).tolist(),
        )

    def sorted_within_groups(self, values: Int64s) -> Int64s:
        bits = int(values.max(initial=0)).bit_length()
        if bits + self.size.bit_length() > 63:
            return values[np.lexsort((values, self.index))]
        packed: Int64s = (self.index.astype(np.int64) << bits) | values
        packed.sort()
        packed &= (1 << bits) - 1
        return packed


def in_order(values: Int64s) -> Int64s:
    """Sorted, and copied only if they are not in order already. Times come in long runs."""
    return np.sort(values, kind="stable") if (values[1:] < values[:-1]).any() else values


def stable_order(keys: NDArray[Any]) -> NDArray[np.intp]:
    """A stable argsort of keys that are not negative. For 16-bit keys NumPy uses radix sort."""
    return np.argsort(
        keys.astype(np.uint16) if keys.max(initial=0) < 1 << 16 else keys, kind="stable"
    )


def round_parts(totals: ArrayLike, count: int = 1) -> list[int]:
    """Each total divided by the count, and rounded so that the parts still add up to the whole."""
    running = np.rint(np.cumsum(totals) / count).astype(np.int64)
    return list(np.diff(running, prepend=0).tolist())
