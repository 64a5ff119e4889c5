"""The graph's columns, and the replay.

A node waits for all its sources and then does its work. An edge keeps its slack: how much later its
source could have ended without holding up its target. A replay therefore computes shifts from the
recorded times. It needs no common clock, and without a change every shift is zero.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.model import NONE, Flags, Indices, Times

Shifts: TypeAlias = NDArray[np.float64]
"""Nanoseconds later than recorded."""


class Work(IntEnum):
    NOTHING = 0
    """The node only gathers dependencies."""
    HOST = 1
    DEVICE = 2
    COLLECTIVE = 3
    LOADER_WORKERS = 4


class Wait(IntEnum):
    """The edges that a replay can leave out."""

    ALWAYS = 0
    READ = 1
    """A blocking call waits for the device."""
    UPLOAD = 2
    """The same, for the sake of a copy to the device."""
    BACKLOG = 3
    """For work from before the first step."""


@dataclass(frozen=True)
class Edges:
    """Sorted so that all the edges into a node come before any edge out of it."""

    source: Indices
    target: Indices
    slack: Times
    lag: Times
    """What passes from the source's end to the target's work where this edge decides."""
    wait: NDArray[np.uint8]

    def __getitem__(self, chosen: NDArray[Any]) -> Edges:
        return Edges(*(column[chosen] for column in vars(self).values()))

    def replay(self, extra: Shifts) -> Shifts:
        """When each node ends, if its work takes `extra` longer."""
        shifts = extra.copy()
        shifts[self.target] = -np.inf
        # Each result needs the one before, so NumPy cannot do this. Views spare lists of objects.
        shift = shifts.data
        gains = extra[self.target] - self.slack
        for source, target, gain in zip(
            self.source.data, self.target.data, gains.data, strict=True
        ):
            if (value := shift[source] + gain) > shift[target]:
                shift[target] = value
        return shifts

    def path_to(self, node: int, extra: Shifts, shifts: Shifts) -> Edges:
        """The edges that decide when the node ends, in order of time."""
        deciding = shifts[self.source] + (extra[self.target] - self.slack) == shifts[self.target]
        edges = np.flatnonzero(deciding)[::-1]
        into = np.full(len(shifts), NONE, np.int64)
        into[self.target[edges]] = edges
        path, edge_into, source = [], into.data, self.source.data
        while (edge := edge_into[node]) != NONE:
            path.append(edge)
            node = source[edge]
        return self[np.array(path[::-1], np.int64)]


@dataclass(frozen=True)
class Graph:
    """The nodes of one profile, in an order in which every edge leads forward."""

    work: NDArray[np.uint8]
    event: Indices
    """The device work or collective that a node stands for, or NONE."""
    track: Indices
    process: Indices
    """Numbered in the order of the tracks. For device work, the one that launched it."""
    begin: Times
    end: Times
    counted: Flags
    """It is work of a whole step or, without steps, of the span. Changes apply to no other."""
    step: Indices
    edges: Edges
    finish: int
    """The node at which the last whole step ends."""
    host_finish: int
    """The node at which its mark ends, or NONE."""
    handovers: Intervals
    """When a thread waits for another, in track time."""
    background_threads: int
    """Those that work beside their process's main thread. No thread waits for them."""
    contradictions: int
    """Dependencies that were left out, since they would close a cycle."""


def path_weights(lag: Times, work: Times, windows: Intervals) -> tuple[Times, Times]:
    """How much of each lag and each node's work lies in the windows, which end with the path.

    The first lag reaches back without end, so that the times add up to the windows' length.
    """
    work = np.maximum(work + np.minimum(lag, 0), 0)
    length = np.maximum(lag, 0) + work
    end = windows.end[-1] - (length.sum() - np.cumsum(length))
    start = end - length
    start[:1] = np.minimum(start[:1], windows.start[0])
    return windows.time_within(start, end - work), windows.time_within(end - work, end)
