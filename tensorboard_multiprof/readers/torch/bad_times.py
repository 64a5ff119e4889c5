"""Drops events whose times are missing or impossible, which takes the whole trace to judge."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.model import DEVICE_WORK, NONE, Flags, Int64s, Times
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.torch.damage import Damage, DamageLog
from tensorboard_multiprof.readers.torch.exact import INVALID

_SECOND_NS = 10**9
_LONGEST_NS = 30 * 86_400 * _SECOND_NS
"""A longer duration is really a timestamp, written by mistake."""


class BeginOrEnd(NamedTuple):
    """A begin (`B`) event with its row, or an end (`E`) event with the row NONE."""

    time: int
    track: int
    row: int


def drop_bad_times(
    builder: EventsBuilder, edges: list[BeginOrEnd], chunks: Int64s, log: DamageLog
) -> None:
    """`chunks` is as in `Events`. It places each warning, and its rows are then renumbered."""
    if edges or not _all_times_are_usual(builder):
        kept = _usable_spans(builder, edges, chunks, log)
        builder.spans.keep(kept)
        chunks[:, 0] -= np.searchsorted(np.flatnonzero(~kept), chunks[:, 0])


def _all_times_are_usual(builder: EventsBuilder) -> bool:
    """A quick test, which most traces pass."""
    spans, memory = builder.spans.view(), builder.memory.view()
    earliest = min(spans["start"].min(initial=1), memory["time"].min(initial=1))
    shortest, longest = spans["duration"].min(initial=0), spans["duration"].max(initial=0)
    return bool(earliest > 0 and shortest >= 0 and longest <= _LONGEST_NS)


def _usable_spans(
    builder: EventsBuilder, edges: list[BeginOrEnd], chunks: Int64s, log: DamageLog
) -> Flags:
    label, start, duration, *_ = builder.spans.view().values()
    kept = np.ones(len(label), np.bool_)

    def drop(damage: Damage, rows: Flags) -> None:
        if (rows := rows & kept).any():
            first = int(rows.argmax())
            name = list(builder.names)[builder.label_name[label[first]]]
            offset = chunks[np.searchsorted(chunks[:, 0], first, side="right") - 1, 1]
            place = f"named {clip(name)!r}, after byte {offset:,}"
            log.add(damage, place, int(np.count_nonzero(rows)))
            kept[rows] = False

    drop(Damage.UNPAIRED, _pair_edges(edges, start, duration, log))
    drop(Damage.NO_TIME, (start == INVALID) | (duration == INVALID))
    drop(Damage.NEGATIVE, duration < 0)

    blank = (start == 0) & (duration == 0)
    blank[blank] = np.isin(np.asarray(builder.label_kind)[label[blank]], DEVICE_WORK)
    drop(Damage.TIME_ZERO, blank)

    timed = kept & (start > 0)
    last = int(start.max(where=timed, initial=0))
    first = int(start.min(where=timed, initial=last))
    # In a recording that starts far from time 0, a time of 0 is a lost timestamp.
    starts_late = first >= _SECOND_NS and first > last - first
    if starts_late:
        drop(Damage.TIME_ZERO, ~timed)
    drop(Damage.ENDLESS, duration > _LONGEST_NS)
    if starts_late:
        timed = builder.memory.view()["time"] > 0
        log.add(Damage.TIME_ZERO, "in the memory events", int(np.count_nonzero(~timed)))
        builder.memory.keep(timed)
    return kept


def _pair_edges(edges: list[BeginOrEnd], start: Times, duration: Times, log: DamageLog) -> Flags:
    """Sets each begin event's duration from its end event. Returns the rows that never end."""
    open_rows: dict[int, list[int]] = {}
    for time, track, row in sorted(edges, key=lambda edge: edge.time):
        stack = open_rows.setdefault(track, [])
        if row != NONE:
            if time != INVALID:
                stack.append(row)
        elif stack:
            begin = stack.pop()
            duration[begin] = time - start[begin]
        else:
            place = "without a time" if time == INVALID else f"at {time / 1000:.3f} µs"
            log.add(Damage.UNPAIRED, place)
    unended = np.zeros(len(start), np.bool_)
    unended[[row for stack in open_rows.values() for row in stack]] = True
    return unended
