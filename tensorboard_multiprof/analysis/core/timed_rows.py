"""The columns that every table of timed things has, from events or from a summary."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import msgspec

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.model import Events, Indices, TimeSummary


class TimedRow(msgspec.Struct, kw_only=True):
    name: str
    calls: int | None
    total_ns: int | None
    share: float | None
    """Of the whole table's time, from 0 to 1."""
    mean_ns: int | None
    median_ns: int | None
    min_ns: int | None
    max_ns: int | None
    stddev_ns: int | None
    longest_event: int | None = None
    """Names the longest call, for the timeline."""


Row = TypeVar("Row", bound=TimedRow)


def known_sum(values: Iterable[int | None]) -> int | None:
    """None if no value is known."""
    known = [value for value in values if value is not None]
    return sum(known) if known else None


def rows_from_events(
    row_type: type[Row], events: Events, rows: Indices, groups: Groups, whole_ns: int
) -> list[Row]:
    """A row for each group, in the order of the groups."""
    duration = events.duration[rows]
    spread = groups.spread(duration)
    return [
        row_type(
            name=events.name_of(longest),
            calls=spread.calls[index],
            total_ns=spread.total[index],
            share=spread.total[index] / whole_ns if whole_ns else None,
            mean_ns=spread.mean[index],
            median_ns=spread.median[index],
            min_ns=spread.min[index],
            max_ns=spread.max[index],
            stddev_ns=spread.stddev[index],
            longest_event=longest,
        )
        for index, longest in enumerate(rows[groups.largest(duration)].tolist())
    ]


def rows_from_summary(
    row_type: type[Row], table: Sequence[TimeSummary], whole_ns: int | None
) -> list[Row]:
    shared = [name for name in row_type.__struct_fields__ if name in TimeSummary.__struct_fields__]
    rows = []
    for summary in table:
        values: dict[str, Any] = {name: getattr(summary, name) for name in shared}
        if summary.share is None and summary.total_ns is not None and whole_ns:
            values["share"] = summary.total_ns / whole_ns
        rows.append(row_type(**values))
    return rows


def longest_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: (-(row.total_ns or 0), row.name))
