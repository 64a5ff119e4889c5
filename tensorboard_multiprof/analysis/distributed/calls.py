"""The collectives that one rank ran: what each was, in which group, and how large."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import (
    events_of,
    take,
    with_collective_arguments,
    with_role,
)
from tensorboard_multiprof.analysis.distributed.purposes import (
    Purpose,
    calling_events,
    pipeline_group,
    purposes_of,
)
from tensorboard_multiprof.analysis.distributed.routes import routes_of
from tensorboard_multiprof.analysis.distributed.summary import (
    CALL,
    KEPT_SLOWEST,
    CallKind,
    SlowCall,
)
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.collectives import (
    COLLECTS_PIECES,
    POINT_TO_POINT,
    UNNAMED,
    collective_name,
    element_bytes,
)
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name
from tensorboard_multiprof.knowledge.parallelism import (
    Parallelism,
    collective_parallelism,
    described_parallelism,
)
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Collective,
    Details,
    Facts,
    Flags,
    Indices,
    Kind,
    Profile,
    Times,
)

# More than any message, and small enough that sums of sizes stay within 64 bits.
_IMPOSSIBLE_BYTES = 1 << 42

_NAME_LENGTH = 200


class _Description(NamedTuple):
    """What calls of one kind share."""

    name: str
    group: str | None
    group_name: str | None
    group_ranks: str | None
    description: str | None
    group_size: int | None
    parallelism: Parallelism | None
    is_inferred: bool
    size_class: int | None


def _first_input_bytes(details: Details) -> int | None:
    try:
        shape = msgspec.json.decode(details.shapes or "")[0]
        dtype = msgspec.json.decode(details.input_types or "")[0]
        elements = math.prod(msgspec.convert(shape, list[int]))
        width = element_bytes(msgspec.convert(dtype, str))
    except (msgspec.DecodeError, IndexError):
        return None
    return width and elements * width


def _size(
    name: str, arguments: Collective, launcher: Details, group_size: int | None
) -> int | None:
    """The whole array, as nccl-tests counts it: what is gathered, not one rank's piece of it."""
    if name == "barrier":
        return None
    width = element_bytes(arguments.dtype)
    if width and arguments.elements_in is not None:
        if name == "all_to_all":
            return arguments.elements_in * width
        return max(arguments.elements_in, arguments.elements_out or 0) * width
    size = _first_input_bytes(launcher)
    if name in COLLECTS_PIECES:
        return size * group_size if size and group_size else None
    return size


def _only_group_size(facts: Facts, on_host: bool) -> int | None:
    """The size of a collective's group, where the job has groups of no other size."""
    # NCCL launches no kernel for a group of one rank, but gloo still records its calls.
    sizes = [size for size in facts.group_sizes if size > 1 or on_host]
    if len(sizes) == 1:
        return sizes[0]
    return 2 if facts.world_size == 2 and not sizes else None


def _describe(
    own_name: str,
    launcher_name: str,
    launcher: Details,
    arguments: Collective,
    purpose: Purpose,
    facts: Facts,
) -> tuple[_Description, int]:
    """With the size in bytes, or NONE."""
    # Prefer the host's names: all_to_all runs as SendRecv, and RCCL has one kernel for everything.
    spellings = (arguments.name, launcher_name, short_kernel_name(own_name))
    name = next(filter(None, map(collective_name, spellings)), UNNAMED)
    on_host = Role.HOST_COLLECTIVE.matches(own_name)
    listed = (group.description for group in facts.process_groups if group.name == arguments.group)
    description = arguments.group_description or next(listed, None)
    recorded = described_parallelism(description)
    if (own := purpose.group) and arguments.group is None:
        description = own.description
        arguments = msgspec.structs.replace(
            arguments, group=own.name, group_size=own.size, group_ranks=own.ranks
        )
    group_size = arguments.group_size or _only_group_size(facts, on_host)
    group = (
        f"{arguments.group} {arguments.group_ranks}"[:_NAME_LENGTH]
        if arguments.group or arguments.group_ranks
        else None
    )
    size = _size(name, arguments, launcher, group_size)
    if size is None or not 0 <= size < _IMPOSSIBLE_BYTES:
        size = NONE
    texts = (arguments.group, arguments.group_ranks, description)
    group_name, group_ranks, description = (text and text[:_NAME_LENGTH] for text in texts)
    return _Description(
        name=name,
        group=group,
        group_name=group_name,
        group_ranks=group_ranks,
        description=description,
        group_size=group_size,
        parallelism=recorded or collective_parallelism(name) or purpose.parallelism,
        is_inferred=not recorded,
        size_class=None if size == NONE else size.bit_length(),
    ), size


