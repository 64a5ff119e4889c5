"""From a loaded snapshot to a profile."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, repeat
from typing import Any

import numpy as np

from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.errors import EmptyError
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NEVER,
    NONE,
    Blocks,
    Facts,
    Flags,
    Int64s,
    Notice,
    Profile,
    Segments,
    Snapshot,
    Times,
    Track,
)
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.model.profile import SNAPSHOT_SOURCE
from tensorboard_multiprof.readers.snapshot.history import (
    Action,
    History,
    joined_tables,
    lifetimes,
    memory_events,
    segment_changes,
)
from tensorboard_multiprof.readers.snapshot.records import (
    Budget,
    Invalid,
    Record,
    StackReader,
    integers,
    sizes,
    text,
    values,
)

_CUDA = 1
_MAX_DEVICES = 128
_LONGEST_US = 10**15
# Before releases had two events, they were called `free`.
_ACTIONS = {each.name.lower(): each.value for each in Action} | {
    "free": Action.FREE_REQUESTED.value
}
_STATES = ("active_allocated", "active_pending_free", "active_awaiting_free", "inactive")
_RECORD = "torch.cuda.memory._record_memory_history()"


def _is_private(records: Sequence[Record], key: str) -> Flags:
    return np.array([pool not in ((0, 0), [0, 0], 0, None) for pool in values(records, key)], bool)


def _held_segments(device: int, segments: list[Record]) -> Segments:
    return Segments(
        device=np.full(len(segments), device, np.int32),
        time=np.full(len(segments), NEVER),
        address=integers(segments, "address"),
        size=-sizes(segments, "total_size"),
        stream=integers(segments, "stream", 0),
        is_small=np.array([kind == "small" for kind in values(segments, "segment_type")], bool),
        is_private=_is_private(segments, "segment_pool_id"),
        is_expandable=np.array(list(map(bool, values(segments, "is_expandable"))), bool),
    )


def _held_blocks(
    device: int, segments: list[Record], stacks: StackReader, budget: Budget
) -> Blocks:
    each = [budget.records(segment.get("blocks"), "blocks") for segment in segments]
    blocks = [block for own in each for block in own]
    states, extent = values(blocks, "state"), sizes(blocks, "size")
    if not all(state in _STATES for state in states):
        raise Invalid("a block has an unknown state")
    # Blocks lie end to end, and old versions give no addresses for them.
    counts, before = np.array(list(map(len, each)), np.int64), np.append(0, np.cumsum(extent))
    first = np.cumsum(counts) - counts
    if (before[first + counts] - before[first] > sizes(segments, "total_size")).any():
        raise Invalid("a segment's blocks are larger than the segment")
    address = before[:-1] + np.repeat(integers(segments, "address") - before[first], counts)
    # Up to torch 2.0, a block's stack and requested size lie in a list of its own.
    origins = [(budget.records(b.get("history", []), "blocks") or [b])[0] for b in blocks]
    size = np.maximum(sizes(blocks, "requested_size", 0), sizes(origins, "real_size", 0))
    state = np.array(list(map(_STATES.index, states)), np.int32)
    used = np.flatnonzero(state != _STATES.index("inactive"))
    return Blocks(
        device=np.full(len(used), device, np.int32),
        address=address[used],
        size=np.where(size, np.minimum(size, extent), extent)[used],
        extent=extent[used],
        stack=stacks.column([origins[at] for at in used.tolist()]),
        start=np.zeros(len(used), np.int64),
        end=np.where(state[used] == 0, NEVER, 0),
        reusable=np.full(len(used), NEVER),
    )


def _history(entries: list[Record], time: Times, stacks: StackReader) -> History:
    """An action that this release does not know gets the number after the last."""
    names = values(entries, "action")
    if not set(map(type, names)) <= {str}:
        raise Invalid("an event has no action")
    action = np.fromiter(map(_ACTIONS.get, names, repeat(len(Action))), np.int32, len(names))

    def chosen(flags: Flags) -> list[Record]:
        return list(compress(entries, flags.tolist()))

    # A release has a stack too, which says nothing about what held the memory.
    stack, asks = np.full(len(action), NONE, np.int32), np.isin(action, (Action.ALLOC, Action.OOM))
    stack[asks] = stacks.column(chosen(asks))
    placed, sized = action < Action.OOM, action <= Action.OOM
    address, size = np.zeros((2, len(action)), np.int64)
    address[placed], size[sized] = integers(chosen(placed), "addr"), sizes(chosen(sized), "size")
    stream, free = np.zeros((2, len(action)), np.int64)
    is_private, rare = np.zeros(len(action), bool), action > Action.FREE_COMPLETED
    stream[rare] = integers(chosen(rare), "stream", 0)
    free[rare] = integers(chosen(rare), "device_free", NONE)
    is_private[rare] = _is_private(chosen(rare), "pool_id")
    return History(action, time, address, size, stream, stack, is_private, free)


def _clocks(stamps: list[Int64s]) -> tuple[int | None, list[Times]]:
    """The first stamp, if every event has one, and the times. Ties are a nanosecond apart."""
    known = np.concatenate([np.empty(0, np.int64), *stamps])
    is_timed = len(known) and known.min() >= 0 and 0 < known.max() - known.min() < _LONGEST_US
    origin = int(known.min()) if is_timed else None
    times = []
    for each in stamps:
        number = np.arange(1, len(each) + 1)
        since = 0 * number if origin is None else 1000 * (each - origin)
        times.append(np.maximum.accumulate(np.maximum(since - number, 0)) + number)
    return origin, times


def _steps(annotations: list[Record], origin: int | None, end: int) -> tuple[list[str], Times]:
    """Where each of the profiler's steps begins or, failing those, each of one optimizer's."""
    begun = [each for each in annotations if each.get("stage") == "START" and "name" in each]
    # One for each time, or references of two bytes would each cost a name.
    since, first = np.unique(integers(begun, "time_us", NONE) - (origin or 0), return_index=True)
    inside = (since >= 0) & (since <= end // 1000) & (origin is not None)
    named = [(text(begun[first[at]]["name"]), at) for at in np.flatnonzero(inside).tolist()]
    steps = [each for each in named if Role.PROFILER_STEP.matches(each[0])]
    updates = [each for each in named if Role.OPTIMIZER_STEP.matches(each[0])]
    steps = steps or [each for each in updates if each[0] == updates[-1][0]]
    return [name for name, _ in steps], 1000 * since[[at for _, at in steps]]


def _gaps(device: int, history: History, lost: Flags, reserved: Int64s) -> Iterator[Notice]:
    if lost.any():
        message = (
            f"On cuda:{device}, the history lacks the allocation or the release of "
            f"{counted(int(lost.sum()), 'block')}, so allocated memory may be wrong. "
            "Record without `skip_actions`."
        )
        yield Notice("history-partial", message)
    if reserved[0] == NONE:
        message = (
            f"On cuda:{device}, the segments cannot hold what the history allocates, so reserved "
            "memory and fragmentation are unknown."
        )
        yield Notice("history-partial", message)
    if unknown := int((history.action == len(Action)).sum()):
        message = f"On cuda:{device}, {counted(unknown, 'event')} of unknown kinds are left out."
        yield Notice("events-dropped", message)


def _labels(settings: Record) -> dict[str, str]:
    given = settings.get("PYTORCH_CUDA_ALLOC_CONF") or settings.get("PYTORCH_ALLOC_CONF")
    return {"Allocator settings": text(given)} if given else {}


def _notices(snapshot: Snapshot, labels: dict[str, str]) -> Iterator[Notice]:
    if not snapshot.has_history:
        message = (
            "The snapshot has no history, so it shows only the moment when it was taken, and the "
            f"job's peak may be higher. Call {_RECORD} first."
        )
        yield Notice("history-partial", message)
        return
    if not snapshot.has_times:
        message = "The history has no clock. Times count events: 1 ns stands for one event."
        yield Notice("history-untimed", message)
    if any(name in str(labels) for name in ("roundup_power2", "max_split_size")):
        message = (
            "The allocator's settings pad blocks by amounts that the history leaves out. "
            "Before its end, that padding counts as free memory."
        )
        yield Notice("history-partial", message)


def assemble(data: object, budget: Budget, file_name: str, rank: int | None) -> Profile:
    # `torch.cuda.memory_snapshot()` gives the segments alone.
    (root,) = budget.records([{"segments": data} if isinstance(data, list) else data], "parts")
    segments = budget.records(root.get("segments"), "segments")
    traces, owner = root.get("device_traces", []), integers(segments, "device", 0)
    if not isinstance(traces, list) or len(traces) > _MAX_DEVICES:
        raise Invalid("its histories are not one list for each device")
    if ((owner < 0) | (owner >= _MAX_DEVICES)).any():
        raise Invalid("a segment lies on no possible device")
    entries = {device: budget.records(each, "events") for device, each in enumerate(traces)}
    devices = sorted({*owner.tolist(), *(device for device in entries if entries[device])})
    origin, times = _clocks([integers(entries.get(d, []), "time_us", NONE) for d in devices])

    builder = EventsBuilder()
    warnings: list[Notice] = []
    stacks, track = StackReader(builder, budget), builder.tracks[Track("snapshot", "allocator")]
    blocks, changes, histories = [], [], []
    for device, time in zip(devices, times, strict=True):
        own = list(compress(segments, owner == device))
        history = _history(entries.get(device, []), time, stacks)
        if not own and (history.action > Action.OOM).all():
            continue  # Taking a snapshot leaves an event on every device.
        lives, lost = lifetimes(device, history, _held_blocks(device, own, stacks, budget))
        reserve = segment_changes(device, history, _held_segments(device, own))
        columns = memory_events(history, lives, reserve)
        same = np.ones(len(columns["time"]), np.int32)
        builder.memory.append(
            **columns, track=same * track, device_type=same * _CUDA, device_index=same * device
        )
        warnings += _gaps(device, history, lost, columns["reserved"])
        blocks.append(lives)
        changes.append(reserve)
        histories.append(history)
    if (events := builder.build()) is None or events.memory is None:
        raise EmptyError(f"{file_name}: the snapshot holds no memory. Take it while the job runs.")

    def of_failures(name: str) -> Any:
        return np.concatenate([getattr(h, name)[h.action == Action.OOM] for h in histories])

    (settings,) = budget.records([root.get("allocator_settings", {})], "settings")
    annotations = budget.records(root.get("external_annotations", []), "annotations")
    step_names, step_starts = _steps(annotations, origin, int(events.memory.time.max()))
    reserves, labels = joined_tables(changes), _labels(settings)
    snapshot = Snapshot(
        blocks=joined_tables(blocks),
        segments=reserves,
        failure_stack=of_failures("stack"),
        failure_stream=of_failures("stream"),
        failure_device_free=of_failures("device_free"),
        step_names=step_names,
        step_starts=step_starts,
        has_history=bool(events.memory.time.any()),
        has_times=origin is not None,
        is_expandable=bool(settings.get("expandable_segments") or reserves.is_expandable.any()),
    )
    warnings += _notices(snapshot, labels)
    events = replace(events, snapshot=snapshot, origin_ns=1000 * (origin or 0) % NEVER)
    return Profile(
        SNAPSHOT_SOURCE, events, facts=Facts(rank=rank, labels=labels), warnings=warnings
    )
