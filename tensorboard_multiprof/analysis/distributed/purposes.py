"""What one rank's collectives are for, as far as the code that called them tells."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.structure.dependencies.streams import host_collectives
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.knowledge.collectives import POINT_TO_POINT, collective_name
from tensorboard_multiprof.knowledge.parallelism import (
    Parallelism,
    caller_parallelism,
    described_parallelism,
)
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Indices, ProcessGroup, Profile

_AGREEING_SHARE = 0.75


@dataclass(frozen=True)
class Purpose:
    parallelism: Parallelism | None = None
    group: ProcessGroup | None = None
    """For a call that does not record its own."""


def _described_groups(profile: Profile) -> dict[Parallelism, ProcessGroup | None]:
    """None where there are several of a kind."""
    found: dict[Parallelism, ProcessGroup | None] = {}
    for group in profile.facts.process_groups:
        if group.size > 1 and (kind := described_parallelism(group.description)):
            found[kind] = None if kind in found else group
    return found


def pipeline_group(profile: Profile) -> ProcessGroup | None:
    """The group of gloo's sends and receives, unless ring attention may have made them."""
    groups = _described_groups(profile)
    return None if "context" in groups else groups.get("pipeline")


def calling_events(profile: Profile, rows: Indices, owner: Indices) -> Indices:
    """For each collective, the call that handed it to another thread, or else its owner."""
    events, owner = events_of(profile), owner.copy()
    on_host, handed_over = host_collectives(
        profile, events.processes()[0], int(events.start.max()) + 1
    )
    chosen = np.isin(on_host, rows) & (handed_over != NONE)
    owner[np.searchsorted(rows, on_host[chosen])] = handed_over[chosen]
    return owner


def _callers(profile: Profile, rows: Indices, owner: Indices) -> Indices:
    """For each collective, the name of the innermost range around its call that tells something."""
    events, owner = events_of(profile), calling_events(profile, rows, owner)
    telling = with_role(profile, Role.PARALLEL_CALLER, Role.MESH_CALLER)
    return take(events.name, nearest(call_tree(profile).parent, owner, telling))


def purposes_of(profile: Profile, rows: Indices, owner: Indices) -> tuple[Indices, list[Purpose]]:
    """For each collective, its place in the list. `owner` is the operator that it belongs to."""
    events, groups = events_of(profile), _described_groups(profile)
    caller = _callers(profile, rows, owner)
    on_host = with_role(profile, Role.HOST_COLLECTIVE)[rows]
    thread = np.where(on_host, events.track[rows], NONE)
    alike = Groups(caller, thread, events.name[rows])
    first = alike.largest(events.duration[rows])
    callers = ["" if name == NONE else events.names[name] for name in caller[first].tolist()]
    kinds = [caller_parallelism(name) for name in callers]
    threads = thread[first].tolist()

    # DTensor does not record the mesh's dimension, but only one may be left for it.
    left = [kind for kind in groups if kind not in (*kinds, "pipeline")]
    for index, name in enumerate(callers):
        if len(left) == 1 and threads[index] != NONE and Role.MESH_CALLER.matches(name):
            kinds[index] = left[0]

    # gloo records no group, but each group has threads of its own.
    votes: dict[int, Counter[Parallelism]] = {own: Counter() for own in threads}
    for own, kind, count in zip(threads, kinds, alike.counts.tolist(), strict=True):
        if kind:
            votes[own][kind] += count

    def purpose(row: int, own: int, kind: Parallelism | None) -> Purpose:
        if own == NONE or not groups:
            return Purpose(kind)
        if collective_name(events.name_of(row)) in POINT_TO_POINT:
            group = pipeline_group(profile)
            return Purpose("pipeline" if group else None, group)
        for kind, count in votes[own].most_common(1):
            if count >= _AGREEING_SHARE * votes[own].total():
                return Purpose(kind, groups.get(kind))
        return Purpose()

    number, purposes = intern(list(map(purpose, rows[first].tolist(), threads, kinds)))
    return number[alike.index], purposes
