"""Peak memory per device, what fills it, bytes per operator and failed requests."""

from __future__ import annotations

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of, operator_labels
from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.memory.layout import Cause, layout_at, why_it_failed
from tensorboard_multiprof.analysis.memory.ledger import (
    Basis,
    Ledger,
    MemoryParameters,
    Window,
    no_memory,
    operators_at,
    windows,
)
from tensorboard_multiprof.analysis.memory.lines import (
    LineHolder,
    alive_at,
    holders,
    snapshot_of,
    source_lines,
)
from tensorboard_multiprof.analysis.memory.owners import (
    NO_OPERATOR,
    ModulesAt,
    Peak,
    PeakHolder,
    callers,
    operator_name,
)
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_bytes, format_share
from tensorboard_multiprof.model import (
    NEVER,
    NONE,
    Blocks,
    Events,
    Indices,
    Int64s,
    Notice,
    Profile,
)

_MAX_FAILURES = 1000
_MAX_EXPLAINED = 50


class MemoryRow(msgspec.Struct, kw_only=True):
    """One operator, or a snapshot's line, on one device. `self_` leaves out what it called."""

    name: str
    device: str
    calls: int | None
    allocations: int
    allocated_bytes: int
    self_allocated_bytes: int
    net_bytes: int
    """Allocated less released."""
    self_net_bytes: int
    largest_bytes: int | None
    """Its largest single allocation."""
    event: int | None
    """The call that made that allocation."""


class _Sums:
    """A column entry for each label."""

    def __init__(self, labels: int) -> None:
        self.seen = np.zeros(labels, bool)
        self.count, self.allocated, self.net, self.largest = np.zeros((4, labels), np.int64)
        self.event = np.full(labels, NONE, np.int32)

    def add(self, label: Indices, size: Int64s, event: Indices) -> None:
        self.seen[label] = True
        np.add.at(self.net, label, size)
        grew = size > 0
        label, size, event = label[grew], size[grew], event[grew]
        self.count += np.bincount(label, minlength=len(self.count))
        np.add.at(self.allocated, label, size)
        np.maximum.at(self.largest, label, size)
        record = rows_where(size == self.largest[label])[::-1]
        self.event[label[record]] = event[record]


def _operator_rows(profile: Profile, events: Events, window: Window) -> list[MemoryRow]:
    tree, labels, ledger = call_tree(profile), operator_labels(events), window.ledger
    names = [*labels.texts, NO_OPERATOR]
    operator, size = ledger.operator[window.events], ledger.size[window.events]
    own, total = _Sums(len(names)), _Sums(len(names))
    label = np.full(len(operator), len(names) - 1, np.int32)
    label[operator != NONE] = labels.index[events.name[operator[operator != NONE]]]
    own.add(label, size, operator)
    total.add(label, size, operator)
    operator, size = operator[operator != NONE], size[operator != NONE]
    while len(operator):
        operator = nearest(tree.parent, tree.parent[operator], tree.is_operator)
        operator, size = operator[operator != NONE], size[operator != NONE]
        total.add(labels.index[events.name[operator]], size, operator)

    started = rows_where(tree.is_operator & (events.start <= window.to_ns))
    running = started[events.ends(started) >= window.from_ns]
    if window.during is not None:
        running = running[window.during.time_during(events, running) > 0]
    calls = np.bincount(labels.index[events.name[running]], minlength=len(names))
    rows = [
        MemoryRow(
            name=names[at] or "",
            device=ledger.device,
            calls=int(calls[at]) or None,
            allocations=int(total.count[at]),
            allocated_bytes=int(total.allocated[at]),
            self_allocated_bytes=int(own.allocated[at]),
            net_bytes=int(total.net[at]),
            self_net_bytes=int(own.net[at]),
            largest_bytes=int(total.largest[at]) or None,
            event=None if total.event[at] == NONE else int(total.event[at]),
        )
        for at in np.flatnonzero(total.seen).tolist()
    ]
    return sorted(rows, key=lambda row: (-row.allocated_bytes, row.net_bytes, row.name))


