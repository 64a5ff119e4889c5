"""Which Python functions did a DataLoader's work, from recorded frames or from call stacks."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames
from tensorboard_multiprof.analysis.structure.nesting import nearest
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.knowledge.frames import (
    Frame,
    is_transform,
    parse_frame,
    transform_key,
    transform_label,
    transforms_in,
)
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Indices, Profile


@dataclass
class Transform:
    name: str
    caller: str | None = None
    calls: int | None = None
    total_ns: int = 0
    self_ns: int = 0
    longest_event: int | None = None
    operators: Counter[str] = field(default_factory=Counter)
    """The time of the operators that it called, not through another transform."""


def _find_transforms(profile: Profile, frames: Indices) -> Indices:
    events, around = events_of(profile), enclosing_frames(profile)
    is_caller = ~with_role(profile, Role.CALL_WRAPPER)
    frames = frames[is_caller[frames]]
    caller = nearest(around, around[frames], is_caller)
    pairs = Groups(events.name[frames], np.where(caller == NONE, NONE, events.name[caller]))

    def frame_at(row: int) -> Frame:
        return parse_frame(events.name_of(row))

    verdicts = [
        is_transform(frame_at(frames[at]), None if caller[at] == NONE else frame_at(caller[at]))
        for at in pairs.largest(events.duration[frames])
    ]
    found: Indices = frames[np.array(verdicts, bool)[pairs.index]]
    return found


def from_frames(profile: Profile, frames: Indices, operators: Indices) -> list[Transform]:
    """`frames` and `operators`, the outermost ones, are those that ran inside the loader."""
    events = events_of(profile)
    around = enclosing_frames(profile)
    rows = _find_transforms(profile, frames)
    if not len(rows):
        return []
    used, position = np.unique(events.name[rows], return_inverse=True)
    numbers, labels = intern([transform_label(parse_frame(events.names[name])) for name in used])
    label = np.full(len(events), NONE, np.int32)
    label[rows] = numbers[position]
    is_labelled = label != NONE
    caller = nearest(around, around[rows], is_labelled)

    # A call inside another of the same transform is already in that one's total.
    outermost, above = np.ones(len(rows), bool), caller.copy()
    while (rising := above != NONE).any():
        outermost[rising] &= label[above[rising]] != label[rows[rising]]
        above[rising] = nearest(around, around[above[rising]], is_labelled)

    groups, duration = Groups(label[rows]), events.duration[rows]
    own = groups.sum(duration)
    np.subtract.at(own, label[caller[caller != NONE]], duration[caller != NONE])
    totals = groups.sum(duration * outermost)
    found = [
        Transform(
            name=labels[index],
            caller=None if caller[at] == NONE else labels[label[caller[at]]],
            calls=int(groups.counts[index]),
            total_ns=int(totals[index]),
            self_ns=int(own[index]),
            longest_event=int(rows[at]),
        )
        for index, at in enumerate(groups.largest(duration))
    ]
    owner = nearest(around, around[operators], is_labelled)
    operators, owner = operators[owner != NONE], owner[owner != NONE]
    pairs, duration = Groups(label[owner], events.name[operators]), events.duration[operators]
    for at, time in zip(pairs.largest(duration), pairs.sum(duration).tolist(), strict=True):
        found[label[owner[at]]].operators[events.name_of(operators[at])] = time
    return found


def from_call_stacks(events: Events, operators: Indices) -> list[Transform]:
    """Stacks time nothing themselves: a transform has the time of its operators, and no calls."""
    groups = Groups(events.details[operators], events.name[operators])
    duration = events.duration[operators]
    found: dict[Frame, Transform] = {}
    for at, time in zip(groups.largest(duration), groups.sum(duration).tolist(), strict=True):
        row, path = int(operators[at]), list[Transform]()
        for frame in transforms_in(list(map(parse_frame, events.frames_of(row)))):
            caller = path[-1].name if path else None
            new = Transform(transform_label(frame), caller, longest_event=row)
            transform = found.setdefault(transform_key(frame), new)
            if not any(transform is outer for outer in path):
                transform.total_ns += time
            path.append(transform)
        if path:
            path[-1].self_ns += time
            path[-1].operators[events.name_of(row)] += time
    return list(found.values())
