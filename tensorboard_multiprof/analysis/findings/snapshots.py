"""Rules on a memory snapshot: running out, fragmentation and growth."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.links import Link
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.findings.finding import Finding, code
from tensorboard_multiprof.analysis.memory.layout import layout_at
from tensorboard_multiprof.analysis.memory.ledger import Ledger, MemoryParameters, Window, windows
from tensorboard_multiprof.analysis.memory.lines import (
    alive_at,
    bytes_by_line,
    holders,
    snapshot_of,
    source_lines,
)
from tensorboard_multiprof.analysis.memory.summary import failures_in
from tensorboard_multiprof.analysis.structure.nesting import nearest
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_bytes, format_share
from tensorboard_multiprof.knowledge.allocator import change_for
from tensorboard_multiprof.knowledge.frames import (
    is_in_module,
    is_setting_up,
    parse_frame,
    short_frame,
)
from tensorboard_multiprof.model import NONE, Flags, Profile, Times

_MIN_PASSES = 5
_RISES_BEYOND_CHANCE = 10


def _link(label: str, ledger: Ledger, time: int, show: str) -> Link:
    state = {"device": ledger.device, "at": f"{time}ns", "show": show}
    return Link(label=label, tab="memory", state=state)


def _line(name: str) -> str:
    return name if name.startswith("(") else code(short_frame(name))


def out_of_memory(profile: Profile, window: Window) -> Finding | None:
    """Of the last failure, since a job may catch the earlier ones and try again."""
    failures, count = failures_in(profile, window, last_only=True)
    if not failures:
        return None
    (failure,), ledger, snapshot = failures, window.ledger, snapshot_of(profile)
    evidence = [failure.explanation] if failure.explanation else []
    if failure.line and not failure.line.startswith("("):
        evidence.append(f"It came from {_line(failure.line)}.")
    held = holders(profile, ledger.device, alive_at(snapshot.blocks, ledger.index, failure.time_ns))
    if top := next((each for each in held if not each.name.startswith("(")), None):
        evidence.append(
            f"The line that held most, {format_bytes(top.size_bytes)}, is {_line(top.name)}."
        )
    evidence += [f"It is the last of {count:,} such requests."] * (count > 1)
    if (ledger.size[ledger.time > failure.time_ns] > 0).any():
        evidence.append("The job went on allocating, so it may have caught the error.")
    is_fragmented = failure.cause == "fragmentation"
    return Finding(
        rule="memory-fragmentation" if is_fragmented else "out-of-memory",
        message=f"A request for {format_bytes(failure.requested_bytes)} ran out of memory on "
        f"{ledger.device}{', because free memory is fragmented' * is_fragmented}.",
        saving_ns=None,
        basis="trace",
        evidence=evidence,
        change=change_for(failure.cause or "full", snapshot.is_expandable),
        link=_link("Show that moment", ledger, failure.time_ns, "lines"),
    )


def fragmentation(
    profile: Profile, window: Window, *, min_share: float = 0.2, min_bytes: int = 64 << 20
) -> Finding | None:
    """At the peak: at any other moment, free memory is waiting to be used again."""
    ledger, snapshot = window.ledger, snapshot_of(profile)
    if (layout := layout_at(snapshot, ledger, window.peak_time_ns)) is None:
        return None
    reserve = layout.reserve()
    # A graph's pool looks free, but is in use whenever the graph is replayed.
    counts = (layout.fragmented > 0) & ~snapshot.segments.is_private[layout.row]
    lost = int(layout.fragmented[counts].sum())
    largest = int(layout.largest_free[counts].max(initial=0))
    if lost < max(min_bytes, min_share * reserve.reserved_bytes):
        return None
    evidence = [
        f"It lies in {counted(int(counts.sum()), 'segment')}, in free blocks of at most "
        f"{format_bytes(largest)}, and cannot go back to the device."
    ]
    if not snapshot.has_history:
        evidence.append("Without a history, it is unknown how much of it is used at the peak.")
    elif not len(ledger.failures):
        evidence.append("No request failed, so this matters only if you need the room.")
    return Finding(
        rule="memory-fragmentation",
        message=f"{format_bytes(lost)} on {ledger.device}, "
        f"{format_share(lost / reserve.reserved_bytes)} of what is reserved, is free but "
        f"fragmented{' at the peak' * snapshot.has_history}.",
        saving_ns=None,
        basis="trace",
        evidence=evidence,
        change=change_for("fragmentation", snapshot.is_expandable),
        link=_link("Show the segments", ledger, window.peak_time_ns, "segments"),
    )


def _passes(profile: Profile, window: Window) -> Times:
    """Where steps begin or, without marks, where the job's outermost loop comes round.

    That is when the rarest stack allocates that recurs through most of the history. Stacks inside
    a module do not count, since one pass through a model's layers also repeats and keeps memory.
    So does loading its weights.
    """
    snapshot, stacks = snapshot_of(profile), events_of(profile).stacks
    if len(marked := snapshot.step_starts[window.holds(snapshot.step_starts)]) >= _MIN_PASSES:
        return marked
    blocks, frames = snapshot.blocks, [parse_frame(text) for text in stacks.frames]
    rows = np.arange(len(stacks.frame), dtype=np.int32)

    def is_under(flags: list[bool]) -> Flags:
        return nearest(stacks.caller, rows, np.array(flags, bool)[stacks.frame]) > NONE

    fits = is_under([each.file is not None for each in frames])
    fits &= ~is_under([is_in_module(each) or is_setting_up(each) for each in frames])
    is_made = (blocks.device == window.ledger.index) & (blocks.start > 0)
    made = rows_where(is_made & window.holds(blocks.start))
    made = made[np.argsort(blocks.start[made])]
    stack = blocks.stack[made]
    kinds, first, counts = np.unique(stack, return_index=True, return_counts=True)
    after = np.unique(stack[::-1], return_index=True)[1]
    span = len(made) - after - first
    goes_on = (2 * span >= len(made)) & (after * counts <= 3 * span)
    found = rows_where(np.append(fits, False)[kinds] & (counts >= _MIN_PASSES) & goes_on)
    return (
        blocks.start[made[stack == kinds[found[counts[found].argmin()]]]] if len(found) else marked
    )


def growth(
    profile: Profile, ledger: Ledger, borders: Times, *, min_bytes: int = 1 << 20
) -> Finding | None:
    """By the lowest level of each pass, at which its activations are gone."""
    if len(borders) < _MIN_PASSES:
        return None
    # The first pass makes what is meant to stay, such as an optimizer's state.
    edges = np.searchsorted(ledger.time, borders[1:], side="right")
    lowest = np.minimum.reduceat(ledger.allocated[: edges[-1] + 1], edges[:-1])
    rise = np.diff(lowest)
    usual = float(np.median(rise))
    is_steady = (rise > 0).mean() >= 0.8 and (rise[-2:] > 0).any()
    if not is_steady or min(usual * len(rise), rise.sum()) < min_bytes:
        return None
    blocks, lines = snapshot_of(profile).blocks, source_lines(profile)
    early, late = (alive_at(blocks, ledger.index, int(time)) for time in borders[[1, -2]])
    # A few batches may get longer by chance, but they leave no more blocks behind.
    if len(late) - len(early) < len(rise) < _RISES_BEYOND_CHANCE:
        return None
    before, after = bytes_by_line(profile, early), bytes_by_line(profile, late)
    top = int((after - before).argmax())
    line, more = _line(lines.names[top]), format_bytes(after[top] - before[top])
    return Finding(
        rule="memory-growth",
        message=f"Memory on {ledger.device} grows by {format_bytes(usual)} in each pass of the "
        "job's loop.",
        saving_ns=None,
        basis="trace",
        evidence=[
            f"Its lowest level rose in {int((rise > 0).sum()):,} of {len(rise):,} passes, by "
            f"{format_bytes(rise.sum())} in all.",
            f"The line that gained most, {more}, is {line}.",
        ],
        change=f"Unless this is a cache that is meant to grow, find what keeps the tensors from "
        f"{line}: a list, or a running total. Store `.item()` or `.detach().cpu()` in their place.",
        link=_link("Show what is kept", ledger, int(borders[-1]), "lines"),
    )


def snapshot_findings(profile: Profile, parameters: StepParameters) -> tuple[list[Finding], str]:
    """And a headline, which says what could not be judged."""
    rows: list[Finding] = []
    has_passes = False
    for window in windows(profile, MemoryParameters(from_=parameters.from_, to=parameters.to)):
        failed, borders = out_of_memory(profile, window), _passes(profile, window)
        is_named = failed is not None and failed.rule == "memory-fragmentation"
        scattered = None if is_named else fragmentation(profile, window)
        grown = growth(profile, window.ledger, borders)
        if failed and grown:
            failed.change = (
                f"Stop the growth first, or the job will only fail later. {failed.change}"
            )
        rows += filter(None, [failed, grown, scattered])
        has_passes |= len(borders) >= _MIN_PASSES
    headline = f"{counted(len(rows), 'finding')} on memory." if rows else "Nothing stands out."
    if not snapshot_of(profile).has_history:
        headline += " The snapshot has no history, so only fragmentation was judged."
    elif not has_passes:
        headline += " The history shows too few passes of the job's loop to judge growth."
    return rows, headline
