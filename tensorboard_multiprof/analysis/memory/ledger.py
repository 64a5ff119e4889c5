"""Each device's memory events in order of time, with allocations joined to their releases."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.view import Absence
from tensorboard_multiprof.analysis.structure.frames import spans_around
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.structure.portion import portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import (
    NEVER,
    NONE,
    Events,
    Flags,
    Indices,
    Int64s,
    MemoryEvents,
    Profile,
    Times,
    derived,
)

Basis = Literal["allocator", "recorded", "relative"]
"""What a level counts: all that the allocator holds; only what was allocated while a profiler
ran; or the change since the first event."""

_CPU = 0
# c10::DeviceType
_DEVICE_TYPES = {
    0: "cpu",
    1: "cuda",
    6: "hip",
    9: "xla",
    12: "xpu",
    13: "mps",
    15: "hpu",
    19: "mtia",
    20: "privateuseone",
}


def no_memory(profile: Profile) -> Absence:
    return lacking(profile, "memory", "This profile holds no allocations.")


@dataclass(frozen=True)
class Ledger:
    """One device's allocations and releases. `allocated` and `reserved` have one entry more than
    the other columns: entry n is the level after n events."""

    device: str
    index: int | None
    """Of an accelerator."""
    basis: Basis
    has_addresses: bool
    time: Times
    track: Indices
    size: Int64s
    operator: Indices
    """The innermost operator on the event's thread, or NONE."""
    partner: Indices
    """The position of an allocation's release, or of a release's allocation, or NONE."""
    untraced: Flags
    """It has no partner although its address is used again, so that partner went unrecorded."""
    allocated: Int64s
    reserved: Int64s
    """Empty where the allocator does not report it."""
    failures: Indices
    """Rows of `MemoryEvents` that ran out of memory."""


def operators_at(profile: Profile, events: Events, track: Indices, time: Times) -> Indices:
    tree = call_tree(profile)
    found = spans_around(events, tree.is_operator, tree.parent, track, time, time)
    return nearest(tree.parent, found, tree.is_operator)


def _pair(address: Int64s, size: Int64s) -> tuple[Indices, Flags]:
    partner = np.full(len(size), NONE, np.int32)
    untraced = np.zeros(len(size), bool)
    known = rows_where(address != NONE)
    order = known[np.argsort(address[known], kind="stable")]
    before, after = order[:-1], order[1:]
    same = address[before] == address[after]
    paired = same & (size[before] > 0) & (size[after] == -size[before])
    partner[before[paired]], partner[after[paired]] = after[paired], before[paired]
    untraced[before[same & ~paired & (size[before] > 0)]] = True
    untraced[after[same & ~paired & (size[after] < 0)]] = True
    return partner, untraced


def device_label(kind: int, index: int) -> str:
    """Such as `cpu` or `cuda:0`, from the columns of `MemoryEvents`."""
    device = "unknown" if kind == NONE else _DEVICE_TYPES.get(kind, f"type{kind}")
    return f"{device}:{index}" if kind != _CPU and index != NONE else device


def _ledger(profile: Profile, events: Events, memory: MemoryEvents, rows: Indices) -> Ledger:
    kind, index = int(memory.device_type[rows[0]]), int(memory.device_index[rows[0]])
    numbered = kind != _CPU and index != NONE
    rows = rows[np.argsort(memory.time[rows], kind="stable")]
    failures = rows[memory.out_of_memory[rows]]
    # In a snapshot, an event without a size changes what is reserved.
    counts = (memory.size[rows] != 0) | (events.snapshot is not None)
    rows = rows[~memory.out_of_memory[rows] & counts]
    time, track, size = memory.time[rows], memory.track[rows], memory.size[rows]

    totals, reserved = memory.allocated[rows], memory.reserved[rows]
    basis: Basis = "relative"
    if len(rows) and totals.min() >= 0:
        basis = "recorded" if kind == _CPU else "allocator"
        allocated = np.append(max(int(totals[0] - size[0]), 0), totals)
    else:
        allocated = np.append(0, np.cumsum(size))
    # The CPU's allocator keeps no pool, and writes 0.
    if len(rows) and reserved.min() >= 0 and reserved.any():
        reserved = np.append(reserved[0], reserved)
    else:
        reserved = reserved[:0]
    address = memory.address[rows]
    partner, untraced = _pair(address, size)
    return Ledger(
        device=device_label(kind, index),
        index=index if numbered else None,
        basis=basis,
        has_addresses=bool((address[size != 0] != NONE).all()),
        time=time,
        track=track,
        size=size,
        operator=operators_at(profile, events, track, time),
        partner=partner,
        untraced=untraced,
        allocated=allocated.astype(np.int64),
        reserved=reserved,
        failures=failures,
    )


