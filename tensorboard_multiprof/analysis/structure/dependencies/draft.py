"""A graph under construction: lanes of nodes, and the edges between the lanes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tensorboard_multiprof.analysis.structure.dependencies.graph import Edges, Wait
from tensorboard_multiprof.model import NONE, Indices, Times

_ORDERING_ROUNDS = 32
_NODE = {"work": np.uint8} | dict.fromkeys(("event", "track", "step"), np.int32)


def _joined(parts: list[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


class Draft:
    def __init__(self) -> None:
        self._nodes: list[dict[str, NDArray[Any]]] = []
        self._edges: list[dict[str, NDArray[Any]]] = []
        self._lanes: list[slice] = []
        self._size = 0

    def add_lanes(self, begin: Times, end: Times, *, lag: int = 0, **columns: ArrayLike) -> Indices:
        """Adds nodes and gives their numbers. Neighbours of one track follow one another."""
        nodes = np.arange(self._size, self._size + len(begin), dtype=np.int32)
        part = {
            name: np.broadcast_to(columns.get(name, NONE), len(nodes)).astype(dtype)
            for name, dtype in _NODE.items()
        }
        self._nodes.append({"begin": begin, "end": end, **part})
        follows = part["track"][1:] == part["track"][:-1]
        self.add_edges(nodes[:-1][follows], nodes[1:][follows], lag)
        bounds = [self._size, *nodes[1:][~follows].tolist(), self._size + len(nodes)]
        self._lanes += map(slice, bounds, bounds[1:])
        self._size += len(nodes)
        return nodes

    def add_edges(
        self, source: ArrayLike, target: ArrayLike, lag: int = 0, wait: ArrayLike = Wait.ALWAYS
    ) -> None:
        """`lag` is the least that usually passes along them. Those with NONE are left out."""
        columns = np.broadcast_arrays(np.atleast_1d(source), target, lag, wait)
        known = (columns[0] != NONE) & (columns[1] != NONE)
        types = {"source": np.int32, "target": np.int32, "lag": np.int64, "wait": np.uint8}
        pairs = zip(types.items(), columns, strict=True)
        self._edges.append({name: column[known].astype(dtype) for (name, dtype), column in pairs})

    def nodes(self) -> dict[str, NDArray[Any]]:
        return _joined(self._nodes)

    def _order(self, time: Times, source: Indices, target: Indices) -> NDArray[np.intp]:
        """By time, but with each target after its source where ties or clocks say otherwise."""
        count = np.arange(len(time))
        time = time.copy()
        for _ in range(_ORDERING_ROUNDS):
            early = time[target] <= time[source]
            np.maximum.at(time, target[early], time[source[early]] + 1)
            for lane in self._lanes:
                time[lane] = np.maximum.accumulate(time[lane] - count[lane]) + count[lane]
            if not early.any():
                break
        return np.argsort(time, kind="stable")

    def sorted(self, nodes: dict[str, NDArray[Any]], time: Times) -> tuple[Indices, Edges, int]:
        """Each node's place in an order of dependency, the edges among the places, and how many
        edges fit no order."""
        edges = _joined(self._edges)
        source, target = edges["source"], edges["target"]
        place = np.empty(self._size, np.int32)
        place[self._order(time, source, target)] = np.arange(self._size)
        forward = np.flatnonzero(place[source] < place[target])
        forward = forward[np.argsort(place[target[forward]], kind="stable")]
        source, target = source[forward], target[forward]
        gap = nodes["begin"][target] - nodes["end"][source]
        slack = np.maximum(gap - edges["lag"][forward], 0)
        # The tightest edge into a node decided. What it does not explain is kept as its lag.
        least = np.full(self._size, np.iinfo(np.int64).max)
        np.minimum.at(least, target, slack)
        slack[slack == least[target]] = 0
        found = Edges(place[source], place[target], slack, gap - slack, edges["wait"][forward])
        return place, found, len(edges["source"]) - len(forward)
