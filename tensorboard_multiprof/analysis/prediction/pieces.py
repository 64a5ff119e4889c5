"""Cuts the work of a graph's nodes into pieces, each with a label that says what it is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import (
    HOST_CALLS,
    events_of,
    operator_labels,
    take,
    with_role,
)
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.modules.tree import SEPARATOR, module_tree
from tensorboard_multiprof.analysis.prediction.changes import PATH_KINDS, Label
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.compiled_regions import reentries
from tensorboard_multiprof.analysis.structure.dependencies.graph import Graph, Work
from tensorboard_multiprof.analysis.structure.device_gaps import STALL_NS, is_pageable
from tensorboard_multiprof.analysis.structure.frames import spans_around
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.structure.steps import Steps, host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import COMPUTING, Role, operator_label
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Kind, Profile, Times

_NO_NAME = {
    "host": "(outside any operator)",
    "dataloader": "(the loader's workers)",
}


@dataclass(frozen=True)
class Pieces:
    node: Indices
    label: Indices
    time: Times


@dataclass(frozen=True)
class _Cover:
    host: Intervals
    """In track time."""
    handed_off: Flags | None = None
    """For every event."""


def _on_threads(graph: Graph, axis: TrackTime, nodes: Flags, times: Intervals) -> Intervals:
    """The same times on the thread of each of these nodes, where they meet its lifetime."""
    track = graph.track[nodes]
    threads = Groups(track)
    first, last = threads.largest(-graph.begin[nodes]), threads.largest(graph.end[nodes])
    thread, at = times.meeting(graph.begin[nodes][first], graph.end[nodes][last])
    return Intervals(*(axis.at(track[first][thread], t[at]) for t in (times.start, times.end)))


def _inside(profile: Profile, graph: Graph, axis: TrackTime, calls: Flags) -> _Cover:
    """The calls, what other threads do while these wait for them, and all that they launch."""
    host, work = axis.during(calls), device_work(profile)
    waiting = host & graph.handovers
    process = axis.events.processes()[0]
    for each in np.unique(waiter := process[waiting.start // axis.span]):
        own = waiting[waiter == each]
        nodes = (graph.work == Work.HOST) & (graph.process == each)
        times = Intervals.covering(own.start % axis.span, own.end % axis.span)
        host |= _on_threads(graph, axis, nodes, times)
    handed_off = calls & with_role(profile, Role.HOST_COLLECTIVE)
    handed_off[work.rows] = work.launched_by(calls) | take(calls, work.owner, False).astype(bool)
    handed_off[work.rows] |= (work.launch != NONE) & host.holds(axis.starts(work.launch))
    return _Cover(host, handed_off)


def _calls_named(profile: Profile, target: str) -> Flags:
    events, (kind, _, name) = events_of(profile), target.partition(":")
    if kind == "operator":
        named = operator_labels(events).equal(events.name, operator_label(name))
        if Role.PROFILER_STEP.matches(name):
            named &= np.array([each == name for each in events.names])[events.name]
        return named & events.of_kind(*HOST_CALLS, Kind.PYTHON)
    tree = module_tree(profile)
    own = np.array([tree.classes[label] == name for label in tree.paths.label], bool)
    shallow = rows_where(tree.paths.depths() <= name.count(SEPARATOR))
    own[shallow] |= np.array([tree.path(node) == name for node in shallow.tolist()], bool)
    below = nearest(tree.paths.parent, np.arange(len(own), dtype=np.int32), own) != NONE
    calls: Flags = np.append(below, False)[tree.node]
    return calls


def between_operators(profile: Profile, graph: Graph, axis: TrackTime) -> Intervals:
    """The threads' work outside operators and runtime calls, in track time."""
    roles = *COMPUTING, Role.LOADER, Role.COMPILER_STAGE, Role.BACKWARD_NODE
    host = graph.work == Work.HOST
    working = Intervals.covering(
        *(axis.at(graph.track[host], time[host]) for time in (graph.begin, graph.end))
    )
    return working - axis.during(with_role(profile, *roles) | axis.events.of_kind(Kind.RUNTIME))


def _covers(
    profile: Profile, graph: Graph, axis: TrackTime, targets: Sequence[str]
) -> dict[str, _Cover]:
    events, work = events_of(profile), device_work(profile)
    gaps = between_operators(profile, graph, axis)
    pageable = is_pageable(events)
    staging = work.launch[pageable[work.rows] & (work.launch != NONE)]
    always = Intervals.between(0, axis.span) if len(work.rows) else Intervals.empty()
    idle = always - Intervals.of(events, work.rows)
    stalls = idle[idle.end - idle.start >= STALL_NS]
    stalls = _on_threads(graph, axis, graph.work == Work.HOST, stalls)
    return {
        "stalls": _Cover(stalls - axis.during(with_role(profile, Role.LOADER))),
        "pageable-copies": _Cover(axis.during(staging), pageable),
        "between-operators": _Cover(gaps),
        "pauses": _Cover(gaps[gaps.end - gaps.start >= STALL_NS]),
        "compilation": _Cover(axis.during(with_role(profile, Role.COMPILER_STAGE))),
        "graph-breaks": _Cover(reentries(profile, axis)),
        **{name: _inside(profile, graph, axis, _calls_named(profile, name)) for name in targets},
    }


