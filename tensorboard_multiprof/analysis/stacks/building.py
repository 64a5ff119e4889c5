"""Builds the tree of stacks from operators, Python frames, modules or a graph's scopes."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.paths import merge_paths
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.modules.table import scope_of
from tensorboard_multiprof.analysis.modules.tree import module_times, module_tree
from tensorboard_multiprof.analysis.stacks.tree import BoxNames, BoxRole, Forest, StackTree
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames, spans_around
from tensorboard_multiprof.analysis.structure.nesting import (
    call_tree,
    nearest,
    parents_among,
    self_times,
)
from tensorboard_multiprof.analysis.structure.portion import Portion
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import Frame, parse_frame, without_address
from tensorboard_multiprof.knowledge.roles import Role, operator_label
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Graph,
    Indices,
    Int64s,
    Kind,
    Profile,
    derived,
)

NO_LAUNCH = "(launch not recorded)"

_HOST_ROLES: dict[int, BoxRole] = {Kind.OPERATOR: "operator", Kind.RUNTIME: "runtime"}

BACKWARD = "(backward)"
OUTSIDE = "(outside modules)"


def frame_role(frame: Frame) -> BoxRole:
    if frame.module is not None:
        return "module"
    return "user_code" if frame.is_user_code else "library"


def _label_events(forest: Forest, included: Flags) -> None:
    events = forest.events
    for kind in Kind:
        rows = rows_where(included & events.of_kind(kind))
        label_of_name = np.full(len(events.names), NONE, np.int32)
        for index in np.flatnonzero(np.bincount(events.name[rows])).tolist():
            name = without_address(operator_label(events.names[index]))
            if kind == Kind.PYTHON:
                role = frame_role(parse_frame(name))
            else:
                role = _HOST_ROLES.get(kind, "device")
            label_of_name[index] = forest.labels.of(name, role)
        forest.label[rows] = label_of_name[events.name[rows]]


def _host_calls(profile: Profile, events: Events) -> Flags:
    """Without asynchronous communication, which occupies no thread."""
    calls = call_tree(profile).is_operator | events.of_kind(Kind.RUNTIME)
    return calls & ~with_role(profile, Role.HOST_COLLECTIVE)


def _with_device_work(
    profile: Profile, forest: Forest, included: Flags, callers: Indices, portion: Portion | None
) -> StackTree:
    """Device work hangs below whatever called its launch, or failing that below its operator.

    `callers` are the parents that self time goes by.
    """
    work, timed = device_work(profile), portion.clipped if portion else events_of(profile)
    host_self = self_times(timed, callers, included)
    above = nearest(call_tree(profile).parent, work.owner, included)
    launched = work.launch != NONE
    caller = forest.parent[work.launch[launched]]
    fallback = np.where(above[launched] == NONE, work.launch[launched], above[launched])
    above[launched] = np.where(caller == NONE, fallback, caller)
    if (above == NONE).any():
        above[above == NONE] = forest.add(NONE, NO_LAUNCH, "group")
    forest.parent[work.rows] = above
    included[work.rows] = True
    _label_events(forest, included)
    return forest.merged(timed.duration, host_self, work.rows, portion.touched if portion else None)


def _from_operators(profile: Profile, portion: Portion | None) -> StackTree:
    events, parent = events_of(profile), call_tree(profile).parent
    forest = Forest(events, np.array(parent))
    return _with_device_work(profile, forest, _host_calls(profile, events), parent, portion)


@derived
def whole_operator_stacks(profile: Profile) -> StackTree:
    return _from_operators(profile, None)


def operator_stacks(profile: Profile, portion: Portion | None) -> StackTree:
    return _from_operators(profile, portion) if portion else whole_operator_stacks(profile)


def _crossing_frames(profile: Profile, events: Events, calls: Indices) -> Indices:
    """Ranges that open in one frame and close in another. They have no place in a stack."""
    is_frame, parent = events.of_kind(Kind.PYTHON), enclosing_frames(profile)
    track, start, end = events.track[calls], events.start[calls], events.ends(calls)
    first = spans_around(events, is_frame, parent, track, start, start + 1)
    crossing = (first != NONE) & (events.start[first] < start) & (events.ends(first) < end)
    last = spans_around(events, is_frame, parent, track, end - 1, end)
    crossing |= (last != NONE) & (events.start[last] > start) & (events.ends(last) > end)
    return calls[rows_where(crossing)]


def _from_frames(profile: Profile, events: Events, portion: Portion | None) -> StackTree:
    included = _host_calls(profile, events)
    operators = rows_where(included & events.of_kind(Kind.OPERATOR))
    included[_crossing_frames(profile, events, operators)] = False
    included |= events.of_kind(Kind.PYTHON)
    parent = parents_among(events, included)
    forest = Forest(events, np.array(parent))
    # A thread that only waits would otherwise look like the program's largest cost.
    roots = rows_where(included & (forest.parent == NONE))
    threads = np.unique(events.track[roots]).tolist()
    if len(threads) > 1:
        heading = np.full(len(events.tracks), NONE, np.int32)
        for index in threads:
            track = events.tracks[index]
            heading[index] = forest.add(
                NONE, track.thread_name or f"thread {track.thread}", "group"
            )
        forest.parent[roots] = heading[events.track[roots]]
    return _with_device_work(profile, forest, included, parent, portion)


def _from_call_stacks(profile: Profile, events: Events, portion: Portion | None) -> StackTree:
    """Each operator hangs below its own `Call stack`, unless its caller has the same."""
    included = _host_calls(profile, events)
    parent = call_tree(profile).parent
    forest = Forest(events, np.array(parent))
    stacks, frames = events.stacks, [parse_frame(text) for text in events.stacks.frames]
    item: dict[int | None, int] = {NONE: NONE}
    for row, (at, caller) in enumerate(
        zip(stacks.frame.tolist(), stacks.caller.tolist(), strict=True)
    ):
        item[row] = forest.add(item[caller], str(frames[at]), frame_role(frames[at]))
    by_details = [item.get(details.stack, NONE) for details in events.detail_table]
    stack = np.array(by_details, np.int32)[events.details]
    rows = rows_where(included & (stack != NONE))
    above = nearest(parent, parent[rows], stack != NONE)
    moved = rows[(above == NONE) | (stack[above] != stack[rows])]
    forest.parent[moved] = stack[moved]
    return _with_device_work(profile, forest, included, parent, portion)


def has_python_stacks(events: Events) -> bool:
    has_frames = bool(events.of_kind(Kind.PYTHON).any())
    return has_frames or bool(events.stacks.frames)


def _from_python(profile: Profile, portion: Portion | None) -> StackTree:
    events = events_of(profile)
    build = _from_frames if events.of_kind(Kind.PYTHON).any() else _from_call_stacks
    return build(profile, events, portion)


@derived
def whole_python_stacks(profile: Profile) -> StackTree:
    return _from_python(profile, None)


def python_stacks(profile: Profile, portion: Portion | None) -> StackTree:
    return _from_python(profile, portion) if portion else whole_python_stacks(profile)


def module_stacks(profile: Profile, portion: Portion | None) -> StackTree:
    tree, times = module_tree(profile), module_times(profile, portion)
    labels, size = BoxNames(), len(tree.paths)
    label = np.array([labels.of(name, "module") for name in tree.names])[tree.paths.label]
    headings = [labels.of(BACKWARD, "backward"), labels.of(OUTSIDE, "group")]
    # The items: each module, each module again below BACKWARD, and the two headings.
    parent = tree.paths.parent
    again = np.where(parent == NONE, 2 * size, parent + size)
    paths, node = merge_paths(
        np.concatenate([parent, again, [NONE, NONE]]).astype(np.int32),
        np.concatenate([label, label, headings]).astype(np.int32),
    )

    def per_node(forward: Int64s, backward: Int64s, outside: int = 0) -> Int64s:
        values = np.concatenate([forward, backward, [0, outside]])
        return sum_by(node, np.maximum(values, 0), len(paths))

    own = {}
    if len(device_work(profile).rows):
        own["device"] = per_node(times.device_self, times.backward_device, times.outside_device_ns)
    own["host"] = per_node(times.host_self - times.backward_inside, times.backward_host)
    longest_event = np.full(len(paths), NONE, np.int32)
    longest_event[node[:size]] = times.longest_event
    calls = per_node(times.calls, np.zeros(size, np.int64))
    overlaps = int((times.host_self < 0).sum())
    return StackTree(paths, labels.names, labels.roles, calls, longest_event, own, overlaps)


def scope_stacks(graph: Graph) -> StackTree:
    """Its one weight is the functions' own mean time, wherever they ran."""
    labels = BoxNames()
    labels.of(BACKWARD, "backward")
    parents: list[int] = []
    names: list[int] = []
    leaves, times = [], []
    for function in graph.functions:
        scope = scope_of(function)
        for prefix, time in (((), function.forward_ns), ((BACKWARD,), function.backward_ns)):
            if time is None:
                continue
            for depth, name in enumerate((*prefix, *scope)):
                parents.append(len(names) - 1 if depth else NONE)
                names.append(labels.of(name, "module"))
            leaves.append(len(names) - 1)
            times.append(max(time, 0))
    paths, node = merge_paths(np.array(parents, np.int32), np.array(names, np.int32))
    size = len(paths)
    own = {"functions": sum_by(node[np.array(leaves, np.int32)], np.array(times, np.int64), size)}
    calls, longest_event = np.zeros(size, np.int64), np.full(size, NONE, np.int32)
    return StackTree(paths, labels.names, labels.roles, calls, longest_event, own)
