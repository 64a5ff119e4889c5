"""Steps that launch their kernels one by one, where others of their class replay a graph."""

from __future__ import annotations

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.graphs.replays import Replays
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.knowledge.step_names import step_kind
from tensorboard_multiprof.model import NONE, Flags, Kind, Profile

_MOVED_SHARE = 0.5
"""Of a class's usual time in graphs: this much must be missing, and run eagerly instead."""


class Fallback(msgspec.Struct, kw_only=True):
    name: str
    duration_ns: int
    usual_ns: int
    """The median of the steps of its class that replay graphs."""
    launches: int
    """Kernels that it launches eagerly."""
    start_ns: int
    link: links.Link


def fallbacks(profile: Profile, steps: Steps, replays: Replays, chosen: Flags) -> list[Fallback]:
    """Among the chosen steps. All steps of the profile tell what is usual."""
    events, work = events_of(profile), device_work(profile)
    step = steps.at_host_time(events.start[np.where(work.origin == NONE, work.rows, work.origin)])
    is_replayed = (step != NONE) & (replays.of_work != NONE)
    is_eager = (step != NONE) & ~is_replayed & (events.kind[work.rows] == Kind.KERNEL)
    replayed, eager = (
        sum_by(step[flags], events.duration[work.rows[flags]], len(steps))
        for flags in (is_replayed, is_eager)
    )
    launches, duration = np.bincount(step[is_eager], minlength=len(steps)), steps.end - steps.start
    named = zip(steps.classes, steps.names, strict=True)
    classes = intern(step_class or step_kind(name) for step_class, name in named)[0]
    usual = np.full(len(steps), NONE)
    for each in np.unique(classes[replayed > 0]):
        like = classes == each
        # A step that falls back may still replay a small graph, such as a draft model's.
        replaying = like & (replayed >= _MOVED_SHARE * np.median(replayed[like & (replayed > 0)]))
        moved = _MOVED_SHARE * np.median(replayed[replaying])
        falls_back = like & ~replaying & (eager >= np.median(eager[replaying]) + moved)
        usual[falls_back] = np.median(duration[replaying])
    return [
        Fallback(
            name=steps.names[index],
            duration_ns=int(duration[index]),
            usual_ns=int(usual[index]),
            launches=int(launches[index]),
            start_ns=int(steps.start[index]),
            link=links.to_window("Show the step", int(steps.start[index]), int(steps.end[index])),
        )
        for index in np.flatnonzero(chosen & (usual != NONE)).tolist()
    ]