def _origins(profile: Profile, rows: Indices) -> tuple[Indices, Indices, Indices, Indices]:
    """For each collective, the events that issued it, own it, name it and hold its arguments."""
    events = events_of(profile)
    issuer, owner = rows.copy(), rows.copy()
    on_device = events.kind[rows] == Kind.KERNEL
    if on_device.any():
        work = device_work(profile)
        position = np.searchsorted(work.rows, rows[on_device])
        owner[on_device] = work.owner[position]
        issuer[on_device] = work.origin[position]
    parent = call_tree(profile).parent
    launcher = nearest(parent, owner, with_role(profile, Role.COLLECTIVE_LAUNCHER))
    has_arguments = with_collective_arguments(events)
    holder = nearest(parent, owner, has_arguments & events.of_kind(Kind.OPERATOR))
    return issuer, owner, launcher, np.where(has_arguments[rows], rows, holder)


def _blocked_from(profile: Profile, rows: Indices) -> Times:
    """When the thread began to wait for each send or receive.

    gloo records one until the thread has waited for it, which may be long after it was done.
    """
    events = events_of(profile)
    start, end = events.start[rows], events.ends(rows)
    on_host = with_role(profile, Role.HOST_COLLECTIVE)
    operators = events.of_kind(Kind.OPERATOR) & ~on_host
    for track in np.unique(events.track[rows[on_host[rows]]]).tolist():
        own = events.track[rows] == track
        worked = np.sort(np.append(0, events.ends(rows_where(operators & (events.track == track)))))
        start[own] = np.maximum(start[own], worked[np.searchsorted(worked[1:], end[own])])
    return start


@dataclass(frozen=True)
class Calls:
    kinds: list[CallKind]
    table: NDArray[np.void]
    """Every call, in the order of issue."""
    routes: NDArray[np.void]
    slowest: list[SlowCall]
    events: Indices
    """The row of each call in the whole file."""
    blocked: Intervals
    """When it waits in sends and receives that may be a pipeline's."""


