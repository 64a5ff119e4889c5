"""Sets of instants, as sorted intervals that do not overlap."""

from __future__ import annotations

from functools import cached_property
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.groups import in_order
from tensorboard_multiprof.common.slices import by_slices, map_slices, rows_where, slices_of
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Int64s, Times


def _ranges(first: Int64s, after: Int64s) -> tuple[Int64s, Int64s]:
    """Every number from each `first` up to its `after`, with the position of that pair."""
    counts = np.maximum(after - first, 0)
    pair = np.repeat(np.arange(len(counts)), counts)
    return pair, first[pair] + np.arange(len(pair)) - (np.cumsum(counts) - counts)[pair]


class Intervals(msgspec.Struct, frozen=True, dict=True):
    start: Times
    end: Times

    @classmethod
    def covering(cls, start: Times, end: Times) -> Intervals:
        """The union of any intervals."""
        # Which start belongs to which end does not change the union, so each is sorted alone.
        start, end = in_order(start), in_order(end)
        return cls(start, end).joined(keep_gap=start[1:] > end[:-1])

    @classmethod
    def of(cls, events: Events, rows: NDArray[Any]) -> Intervals:
        """When any of these events, given as rows or as a mask, is running."""
        return cls.empty().with_events(events, rows)

    @classmethod
    def union(cls, first: Intervals, *others: Intervals) -> Intervals:
        if not any(others):
            return first
        start = np.concatenate([part.start for part in (first, *others)])
        return _merged(start, np.concatenate([part.end for part in (first, *others)]), len(start))

    @classmethod
    def around(cls, events: Events, rows: NDArray[Any]) -> Intervals:
        """One interval, from the first start of these events to their last end."""
        return cls(events.start[rows].min(keepdims=True), events.ends(rows).max(keepdims=True))

    @classmethod
    def between(cls, start: int, end: int) -> Intervals:
        return cls(np.array([start], np.int64), np.array([end], np.int64))

    @classmethod
    def empty(cls) -> Intervals:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: NDArray[Any]) -> Intervals:
        return Intervals(self.start[chosen], self.end[chosen])

    def __or__(self, other: Intervals) -> Intervals:
        return self.union(self, other)

    def __and__(self, other: Intervals) -> Intervals:
        mine, theirs = other.meeting(self.start, self.end)
        start = np.maximum(self.start[mine], other.start[theirs])
        end = np.minimum(self.end[mine], other.end[theirs])
        return Intervals(start, end)[end > start]

    def __sub__(self, other: Intervals) -> Intervals:
        limit = np.iinfo(np.int64)
        return self & Intervals(np.append(limit.min, other.end), np.append(other.start, limit.max))

    def with_events(self, events: Events, rows: NDArray[Any]) -> Intervals:
        """`self | Intervals.of(events, rows)`, without holding both in memory."""
        rows = rows_where(rows) if rows.dtype == bool else rows
        if not len(rows):
            return self
        start, end = (np.empty(len(self) + len(rows), np.int64) for _ in range(2))
        count = 0
        for part in chain([self], map_slices(lambda each: _running(events, each), rows)):
            place = slice(count, count := count + len(part))
            start[place], end[place] = part.start, part.end
        # If the last part is all that there is, nothing needs merging.
        return part if count == len(part) else _merged(start, end, count)

    def meeting(self, start: Times, end: Times) -> tuple[Int64s, Int64s]:
        """The positions of a span and of an interval that it overlaps, for each such pair."""
        first = np.searchsorted(self.end, start, side="right")
        return _ranges(first, np.searchsorted(self.start, end))

    def joined(self, keep_gap: Flags) -> Intervals:
        """Neighbours become one interval, except across the flagged gaps."""
        if not len(self):
            return self
        start = self.start.compress(np.append(True, keep_gap))
        return Intervals(start, self.end.compress(np.append(keep_gap, True)))

    @property
    def length(self) -> int:
        return int((self.end - self.start).sum())

    def time_within(self, start: Times, end: Times) -> Times:
        """How much of each window is covered."""
        return self.time_before(end) - self.time_before(start)

    def time_during(self, events: Events, rows: Indices) -> Times:
        """How much of each of these events is covered."""
        return self.time_within(events.start[rows], events.ends(rows))

    def time_before(self, time: Times) -> Times:
        if not len(self):
            return np.zeros(len(time), np.int64)
        last = np.searchsorted(self.start, time, side="right") - 1
        return np.where(
            last < 0, 0, self._running_length[last] - np.maximum(self.end[last] - time, 0)
        )

    @cached_property
    def _running_length(self) -> Times:
        return np.cumsum(self.end - self.start)

    def overlap(self, other: Intervals) -> int:
        """The length of `self & other`."""
        return int(self.time_within(other.start, other.end).sum())

    def count(self, time: Times) -> Times:
        """How many of the instants lie in each."""
        counts = np.zeros(len(self), np.int64)
        for part in map(in_order, slices_of(time, least_rows=len(self))):
            counts += np.searchsorted(part, self.end) - np.searchsorted(part, self.start)
        return counts

    def index_at(self, time: Times) -> Indices:
        """The interval that holds each instant, or NONE. An interval does not hold its end."""
        if not len(self):
            return np.full(len(time), NONE, np.int32)

        def index(time: Times) -> Indices:
            last = np.searchsorted(self.start, time, side="right") - 1
            return np.where(time < self.end[last], last, NONE).astype(np.int32)

        return by_slices(index, time)

    def holds(self, time: Times) -> Flags:
        inside: Flags = self.index_at(time) != NONE
        return inside

    def holds_starts(self, events: Events, rows: Indices) -> Flags:
        return by_slices(lambda part: self.holds(events.start[part]), rows)


