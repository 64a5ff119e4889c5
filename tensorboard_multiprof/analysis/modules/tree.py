"""The tree of modules, the events that belong to each, and each one's time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.paths import Paths, merge_paths
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.modules.backward import linked_backward
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.frames import spans_around, spans_around_events
from tensorboard_multiprof.analysis.structure.nesting import parents_among
from tensorboard_multiprof.analysis.structure.portion import Portion
from tensorboard_multiprof.common.interning import Interner
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import module_name_and_class
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Indices,
    Int64s,
    Profile,
    Times,
    derived,
)

SEPARATOR = "/"


@dataclass(frozen=True)
class ModuleTree:
    """The last three columns have an entry for every event.

    A span is the call of a module, or a backward operator that is linked to one.
    """

    paths: Paths
    names: list[str]
    """For each label of `paths`."""
    classes: list[str]
    node: Indices
    """The module that a span works for. NONE for other events."""
    is_backward: Flags
    around: Indices
    """The span around a span, or NONE."""

    def path(self, node: int) -> str:
        labels = [self.paths.label[each] for each in self.paths.upwards(node)]
        return SEPARATOR.join(self.names[label] for label in reversed(labels))

    def spans_of(self, events: Events, rows: Indices) -> Indices:
        """The innermost span around each event, or NONE, which `rows` may hold too."""
        found = np.full(len(rows), NONE, np.int32)
        known = rows != NONE
        found[known] = spans_around_events(events, self.node != NONE, self.around, rows[known])
        return found


def _module_calls(profile: Profile) -> Flags:
    # A trainer records the same calls a second time, under better names.
    calls = with_role(profile, Role.TRAINER_MODULE)
    if not calls.any():
        calls = with_role(profile, Role.MODULE)
    return calls | with_role(profile, Role.TRAINER_HOOK)


def _backward_of_modules(
    profile: Profile, events: Events, is_call: Flags, parent: Indices
) -> tuple[Indices, Indices]:
    """Backward operators, each with the module's call in which its forward operator ran."""
    if not is_call.any():
        return np.empty(0, np.int32), np.empty(0, np.int32)
    found, links = linked_backward(profile, is_call)
    time = events.start[links.source]
    call = spans_around(events, is_call, parent, links.source_track, time, time + 1)
    operators, first = np.unique(found[call != NONE], return_index=True)
    return operators, call[call != NONE][first]


@derived
def module_tree(profile: Profile) -> ModuleTree:
    events = events_of(profile)
    is_call = _module_calls(profile)
    calls = rows_where(is_call)
    parent = parents_among(events, is_call)

    labels = Interner[str]()
    classes = []
    label_of_name = np.full(len(events.names), NONE, np.int32)
    for index in np.unique(events.name[calls]).tolist():
        name, class_name = module_name_and_class(events.names[index])
        if name not in labels:
            classes.append(class_name)
        label_of_name[index] = labels[name]
    above = np.where(parent[calls] == NONE, NONE, np.searchsorted(calls, parent[calls]))
    paths, node_of_call = merge_paths(above.astype(np.int32), label_of_name[events.name[calls]])

    node = np.full(len(events), NONE, np.int32)
    node[calls] = node_of_call
    backward, forward = _backward_of_modules(profile, events, is_call, parent)
    node[backward] = node[forward]
    is_span = node != NONE
    around = parents_among(events, is_span) if len(backward) else parent
    return ModuleTree(paths, list(labels), classes, node, is_span & ~is_call, around)


@dataclass(frozen=True)
class ModuleTimes:
    """A column entry for each node. Only `host_total` includes the nodes below."""

    calls: Int64s
    first_start: Times
    longest_event: Indices
    host_total: Times
    host_self: Times
    backward_inside: Times
    """The part of `host_self` in which backward operators ran, as under Lightning's hook."""
    device_self: Times
    backward_host: Times
    backward_device: Times
    outside_device_ns: int
    """Device work that belongs to no module, forward or backward."""


def module_times(profile: Profile, portion: Portion | None) -> ModuleTimes:
    return _times(profile, portion) if portion else whole_module_times(profile)


@derived
def whole_module_times(profile: Profile) -> ModuleTimes:
    return _times(profile, None)


def _times(profile: Profile, portion: Portion | None) -> ModuleTimes:
    events, tree = events_of(profile), module_tree(profile)
    size, duration = len(tree.paths), (portion.clipped if portion else events).duration

    def per_node(spans: Indices, values: Times) -> Times:
        return sum_by(tree.node[spans], values, size)

    spans = rows_where(tree.node != NONE)
    calls, backward = spans[~tree.is_backward[spans]], spans[tree.is_backward[spans]]
    host_total = per_node(calls, duration[calls])
    has_parent = tree.paths.parent != NONE
    host_self = host_total - sum_by(tree.paths.parent[has_parent], host_total[has_parent], size)
    first_start = np.full(size, np.iinfo(np.int64).max)
    np.minimum.at(first_start, tree.node[calls], events.start[calls])
    groups = Groups(tree.node[calls])

    # A checkpoint runs modules again inside a backward operator. That time counts once, as theirs.
    inner = spans[tree.around[spans] != NONE]
    in_backward = inner[tree.is_backward[tree.around[inner]]]
    backward_host = per_node(backward, duration[backward])
    backward_host -= per_node(tree.around[in_backward], duration[in_backward])
    in_call = inner[~tree.is_backward[tree.around[inner]]]
    unshared = host_total - per_node(tree.around[in_call], duration[in_call])

    work = device_work(profile)
    span = tree.spans_of(events, work.origin)
    time, placed = duration[work.rows], span != NONE
    is_forward, is_backward = placed & ~tree.is_backward[span], placed & tree.is_backward[span]
    return ModuleTimes(
        calls=groups.sum(portion.touched[calls]) if portion else groups.counts,
        first_start=first_start,
        longest_event=calls[groups.largest(duration[calls])],
        host_total=host_total,
        host_self=host_self,
        backward_inside=host_self - unshared,
        device_self=per_node(span[is_forward], time[is_forward]),
        backward_host=backward_host,
        backward_device=per_node(span[is_backward], time[is_backward]),
        outside_device_ns=int(time[~placed].sum()),
    )