def _line_rows(profile: Profile, blocks: Blocks, window: Window) -> list[MemoryRow]:
    """A release counts for the line that allocated the block."""
    lines, own = source_lines(profile), blocks.device == window.ledger.index
    sums = _Sums(len(lines.names))
    for time, sign in ((blocks.start, 1), (blocks.end, -1)):
        rows = rows_where(own & (time > 0) & (time < NEVER) & window.holds(time))
        sums.add(lines.of_block[rows], sign * blocks.size[rows], rows)
    found = [
        MemoryRow(
            name=lines.names[at],
            device=window.ledger.device,
            calls=None,
            allocations=int(sums.count[at]),
            allocated_bytes=int(sums.allocated[at]),
            self_allocated_bytes=int(sums.allocated[at]),
            net_bytes=int(sums.net[at]),
            self_net_bytes=int(sums.net[at]),
            largest_bytes=int(sums.largest[at]) or None,
            event=None,
        )
        for at in np.flatnonzero(sums.seen).tolist()
    ]
    return sorted(found, key=lambda row: (-row.allocated_bytes, row.net_bytes, row.name))


class DeviceMemory(msgspec.Struct, kw_only=True):
    device: str
    """As torch names it: `cpu`, `cuda:0`."""
    basis: Basis
    peak_bytes: int | None
    """None if every request failed."""
    peak_time_ns: int | None
    peak_reserved_bytes: int | None
    start_bytes: int | None
    end_bytes: int | None
    capacity_bytes: int | None
    allocations: int
    failures: int
    has_addresses: bool
    """Without them, lifetimes and what is alive at the peak are unknown."""


class OutOfMemory(msgspec.Struct, kw_only=True):
    """A request that ran out of memory."""

    device: str
    time_ns: int
    requested_bytes: int
    allocated_bytes: int | None
    reserved_bytes: int | None
    operator: str | None
    """None in a snapshot, which has the fields after `event` instead."""
    module: str | None
    event: int | None
    line: str | None = None
    device_free_bytes: int | None = None
    largest_free_bytes: int | None = None
    cause: Cause | None = None
    explanation: str | None = None


class SnapshotFacts(msgspec.Struct):
    has_history: bool
    has_times: bool
    """If not, a time is only an event's number."""


class Memory(Result, kw_only=True):
    headline: str = ""
    devices: list[DeviceMemory] = msgspec.field(default_factory=list)
    out_of_memory: list[OutOfMemory] = msgspec.field(default_factory=list)
    operators_at_peak: list[PeakHolder] = msgspec.field(default_factory=list)
    modules_at_peak: list[PeakHolder] = msgspec.field(default_factory=list)
    lines_at_peak: list[LineHolder] = msgspec.field(default_factory=list)
    snapshot: SnapshotFacts | None = None
    """Set if the profile is a memory snapshot."""
    rows: list[MemoryRow]


def _explain(profile: Profile, ledger: Ledger, failures: list[OutOfMemory], nth: Int64s) -> None:
    """`nth` is each one's place among all of the snapshot's failures."""
    snapshot, lines = snapshot_of(profile), source_lines(profile)
    for place, (failure, at) in enumerate(zip(failures, nth.tolist(), strict=True)):
        free, stream = int(snapshot.failure_device_free[at]), int(snapshot.failure_stream[at])
        failure.operator, failure.device_free_bytes = None, free if free >= 0 else None
        failure.line = lines.names[lines.of_stack[snapshot.failure_stack[at]]]
        is_late = len(failures) - place <= _MAX_EXPLAINED
        if is_late and (layout := layout_at(snapshot, ledger, failure.time_ns)):
            failure.largest_free_bytes = layout.reserve().largest_free_bytes
            failure.cause, failure.explanation = why_it_failed(
                snapshot, layout, failure.requested_bytes, stream, failure.device_free_bytes
            )


def failures_in(
    profile: Profile, window: Window, *, last_only: bool = False
) -> tuple[list[OutOfMemory], int]:
    """The first of them, and how many there are."""
    events = events_of(profile)
    recorded, rows = events.memory, window.ledger.failures
    assert recorded is not None
    rows = rows[window.holds(recorded.time[rows])]
    if not len(rows):
        return [], 0
    listed = rows[-1:] if last_only else rows[:_MAX_FAILURES]
    track, time = recorded.track[listed], recorded.time[listed]
    caller = callers(profile, operators_at(profile, events, track, time)).tolist()
    found = ModulesAt(profile, events, track, time)
    failures = [
        OutOfMemory(
            device=window.ledger.device,
            time_ns=int(time[at]),
            requested_bytes=int(recorded.size[row]),
            allocated_bytes=int(recorded.allocated[row]) if recorded.allocated[row] >= 0 else None,
            reserved_bytes=int(recorded.reserved[row]) if recorded.reserved[row] > 0 else None,
            operator=operator_name(events, caller[at]),
            module=found.name(at),
            event=None if caller[at] == NONE else caller[at],
        )
        for at, row in enumerate(listed.tolist())
    ]
    if events.snapshot:
        _explain(profile, window.ledger, failures, np.cumsum(recorded.out_of_memory)[listed] - 1)
    return failures, len(rows)