@derived
def memory_ledgers(profile: Profile) -> list[Ledger]:
    """Accelerators first, and among them the highest peak first."""
    events = events_of(profile)
    memory = events.memory
    if memory is None:
        return []
    index = np.where(memory.device_type == _CPU, NONE, np.maximum(memory.device_index, NONE))
    groups = Groups(np.maximum(memory.device_type, NONE), index)
    ledgers = [
        _ledger(profile, events, memory, rows_where(groups.index == group))
        for group in range(groups.size)
    ]
    return sorted(ledgers, key=lambda each: (each.device == "cpu", -int(each.allocated.max())))


class MemoryParameters(StepParameters, frozen=True, kw_only=True):
    device: Annotated[
        str | None, msgspec.Meta(description="Only this device, such as cpu or cuda:0")
    ] = None
    from_ns: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=NEVER)] | None,
        msgspec.Meta(description="Only from this time, counted from the start of the trace"),
    ] = None
    to_ns: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=NEVER)] | None,
        msgspec.Meta(description="Only up to this time"),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.from_ns is not None and self.to_ns is not None and self.from_ns > self.to_ns:
            raise ValueError("the range ends before it starts")


@dataclass(frozen=True)
class Window:
    """The events `first` to `last` (exclusive) of a ledger, and so the levels `first` to `last`."""

    ledger: Ledger
    from_ns: int
    to_ns: int
    first: int
    last: int
    during: Intervals | None = None
    """The parts of it that count, for a range or a class of steps."""

    def holds(self, time: Times) -> Flags:
        inside: Flags = (time >= self.from_ns) & (time <= self.to_ns)
        return inside if self.during is None else inside & self.during.holds(time)

    @cached_property
    def events(self) -> Indices:
        rows = np.arange(self.first, self.last, dtype=np.int32)
        return rows if self.during is None else rows[self.during.holds(self.ledger.time[rows])]

    @cached_property
    def levels(self) -> Indices:
        """At the start of each part, and after each event."""
        starts = np.array([self.first])
        if self.during is not None:
            starts = np.append(starts, np.searchsorted(self.ledger.time, self.during.start[1:]))
        return np.sort(np.append(starts, self.events + 1), kind="stable").astype(np.int32)

    @property
    def peak(self) -> int:
        """How many events have happened when the level is first at its highest."""
        return int(self.levels[self.ledger.allocated[self.levels].argmax()])

    @property
    def peak_time_ns(self) -> int:
        peak = self.peak
        return self.from_ns if peak == self.first else int(self.ledger.time[peak - 1])


def windows(profile: Profile, parameters: MemoryParameters) -> list[Window]:
    """One for each device asked for. Empty if the profile holds no memory events."""
    ledgers = memory_ledgers(profile) if profile.events is not None else []
    chosen = [ledger for ledger in ledgers if parameters.device in (None, ledger.device)]
    if ledgers and not chosen:
        held = ", ".join(ledger.device for ledger in ledgers)
        raise UsageError(
            f"no memory was recorded on {clip(str(parameters.device))!r}, only on {held}"
        )
    start = parameters.from_ns or 0
    end = NEVER if parameters.to_ns is None else parameters.to_ns
    during = None
    if portion := portion_of(profile, parameters):
        during = portion.host & Intervals.between(start, min(end + 1, NEVER))
        if not len(during):
            raise UsageError("the range of memory lies outside the chosen window, range or steps")
        start, end = int(during.start[0]), int(during.end[-1]) - 1
    return [
        Window(
            ledger,
            start,
            end,
            int(np.searchsorted(ledger.time, start)),
            int(np.searchsorted(ledger.time, end, side="right")),
            during,
        )
        for ledger in chosen
    ]
