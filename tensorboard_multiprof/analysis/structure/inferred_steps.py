"""Steps of a recording that marks none, inferred from what repeats.

Layers repeat too, so a repeat counts only if something shows it to be a whole pass.
"""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.repeats import MAX_REPEATS, Repeats, find_repeats, scramble
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work, main_stream
from tensorboard_multiprof.analysis.structure.nesting import (
    by_track,
    call_tree,
    in_nesting_order,
)
from tensorboard_multiprof.analysis.structure.step_marks import Marks, one_sequence
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.knowledge import step_names
from tensorboard_multiprof.knowledge.roles import BACKWARD_MARKS, Role
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Int64s, Kind, Profile, Times

_MAX_RANGES = 16
"""How many names are tried as the mark, the costliest first."""


class Calls(msgspec.Struct, frozen=True):
    """The job's work in the host's order: the launches of its main stream, or else operators."""

    noun: str
    rows: Indices
    """The host's calls, or the kernels themselves where no launch is recorded."""
    name: Int64s
    """Equal for calls that run the same."""
    cost: Times
    is_graph: Flags


def _launches(profile: Profile) -> Calls | None:
    events, work = events_of(profile), device_work(profile)
    chosen = main_stream(profile, work.rows)
    rows, launch = work.rows[chosen], work.launch[chosen]
    if (launch != NONE).any():
        rows, launch = rows[launch != NONE], launch[launch != NONE]
        # The model's thread and autograd's. More threads serve requests side by side.
        on_device = events.device_of(work.rows) == events.device_of(rows)[0]
        threads = np.bincount(events.track[work.launch[on_device & (work.launch != NONE)]])
        if np.sort(threads)[-2:].sum() < 0.9 * threads.sum():
            return None
    else:
        # The kernels of one graph share a correlation, and the first stands for their launch.
        correlation = events.correlation[rows]
        _, first, index = np.unique(correlation, return_index=True, return_inverse=True)
        launch = np.where(correlation > 0, rows[first][index], rows)
    calls, index = np.unique(launch, return_inverse=True)
    name = sum_by(index, scramble(events.name[rows]).astype(np.int64), len(calls))
    cost = sum_by(index, events.duration[rows], len(calls))
    order = np.argsort(events.start[calls], kind="stable")
    is_graph = with_role(profile, Role.GRAPH_LAUNCH)[calls] | (np.bincount(index) > 1)
    return Calls("kernel", calls[order], name[order], cost[order], is_graph[order])


def _operators(profile: Profile) -> Calls | None:
    events, is_tensor = events_of(profile), with_role(profile, Role.TENSOR_OPERATOR)
    outermost = rows_where(is_tensor & ~take(is_tensor, call_tree(profile).parent, False))
    if not len(outermost):
        return None
    rows = in_nesting_order(events, max(by_track(events, outermost), key=len))
    name = events.name[rows].astype(np.int64)
    return Calls("operator", rows, name, events.duration[rows], np.zeros(len(rows), bool))


def _marks(label: str, start: Times, end: Times, rows: Indices) -> Marks:
    """A step runs from the start of one repeat to the start of the next."""
    windows = Intervals(start, np.append(start[1:], end[-1]))
    names = [f"InferredStep#{number}" for number in range(1, len(start) + 1)]
    lacks_gap = np.median(start[1:] - end[:-1]) > 0.1 * np.median(np.diff(start))
    return Marks(label, names, windows, rows, inferred=True, lacks_last_gap=bool(lacks_gap))


def _by_cost(events: Events, rows: Indices, labels: list[str]) -> Iterator[tuple[str, Indices]]:
    """Each label that several of the rows have, with those rows. `labels` follows the names."""
    numbers, texts = intern(labels)
    label = numbers[events.name[rows]]
    cost = sum_by(label, events.duration[rows], len(texts))
    cost[np.bincount(label, minlength=len(texts)) < 2] = 0
    for number in np.argsort(-cost, kind="stable")[: min(np.count_nonzero(cost), _MAX_RANGES)]:
        yield texts[number], rows[label == number]


def _of_range(events: Events, calls: Calls, label: str, found: Indices) -> Marks | None:
    """If the range comes at even intervals all through the job, and holds much of its work."""
    marks = one_sequence(events, found)[0]
    start, end = events.start[marks], events.ends(marks)
    if not 2 <= len(marks) <= MAX_REPEATS or len(np.unique(events.track[marks])) > 1:
        return None
    first, last = (np.searchsorted(events.start[calls.rows], time) for time in (start, end))
    before = np.append(0, np.cumsum(np.maximum(calls.cost, 1)))
    counts = np.diff(first)
    usual = np.median(counts)
    is_even = np.mean(np.abs(counts - usual) <= 0.25 * usual) > 0.5
    reach = before[min(first[-1] + int(usual), len(calls.rows))] - before[first[0]]
    held = (before[last] - before[first]).sum()
    if not is_even or reach < 0.5 * before[-1] or held < 0.25 * reach:
        return None
    is_named = step_names.STEP.search(label) and events.kind[marks[0]] == Kind.OPERATOR
    if not is_named and np.median(last - first) < 3:
        return None
    return _marks(label, start, end, marks if is_named else marks[:0])