def collective_calls(
    profile: Profile,
    rows: Indices,
    counts: Flags,
    steps: Steps,
    computing: Intervals,
    event_ids: Indices,
) -> Calls:
    """Of the rows that count. It takes the others too to tell their groups and peers.

    `event_ids` are the rows that these calls have in the whole file.
    """
    events = events_of(profile)
    issuer, owner, launcher, holder = _origins(profile, rows)
    purpose_of, purposes = purposes_of(profile, rows, owner)

    keys = [
        purpose_of,
        events.name[rows],
        take(events.name, launcher),
        take(events.details, launcher, 0),
        take(events.details, holder, 0),
    ]
    alike = Groups(*keys)
    one_of_each = alike.largest(events.duration[rows])
    descriptions = [
        _describe(
            events.names[own],
            "" if launcher_name == NONE else events.names[launcher_name],
            events.detail_table[inputs],
            events.detail_table[arguments].collective or Collective(),
            purposes[purpose],
            profile.facts,
        )
        for purpose, own, launcher_name, inputs, arguments in zip(
            *(key[one_of_each].tolist() for key in keys), strict=True
        )
    ]
    kind_of, kinds = intern([description for description, _ in descriptions])
    size = np.array([size for _, size in descriptions])[alike.index]
    # A call that runs as several kernels moves its bytes once.
    by_launcher = Groups(launcher)
    pieces = np.where(launcher == NONE, 1, by_launcher.counts[by_launcher.index])

    # A kernel without a launch, among others that have one, was issued before the recording.
    unlaunched = events.start[rows] if (issuer == NONE).all() else NONE
    issued = np.where(issuer == NONE, unlaunched, events.start[issuer])
    calls = np.empty(len(rows), CALL)
    calls["kind"] = kind_of[alike.index]
    # A collective on a thread of its own often begins after the range that called it has ended.
    called = events.start[calling_events(profile, rows, rows)]
    calls["step"] = steps.at_host_time(np.minimum(issued, called) if steps.is_range else issued)
    calls["size"] = np.where(size == NONE, NONE, size // pieces)
    calls["end"] = events.ends(rows)
    calls["duration"] = events.duration[rows]
    calls["hidden"] = computing.time_during(events, rows)

    order = np.lexsort((events.start[rows], issued))
    is_direct = np.array([key.name in POINT_TO_POINT for key in kinds])[calls["kind"]]
    at = order[is_direct[order]]
    group = pipeline_group(profile)
    routes = routes_of(events, rows[at], issued[at], keys[-1][at], group.ranks if group else None)
    routes = routes[counts[at][routes["call"]]]
    routes["call"] = (np.cumsum(counts[order]) - 1)[is_direct[order]][routes["call"]]

    order, at = order[counts[order]], at[counts[at]]
    calls, event_ids, direct = calls[order], event_ids[order], np.flatnonzero(is_direct[order])
    present, calls["kind"] = np.unique(calls["kind"], return_inverse=True)
    kinds = [kinds[kind] for kind in present]
    call_kinds = _kinds(kinds, calls, event_ids)
    slowest = _slowest(call_kinds, calls, event_ids, steps)

    start, end = _blocked_from(profile, rows[at]), calls["end"][direct]
    calls["duration"][direct] = end - start
    calls["hidden"][direct] = computing.time_within(start, end)
    may_be_staged = np.array([key.parallelism in (None, "pipeline") for key in kinds])
    staged = may_be_staged[calls["kind"][direct]]
    blocked = Intervals.covering(start[staged], end[staged]) - computing
    return Calls(call_kinds, calls, routes, slowest, event_ids, blocked)


def _kinds(keys: list[_Description], calls: NDArray[np.void], event_ids: Indices) -> list[CallKind]:
    by_kind = Groups(calls["kind"])
    sizes, totals = by_kind.sum(calls["size"]), by_kind.sum(calls["duration"])
    hidden = by_kind.sum(calls["hidden"])
    longest = by_kind.largest(calls["duration"])
    return [
        CallKind(
            **key._asdict(),
            calls=int(by_kind.counts[kind]),
            size_bytes=None if key.size_class is None else int(sizes[kind]),
            total_ns=int(totals[kind]),
            hidden_ns=int(hidden[kind]),
            longest_ns=int(calls["duration"][longest[kind]]),
            longest_event=int(event_ids[longest[kind]]),
        )
        for kind, key in enumerate(keys)
    ]


def _slowest(
    kinds: list[CallKind], calls: NDArray[np.void], event_ids: Indices, steps: Steps
) -> list[SlowCall]:
    positions = np.argsort(-calls["duration"], kind="stable")[:KEPT_SLOWEST]
    return [
        SlowCall(
            name=kinds[kind].name,
            step=None if step == NONE else steps.names[step][-100:],
            size_bytes=None if size == NONE else size,
            duration_ns=duration,
            hidden_ns=hidden,
            event=int(event_ids[position]),
            position=position,
        )
        for position, (kind, step, size, _, duration, hidden) in zip(
            positions.tolist(), calls[positions].tolist(), strict=True
        )
    ]
