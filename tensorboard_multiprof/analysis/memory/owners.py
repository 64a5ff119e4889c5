"""The operator and module that each allocation was made for, and those alive at the peak."""

from __future__ import annotations

from collections.abc import Callable

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import operator_labels, with_role
from tensorboard_multiprof.analysis.memory.ledger import Window
from tensorboard_multiprof.analysis.modules.tree import module_tree
from tensorboard_multiprof.analysis.structure.frames import spans_around
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_bytes
from tensorboard_multiprof.knowledge.roles import Role, operator_label
from tensorboard_multiprof.model import NONE, Events, Indices, Int64s, Notice, Profile, Times

NO_OPERATOR = "(outside operators)"
NO_MODULE = "(outside modules)"


FROM_BEFORE = "(allocated before the recording)"
RELEASED_FROM_BEFORE = "(released, but allocated before the recording)"
UNTRACED = "(allocated before the recording, or release not recorded)"

_MAX_HOLDERS = 1000


def callers(profile: Profile, innermost: Indices) -> Indices:
    """Nearly every allocation is made by `aten::empty`; this is the operator that wanted it.

    That is the outermost of the `aten::` operators around it. Where that one only allocates, it
    is the operator or range around that, unless this is a whole step.
    """
    tree, found = call_tree(profile), innermost.copy()
    is_tensor_operator = with_role(profile, Role.TENSOR_OPERATOR)
    rising = rows_where(found != NONE)
    rising = rising[is_tensor_operator[found[rising]]]
    while len(rising):
        above = tree.parent[found[rising]]
        wider = (above != NONE) & is_tensor_operator[above]
        rising = rising[wider]
        found[rising] = above[wider]
    bare = rows_where(found != NONE)
    bare = bare[with_role(profile, Role.TENSOR_ALLOCATION)[found[bare]]]
    above = tree.parent[found[bare]]
    is_step = with_role(profile, Role.PROFILER_STEP)
    wider = (above != NONE) & tree.is_operator[above] & ~is_step[above]
    found[bare[wider]] = above[wider]
    return found


def operator_name(events: Events, event: int) -> str:
    return NO_OPERATOR if event == NONE else operator_label(events.name_of(event))


class ModulesAt:
    """For moments on threads: a key for the module and pass that each works for."""

    def __init__(self, profile: Profile, events: Events, track: Indices, time: Times) -> None:
        self._tree = tree = module_tree(profile)
        self._names: dict[int, str] = {NONE: NO_MODULE}
        self.recorded = len(tree.paths) > 0
        self.span = spans_around(events, tree.node != NONE, tree.around, track, time, time)
        self.key = np.full(len(time), NONE, np.int64)
        inside = self.span[self.span != NONE]
        self.key[self.span != NONE] = 2 * tree.node[inside] + tree.is_backward[inside]

    def name(self, position: int) -> str | None:
        key = int(self.key[position])
        if key not in self._names:
            node, backward = divmod(key, 2)
            self._names[key] = self._tree.path(node) + (" (backward)" if backward else "")
        return self._names[key] if self.recorded else None


class PeakHolder(msgspec.Struct, kw_only=True):
    """An operator or a module, and what it allocated that is alive at the peak."""

    name: str
    device: str
    size_bytes: int
    share: float | None = None
    allocations: int | None = None
    event: int | None = None
    """The call that made the largest of them."""


class Peak:
    """The holders' sizes add up to the peak, unless `warnings` says why not."""

    def __init__(self, profile: Profile, events: Events, window: Window) -> None:
        self._ledger = ledger = window.ledger
        peak = window.peak
        self._level = int(ledger.allocated[peak])
        partner = ledger.partner[:peak]
        held = (ledger.size[:peak] > 0) & ((partner == NONE) | (partner >= peak))
        alive = rows_where(held & ~ledger.untraced[:peak])
        self._size = ledger.size[alive]
        self._rest = self._level - int(self._size.sum())
        self._rest_name = UNTRACED if ledger.untraced[:peak].any() else FROM_BEFORE

        self.warnings: list[Notice] = []
        if self._rest < 0 and ledger.basis == "relative":
            self._rest_name = RELEASED_FROM_BEFORE
        elif self._rest < 0:
            message = (
                f"On {ledger.device}, the allocations without a recorded release exceed the peak "
                f"by {format_bytes(-self._rest)}. Some were released on a thread that the "
                "profiler did not follow, so what is listed at the peak is too much."
            )
            self.warnings.append(Notice("releases-missing", message))
            self._rest = 0

        caller = callers(profile, ledger.operator[alive])
        label = np.full(len(caller), NONE, np.int64)
        label[caller != NONE] = operator_labels(events).index[events.name[caller[caller != NONE]]]
        self.operators = self._holders(label, caller, lambda at: operator_name(events, caller[at]))
        found = ModulesAt(profile, events, ledger.track[alive], ledger.time[alive])
        self.modules: list[PeakHolder] = []
        if found.recorded:
            self.modules = self._holders(found.key, found.span, lambda at: found.name(at) or "")

    def _holders(self, key: Int64s, event: Indices, name: Callable[[int], str]) -> list[PeakHolder]:
        device, groups = self._ledger.device, Groups(key)
        sizes, largest = groups.sum(self._size), groups.largest(self._size)
        order = np.argsort(-sizes, kind="stable")
        holders = [
            PeakHolder(
                name=name(largest[group]),
                device=device,
                size_bytes=int(sizes[group]),
                allocations=int(groups.counts[group]),
                event=None if event[largest[group]] == NONE else int(event[largest[group]]),
            )
            for group in order[:_MAX_HOLDERS]
        ]
        if self._rest:
            holders.append(PeakHolder(name=self._rest_name, device=device, size_bytes=self._rest))
        holders.sort(key=lambda holder: -holder.size_bytes)
        if len(others := order[_MAX_HOLDERS:]):
            holders.append(
                PeakHolder(
                    name=f"({len(others):,} smaller ones)",
                    device=device,
                    size_bytes=int(sizes[others].sum()),
                    allocations=int(groups.counts[others].sum()),
                )
            )
        whole = sum(max(holder.size_bytes, 0) for holder in holders)
        for holder in holders:
            holder.share = holder.size_bytes / whole if holder.size_bytes > 0 else None
        return holders
