"""The Python stacks from which one operator is called, or one kernel launched."""

from __future__ import annotations

from collections import defaultdict
from pathlib import PureWindowsPath

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.paths import merge_paths
from tensorboard_multiprof.analysis.core.selection import (
    events_of,
    operator_labels,
    take,
    with_role,
)
from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.kernels.unattributed import is_kernel_named, some_calls
from tensorboard_multiprof.analysis.modules.backward import linked_backward
from tensorboard_multiprof.analysis.modules.tree import module_tree
from tensorboard_multiprof.analysis.stacks.building import NO_LAUNCH, has_python_stacks
from tensorboard_multiprof.analysis.stacks.selection import no_stacks
from tensorboard_multiprof.analysis.structure.attribution import device_total_times, device_work
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames, stack_of
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.structure.portion import counted_events, portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.frames import Frame, parse_frame, without_address
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, look_up

MAX_STACKS = 200
MAX_FRAMES = 200
_MAX_DISTINGUISHING_FRAMES = 5

NO_FRAME = "(no Python frame)"


class CallStackParameters(StepParameters, frozen=True, kw_only=True):
    operator: str | None = None
    kernel: str | None = None
    """In place of an operator."""


class CallStackRow(msgspec.Struct, kw_only=True):
    name: str
    """The innermost frame in the user's own code, or else the innermost with a file."""
    through: str | None = None
    """The frames that tell it from other stacks of its name and module, innermost first."""
    module: str | None = None
    """The innermost module."""
    calls: int
    host_total_ns: int | None
    """None for a kernel."""
    device_total_ns: int | None = None
    frames: list[str] = msgspec.field(default_factory=list)
    """Innermost first, as `file(line): function`."""
    longest_event: int | None = None
    backward_of: str | None = None
    """For calls in the backward pass: the forward operator, whose stack the row shows."""


class CallStacks(Result, kw_only=True):
    rows: list[CallStackRow]
    """Past MAX_STACKS, the smaller stacks share a last row."""
    notes: list[str] = msgspec.field(default_factory=list)
    """Why some calls have no stack, or not that of their forward operator."""


def _frame_keys(profile: Profile, events: Events, calls: Indices) -> Indices:
    """Equal for calls whose frames have equal names, or NONE."""
    around = enclosing_frames(profile)
    needed = np.zeros(len(events), bool)
    frames = innermost = take(around, calls)
    while len(frames := frames[frames != NONE]):
        frames = np.unique(frames[~needed[frames]])
        needed[frames] = True
        frames = around[frames]
    rows = rows_where(needed)
    if not len(rows):
        return np.full(len(calls), NONE, np.int32)

    def position(frames: Indices) -> Indices:
        return np.where(frames == NONE, NONE, np.searchsorted(rows, frames)).astype(np.int32)

    labels = intern(without_address(name) for name in events.names)[0]
    node = merge_paths(position(around[rows]), labels[events.name[rows]])[1]
    return np.append(node, NONE).astype(np.int32)[position(innermost)]


def _argument_keys(profile: Profile, events: Events, calls: Indices) -> Indices:
    """Equal for calls with the same `Call stack`, their own or a caller's, or NONE."""
    by_details = [NONE if each.stack is None else each.stack for each in events.detail_table]
    stack = np.array(by_details, np.int32)[events.details]
    holder = nearest(call_tree(profile).parent, calls, stack != NONE)
    return take(stack, holder)


def _describe(row: CallStackRow, stack: list[Frame]) -> None:
    with_file = [frame for frame in stack if frame.file]
    candidates = [*(frame for frame in stack if frame.is_user_code), *with_file, *stack]
    row.name = str(candidates[0]) if candidates else NO_FRAME
    row.module = next((frame.module for frame in stack if frame.module), None)
    row.frames = [str(frame) for frame in stack[:MAX_FRAMES]]
    if len(stack) > MAX_FRAMES:
        row.frames.append(f"({len(stack) - MAX_FRAMES:,} more frames)")


def _tell_apart(rows: list[CallStackRow]) -> None:
    alike: dict[tuple[str | None, ...], list[CallStackRow]] = defaultdict(list)
    for row in rows:
        alike[row.name, row.module, row.backward_of].append(row)
    for similar in alike.values():
        shared = set.intersection(*(set(row.frames) for row in similar))
        for row in similar:
            frames = (parse_frame(text) for text in row.frames if text not in shared)
            places = [
                f"{PureWindowsPath(frame.file).name}:{frame.line}" if frame.file else frame.function
                for frame in frames
            ]
            row.through = ", ".join(places[:_MAX_DISTINGUISHING_FRAMES]) or None


