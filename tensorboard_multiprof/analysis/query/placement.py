"""The step and the phase that events belong to, as the filters and `phases` count them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of, take
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.phase_timeline import (
    calls_by_process,
    phase_of_calls,
    phase_timeline,
)
from tensorboard_multiprof.analysis.structure.portion import Portion
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import NONE, Flags, Indices, Profile


@dataclass(frozen=True)
class Placement:
    """An entry for every event, and then one for every memory event."""

    step: Indices
    """Into the steps, or NONE."""
    phase: Indices
    """Into PHASES, or NONE."""


def place(profile: Profile, steps: Steps) -> Placement:
    """Device work is placed by its launch, whenever it ran."""
    events, work = events_of(profile), device_work(profile)
    memory, origin = events.memory, work.origin
    time = np.append(events.start, memory.time) if memory else events.start
    step = steps.at_host_time(time)
    step[work.rows] = take(step, origin)

    phase = np.full(len(time), NONE, np.int32)
    process = events.processes()[0]
    for calls in calls_by_process(events):
        timeline = phase_timeline(profile, calls, steps)
        if not timeline.present:
            continue
        own = process == process[events.track[calls[0]]]
        phase[calls] = phase_of_calls(events, timeline, calls)
        launched = rows_where((origin != NONE) & own[events.track[origin]])
        launches = origin[launched]
        at_start = timeline.phase[timeline.stretch_at(time[launches])]
        phase[work.rows[launched]] = np.where(phase[launches] == NONE, at_start, phase[launches])
        if memory:
            rows = len(events) + rows_where(own[memory.track])
            phase[rows] = timeline.phase[timeline.stretch_at(time[rows])]
    return Placement(step, phase)


def in_portion(profile: Profile, portion: Portion | None) -> Flags:
    """For every event, and then for every memory event."""
    events = events_of(profile)
    memory = events.memory
    if portion is None:
        return np.ones(len(events) + (len(memory.time) if memory else 0), bool)
    instants = portion.holds(memory.track, memory.time) if memory else np.empty(0, bool)
    return np.append(portion.flags, instants)
