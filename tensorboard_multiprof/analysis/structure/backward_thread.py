"""Device work that another thread launches for a range, as autograd does in a backward pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.phase_timeline import (
    PHASES,
    calls_by_process,
    phase_of_calls,
    phase_timeline,
)
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.model import Indices, Kind, Profile, Times, derived


@dataclass(frozen=True)
class WaitingRanges:
    rows: Indices
    device_time: Times
    """It is in no device total of theirs, since the launches are not their descendants."""


@derived
def ranges_waiting_for_backward(profile: Profile) -> WaitingRanges:
    """Ranges of the thread that runs the model, during which another runs its backward pass."""
    events, work = events_of(profile), device_work(profile)
    found, times = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
    for calls in calls_by_process(events):
        is_own = np.isin(work.origin, calls, kind="table")
        origin, duration = work.origin[is_own], events.duration[work.rows[is_own]]
        if len(np.unique(events.track[origin])) < 2:
            continue
        timeline = phase_timeline(profile, calls, Steps())
        elsewhere = events.track[origin] != timeline.model_thread
        elsewhere &= phase_of_calls(events, timeline, origin) == PHASES.index("backward")
        order = np.argsort(launched := events.start[origin[elsewhere]])
        launched, running = launched[order], np.append(0, np.cumsum(duration[elsewhere][order]))
        rows = calls[events.track[calls] == timeline.model_thread]
        rows = rows[events.kind[rows] == Kind.OPERATOR]
        time = running[np.searchsorted(launched, events.ends(rows))]
        time -= running[np.searchsorted(launched, events.start[rows])]
        found.append(rows[time > 0])
        times.append(time[time > 0])
    return WaitingRanges(np.concatenate(found), np.concatenate(times))
