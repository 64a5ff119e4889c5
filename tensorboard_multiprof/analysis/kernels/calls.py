"""Time per runtime call, per kind of transfer and per system call."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.timed_rows import (
    Row,
    TimedRow,
    known_sum,
    longest_first,
    rows_from_events,
    rows_from_summary,
)
from tensorboard_multiprof.analysis.core.view import Absence, Parameters, Result, view
from tensorboard_multiprof.analysis.structure.portion import (
    Portion,
    counted_events,
    portion_of,
    unlimited,
)
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.recording_hints import Need
from tensorboard_multiprof.model import NONE, Events, Kind, Profile, TimeSummary

_COPIES = (Kind.MEMCPY, Kind.MEMSET)


class TransferRow(TimedRow, kw_only=True):
    size_bytes: int | None = None
    bytes_per_second: float | None = None


class Calls(Result, kw_only=True):
    rows: list[TimedRow]


class Transfers(Result, kw_only=True):
    rows: list[TransferRow]


def rows_by_name(events: Events, portion: Portion | None, kind: Kind) -> list[TimedRow]:
    rows = rows_where(counted_events(events, portion, kind))
    whole = int(events.duration[rows].sum())
    return longest_first(rows_from_events(TimedRow, events, rows, Groups(events.name[rows]), whole))


def _summarised(row_type: type[Row], table: list[TimeSummary] | None) -> list[Row]:
    table = table or []
    whole = known_sum(row.total_ns for row in table)
    return longest_first(rows_from_summary(row_type, table, whole))


def device_absence(profile: Profile, things: str, need: Need) -> Absence:
    """Why there is no table of these things on or for the device."""
    reason = f"This recording holds no {things}: the job made none, or the device was not recorded."
    if profile.summaries.graph is not None:
        reason = f"A graph profile times whole functions and holds no {things}."
    elif profile.events is None:
        reason = f"This profile holds no {things}."
    return lacking(profile, need, reason)


@view("runtime", "Time per call to the device's runtime and driver")
def runtime(profile: Profile, parameters: StepParameters) -> Calls:
    events, portion = profile.events, portion_of(profile, parameters)
    if events is not None and (is_call := events.of_kind(Kind.RUNTIME)).any():
        crossing = portion.crossing(is_call) if portion else []
        return Calls(rows=rows_by_name(events, portion, Kind.RUNTIME), warnings=crossing)
    rows = _summarised(TimedRow, profile.summaries.runtime)
    absent = None if rows else device_absence(profile, "runtime calls", "runtime")
    return Calls(rows=rows, absent=absent, warnings=unlimited(portion, rows))


@view("syscalls", "Time per call to the operating system")
def system_calls(profile: Profile, parameters: Parameters) -> Calls:
    rows = _summarised(TimedRow, profile.summaries.system_calls)
    reason = "This profile holds no calls to the operating system."
    return Calls(rows=rows, absent=None if rows else lacking(profile, "system_calls", reason))


def _transfers_from_events(events: Events, portion: Portion | None) -> list[TransferRow]:
    rows = rows_where(counted_events(events, portion, *_COPIES))
    groups = Groups(events.name[rows])
    table = rows_from_events(TransferRow, events, rows, groups, int(events.duration[rows].sum()))
    sizes = [NONE if d.size_bytes is None else d.size_bytes for d in events.detail_table]
    size = np.array(sizes, np.int64)[events.details[rows]]
    for row, total, unknown in zip(table, groups.sum(size), groups.sum(size == NONE), strict=True):
        row.size_bytes = None if unknown else int(total)
    return longest_first(table)


@view("transfers", "Time and bytes per kind of copy")
def transfers(profile: Profile, parameters: StepParameters) -> Transfers:
    events, portion = profile.events, portion_of(profile, parameters)
    if events is not None and (is_copy := events.of_kind(*_COPIES)).any():
        crossing = portion.crossing(is_copy) if portion else []
        result = Transfers(rows=_transfers_from_events(events, portion), warnings=crossing)
    else:
        rows = _summarised(TransferRow, profile.summaries.transfers)
        absent = None if rows else device_absence(profile, "transfers", "transfers")
        result = Transfers(rows=rows, absent=absent, warnings=unlimited(portion, rows))
    for row in result.rows:
        if row.size_bytes is not None and row.total_ns:
            row.bytes_per_second = row.size_bytes * 1e9 / row.total_ns
    return result
