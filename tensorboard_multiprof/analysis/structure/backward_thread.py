"""Device work that another thread launches for a range, as autograd does in a backward pass."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.phase_timeline import (
    backward_passes,
    calls_by_process,
)
from tensorboard_multiprof.common.slices import map_slices, rows_where
from tensorboard_multiprof.model import NEVER, NONE, Indices, Kind, Profile, Times, derived


class WaitingRanges(msgspec.Struct, frozen=True):
    rows: Indices
    device_time: Times
    """It is in no device total of theirs, since the launches are not their descendants."""


def _launches_elsewhere(profile: Profile) -> Iterator[tuple[Indices, int, Indices]]:
    """For each process: its operators, its model's thread, autograd's places in `device_work`."""
    events, origin = events_of(profile), device_work(profile).origin
    process, launcher = events.processes()[0], events.track[origin]
    launching_process = np.where(origin == NONE, NONE, process[launcher])
    for calls in calls_by_process(events, (Kind.OPERATOR,)):
        own = rows_where(launching_process == process[events.track[calls[0]]])
        track = launcher[own]
        if (track != track[:1]).any():
            backward = backward_passes(profile, calls)
            own = own[track != backward.model_thread]
            yield calls, backward.model_thread, own[backward.hold(events, origin[own])]


def backward_threads(profile: Profile) -> dict[int, list[int]]:
    """For each thread that runs a model, the others that launch its backward pass."""
    events, origin = events_of(profile), device_work(profile).origin
    return {
        thread: np.unique(events.track[origin[places]]).tolist()
        for _, thread, places in _launches_elsewhere(profile)
    }


def _waiting_among(
    profile: Profile, calls: Indices, thread: int, places: Indices
) -> Iterator[WaitingRanges]:
    events, work = events_of(profile), device_work(profile)
    order = np.argsort(launched := events.start[work.origin[places]])
    launched = np.append(launched[order], NEVER)
    running = np.append(0, np.cumsum(events.duration[work.rows[places]][order]))

    def waiting(rows: Indices) -> WaitingRanges:
        rows = rows.compress(events.track.take(rows) == thread)
        first = np.searchsorted(launched, events.start.take(rows))
        meets = launched.take(first) < events.ends(rows)
        rows, first = rows[meets], first[meets]
        time = running[np.searchsorted(launched, events.ends(rows))] - running[first]
        return WaitingRanges(rows[time > 0], time[time > 0])

    return map_slices(waiting, calls)


@derived
def ranges_waiting_for_backward(profile: Profile) -> WaitingRanges:
    """Ranges of the thread that runs the model, during which another runs its backward pass."""
    parts = [WaitingRanges(np.empty(0, np.int32), np.empty(0, np.int64))]
    for found in _launches_elsewhere(profile):
        parts += _waiting_among(profile, *found)
    rows, times = [part.rows for part in parts], [part.device_time for part in parts]
    return WaitingRanges(np.concatenate(rows), np.concatenate(times))
