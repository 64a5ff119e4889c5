"""Joins the graphs of a job's ranks at their collectives."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.distributed.matching import Matching
from tensorboard_multiprof.analysis.structure.dependencies.graph import Edges
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s, Times


@dataclass(frozen=True)
class Joins:
    """A row for each rank's call of each collective that was matched."""

    join: Int64s
    node: Int64s
    wait: Times
    """Until the last rank had joined."""

    def __getitem__(self, chosen: Flags) -> Joins:
        return Joins(self.join[chosen], self.node[chosen], self.wait[chosen])


def joins_of(matching: Matching, nodes: Sequence[Indices]) -> Joins:
    """`nodes` are those of each member's calls."""
    found, count = [np.empty((3, 0), np.int64)], 0
    for group in matching.groups:
        for member, position in zip(group.members, group.position, strict=True):
            held = np.flatnonzero(position != NONE)
            wait = matching.calls[member]["duration"][position[held]] - group.transfer[held]
            found.append(np.stack([count + held, nodes[member][position[held]], wait]))
        count += len(group.transfer)
    return Joins(*np.hstack(found))


def unmatched_waits(matching: Matching, member: int) -> Times:
    """Judged by one rank: a call waited for as long as it outlasts the shortest of its size."""
    calls = matching.calls[member]
    alike = Groups(calls["kind"], np.unique(calls["size"], return_inverse=True)[1])
    shortest = calls["duration"][alike.largest(-calls["duration"])][alike.index]
    waits: Times = np.where(calls["size"] == NONE, 0, calls["duration"] - shortest)
    return waits


def _turns(
    joins: Joins, arrival: Int64s, bounds: Int64s
) -> tuple[list[tuple[int, int]], dict[int, int], Flags]:
    """Runs each graph until it needs a collective that another has yet to reach.

    Gives the stretches of nodes in an order that works, each join's place among them, and the rows
    that had to be let through alone, as the ranks wait for one another in a circle.
    """
    count = len(joins.node)
    node = np.append(arrival, joins.node)
    order = np.argsort(node, kind="stable")
    borders = np.searchsorted(node[order], bounds).tolist()
    stops, nodes, join_of = order.tolist(), node[order].tolist(), joins.join.tolist()
    missing = np.bincount(joins.join).tolist()
    cursor, done = borders[:-1], bounds[:-1].tolist()
    stretches: list[tuple[int, int]] = []
    place: dict[int, int] = {}
    alone = np.zeros(count, bool)
    ready, blocked = deque(range(len(cursor))), defaultdict[int, list[int]](list)
    while ready or blocked:
        if not ready:
            graph = (graphs := blocked[join := next(iter(blocked))]).pop()
            if not graphs:
                del blocked[join]
            alone[stops[cursor[graph]] - count] = True
            cursor[graph] += 1
            ready.append(graph)
        graph = ready.popleft()
        while (at := cursor[graph]) < borders[graph + 1]:
            join = join_of[stops[at] % count]
            if stops[at] < count:
                missing[join] -= 1
                if not missing[join]:
                    ready.extend(blocked.pop(join, ()))
            elif missing[join] or join not in place:
                stretches.append((done[graph], nodes[at]))
                done[graph] = nodes[at]
                if missing[join]:
                    blocked[join].append(graph)
                    break
                place[join] = len(stretches)
                stretches.append((0, 0))
            cursor[graph] += 1
        else:
            stretches.append((done[graph], int(bounds[graph + 1])))
    return stretches, place, alone


def joined(edges: Edges, joins: Joins, bounds: Int64s) -> tuple[Edges, Joins]:
    """The edges with a node for each join, numbered from `bounds[-1]`, and the joins that hold.

    `edges` are those of all the graphs, whose nodes lie between `bounds`.
    """
    if not len(joins.node):
        return edges, joins
    size = int(bounds[-1])
    # A collective's node has one edge, from the node at which its rank arrives.
    own = np.searchsorted(edges.target, joins.node)
    arrival = edges.source[own].astype(np.int64)
    stretches, place, alone = _turns(joins, arrival, bounds)
    turn = np.full(size + int(joins.join.max()) + 1, len(stretches))
    for number, (start, end) in enumerate(stretches):
        turn[start:end] = number
    turn[size + np.array(list(place), np.int64)] = list(place.values())
    held = joins[~alone]
    slack, nothing = edges.slack.copy(), np.zeros(len(joins.node) + len(held.node), np.int64)
    # A batch for several peers waits for the last of them.
    np.maximum.at(slack, own[~alone], held.wait)
    leeway = slack[own[~alone]] - held.wait
    every = Edges(
        source=np.concatenate([edges.source, arrival, size + held.join]).astype(np.int32),
        target=np.concatenate([edges.target, size + joins.join, held.node]).astype(np.int32),
        slack=np.concatenate([slack, joins.wait, leeway]),
        lag=np.append(edges.lag, nothing),
        wait=np.append(edges.wait, nothing.astype(np.uint8)),
    )
    return every[np.argsort(turn[every.target] * len(turn) + every.target, kind="stable")], held