class _Cutter:
    """The pieces of host nodes come first, then one for each other node that has work."""

    def __init__(self, profile: Profile, graph: Graph, borders: Sequence[Int64s]) -> None:
        self.events, self.axis = events_of(profile), TrackTime(events_of(profile))
        loading = self.axis.during(with_role(profile, Role.LOADER))
        has_work = graph.end > graph.begin
        nodes = rows_where((graph.work == Work.HOST) & has_work)
        nodes = nodes[np.argsort(graph.track[nodes], kind="stable")]
        lanes = Intervals(*(self.axis.at(graph.track, t)[nodes] for t in (graph.begin, graph.end)))
        cuts = np.sort(
            np.concatenate([lanes.start, lanes.end, loading.start, loading.end, *borders])
        )
        inside = lanes.index_at(cuts[:-1])
        kept = (inside != NONE) & (cuts[1:] > cuts[:-1])
        self.start, self.end = cuts[:-1][kept], cuts[1:][kept]

        others = rows_where(graph.work > Work.HOST)
        self.event = graph.event[others]
        self.node = np.append(nodes[inside[kept]], others)
        self.time = np.append(self.end - self.start, (graph.end - graph.begin)[others])
        is_copy = self.events.of_kind(Kind.MEMCPY, Kind.MEMSET)[self.event]
        kinds = {
            "dataloader": graph.work[others] == Work.LOADER_WORKERS,
            "communication": graph.work[others] == Work.COLLECTIVE,
            "transfer": is_copy,
            "kernel": ~is_copy,
        }
        numbers = [PATH_KINDS.index(kind) for kind in kinds]
        on_host = np.where(loading.holds(self.start), numbers[0], PATH_KINDS.index("host"))
        self.kind = np.append(on_host, np.select(list(kinds.values()), numbers))

    def labelled(self, name: Indices, tags: dict[str, Flags]) -> tuple[Pieces, list[Label]]:
        """Pieces of one node with the same label become one."""
        alike = Groups(self.kind, name, *(flags.view(np.int8) for flags in tags.values()))
        labels = []
        for at in alike.largest(self.time).tolist():
            kind = PATH_KINDS[self.kind[at]]
            text = "" if name[at] == NONE else self.events.names[name[at]]
            labels.append(Label(kind, text, tuple(tag for tag in tags if tags[tag][at])))
        merged = Groups(self.node, alike.index)
        node, label = np.zeros((2, merged.size), np.int32)
        node[merged.index], label[merged.index] = self.node, alike.index
        return Pieces(node, label, merged.sum(self.time)), labels


def pieces_by_target(
    profile: Profile, graph: Graph, targets: Sequence[str]
) -> tuple[Pieces, list[Label]]:
    """For changes. `targets` are the operators and modules that they name."""
    covers = _covers(profile, graph, TrackTime(events_of(profile)), targets)
    borders = [time for cover in covers.values() for time in (cover.host.start, cover.host.end)]
    cut = _Cutter(profile, graph, borders)
    tags = {}
    for tag, cover in covers.items():
        flags = np.zeros(len(cut.events), bool) if cover.handed_off is None else cover.handed_off
        tags[tag] = np.append(cover.host.holds(cut.start), flags[cut.event] & (cut.event != NONE))
    name = np.append(np.full(len(cut.start), NONE), take(cut.events.name, cut.event))
    return cut.labelled(name, tags)


def _with_target(label: Label) -> Label:
    if not label.name:
        return Label(label.kind, _NO_NAME.get(label.kind, ""))
    return Label(
        label.kind, label.name, (f"{'operator' if label.tags else 'kernel'}:{label.name}",)
    )


def pieces_by_name(
    profile: Profile, graph: Graph, steps: Steps, by_operator: bool
) -> tuple[Pieces, list[Label]]:
    """Host work has the name of the innermost call; device work its own, or its operator's.

    A label's one tag is the target by which a change names it.
    """
    events, tree, work = events_of(profile), call_tree(profile), device_work(profile)
    calls = host_work(profile, steps, *([Kind.OPERATOR] if by_operator else HOST_CALLS))
    start = TrackTime(events).starts(rows := rows_where(calls))
    cut = _Cutter(profile, graph, [start, start + events.duration[rows]])
    (track, since), until = np.divmod(cut.start, cut.axis.span), cut.end % cut.axis.span
    around = spans_around(events, calls, tree.parent, track.astype(np.int32), since, until)
    owner = np.arange(len(events), dtype=np.int32)
    if by_operator:
        owner[work.rows] = np.where(work.owner == NONE, work.rows, work.owner)
    named = np.append(nearest(tree.parent, around, calls), take(owner, cut.event))
    is_call = events.of_kind(*HOST_CALLS)[named] & (named != NONE)
    pieces, labels = cut.labelled(take(events.name, named), {"operator": is_call})
    return pieces, [_with_target(label) for label in labels]