def _running(events: Events, rows: Indices) -> Intervals:
    start, end = events.start.take(rows), events.ends(rows)
    is_in_order = (start[1:] >= start[:-1]).all()  # Then the ends need no sort either.
    return Intervals.covering(start, np.maximum.accumulate(end) if is_in_order else end)


def _merged(start: Times, end: Times, count: int) -> Intervals:
    """`covering`, for the first rows of two new arrays that hold sorted runs. It works in place."""
    for times in (start, end):
        times[:count].sort(kind="stable")
    is_apart = start[1:count] > end[: count - 1]
    for times, kept in ((start, np.append(True, is_apart)), (end, np.append(is_apart, True))):
        filled = 0
        for part in map(np.compress, slices_of(kept), slices_of(times)):
            times[filled : (filled := filled + len(part))] = part
        times.resize(filled, refcheck=False)
    return Intervals(start, end)


def instants_within(start: Times, end: Times, time: Times) -> tuple[Int64s, Int64s]:
    """The positions of a span and of an instant in it, for each such pair. Spans may overlap."""
    order = np.argsort(time, kind="stable")
    span, at = _ranges(np.searchsorted(time[order], start), np.searchsorted(time[order], end))
    return span, order[at]


def lowest_covering(start: Times, end: Times, value: Int64s) -> tuple[Intervals, Int64s]:
    """The union of spans of some length, cut at their borders, and each piece's lowest value."""
    borders, position = np.unique(np.append(start, end), return_inverse=True)
    first, after = np.split(position, 2)
    # Two blocks of a power of two cover a span's pieces. Each block then hands down to its halves.
    power = np.frexp(after - first)[1] - 1
    uncovered = np.iinfo(np.int64).max
    lowest = np.full(len(borders), uncovered)
    for each in range(power.max(initial=0), -1, -1):
        size, own = 1 << each, np.flatnonzero(power == each)
        lowest[size:] = np.minimum(lowest[size:], lowest[:-size])
        np.minimum.at(lowest, first[own], value[own])
        np.minimum.at(lowest, after[own] - size, value[own])
    pieces = np.flatnonzero(lowest != uncovered)
    return Intervals(borders[pieces], borders[pieces + 1]), lowest[pieces]
