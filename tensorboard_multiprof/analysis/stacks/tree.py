"""Stacks of any kind, merged into one tree."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.paths import Paths, merge_paths
from tensorboard_multiprof.common.interning import Interner
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Int64s, Times

BoxRole = Literal[
    "module", "backward", "operator", "runtime", "device", "user_code", "library", "group"
]
"""What a name stands for. `group` is a heading that we add, such as a thread."""


@dataclass(frozen=True)
class StackTree:
    paths: Paths
    names: list[str]
    """For each label of `paths`."""
    roles: list[BoxRole]
    calls: Int64s
    """For each node, as are the columns below. 0 where calls cannot be counted."""
    longest_event: Indices
    own: dict[str, Times]
    """Self time, never negative, for each weight that the profile has."""
    overlaps: int = 0
    """How many calls had more time in their children than they lasted."""

    def renamed(self, names: list[str]) -> StackTree:
        """With these names for the labels. Stacks that become equal are merged."""
        labels = BoxNames()
        label = np.array(list(map(labels.of, names, self.roles)), np.int32)
        paths, node = merge_paths(self.paths.parent, label[self.paths.label])
        groups = Groups(node)
        heaviest = groups.largest(self.paths.totals(self.own.get("host", self.calls)))
        own = {weight: groups.sum(times) for weight, times in self.own.items()}
        calls, event = groups.sum(self.calls), self.longest_event[heaviest]
        return StackTree(paths, labels.names, labels.roles, calls, event, own, self.overlaps)


class BoxNames:
    """Numbers for names, in the order in which they are first asked for."""

    def __init__(self) -> None:
        self._numbers = Interner[str]()
        self.roles: list[BoxRole] = []

    def of(self, name: str, role: BoxRole) -> int:
        if name not in self._numbers:
            self.roles.append(role)
        return self._numbers[name]

    @property
    def names(self) -> list[str]:
        return list(self._numbers)


class Forest:
    """Events with their parents and labels, and added items that are no events."""

    def __init__(self, events: Events, parent: Indices) -> None:
        self.events = events
        self.labels = BoxNames()
        self.parent = parent
        self.label = np.full(len(events), NONE, np.int32)
        self._added = Interner[tuple[int, int]]()

    def add(self, parent: int, name: str, role: BoxRole) -> int:
        """The item of this name below that parent. Its number follows those of the events."""
        return len(self.events) + self._added[parent, self.labels.of(name, role)]

    def merged(
        self, duration: Times, host_self: Times, work: Indices, counted: Flags | None
    ) -> StackTree:
        """`work` is the device work. The others have an entry for every event."""
        added = np.array(list(self._added), np.int32).reshape(-1, 2)
        parent, label = np.append(self.parent, added[:, 0]), np.append(self.label, added[:, 1])
        paths, node = merge_paths(parent, label)
        del parent, label
        size, rows = len(paths), rows_where(self.label != NONE)
        host_self[work] = 0
        overlaps = int((host_self[rows] < 0).sum())
        own = {}
        if len(work):
            own["device"] = sum_by(node[work], duration[work], size)
        if len(rows) > len(work):
            own["host"] = sum_by(node[rows], np.maximum(host_self[rows], 0), size)
        longest = rows[Groups(node[rows]).largest(duration[rows])]
        longest_event = np.full(size, NONE, np.int32)
        longest_event[node[longest]] = longest
        rows = rows if counted is None else rows[counted[rows]]
        calls = np.bincount(node[rows], minlength=size).astype(np.int64)
        labels = self.labels
        return StackTree(paths, labels.names, labels.roles, calls, longest_event, own, overlaps)
