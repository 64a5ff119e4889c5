"""Single allocations, with their lifetimes."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.memory.ledger import (
    Ledger,
    MemoryParameters,
    Window,
    no_memory,
    windows,
)
from tensorboard_multiprof.analysis.memory.lines import source_lines
from tensorboard_multiprof.analysis.memory.owners import (
    FROM_BEFORE,
    ModulesAt,
    callers,
    operator_name,
)
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import NEVER, NONE, Indices, Profile, Snapshot

MAX_ROWS = 10_000

_NOT_RECORDED = "(allocation not recorded)"

Fate = Literal["released", "never released", "release not recorded", "unknown"]
"""`never released` goes as far as the recording does; `unknown` is for traces without addresses."""


class AllocationParameters(MemoryParameters, frozen=True, kw_only=True):
    alive: Literal["in-range", "at-peak", "at-end"] = "in-range"


class Allocation(msgspec.Struct, kw_only=True):
    name: str
    """The operator, or a snapshot's source line, that it was made for."""
    module: str | None
    size_bytes: int
    start_ns: int | None
    end_ns: int | None
    lifetime_ns: int | None
    fate: Fate
    event: int | None


class Allocations(Result, kw_only=True):
    """Of one device, by default the first."""

    rows: list[Allocation]
    """The largest first, and at most MAX_ROWS."""
    device: str | None = None
    count: int = 0
    """How many there are, listed or not."""


def _alive(window: Window, when: str) -> Indices:
    """Allocations, and the releases that stand for allocations which were not recorded."""
    ledger = window.ledger
    first, last = window.first, window.last
    if when != "in-range":
        first = last = window.peak if when == "at-peak" else last
    position, size, partner = np.arange(len(ledger.size)), ledger.size, ledger.partner
    # What has no known end, or no known start, is known to be alive only at its one event.
    seen_here = (position >= first) & (position < last) & window.holds(ledger.time)
    if not ledger.has_addresses:
        return rows_where((size > 0) & seen_here)
    made = (size > 0) & (position < last) & ((partner == NONE) | (partner >= first))
    older = (size < 0) & (partner == NONE) & (position >= first)
    alive = rows_where(np.where(ledger.untraced, seen_here, made | older))
    if window.during is None or when != "in-range":
        return alive
    # A block may live and die between two of the chosen steps.
    brief = (size[alive] > 0) & (partner[alive] != NONE)
    born, released = ledger.time[alive], ledger.time[partner[alive]]
    return alive[rows_where(~brief | (window.during.time_within(born, released + 1) > 0))]


def _fate(ledger: Ledger, at: int) -> Fate:
    if ledger.size[at] < 0 or ledger.partner[at] != NONE:
        return "released"
    if not ledger.has_addresses:
        return "unknown"
    return "release not recorded" if ledger.untraced[at] else "never released"


def _of_snapshot(profile: Profile, snapshot: Snapshot, window: Window, when: str) -> Allocations:
    """A snapshot also knows the blocks that its history never touches."""
    blocks, lines, (first, last) = (
        snapshot.blocks,
        source_lines(profile),
        (window.from_ns, window.to_ns),
    )
    if when != "in-range":
        first = last = window.peak_time_ns if when == "at-peak" else min(last, NEVER - 1)
    is_own = (blocks.device == window.ledger.index) & (blocks.start < blocks.end)
    alive = rows_where(is_own & (blocks.start <= last) & (blocks.end > first))
    rows = []
    for at in alive[np.argsort(-blocks.size[alive], kind="stable")[:MAX_ROWS]].tolist():
        start, end = int(blocks.start[at]), int(blocks.end[at])
        row = Allocation(
            name=lines.names[lines.of_block[at]],
            module=None,
            size_bytes=int(blocks.size[at]),
            start_ns=start or None,
            end_ns=None if end == NEVER else end,
            lifetime_ns=end - start if start and end < NEVER and snapshot.has_times else None,
            fate="never released" if end == NEVER else "released",
            event=None,
        )
        rows.append(row)
    return Allocations(rows=rows, device=window.ledger.device, count=len(alive))


@view(
    "allocations",
    "One device's largest allocations, with their lifetimes",
    command=False,
    stored=False,
)
def allocations(profile: Profile, parameters: AllocationParameters) -> Allocations:
    events, chosen = profile.events, windows(profile, parameters)
    if events is None or not chosen:
        return Allocations(rows=[], absent=no_memory(profile))
    if events.snapshot:
        return _of_snapshot(profile, events.snapshot, chosen[0], parameters.alive)
    ledger, alive = chosen[0].ledger, _alive(chosen[0], parameters.alive)
    listed = alive[np.argsort(-np.abs(ledger.size[alive]), kind="stable")[:MAX_ROWS]]
    caller = callers(profile, ledger.operator[listed]).tolist()
    modules = ModulesAt(profile, events, ledger.track[listed], ledger.time[listed])
    rows = []
    for place, at in enumerate(listed.tolist()):
        time, size, partner = int(ledger.time[at]), int(ledger.size[at]), ledger.partner[at]
        row = Allocation(
            name=_NOT_RECORDED if ledger.untraced[at] else FROM_BEFORE,
            module=None,
            size_bytes=abs(size),
            start_ns=None,
            end_ns=time,
            lifetime_ns=None,
            fate=_fate(ledger, at),
            event=None,
        )
        if size > 0:
            row.name, row.module = operator_name(events, caller[place]), modules.name(place)
            row.event = None if caller[place] == NONE else caller[place]
            row.start_ns, row.end_ns = time, None if partner == NONE else int(ledger.time[partner])
            row.lifetime_ns = None if row.end_ns is None else row.end_ns - time
        rows.append(row)
    return Allocations(rows=rows, device=ledger.device, count=len(alive))