def _device(profile: Profile, window: Window, failures: int) -> DeviceMemory:
    ledger = window.ledger
    known = len(ledger.time) > 0
    levels, reserved = (
        c[window.levels] if len(c) else c for c in (ledger.allocated, ledger.reserved)
    )
    capacities = {device.index: device.memory_bytes for device in profile.facts.devices}
    return DeviceMemory(
        device=ledger.device,
        basis=ledger.basis,
        peak_bytes=int(levels.max()) if known else None,
        peak_time_ns=window.peak_time_ns if known else None,
        peak_reserved_bytes=int(reserved.max()) if len(reserved) else None,
        start_bytes=int(levels[0]) if known else None,
        end_bytes=int(levels[-1]) if known else None,
        capacity_bytes=None if ledger.index is None else capacities.get(ledger.index),
        allocations=int((ledger.size[window.events] > 0).sum()),
        failures=failures,
        has_addresses=ledger.has_addresses,
    )


def _headline(use: DeviceMemory, snapshot: SnapshotFacts | None) -> str:
    failed = f"{counted(use.failures, 'request')} ran out of memory on {use.device}."
    if use.peak_bytes is None:
        return failed if use.failures else ""
    peak = f"Memory on {use.device} peaks at {format_bytes(use.peak_bytes)}"
    if snapshot and not snapshot.has_history:
        peak = f"Tensors hold {format_bytes(use.peak_bytes)} on {use.device}"
    elif use.basis == "relative":
        peak += " above its level when the recording began"
    elif use.basis == "recorded":
        peak += ", counting only what was allocated while profiling"
    elif use.capacity_bytes:
        share = format_share(use.peak_bytes / use.capacity_bytes)
        peak += f", {share} of its {format_bytes(use.capacity_bytes)}"
    return f"{failed} {peak}." if use.failures else f"{peak}."


def _gaps(uses: list[DeviceMemory]) -> list[Notice]:
    notices = []
    known = [use for use in uses if use.peak_bytes is not None]
    if any(use.basis == "relative" for use in known):
        message = (
            "This trace holds no running totals of memory. Levels are changes since the recording "
            "began, so they leave out weights and all else that was allocated by then."
        )
        notices.append(Notice("memory-relative", message))
    if not all(use.has_addresses for use in known):
        message = (
            "This trace holds no addresses, so releases cannot be matched to allocations. "
            "Lifetimes, and what is alive at the peak, are unknown."
        )
        notices.append(Notice("memory-no-addresses", message))
    return notices


@view("memory", "Peak memory per device, and bytes per operator")
def memory(profile: Profile, parameters: MemoryParameters) -> Memory:
    events, chosen = profile.events, windows(profile, parameters)
    if events is None or not chosen:
        return Memory(rows=[], absent=no_memory(profile))
    result, snapshot = Memory(rows=[]), events.snapshot
    if snapshot:
        result.snapshot = SnapshotFacts(snapshot.has_history, snapshot.has_times)
    for window in chosen:
        failures, count = failures_in(profile, window)
        result.out_of_memory += failures
        result.devices.append(_device(profile, window, count))
        if snapshot:
            alive = alive_at(snapshot.blocks, window.ledger.index, window.peak_time_ns)
            result.lines_at_peak += holders(profile, window.ledger.device, alive)
            result.rows += _line_rows(profile, snapshot.blocks, window)
            continue
        result.rows += _operator_rows(profile, events, window)
        if window.ledger.has_addresses:
            peak = Peak(profile, events, window)
            result.operators_at_peak += peak.operators
            result.modules_at_peak += peak.modules
            result.warnings += peak.warnings
    result.warnings += _gaps(result.devices)
    result.headline = _headline(
        max(result.devices, key=lambda use: use.failures > 0), result.snapshot
    )
    return result
