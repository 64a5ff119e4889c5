"""Which of the nested calls did the work, what their rules give, and what has no rule."""

from __future__ import annotations

from collections.abc import Callable

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest, roll_up
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.flops import torch_names
from tensorboard_multiprof.knowledge.flops.torch_rules import (
    CONVOLUTION,
    CONVOLUTION_WRAPPERS,
    OPERATOR_RULES,
    is_matrix_operator,
    work_of_call,
)
from tensorboard_multiprof.knowledge.flops.work import Work
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, derived


class CountedCalls(msgspec.Struct, frozen=True):
    rows: Indices
    """The calls that have a rule and did the work, in rising order. None is inside another."""
    work: Indices
    """Into `table`, or NONE where the recorded arguments do not tell."""
    table: list[Work]


def _operators(events: Events, test: Callable[[str], bool]) -> Flags:
    named: Flags = np.array([test(name) for name in events.names], bool)[events.name]
    return named & events.of_kind(Kind.OPERATOR)


def _around(parent: Indices, rows: Indices, wanted: Flags) -> Indices:
    """Each row's nearest wanted ancestor, or NONE."""
    return nearest(parent, parent[rows], wanted)


def _holding(parent: Indices, rows: Indices) -> Flags:
    """For every event, whether one of the rows lies inside it."""
    return roll_up(parent, parent[rows], np.ones(len(rows), np.int64)) > 0


def _work_by_call(events: Events, rows: Indices, table: list[Work]) -> Indices:
    """Each distinct call is worked out once, and added to the table."""
    distinct = Groups(events.name[rows], events.details[rows])
    example = np.zeros(distinct.size, np.int32)
    example[distinct.index] = rows
    entry = np.full(distinct.size, NONE, np.int32)
    pairs = zip(events.name[example].tolist(), events.details[example].tolist(), strict=True)
    for index, (name, details) in enumerate(pairs):
        work = work_of_call(events.names[name], events.detail_table[details])
        if work is not None:
            entry[index] = len(table)
            table.append(work)
    return entry[distinct.index]


def _working_calls(profile: Profile, has_rule: Flags) -> Flags:
    """Without the calls that only passed their work on, or were tried on tensors without data."""
    events, parent = events_of(profile), call_tree(profile).parent
    subclass = _operators(events, torch_names.SUBCLASS.__eq__)
    mode = _operators(events, torch_names.DISPATCH_MODE.__eq__)
    working = has_rule.copy()

    # Autocast calls an operator again after casting. The inner call has the types that were used.
    rows = rows_where(has_rule)
    above = _around(parent, rows, has_rule)
    working[above[(above != NONE) & (events.name[above] == events.name[rows])]] = False
    if not (subclass | mode).any():
        return working

    # A DTensor's operator has the shapes of all ranks together, and the call inside it this rank's.
    matrices = rows[events.names_where(rows, is_matrix_operator)]
    handed_over = _around(parent, matrices, subclass)
    working &= ~_holding(parent, handed_over[handed_over != NONE])

    # The compiler, and DTensor before a shape's first real call, try operators out under a mode.
    rows = rows_where(working)
    handed_over = _around(parent, rows, subclass | mode)
    in_mode = take(mode, handed_over, False) | _holding(parent, rows_where(mode))[rows]
    within = _around(parent, rows, subclass)
    last = np.full(len(events) + 1, -1, np.int64)
    np.maximum.at(last, within, events.start[rows])
    is_trial = (within != NONE) & (events.start[rows] < last[within])
    is_trial |= _around(parent, rows, with_role(profile, Role.COMPILER_STAGE)) != NONE
    working[rows[in_mode & is_trial]] = False
    return working


@derived
def counted_calls(profile: Profile) -> CountedCalls:
    events, tree = events_of(profile), call_tree(profile)
    working = _working_calls(profile, _operators(events, OPERATOR_RULES.__contains__))
    rows = rows_where(working)
    # A call that was merged into its parent of the same name gives that parent its arguments.
    holder = nearest(tree.parent, rows, tree.is_operator)
    working[rows], working[holder] = False, True
    around = _around(tree.parent, holder, working)
    outermost, first = np.unique(holder[around == NONE], return_index=True)
    table: list[Work] = []
    work = _work_by_call(events, rows[around == NONE][first], table)

    # Where a convolution's outer call does not give its sizes, the call inside it does.
    is_convolution = events.names_where(rows, lambda name: name == CONVOLUTION)
    is_wrapper = events.names_where(outermost, lambda name: name in CONVOLUTION_WRAPPERS)
    inner = is_convolution & np.isin(around, outermost[is_wrapper & (work == NONE)])
    work[np.searchsorted(outermost, around[inner])] = _work_by_call(events, rows[inner], table)
    return CountedCalls(outermost, work, table)


def _matrix_calls(profile: Profile) -> Flags:
    events, rows = events_of(profile), counted_calls(profile).rows
    flags = np.zeros(len(events), bool)
    flags[rows] = events.names_where(rows, is_matrix_operator)
    return flags


def calls_without_rule(profile: Profile) -> Indices:
    """The outermost operators that are named like matrix work, and of which no part has a rule."""
    events, tree = events_of(profile), call_tree(profile)
    has_rule = _operators(events, is_matrix_operator)
    found = _operators(events, torch_names.is_matrix_name) & tree.is_operator & ~has_rule
    found &= ~_holding(tree.parent, rows_where(has_rule))
    is_front_end = _operators(events, torch_names.is_front_end)
    found &= ~(is_front_end & _holding(tree.parent, rows_where(found)))
    rows = rows_where(found)
    passed_on = has_rule | found | with_role(profile, Role.COMPILER_STAGE)
    found[rows] = _around(tree.parent, rows, passed_on) == NONE
    return rows_where(found)


def work_outside(profile: Profile, calls: Indices) -> Flags:
    """For each piece of device work, whether neither these calls nor the counted ones own it."""
    covered = _matrix_calls(profile)
    covered[calls] = True
    outside: Flags = nearest(call_tree(profile).parent, device_work(profile).owner, covered) == NONE
    return outside


@derived
def only_launches_timed(profile: Profile) -> bool:
    """Whether the matrix work ran on a device whose activity is not in the recording."""
    if len(device_work(profile).rows):
        return False
    events = events_of(profile)
    # torch lists a machine's GPUs even for a job on its CPU, so a sign of one is not enough.
    has_device = (
        profile.facts.devices
        or with_role(profile, Role.KERNEL_LAUNCH, Role.GRAPH_LAUNCH).any()
        or (events.memory is not None and events.memory.device_type.any())
        or any(map(torch_names.runs_only_on_device, events.names))
    )
    if not has_device:
        return False
    calls = _matrix_calls(profile)
    signs = rows_where(_operators(events, torch_names.runs_only_on_cpu))
    on_cpu = np.setdiff1d(nearest(call_tree(profile).parent, signs, calls), NONE)
    return 2 * len(on_cpu) < int(calls.sum())
