"""How fast a compiler's fused kernels move memory."""

from __future__ import annotations

import math

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.collectives import element_bytes
from tensorboard_multiprof.knowledge.compiler_names import touches_whole_tensors
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Details, Indices, Profile

_MOST_BYTES = 1 << 50


def _moved_bytes(name: str, details: Details) -> int | None:
    """The compiler's own estimate, or else each of the call's tensors once."""
    if details.size_bytes or not touches_whole_tensors(name):
        return details.size_bytes
    try:
        shapes = msgspec.json.decode(details.shapes or "", type=list[list[int]])
        types = msgspec.json.decode(details.input_types or "", type=list[str])
        tensors = [(s, element_bytes(dtype)) for s, dtype in zip(shapes, types, strict=True) if s]
    except (msgspec.MsgspecError, ValueError):
        return None
    total = sum(math.prod(shape) * (size or _MOST_BYTES) for shape, size in tensors)
    return total if 0 < total < _MOST_BYTES else None


def bandwidths(
    profile: Profile, rows: Indices, owner: Indices, groups: Groups
) -> list[float | None]:
    """Bytes per second for each group of these kernels, over those whose operator tells."""
    events = events_of(profile)
    fused = rows_where((owner != NONE) & with_role(profile, Role.COMPILED_KERNEL)[owner])
    calls, time = owner[fused], events.duration[rows[fused]]
    alike = Groups(events.name[calls], events.details[calls])
    sizes = [
        _moved_bytes(events.name_of(call), events.detail_table[events.details[call]])
        for call in calls[alike.largest(time)]
    ]
    size = np.array([size or 0 for size in sizes], np.float64)[alike.index]
    moved, spent = (
        np.bincount(groups.index[fused], values, groups.size).tolist()
        for values in (size, time * (size > 0))
    )
    return [total * 1e9 / ns if ns else None for total, ns in zip(moved, spent, strict=True)]
