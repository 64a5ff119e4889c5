"""Picking events by kind, role, name and input shapes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.knowledge.roles import Role, operator_label
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, Profile, derived

HOST_CALLS = (Kind.OPERATOR, Kind.RUNTIME)


def events_of(profile: Profile) -> Events:
    """For callers that already know that the profile has events."""
    assert profile.events is not None
    return profile.events


@derived
def name_roles(profile: Profile) -> dict[str, Indices]:
    """For the name of each Role, the entries of `Events.names` that have it."""
    events = events_of(profile)
    is_used = np.zeros((len(Kind), len(events.names)), bool)
    is_used[events.kind, events.name] = True
    found = {}
    for role in Role:
        used = np.flatnonzero(is_used[list(role.kinds)].any(axis=0)).tolist()
        search = role.pattern.search
        found[role.name] = np.array([name for name in used if search(events.names[name])], np.int32)
    return found


def with_role(profile: Profile, *roles: Role) -> Flags:
    """A flag for each event: it has any of these roles."""
    events = events_of(profile)
    mask = np.zeros(len(events), bool)
    for role in roles:
        if len(names := name_roles(profile)[role.name]):
            matching = np.zeros(len(events.names), bool)
            matching[names] = True
            mask |= matching[events.name] & events.of_kind(*role.kinds)
    if Role.COLLECTIVE_KERNEL in roles:
        mask |= with_collective_arguments(events) & events.of_kind(Kind.KERNEL)
    return mask


def with_collective_arguments(events: Events) -> Flags:
    """A kernel that has them communicates, whatever its name."""
    has_them = np.array([details.collective is not None for details in events.detail_table])
    flags: Flags = has_them[events.details]
    return flags


def take(column: NDArray[Any], rows: Indices, missing: int = NONE) -> NDArray[Any]:
    """`column[rows]`, with `missing` for each row that is NONE."""
    return np.where(rows == NONE, missing, column[rows])


def rows_where(mask: Flags) -> Indices:
    return np.flatnonzero(mask).astype(np.int32)


@dataclass(frozen=True)
class Labels:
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
