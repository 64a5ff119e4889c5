"""Merging the items of a forest that are reached by the same labels from a root."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tensorboard_multiprof.analysis.core.groups import stable_order
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import NONE, Flags, Indices, Int64s


@dataclass(frozen=True)
class Paths:
    """A node for each distinct path. Nodes are numbered by depth, so parents come first."""

    parent: Indices
    label: Indices
    level_start: list[int]
    """The first node of each depth, and then the number of nodes."""

    def __len__(self) -> int:
        return len(self.parent)

    def below_roots(self) -> list[slice]:
        """The nodes of each depth but the first."""
        return [slice(*bounds) for bounds in pairwise(self.level_start[1:])]

    def depths(self) -> Indices:
        sizes = np.diff(self.level_start)
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def totals(self, own: Int64s) -> Int64s:
        """Each node's value with those of its descendants."""
        total = own.copy()
        for level in reversed(self.below_roots()):
            np.add.at(total, self.parent[level], total[level].copy())
        return total

    def at_or_below(self, flagged: Flags) -> Flags:
        reached = flagged.copy()
        for level in self.below_roots():
            reached[level] |= reached[self.parent[level]]
        return reached

    def upwards(self, node: int) -> Iterator[int]:
        """A node and then its ancestors."""
        while node != NONE:
            yield node
            node = int(self.parent[node])


def ancestor_counts(parent: Indices) -> Indices:
    """Each item's depth. Pointer doubling keeps the passes few, even for deep stacks."""
    above = parent.copy()
    depth: Indices = (above != NONE).astype(np.int32)
    waiting = rows_where(above != NONE)
    while len(waiting):
        reached = above[waiting]
        depth[waiting] += depth[reached]
        above[waiting] = above[reached]
        waiting = waiting[above[waiting] != NONE]
    return depth


def merge_paths(parent: Indices, label: Indices) -> tuple[Paths, Indices]:
    """The paths, and each item's node. Items labelled NONE are left out and must be childless."""
    node = np.full(len(parent), NONE, np.int32)
    items = rows_where(label != NONE)
    depth = ancestor_counts(parent)[items]
    sizes = np.bincount(depth)
    items = items[stable_order(depth)]
    del depth
    width = int(label.max(initial=0)) + 1
    keys, level_start = [np.empty(0, np.int64)], [0]
    for first, last in pairwise([0, *np.cumsum(sizes).tolist()]):
        level = items[first:last]
        above = node[parent[level]] if first else np.full(len(level), NONE)
        pair = (above.astype(np.int64) + 1) * width + label[level]
        distinct, inverse = np.unique(pair, return_inverse=True)
        node[level] = inverse + level_start[-1]
        keys.append(distinct)
        level_start.append(level_start[-1] + len(distinct))
    parents, labels = np.divmod(np.concatenate(keys), width)
    return Paths((parents - 1).astype(np.int32), labels.astype(np.int32), level_start), node
