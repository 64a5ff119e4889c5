"""The FLOPs of groups of calls, and the time they took."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.operators.matrix_calls import (
    calls_without_rule,
    counted_calls,
    only_launches_timed,
    work_outside,
)
from tensorboard_multiprof.analysis.structure.attribution import device_total_times, device_work
from tensorboard_multiprof.analysis.structure.nesting import call_tree, roll_up
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.knowledge.flops.graph_rules import GRAPH_RULES, forward_work
from tensorboard_multiprof.knowledge.flops.torch_rules import is_matrix_operator
from tensorboard_multiprof.knowledge.flops.work import MAX_FLOPS, Work, tflops
from tensorboard_multiprof.knowledge.kernel_families import is_matrix_work, rounds_float32_to_tf32
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Graph,
    Indices,
    Kind,
    Notice,
    Profile,
    Times,
)

Basis = Literal["device", "host", "forward"]
OTHER_KERNELS = "kernels that no operator launched"


def add_up(group: Indices, size: int, work: Indices, values: list[int | None]) -> list[int | None]:
    """For each group, the sum of its calls' values. None if it has no call, or one is unknown."""
    pairs = Groups(group, work)
    example = np.zeros(pairs.size, np.int32)
    example[pairs.index] = np.arange(len(group), dtype=np.int32)
    totals: dict[int, int] = {}
    unknown = set()
    columns = group[example].tolist(), work[example].tolist(), pairs.counts.tolist()
    for index, entry, calls in zip(*columns, strict=True):
        value = None if entry == NONE else values[entry]
        totals[index] = totals.get(index, 0) + calls * (value or 0)
        if value is None or totals[index] > MAX_FLOPS:
            unknown.add(index)
    return [None if index in unknown else totals.get(index) for index in range(size)]


def flops_by_group(
    profile: Profile, rows: Indices, groups: Groups, time: Times
) -> list[tuple[int | None, float | None]]:
    """FLOPs and TFLOP/s for each group of the calls in `rows`, which rise and took `time`."""
    counted = counted_calls(profile)
    chosen = np.isin(counted.rows, rows, kind="table")
    position, work = np.searchsorted(rows, counted.rows[chosen]), counted.work[chosen]
    group, time = groups.index[position], time[position]
    if only_launches_timed(profile):
        time = np.zeros_like(time)
    values: list[int | None] = [entry.flops for entry in counted.table]
    flops = add_up(group, groups.size, work, values)
    # A call whose kernels the recording lacks would make the others look faster.
    timed = time > 0
    timed_flops = add_up(group[timed], groups.size, work[timed], values)
    times = np.bincount(group, time, groups.size).tolist()
    return [
        (total, None if total is None else tflops(part, spent))
        for total, part, spent in zip(flops, timed_flops, times, strict=True)
    ]


class CallGroup(msgspec.Struct, frozen=True):
    """Calls that each do the same work."""

    name: str
    shapes: str | None
    work: Work
    count: int
    time_ns: int
    longest: tuple[int, int] | None = None
    """Its time, then its event."""


@dataclass
class Measured:
    basis: Basis
    calls: list[CallGroup] = field(default_factory=list)
    uncounted: list[str] = field(default_factory=list)
    """Names of the operators that have calls whose arguments do not tell."""
    without_rule: Counter[str] = field(default_factory=Counter)
    """The time of the matrix work that no rule counts, by operator."""
    warnings: list[Notice] = field(default_factory=list)
    device_ns: int | None = None
    """All device work in the profile."""


def measure_graph(graph: Graph) -> Measured:
    measured = Measured("forward")
    for function in graph.functions:
        if function.name not in GRAPH_RULES:
            continue
        work = forward_work(function)
        if work and function.forward_ns:
            calls = CallGroup(function.name, function.shapes, work, 1, function.forward_ns)
            measured.calls.append(calls)
        elif function.name not in measured.uncounted:
            measured.uncounted.append(function.name)
    if measured.calls:
        message = "The profile does not record types, so bytes are counted for float32."
        measured.warnings.append(Notice("float32-assumed", message))
    return measured


def _ran_as_tf32(profile: Profile, rows: Indices) -> Flags:
    """Whether each call launched a kernel that would compute float32 inputs in TF32."""
    work = device_work(profile)
    owner = work.owner[events_of(profile).names_where(work.rows, rounds_float32_to_tf32)]
    return roll_up(call_tree(profile).parent, owner, np.ones(len(owner), np.int64))[rows] > 0


def _time_without_rule(profile: Profile, time: Times, chosen: Flags | None) -> Counter[str]:
    """An operator is known by its name or, whatever that is, by the kernels that it launches."""
    events, work = events_of(profile), device_work(profile)
    calls = calls_without_rule(profile)
    # Work from before the recording has no launch, and may well have a rule.
    missed = work_outside(profile, calls) & (work.launch != NONE)
    missed &= events.of_kind(Kind.KERNEL)[work.rows] & events.names_where(work.rows, is_matrix_work)
    if chosen is not None:
        calls, missed = calls[chosen[calls]], missed & work.launched_by(chosen)
    owner = work.owner[missed]
    is_operator = take(with_role(profile, Role.DISPATCHED_OPERATOR), owner, False)
    names = np.append(events.name[calls], np.where(is_operator, events.name[owner], NONE))
    times = np.append(time[calls], events.duration[work.rows[missed]])
    totals = np.bincount(names + 1, times)
    labels = [OTHER_KERNELS, *events.names]
    return Counter({labels[index]: int(totals[index]) for index in np.flatnonzero(totals)})


def measure_events(profile: Profile, events: Events, chosen: Flags | None) -> Measured:
    known, launched = counted_calls(profile), device_work(profile)
    wanted = events.names_where(known.rows, is_matrix_operator)
    if chosen is not None:
        wanted &= chosen[known.rows]
    rows, work = known.rows[wanted], known.work[wanted]
    measured = Measured("device" if len(launched.rows) else "host")
    measured.uncounted = [events.names[name] for name in np.unique(events.name[rows[work == NONE]])]
    rows, work = rows[work != NONE], work[work != NONE]
    time = device_total_times(profile) if len(launched.rows) else events.duration
    measured.without_rule = _time_without_rule(profile, time, chosen)
    time = time[rows]
    if len(launched.rows):
        measured.device_ns = int(events.duration[launched.rows].sum())
        if untimed := int((time == 0).sum()):
            message = f"Left out for having no recorded device work: {counted(untimed, 'call')}."
            measured.warnings.append(Notice("calls-without-device-time", message))
        rows, work, time = rows[time > 0], work[time > 0], time[time > 0]

    as_tf32 = _ran_as_tf32(profile, rows)
    groups = Groups(events.name[rows], work, as_tf32.astype(np.int32))
    columns = groups.largest(time).tolist(), groups.counts.tolist(), groups.sum(time).tolist()
    for position, count, total in zip(*columns, strict=True):
        event, each = int(rows[position]), known.table[work[position]]
        if as_tf32[position] and each.precision == "fp32":
            each = msgspec.structs.replace(each, precision="tf32")
        shapes = events.detail_table[events.details[event]].shapes
        longest = int(time[position]), event
        measured.calls.append(CallGroup(events.name_of(event), shapes, each, count, total, longest))
    return measured
