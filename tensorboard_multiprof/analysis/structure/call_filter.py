"""Keeping only the calls of one step, of one phase, or of both."""

from __future__ import annotations

import re
from typing import Annotated

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.chosen_steps import steps_around
from tensorboard_multiprof.analysis.structure.phase_timeline import (
    PHASES,
    Phase,
    calls_by_process,
    phase_of_calls,
    phase_timeline,
)
from tensorboard_multiprof.analysis.structure.portion import Portion, portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Flags, Int64s, Profile

_STEP_NUMBER = re.compile(r"#(\d{1,18})$| \((\d{1,18})\)$")


class CallFilter(StepParameters, frozen=True, kw_only=True):
    phase: Annotated[Phase | None, msgspec.Meta(description="Only this phase of training")] = None
    step: Annotated[
        str | None,
        msgspec.Meta(description="Only this step: its name or number"),
    ] = None


def step_numbers(steps: Steps) -> Int64s:
    """The number that ends each step's name or, unless that tells them apart, its place from 1."""
    found = [_STEP_NUMBER.search(name) for name in steps.names]
    numbers = [int(each[1] or each[2]) for each in found if each]
    if len(set(numbers)) < len(steps):
        return np.arange(1, len(steps) + 1)
    return np.array(numbers, np.int64)


def step_named(steps: Steps, name: str) -> int:
    if not len(steps):
        raise UsageError("nothing marks steps in this profile; name a range as the step mark")
    if name in steps.names:
        return steps.names.index(name)
    if name not in (numbers := list(map(str, step_numbers(steps)))):
        first, last = steps.names[0], steps.names[-1]
        raise UsageError(f"{name!r} names no one step; they run from {first!r} to {last!r}")
    return numbers.index(name)


def _in_phase(profile: Profile, steps: Steps, phase: Phase) -> Flags:
    events = events_of(profile)
    chosen = np.zeros(len(events), bool)
    present: set[Phase] = set()
    for calls in calls_by_process(events):
        timeline = phase_timeline(profile, calls, steps)
        present.update(timeline.present)
        if phase in timeline.present:
            chosen[calls] = phase_of_calls(events, timeline, calls) == PHASES.index(phase)
    if phase not in present:
        known = ", ".join(name for name in PHASES if name in present) or "none"
        raise UsageError(f"nothing marks the phase {phase} in this profile; its phases: {known}")
    return chosen


def calls_within(profile: Profile, parameters: CallFilter) -> Flags | None:
    """For every event, whether it passes. None if there is no filter."""
    return narrowed(profile, parameters, portion_of(profile, parameters))


def narrowed(profile: Profile, parameters: CallFilter, portion: Portion | None) -> Flags | None:
    """The portion's events of the step and phase. Device work has those of its launch."""
    if parameters.phase is None and parameters.step is None:
        return portion.flags if portion else None
    events = profile.events
    if events is None:
        raise UsageError("this profile is a summary without a timeline: it has no steps or phases")
    steps, work = steps_around(profile, parameters), device_work(profile)
    chosen = np.ones(len(events), bool)
    if parameters.step is not None:
        step = step_named(steps, parameters.step)
        chosen &= (steps.host_start[step] <= events.start) & (events.start < steps.host_end[step])
    if parameters.phase is not None:
        chosen &= _in_phase(profile, steps, parameters.phase)
    chosen[work.rows] = work.launched_by(chosen)
    return chosen & portion.flags if portion else chosen
