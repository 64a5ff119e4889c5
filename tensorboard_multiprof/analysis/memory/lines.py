"""The source line that each block of a snapshot was allocated for, and what each line holds."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.structure.nesting import nearest
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import is_generated, parse_frame
from tensorboard_multiprof.model import NONE, Blocks, Indices, Int64s, Profile, Snapshot, derived

BEFORE_HISTORY = "(allocated before the history began)"
NO_STACK = "(no stack recorded)"
NO_PYTHON_STACK = "(no Python stack, as in the backward pass)"


@dataclass(frozen=True)
class SourceLines:
    names: list[str]
    of_stack: Indices
    """Its last entry is for NONE."""
    of_block: Indices


def snapshot_of(profile: Profile) -> Snapshot:
    assert profile.snapshot is not None
    return profile.snapshot


@derived
def source_lines(profile: Profile) -> SourceLines:
    """The innermost frame of the user's own code, or else of Python, or else of all."""
    stacks, blocks = events_of(profile).stacks, snapshot_of(profile).blocks
    frames = [parse_frame(text) for text in stacks.frames]
    chosen = rows = np.arange(len(stacks.frame), dtype=np.int32)
    for wanted in (
        [frame.file is not None for frame in frames],
        [frame.is_user_code and not is_generated(frame) for frame in frames],
    ):
        found = nearest(stacks.caller, rows, np.array(wanted, bool)[stacks.frame])
        chosen = np.where(found == NONE, chosen, found)
    has_history = snapshot_of(profile).has_history
    unknown = NO_PYTHON_STACK if frames and has_history else NO_STACK
    line, names = intern([*stacks.frames, unknown, BEFORE_HISTORY])
    of_stack = np.append(line[stacks.frame[chosen]], line[-2]).astype(np.int32)
    of_block = of_stack[blocks.stack]
    of_block[(blocks.stack == NONE) & (blocks.start == 0) & has_history] = line[-1]
    return SourceLines(names, of_stack, of_block)


def alive_at(blocks: Blocks, device: int | None, time: int) -> Indices:
    return rows_where((blocks.device == device) & (blocks.start <= time) & (blocks.end > time))


def bytes_by_line(profile: Profile, alive: Indices) -> Int64s:
    """For each of `SourceLines.names`, what it holds of these blocks."""
    lines = source_lines(profile)
    return sum_by(lines.of_block[alive], snapshot_of(profile).blocks.size[alive], len(lines.names))


class LineHolder(msgspec.Struct, kw_only=True):
    """A source line, and what it allocated that is alive at one moment."""

    name: str
    device: str
    size_bytes: int
    share: float | None
    allocations: int
    largest_bytes: int


def holders(profile: Profile, device: str, alive: Indices) -> list[LineHolder]:
    """The largest first."""
    lines, size = source_lines(profile), snapshot_of(profile).blocks.size[alive]
    groups = Groups(line := lines.of_block[alive])
    held, largest, whole = groups.sum(size), groups.largest(size), int(size.sum())
    return [
        LineHolder(
            name=lines.names[line[largest[at]]],
            device=device,
            size_bytes=int(held[at]),
            share=int(held[at]) / whole if whole else None,
            allocations=int(groups.counts[at]),
            largest_bytes=int(size[largest[at]]),
        )
        for at in np.argsort(-held, kind="stable").tolist()
    ]
