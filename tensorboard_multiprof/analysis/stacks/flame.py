"""The boxes of a flame graph. Their number is bounded, however large the profile."""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.view import view
from tensorboard_multiprof.analysis.stacks.selection import (
    StackParameters,
    StackResult,
    WeightedTree,
    choose,
)
from tensorboard_multiprof.analysis.stacks.tree import BoxRole, StackTree
from tensorboard_multiprof.common.interning import Interner
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.search import matcher, searchable
from tensorboard_multiprof.model import NONE, Indices, Profile, Times

MAX_BOXES = 5000
MAX_LEVELS = 200
SMALLEST_PART = 1000
"""A box is at least this part of the one that fills the width."""

_KEY = re.compile(r"(\d{1,9})-(\d{1,9})-[0-9a-f]+")


class FlameParameters(StackParameters, frozen=True, kw_only=True):
    direction: Literal["top-down", "bottom-up"] = "top-down"
    zoom: str | None = None
    """The key of the box that fills the width. One that names no box here is ignored."""
    find: str = ""


class FlameBox(msgspec.Struct, kw_only=True):
    name: int
    """Into `names` and `roles`."""
    parent: int
    """The position of an earlier box, or -1 for those that touch the trail."""
    key: str
    total_ns: int
    self_ns: int | None
    """Top-down only, as is `calls`."""
    calls: int | None
    folded_ns: int = 0
    """In boxes below it that are too small or too deep to be listed."""
    event: int | None


class Flame(StackResult, kw_only=True):
    whole_ns: int = 0
    shown_ns: int = 0
    """Of the last box of the trail, or else the whole."""
    folded_ns: int = 0
    """In boxes directly below the trail that are too small to be listed."""
    found_ns: int | None = None
    """Of the whole, the time in stacks with a name that holds every word to find."""
    names: list[str] = msgspec.field(default_factory=list)
    roles: list[BoxRole] = msgspec.field(default_factory=list)
    trail: list[FlameBox] = msgspec.field(default_factory=list)
    """The path from a root to the box zoomed into, or its last part."""
    boxes: list[FlameBox] = msgspec.field(default_factory=list)


@dataclass(frozen=True)
class _Level:
    """Boxes of one depth. `node` and `depth` together stand for a box's whole stack."""

    depth: int
    above: Indices
    """The position of each box's parent in the level before."""
    node: Indices
    """Top-down, the box's own node. Bottom-up, the heaviest in which one of its stacks ends."""
    shown: Indices
    """The node that gives the box its name."""
    total: Times
    below: Times
    """The part of the total that belongs to the next level."""


def _top_down(stacks: WeightedTree, trail: list[int]) -> Iterator[_Level]:
    """The levels of the trail, a box each, and then those below it."""
    paths, total = stacks.tree.paths, stacks.tree.paths.totals(stacks.own)

    def level(depth: int, above: Indices, nodes: Indices) -> _Level:
        return _Level(depth, above, nodes, nodes, total[nodes], total[nodes] - stacks.own[nodes])

    for depth, node in enumerate(trail):
        yield level(depth, np.zeros(1, np.int32), np.array([node], np.int32))
    width = int(total[trail[-1]] if trail else stacks.own.sum())
    nodes = np.array(trail[-1:] or [NONE], np.int32)
    for depth in range(len(trail), len(paths.level_start) - 1):
        children = np.arange(*paths.level_start[depth : depth + 2], dtype=np.int32)
        children = children[total[children] >= max(1, width / SMALLEST_PART)]
        children = children[np.isin(paths.parent[children], nodes)]
        if not len(children):
            return
        yield level(
            depth, np.searchsorted(nodes, paths.parent[children]).astype(np.int32), children
        )
        nodes = children


def _bottom_up(stacks: WeightedTree, trail: list[int]) -> Iterator[_Level]:
    """All stacks are walked upwards at once, and merged where their names so far agree."""
    paths = stacks.tree.paths
    leaf = rows_where(stacks.own > 0)
    at, above = leaf, np.zeros(len(leaf), np.int32)
    width, depth = int(stacks.own.sum()), 0
    while len(leaf):
        groups, weight = Groups(above, paths.label[at]), stacks.own[leaf]
        total, heaviest = groups.sum(weight), groups.largest(weight)
        if depth < len(trail):
            kept = paths.label[at[heaviest]] == paths.label[trail[depth]]
            width = int(total[kept].sum())
        else:
            kept = total >= width / SMALLEST_PART
        if not kept.any():
            return
        goes_on = paths.parent[at] != NONE
        below, first = groups.sum(weight * goes_on)[kept], heaviest[kept]
        yield _Level(depth, above[first], leaf[first], at[first], total[kept], below)
        goes_on &= kept[groups.index]
        above = (np.cumsum(kept, dtype=np.int32) - 1)[groups.index[goes_on]]
        leaf, at, depth = leaf[goes_on], paths.parent[at[goes_on]], depth + 1