def _of_ranges(events: Events, calls: Calls, rows: Indices, labels: list[str]) -> list[Marks]:
    return [
        marks
        for label, found in _by_cost(events, rows, labels)
        if (marks := _of_range(events, calls, label, found))
    ]


def _follows_batches(profile: Profile, calls: Calls, repeats: Repeats) -> bool:
    """Whether a batch is loaded, or a backward pass begins, in each repeat. No layer does that."""
    events = events_of(profile)
    start = events.start[calls.rows]
    is_backward = Intervals.of(events, with_role(profile, Role.BACKWARD_NODE)).holds(start)
    passes = start[1:][is_backward[1:] & ~is_backward[:-1]]
    each = Intervals(start[repeats.bounds[:-2]], start[repeats.bounds[1:-1]])
    loads = events.start[with_role(profile, Role.LOADER)]
    return bool(each.count(passes).all() or each.count(loads).all())


def _stands_alone(profile: Profile, calls: Calls, repeats: Repeats) -> bool:
    """Whether the host waits for the device in each repeat, or else before and after them all.

    Layers follow an embedding, and each other, with no such wait.
    """
    if calls.noun != "kernel" or repeats.coverage < 0.8 or not repeats.all_alike:
        return False
    events = events_of(profile)
    waits = np.sort(events.start[with_role(profile, Role.BLOCKING_CALL)])
    seen = np.append(np.searchsorted(waits, events.start[calls.rows]), len(waits))
    waits_in = np.diff(seen[repeats.bounds])
    if len(repeats) < 3:
        return bool(waits_in.all())
    if waits_in[:-1].all():
        return True
    edges = (repeats.begin, repeats.bounds[-1])
    return all(edge in (0, len(calls.rows)) or seen[edge] > seen[edge - 1] for edge in edges)


def _of_run(profile: Profile, calls: Calls) -> Marks | None:
    events, repeats = events_of(profile), find_repeats(calls.name, calls.cost)
    if not repeats:
        return None
    signs = _follows_batches, _stands_alone
    if not repeats.is_layered and not any(sign(profile, calls, repeats) for sign in signs):
        return None
    first, after = repeats.bounds[:-1], repeats.bounds[1:]
    label = f"a run of {counted(repeats.length, calls.noun)}"
    if calls.is_graph[first[-1] : after[-1]].any():
        label = "a graph launch"
    start = events.start[calls.rows[first]]
    return _marks(label, start, events.ends(calls.rows[after - 1]) + 1, calls.rows[:0])


def _outermost(events: Events, ranges: Indices) -> Intervals:
    """Each is a nanosecond short, so that those that touch stay apart."""
    ranges = ranges[events.duration[ranges] > 0]
    return Intervals.covering(events.start[ranges], events.ends(ranges) - 1)


def _outside(events: Events, rows: Indices, around: Intervals) -> Indices:
    """The rows that start in no longer range."""
    index = around.index_at(events.start[rows])
    length = np.append(around.end - around.start, 0)[index]
    return rows[events.duration[rows] > length]


def inferred_marks(profile: Profile) -> Marks | None:
    events = events_of(profile)
    has_kernels = events.of_kind(Kind.KERNEL, Kind.GRAPH).any()
    if (calls := _launches(profile) if has_kernels else _operators(profile)) is None:
        return None
    is_module = with_role(profile, Role.MODULE)
    is_range = events.of_kind(Kind.OPERATOR) & ~is_module
    ranges = rows_where(is_range & ~with_role(profile, Role.LOADER, *BACKWARD_MARKS))
    ranges = ranges[~events.names_where(ranges, step_names.NO_STEP.search)]

    named = ranges[events.names_where(ranges, step_names.STEP.search)]
    labels = [step_names.without_numbers(name) for name in events.names]
    if found := _of_ranges(events, calls, named, labels):
        return found[0]

    modules = rows_where(is_module)
    roots = _outside(events, modules, _outermost(events, modules))
    if found := _of_ranges(events, calls, roots, events.names):
        return found[0]

    is_pass = events.names_where(ranges, step_names.PASS.search)
    passes = _outermost(events, np.append(ranges[is_pass], roots))
    found = _of_ranges(events, calls, _outside(events, ranges, passes), events.names)
    found.sort(key=lambda marks: (len(marks.names), marks.windows.start[0]))
    if run := _of_run(profile, calls):
        inside = passes.index_at(run.windows.start)
        is_one_pass = inside[0] != NONE and inside[0] == inside[-1]
        # A range says more than a run, unless it comes several times in one.
        if not is_one_pass and (not found or len(found[0].names) > 1.5 * len(run.names)):
            return run
    return next(iter(found), None)
