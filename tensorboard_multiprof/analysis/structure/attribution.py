"""Which launch, and which operator, each piece of device work came from."""

from __future__ import annotations

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest, roll_up
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    DEVICE_WORK,
    NONE,
    Flags,
    Indices,
    Kind,
    Profile,
    Times,
    derived,
    look_up,
)


class DeviceWork(msgspec.Struct, frozen=True):
    """Three columns of event rows, with an entry for each piece of device work."""

    rows: Indices
    launch: Indices
    """The runtime call that launched it, or NONE."""
    owner: Indices
    """The operator that it belongs to, or NONE: then it is unattributed."""

    @property
    def origin(self) -> Indices:
        """The host call that places it in a step, phase or module: its launch, else its owner."""
        return np.where(self.launch == NONE, self.owner, self.launch)

    def launched_by(self, calls: Flags) -> Flags:
        """For each piece, whether its origin is among the flagged events."""
        within: Flags = take(calls, self.origin, False)
        return within


@derived
def device_work(profile: Profile) -> DeviceWork:
    events = events_of(profile)
    rows = rows_where(events.of_kind(*DEVICE_WORK))
    correlation = events.correlation[rows]
    launch = events.calls_with(correlation)
    if not len(rows) or not events.of_kind(Kind.OPERATOR).any():
        return DeviceWork(rows, launch, np.full(len(rows), NONE, np.int32))
    tree = call_tree(profile)
    owner = nearest(tree.parent, launch, tree.is_operator)

    # Some torch versions repeat the correlation as the external id, where it names no operator.
    external_id = events.external_id[rows]
    is_other = (external_id != NONE) & (external_id != take(events.external_id, owner))
    if len(retry := rows_where(is_other)):
        operators = rows_where(events.of_kind(Kind.OPERATOR) & (events.external_id != NONE))
        named = look_up(operators, events.external_id[operators], external_id[retry])
        named = nearest(tree.parent, named, tree.is_operator)
        around, call = owner[retry], launch[retry]
        # Clocks can put a launch a few microseconds outside the operator that made it.
        is_deeper = (call != NONE) & (events.track[named] == events.track[call])
        is_deeper &= events.start[named] <= events.ends(call)
        is_deeper &= events.start[call] <= events.ends(named)
        is_deeper &= (around == NONE) | (events.duration[named] < events.duration[around])
        is_only_clue = (around == NONE) & (external_id[retry] != correlation[retry])
        owner[retry] = np.where((named != NONE) & (is_deeper | is_only_clue), named, around)
    return DeviceWork(rows, launch, owner)


def main_stream(profile: Profile, rows: Indices) -> Flags:
    """Of this device work, the compute on the stream that has most. Else all on the busiest."""
    events = events_of(profile)
    counts = events.of_kind(Kind.KERNEL, Kind.GRAPH)[rows]
    counts &= ~with_role(profile, Role.COLLECTIVE_KERNEL)[rows]
    counts |= not counts.any()
    time = np.bincount(events.track[rows[counts]], events.duration[rows[counts]] + 1)
    chosen: Flags = counts & (events.track[rows] == time.argmax())
    return chosen


def device_total_times(profile: Profile) -> Times:
    """For every operator, the time of the device work of itself and the operators inside it."""
    work = device_work(profile)
    return roll_up(call_tree(profile).parent, work.owner, events_of(profile).duration[work.rows])
