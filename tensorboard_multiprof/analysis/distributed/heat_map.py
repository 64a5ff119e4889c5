"""Time by rank and step, in a bounded number of cells."""

from __future__ import annotations

import math

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.distributed.roster import Member
from tensorboard_multiprof.analysis.distributed.summary import KEPT_STEPS, USES
from tensorboard_multiprof.model import NONE, Int64s, Times

_CELLS = 16_384
_MIN_COLUMNS = 8

Cells = list[list[int | None]]


class HeatMap(msgspec.Struct, kw_only=True):
    """Each table has a list for each of the result's rows, with an entry for each column."""

    columns: list[str]
    """A step's name, or the first and last of several steps whose mean the column holds."""
    steps_per_column: int
    steps_left_out: int
    duration_ns: Cells
    compute_ns: Cells
    overlapped_communication_ns: Cells
    exposed_communication_ns: Cells
    idle_ns: Cells
    waiting_ns: Cells
    start_ns: Cells
    """When the column's steps begin, in the time of that rank's own profile."""
    span_ns: Cells


def _step_order(members: list[Member]) -> list[str]:
    """Ranks that began later add their further steps at the end, and earlier ones at the start."""
    longest = max(members, key=lambda member: len(member.data.step_names))
    order = dict.fromkeys(longest.data.step_names)
    for member in members:
        own = member.data.step_names
        first_known = next((index for index, name in enumerate(own) if name in order), 0)
        order = dict.fromkeys([*own[:first_known], *order, *own])
    return list(order)


def _waiting_by_step(index: int, steps: int, matching: Matching) -> Times:
    matched = matching.comparable(index)
    step = matching.calls[index]["step"][matched]
    # The entry past the last step takes the calls outside any step.
    waiting = np.full(steps + 1, NONE, np.int64)
    waiting[step] = 0
    np.add.at(waiting, step, matching.waiting(index, matched))
    return waiting[:steps]


def _windows(member: Member, column: Int64s) -> dict[int, tuple[int, int]]:
    """For each column that holds steps of this rank, their start and the time that they span."""
    windows: dict[int, tuple[int, int]] = {}
    steps = np.stack([column, member.data.step_starts(), member.data.steps()[:, 0]], axis=1)
    for at, start, duration in steps.tolist():
        first = windows[at][0] if at in windows else start
        windows[at] = first, start + duration - first
    return windows


def heat_map(members: list[Member], matching: Matching) -> HeatMap | None:
    every_name = _step_order(members)
    names = every_name[:KEPT_STEPS]
    if not names:
        return None
    width = math.ceil(len(names) / max(_MIN_COLUMNS, _CELLS // len(members)))
    runs = [names[first : first + width] for first in range(0, len(names), width)]
    column_of = {name: place // width for place, name in enumerate(names)}
    tables: dict[str, Cells] = {use: [] for use in (*USES, "waiting")}
    starts: Cells = []
    spans: Cells = []
    for index, member in enumerate(members):
        column = np.array([column_of.get(name, NONE) for name in member.data.step_names], np.int64)
        values = [*member.data.steps().T, _waiting_by_step(index, len(column), matching)]
        for (use, table), value in zip(tables.items(), values, strict=True):
            known = (column != NONE) & (value != NONE)
            if use == "overlapped" and not member.data.on_device:
                known[:] = False
            counts = np.bincount(column[known], minlength=len(runs)).tolist()
            sums = np.bincount(column[known], value[known], len(runs)).tolist()
            table.append([round(s / n) if n else None for s, n in zip(sums, counts, strict=True)])
        windows = _windows(member, column)
        starts.append([windows[at][0] if at in windows else None for at in range(len(runs))])
        spans.append([windows[at][1] if at in windows else None for at in range(len(runs))])
    most = max(len(every_name), *(member.data.step_count for member in members))
    return HeatMap(
        columns=[run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs],
        steps_per_column=width,
        steps_left_out=most - len(names),
        duration_ns=tables["duration"],
        compute_ns=tables["compute"],
        overlapped_communication_ns=tables["overlapped"],
        exposed_communication_ns=tables["exposed"],
        idle_ns=tables["idle"],
        waiting_ns=tables["waiting"],
        start_ns=starts,
        span_ns=spans,
    )
