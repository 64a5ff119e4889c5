"""Each step split into data loading, forward, backward and optimizer, on host and device."""

from __future__ import annotations

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import counted_span
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps, steps_around
from tensorboard_multiprof.analysis.structure.phase_timeline import (
    PHASES,
    Phase,
    PhaseTimeline,
    calls_by_process,
    phase_of_calls,
    phase_timeline,
)
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.model import NONE, Events, Indices, Notice, Profile, Times


class PhaseRow(msgspec.Struct, kw_only=True):
    """Of the mean step or, where nothing marks steps, of the whole trace."""

    name: Phase
    host_ns: int
    host_share: float | None
    device_ns: int | None
    """The device work that the phase launched, added up, whenever it ran."""
    device_share: float | None


class StepPhase(msgspec.Struct, kw_only=True):
    step: str
    phase: Phase
    host_ns: int
    device_ns: int | None


class Phases(Result, kw_only=True):
    rows: list[PhaseRow] = msgspec.field(default_factory=list)
    """Only the phases that the recording can tell."""
    steps: list[StepPhase] = msgspec.field(default_factory=list)
    unplaced_device_ns: int | None = None
    """In the whole trace: device work whose launch was not recorded, so that it has no phase."""


def _leading_process(events: Events, processes: list[Indices], steps: Steps) -> Indices:
    """The one that marks the steps or, without steps, makes the most calls."""
    if len(processes) > 1 and len(steps):
        for calls in processes:
            if np.isin(steps.host_end, events.ends(calls)).all():
                return calls
    return max(processes, key=len)


def _device_times(
    profile: Profile, calls: Indices, timeline: PhaseTimeline, steps: Steps
) -> Times | None:
    """A row for each step, or one for the whole trace, and a column for each phase."""
    events, work = events_of(profile), device_work(profile)
    origin = work.origin
    placed = np.isin(origin, calls, kind="table")
    if not placed.any():
        return None
    origin, duration = origin[placed], events.duration[work.rows[placed]]
    launched_at = events.start[origin]
    phase = phase_of_calls(events, timeline, origin)
    phase = np.where(phase == NONE, timeline.phase[timeline.stretch_at(launched_at)], phase)
    step = steps.at_host_time(launched_at) if len(steps) else np.zeros(len(origin), np.int32)
    if steps.span is not None:
        step = steps.span.index_at(launched_at)
    inside = step != NONE
    cell = step[inside].astype(np.int64) * len(PHASES) + phase[inside]
    cells = max(len(steps), 1) * len(PHASES)
    return sum_by(cell, duration[inside], cells).reshape(-1, len(PHASES))


def _means(times: Times | None, steps: Steps) -> list[tuple[int | None, float | None]]:
    """For each phase, its mean time and its share."""
    if times is None:
        return [(None, None)] * len(PHASES)
    mean = (times[steps.whole] if len(steps) else times).mean(axis=0)
    whole = float(mean.sum())
    return [(round(time), time / whole if whole else None) for time in mean.tolist()]


@view("phases", "Host and device time of data loading, forward, backward and optimizer")
def phases(profile: Profile, parameters: StepParameters) -> Phases:
    events = profile.events
    if events is None or not (processes := calls_by_process(events)):
        reason = "Phases need a timeline of the host's operators, which this profile lacks."
        return Phases(absent=lacking(profile, "timeline", reason))
    steps, every = chosen_steps(profile, parameters), steps_around(profile, parameters)
    calls = _leading_process(events, processes, every)
    timeline = phase_timeline(profile, calls, every)
    if not timeline.present:
        reason = "Nothing here marks data loading, a backward pass or an optimizer step."
        return Phases(absent=Absence(reason))

    windows = steps.host_windows if len(steps) else steps.span or counted_span(events)
    host = np.stack([timeline.time_within(n, windows) for n in range(len(PHASES))], axis=1)
    device = _device_times(profile, calls, timeline, steps)
    shown = [(PHASES.index(name), name) for name in timeline.present]
    on_host, on_device = _means(host, steps), _means(device, steps)
    result = Phases(warnings=list(steps.warnings))
    result.rows = [
        PhaseRow(
            name=name,
            host_ns=on_host[column][0] or 0,
            host_share=on_host[column][1],
            device_ns=on_device[column][0],
            device_share=on_device[column][1],
        )
        for column, name in shown
    ]
    result.steps = [
        StepPhase(
            step=step,
            phase=name,
            host_ns=int(host[index, column]),
            device_ns=None if device is None else int(device[index, column]),
        )
        for index, step in enumerate(steps.names)
        for column, name in shown
    ]
    work = device_work(profile)
    if len(work.rows):
        result.unplaced_device_ns = int(events.duration[work.rows[work.origin == NONE]].sum())
    if len(processes) > 1:
        process = events.tracks[events.track[calls[0]]].process
        message = f"{len(processes)} processes make calls. The phases are those of {process}."
        result.warnings.append(Notice("phases-of-one-process", message))
    return result
