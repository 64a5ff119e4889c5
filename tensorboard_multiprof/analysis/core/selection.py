"""Picking events by kind, role, name and input shapes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.interning import Interner, intern
from tensorboard_multiprof.common.slices import by_slices, gather, is_any_of, slices_of
from tensorboard_multiprof.knowledge.roles import Role, operator_label
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, derived

HOST_CALLS = (Kind.OPERATOR, Kind.RUNTIME)


def events_of(profile: Profile) -> Events:
    """For callers that already know that the profile has events."""
    assert profile.events is not None
    return profile.events


class RoleSets(msgspec.Struct, frozen=True):
    """A trace has few distinct sets of roles, so a role is a test of one narrow column."""

    number: NDArray[Any]
    """Of each event's set."""
    with_role: dict[str, list[int]]
    """For the name of each Role that any event has, the sets that hold it."""


@derived
def role_sets(profile: Profile) -> RoleSets:
    events = events_of(profile)
    shape = (len(Kind), len(events.names))
    key = by_slices(lambda k, n: k * np.int32(shape[1]) + n, events.kind, events.name)
    is_used = np.zeros(shape, bool)
    for part in slices_of(key):
        is_used.put(part, True)
    roles_of = defaultdict[tuple[int, int], list[str]](list)
    for kind in Kind:
        used = {name: events.names[name] for name in np.flatnonzero(is_used[kind]).tolist()}
        for role in (role for role in Role if used and kind in role.kinds):
            for name in compress(used, map(role.pattern.search, used.values())):
                roles_of[kind, name].append(role.name)
    sets: Interner[tuple[str, ...]] = Interner({(): 0})
    table = np.zeros(shape, np.int32)
    holding = defaultdict[str, list[int]](list)
    for place, roles in roles_of.items():
        table[place] = sets[tuple(roles)]
    for number, role_names in enumerate(sets):
        for role_name in role_names:
            holding[role_name].append(number)
    return RoleSets(gather(table.astype(np.min_scalar_type(len(sets))).ravel(), key), dict(holding))


def with_role(profile: Profile, *roles: Role) -> Flags:
    """A flag for each event: it has any of these roles."""
    events, sets = events_of(profile), role_sets(profile)
    numbers = {number for role in roles for number in sets.with_role.get(role.name, ())}
    mask = is_any_of(sets.number, numbers)
    if Role.COLLECTIVE_KERNEL in roles:
        mask |= with_collective_arguments(events) & events.of_kind(Kind.KERNEL)
    return mask


def with_collective_arguments(events: Events) -> Flags:
    """A kernel that has them communicates, whatever its name."""
    has_them = np.array([details.collective is not None for details in events.detail_table])
    return gather(has_them, events.details) if has_them.any() else np.zeros(len(events), bool)


def take(column: NDArray[Any], rows: Indices, missing: int = NONE) -> NDArray[Any]:
    """`column[rows]`, with `missing` for each row that is NONE."""
    return np.where(rows == NONE, missing, column[rows])


class Labels(msgspec.Struct, frozen=True):
    index: Indices
    """Into `texts`, for each entry of the table that was labelled."""
    texts: Sequence[str | None]

    def equal(self, column: Indices, text: str | None) -> Flags:
        """For each value of a column that points into that table, whether it has this label."""
        matches: Flags = np.array([label == text for label in self.texts], bool)[self.index]
        return matches[column]


def operator_labels(events: Events) -> Labels:
    """Labels for `Events.name`."""
    return Labels(*intern(operator_label(name) for name in events.names))


def shape_labels(events: Events) -> Labels:
    """Labels for `Events.details`."""
    return Labels(*intern(details.shapes for details in events.detail_table))