def _key(tree: StackTree, node: int, depth: int, shown: int) -> str:
    """With a checksum of the name, since a link may be opened on another profile."""
    name = tree.names[tree.paths.label[shown]]
    return f"{node}-{depth}-{zlib.crc32(name.encode(errors='replace')) & 0xFFFFFF:x}"


def _path_to(stacks: WeightedTree, key: str | None, top_down: bool) -> list[int]:
    """The nodes that name the boxes from a root to the one with this key."""
    tree, found = stacks.tree, _KEY.fullmatch(key or "")
    if not found or (node := int(found[1])) >= len(tree.paths):
        return []
    depth, trail = int(found[2]), list(tree.paths.upwards(node))
    trail = trail[::-1] if top_down else trail[: depth + 1]
    weight = tree.paths.totals(stacks.own) if top_down else stacks.own
    return trail if weight[node] and key == _key(tree, node, len(trail) - 1, trail[-1]) else []


class _Boxes:
    def __init__(self, stacks: WeightedTree, top_down: bool) -> None:
        self._stacks, self._top_down = stacks, top_down
        self.labels = Interner[int]()

    def make(self, level: _Level, at: int, parent: int) -> FlameBox:
        """At first, all that lies below the box counts as folded."""
        tree, node, shown = self._stacks.tree, int(level.node[at]), int(level.shown[at])
        event = int(tree.longest_event[node])
        return FlameBox(
            name=self.labels[int(tree.paths.label[shown])],
            parent=parent,
            key=_key(tree, node, level.depth, shown),
            total_ns=int(level.total[at]),
            self_ns=int(self._stacks.own[node]) if self._top_down else None,
            calls=(int(tree.calls[node]) or None) if self._top_down else None,
            folded_ns=int(level.below[at]),
            event=None if event == NONE else event,
        )

    def largest(self, levels: list[_Level]) -> list[FlameBox]:
        """No box is larger than its parent, so the largest ones keep their parents."""
        totals = np.concatenate([np.empty(0, np.int64), *(level.total for level in levels)])
        kept = np.zeros(len(totals), bool)
        kept[np.argsort(-totals, kind="stable")[:MAX_BOXES]] = True
        boxes: list[FlameBox] = []
        positions, offset = {0: NONE}, 0
        for level in levels:
            above, positions = positions, {}
            chosen = np.flatnonzero(kept[offset : offset + len(level.total)])
            for at in chosen[np.argsort(-level.total[chosen], kind="stable")].tolist():
                positions[at] = len(boxes)
                boxes.append(box := self.make(level, at, above[int(level.above[at])]))
                if box.parent != NONE:
                    boxes[box.parent].folded_ns -= box.total_ns
            offset += len(level.total)
        return boxes


def _found_ns(stacks: WeightedTree, text: str) -> int:
    tree = stacks.tree
    matches = np.array(list(map(matcher(text), map(searchable, tree.names))), bool)
    return int(stacks.own[tree.paths.at_or_below(matches[tree.paths.label])].sum())


def add_boxes(result: Flame, stacks: WeightedTree, top_down: bool, zoom: str | None) -> None:
    trail = _path_to(stacks, zoom, top_down)
    walk = (_top_down if top_down else _bottom_up)(stacks, trail)
    levels = list(islice(walk, len(trail) + MAX_LEVELS))
    boxes = _Boxes(stacks, top_down)
    result.trail = [boxes.make(level, 0, NONE) for level in levels[: len(trail)][-MAX_LEVELS:]]
    result.boxes = boxes.largest(levels[len(trail) :])
    result.whole_ns = result.shown_ns = result.folded_ns = int(stacks.own.sum())
    for box in result.trail:
        result.shown_ns, result.folded_ns, box.folded_ns = box.total_ns, box.folded_ns, 0
    result.folded_ns -= sum(box.total_ns for box in result.boxes if box.parent == NONE)
    result.names = [stacks.tree.names[label] for label in boxes.labels]
    result.roles = [stacks.tree.roles[label] for label in boxes.labels]


@view("flame", "The boxes of a flame graph", command=False, stored=False)
def flame(profile: Profile, parameters: FlameParameters) -> Flame:
    result = Flame()
    if (stacks := choose(profile, parameters, result)) is None:
        return result
    add_boxes(result, stacks, parameters.direction == "top-down", parameters.zoom)
    if text := parameters.find.strip():
        result.found_ns = _found_ns(stacks, text)
    return result