def _forward_operators(profile: Profile, calls: Indices) -> Indices:
    """For calls inside a linked backward operator, its forward operator. NONE for others."""
    events, modules = events_of(profile), module_tree(profile)
    is_module = (modules.node != NONE) & ~modules.is_backward
    operators, links = linked_backward(profile, is_module)
    if not len(operators):
        return np.full(len(calls), NONE, np.int32)
    is_linked = np.zeros(len(events), bool)
    is_linked[operators] = True
    backward = nearest(call_tree(profile).parent, calls, is_linked)
    # A checkpoint runs modules again inside a backward operator. Those have their own stacks.
    span = modules.spans_of(events, calls)
    backward[take(is_module, span, False) & (events.start[span] >= events.start[backward])] = NONE
    return look_up(links.source, operators.astype(np.int64), backward.astype(np.int64))


def _notes(profile: Profile, calls: Indices, forward: Indices, has_stack: Flags) -> list[str]:
    is_backward = with_role(profile, Role.BACKWARD_NODE) | with_role(
        profile, Role.BACKWARD_OPERATOR
    )
    in_backward = nearest(call_tree(profile).parent, calls, is_backward) != NONE
    unlinked = in_backward & (forward == NONE)
    causes = {
        "No stack in {}: the launch was not recorded.": calls == NONE,
        "No stack in {}: no Python frame was recorded on that thread at that time.": (
            (calls != NONE) & ~has_stack & ~unlinked
        ),
        "No forward stack in {}: it ran in the backward pass, where the trace does not link it "
        "to a forward operator.": unlinked,
    }
    return [
        text.format(some_calls(int(chosen.sum()), len(calls)))
        for text, chosen in causes.items()
        if chosen.any()
    ]


@view("call_stacks", "The Python stacks that call one operator or launch one kernel", command=False)
def call_stacks(profile: Profile, parameters: CallStackParameters) -> CallStacks:
    if (parameters.operator is None) == (parameters.kernel is None):
        raise UsageError("call_stacks needs either operator or kernel")
    events = profile.events
    if events is None or not has_python_stacks(events):
        return CallStacks(rows=[], absent=no_stacks(profile))
    labels, work = operator_labels(events), device_work(profile)
    in_portion = counted_events(events, portion_of(profile, parameters), Kind.OPERATOR, Kind.KERNEL)
    if parameters.kernel is None:
        is_named = labels.equal(events.name, parameters.operator) & in_portion
        timed = calls = rows_where(call_tree(profile).is_operator & is_named)
        times = {"host_total_ns": events.duration[calls]}
        if len(work.rows):
            times["device_total_ns"] = device_total_times(profile)[calls]
    else:
        is_named = (is_kernel_named(events, parameters.kernel) & in_portion)[work.rows]
        timed, calls = work.rows[is_named], work.origin[is_named]
        times = {"device_total_ns": events.duration[timed]}

    forward = _forward_operators(profile, calls)
    called = np.where(forward == NONE, calls, forward)
    by_frames = _frame_keys(profile, events, called)
    by_argument = np.where(by_frames == NONE, _argument_keys(profile, events, called), NONE)
    backward_of = take(labels.index, take(events.name, forward))
    groups = Groups(by_frames, by_argument, backward_of, (calls == NONE).astype(np.int32))
    totals = {column: groups.sum(time) for column, time in times.items()}
    order = np.lexsort([-total for total in totals.values()])
    longest = groups.largest(events.duration[timed])

    def row(chosen: Indices) -> CallStackRow:
        sums = {column: int(total[chosen].sum()) for column, total in totals.items()}
        return CallStackRow(
            name=f"({counted(len(chosen), 'smaller stack')})",
            calls=int(groups.counts[chosen].sum()),
            host_total_ns=sums.get("host_total_ns"),
            device_total_ns=sums.get("device_total_ns"),
        )

    rows = []
    for group in order[:MAX_STACKS].tolist():
        at = longest[group]
        rows.append(made := row(np.array([group], np.int32)))
        made.longest_event = int(timed[at])
        made.backward_of = None if forward[at] == NONE else labels.texts[backward_of[at]]
        if called[at] == NONE:
            made.name = NO_LAUNCH
        else:
            _describe(made, stack_of(profile, int(called[at])))
    _tell_apart(rows)
    if len(order) > MAX_STACKS:
        rows.append(row(order[MAX_STACKS:].astype(np.int32)))
    has_stack = (by_frames != NONE) | (by_argument != NONE)
    return CallStacks(rows=rows, notes=_notes(profile, calls, forward, has_stack))
