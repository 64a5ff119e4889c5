"""The ranges that mark steps: a profiler's, a server's, an optimizer's or the user's choice."""

from __future__ import annotations

import re

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.repeats import scramble
from tensorboard_multiprof.analysis.core.selection import events_of, shape_labels, with_role
from tensorboard_multiprof.analysis.structure.nesting import in_nesting_order
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.roles import BACKWARD_MARKS, STEP_MARKS, Role
from tensorboard_multiprof.model import Events, Indices, Int64s, Kind, Notice, Profile, Times

_LONGEST_TURN = 1024
"""An optimizer for each parameter makes a turn of hundreds."""


class Marks(msgspec.Struct, frozen=True):
    """The host's part of each step."""

    label: str
    names: list[str]
    windows: Intervals
    rows: Indices = msgspec.field(default_factory=lambda: np.empty(0, np.int32))
    """The events that only mark steps and are no work themselves."""
    warnings: list[Notice] = []
    inferred: bool = False
    lacks_last_gap: bool = False
    """Much time passes from one repeat to the next, which the last step does not hold."""


def one_sequence(events: Events, marks: Indices) -> tuple[Indices, list[Notice]]:
    """The marks of the process that has most, without those that lie inside another."""
    process = np.array([track.process for track in events.tracks])[events.track[marks]]
    processes, counts = np.unique(process, return_counts=True)
    chosen = processes[counts.argmax()]
    warnings = []
    if len(processes) > 1:
        message = f"{len(processes)} processes mark steps. The steps shown are those of {chosen}."
        warnings.append(Notice("several-processes", message))
    marks = in_nesting_order(events, marks[process == chosen])
    end = events.ends(marks)
    reached = np.maximum.accumulate(end)[:-1]
    inside = (end[1:] <= reached) & (events.start[marks[1:]] < reached)
    return marks[np.append(True, ~inside)], warnings


def _names(events: Events, marks: Indices) -> list[str]:
    names = [events.names[name] for name in events.name[marks]]
    if len(set(names)) < len(names):
        return [f"{name} ({number})" for number, name in enumerate(names, 1)]
    return names


def of_ranges(events: Events, label: str, found: Indices) -> Marks:
    marks, warnings = one_sequence(events, found)
    windows = Intervals(events.start[marks], events.ends(marks))
    return Marks(label, _names(events, marks), windows, found, warnings)


def _hashes(events: Events, rows: Indices, values: Indices, end: Times) -> Int64s:
    """For each time, a hash of the values of the rows that start since the time before."""
    group = np.searchsorted(end, events.start[rows], side="right")
    return sum_by(group, scramble(values).astype(np.int64), len(end) + 1)[:-1]


def _turn_ends(profile: Profile, marks: Indices) -> Indices:
    """Of optimizers that take turns, the step that ends each turn.

    Two of one class share a name, so they are also told apart by the work in and before them.
    """
    events = events_of(profile)
    nodes = rows_where(with_role(profile, *BACKWARD_MARKS))
    backward = np.diff(np.searchsorted(np.sort(events.start[nodes]), events.ends(marks)))
    if backward.any():
        # Optimizers that step on the gradients of one backward pass belong together.
        marks = marks[np.append(backward > 0, True)]
    end, calls = events.ends(marks), rows_where(events.of_kind(Kind.OPERATOR))
    calls = calls[Intervals.of(events, marks).holds(events.start[calls])]
    inside = _hashes(events, calls, shape_labels(events).index[events.details[calls]], end)
    before = _hashes(events, nodes, events.name[nodes], end)
    is_load = with_role(profile, Role.LOADER) & (events.track == events.track[marks[0]])
    loads = np.sort(events.start[is_load])
    has_new_batch = np.diff(np.searchsorted(loads, end), prepend=0) > 0
    # The first is no evidence: the recording may begin late, and optimizers make their state.
    traits = np.column_stack([events.name[marks], inside, before, has_new_batch])
    traits = traits[1:][-4 * _LONGEST_TURN :]
    for turn in range(1, min((len(traits) + 1) // 2, len(traits) - 1, _LONGEST_TURN) + 1):
        agrees = (traits[turn:] == traits[:-turn]).all(axis=1)
        if agrees[min(turn - 1, len(agrees) - turn) :].mean() >= 0.85:
            return marks[::-turn][::-1]
    pace: Indices = marks[events.name[marks] == np.bincount(events.name[marks]).argmax()]
    return pace


def recorded_marks(profile: Profile) -> Marks | None:
    """The most trusted marks that the profile has. One optimizer step alone bounds no step."""
    events = events_of(profile)
    if (name := profile.facts.step_mark) and len(found := ranges_named(events, name)):
        return of_ranges(events, name, found)
    for label, role in STEP_MARKS.items():
        if len(found := rows_where(with_role(profile, role))):
            return of_ranges(events, label, found)
    if not len(found := rows_where(with_role(profile, Role.OPTIMIZER_STEP))):
        return None
    marks, warnings = one_sequence(events, found)
    marks = _turn_ends(profile, marks)
    end = events.ends(marks)
    windows = Intervals(end[:-1], end[1:])
    return Marks(events.name_of(marks[-1]), _names(events, marks[1:]), windows, warnings=warnings)


def ranges_named(events: Events, name: str) -> Indices:
    """Operators, ranges and Python frames. In the name, * stands for any text."""
    pattern = re.compile(".*".join(map(re.escape, name.split("*"))), re.DOTALL)
    ranges = rows_where(events.of_kind(Kind.OPERATOR, Kind.PYTHON))
    return ranges[events.names_where(ranges, pattern.fullmatch)]


def chosen_marks(profile: Profile, step_mark: str) -> Marks:
    if (events := profile.events) is None:
        raise UsageError("this profile is a summary without a timeline, so it has no steps")
    if not len(found := ranges_named(events, step_mark)):
        raise UsageError(f"no range is named {step_mark!r}, so it cannot mark steps")
    return of_ranges(events, step_mark, found)
