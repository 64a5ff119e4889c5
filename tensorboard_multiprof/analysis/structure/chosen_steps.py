"""The steps that a question is about: those of its window, its range and its class."""

from __future__ import annotations

from dataclasses import replace

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import counted_span, measured_windows
from tensorboard_multiprof.analysis.structure.inferred_steps import inferred_marks
from tensorboard_multiprof.analysis.structure.step_classes import OTHER
from tensorboard_multiprof.analysis.structure.step_marks import of_ranges
from tensorboard_multiprof.analysis.structure.step_parameters import ALL_CLASSES, StepParameters
from tensorboard_multiprof.analysis.structure.steps import (
    Steps,
    end_of_backlog,
    find_steps,
    steps_of,
)
from tensorboard_multiprof.analysis.structure.window import (
    calls_of_range,
    time_window,
    timeline_for,
)
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import clip, counted, format_duration
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import NONE, Flags, Indices, Memo, Notice, Profile


def _inferred_in(profile: Profile, window: Intervals) -> Steps:
    """Start-up can hide what repeats, so the window is searched as if it were all there is."""
    events = events_of(profile)
    inside = (events.start < window.end[0]) & (events.start + events.duration >= window.start[0])
    work = device_work(profile)
    inside[work.rows[work.launch != NONE]] &= inside[work.launch[work.launch != NONE]]
    marks = inferred_marks(replace(profile, events=events.select(inside), memo=Memo()))
    return steps_of(
        profile, marks and msgspec.structs.replace(marks, rows=rows_where(inside)[marks.rows])
    )


def steps_around(profile: Profile, parameters: StepParameters) -> Steps:
    """All steps, also those that the question leaves out."""
    events, steps = timeline_for(profile, parameters), find_steps(profile, parameters.step_mark)
    if events and parameters.has_window and (steps.inferred or not len(steps)):
        window = time_window(events, parameters)
        if not steps.windows.overlap(window):
            return _inferred_in(profile, window)
    return steps


def of_class(steps: Steps, name: str, where: str = "this profile") -> Flags:
    flags = np.array([each == name for each in steps.classes], bool)
    if not flags.any():
        held = ", ".join(steps.class_names) or "none"
        raise UsageError(f"{where} has no step of the class {clip(name)!r}; its classes: {held}")
    return flags


def _with_notice(steps: Steps, message: str) -> Steps:
    return msgspec.structs.replace(steps, warnings=[*steps.warnings, Notice("window", message)])


def _as_span(profile: Profile, steps: Steps, window: Intervals, asked: StepParameters) -> Steps:
    """A bound that was not given stays where it is without a window."""
    usual, whole = measured_windows(profile, Steps()), counted_span(events_of(profile))
    start = max(window.start[0], (usual if asked.from_ is None else whole).start[0])
    end = min(window.end[0], (usual if asked.to is None else whole).end[0])
    span = Intervals.between(start, end) if start < end else window
    if not len(steps):
        return msgspec.structs.replace(steps, span=span)
    touched = steps[span.time_within(steps.start, steps.end) > 0]
    message = "No step lies wholly in the window, so times are for all of the window."
    flaws = [flaw for flaw in dict.fromkeys(touched.flaws) if flaw]
    spanned = Steps(span=span, mark_rows=steps.mark_rows, span_flaws=flaws)
    return _with_notice(msgspec.structs.replace(spanned, warnings=touched.warnings), message)


def _in_window(profile: Profile, steps: Steps, parameters: StepParameters) -> Steps:
    window = time_window(events_of(profile), parameters)
    inside = (steps.start >= window.start[0]) & (steps.end <= window.end[0])
    if not inside.any():
        return _as_span(profile, steps, window, parameters)
    if not len(cut := np.flatnonzero(~inside & (window.time_within(steps.start, steps.end) > 0))):
        return steps[inside]
    message = (
        f"The window cuts {' and '.join(clip(steps.names[at]) for at in cut)}. Means and findings "
        "are of the steps wholly inside it."
    )
    return _with_notice(steps[inside], message)


def _calls_as_steps(profile: Profile, steps: Steps, name: str, calls: Indices) -> Steps:
    events, work = events_of(profile), device_work(profile)
    marks = of_ranges(events, name, calls)
    host = marks.windows
    launched = np.where(work.launch == NONE, events.start[work.rows], events.start[work.launch])
    call, ends = np.where(work.launch == NONE, NONE, host.index_at(launched)), host.end.copy()
    np.maximum.at(ends, call[call != NONE], events.ends(work.rows[call != NONE]))
    ends = np.maximum.accumulate(ends)
    # While the device is still at earlier work, the time is not yet the call's.
    first, done = ends.copy(), np.zeros(len(host) + 1, np.int64)
    np.minimum.at(first, call[call != NONE], events.start[work.rows[call != NONE]])
    np.maximum.at(done, np.searchsorted(host.start, launched, "right"), events.ends(work.rows))
    backlog = np.minimum(np.maximum.accumulate(done)[:-1], first)
    backlog[np.bincount(call[call != NONE], minlength=len(host)) == 0] = 0
    if len(launching := call[call != NONE]):
        # Work from before the recording has no launch to tell that it is earlier.
        at = launching.min()
        backlog[at] = max(backlog[at], min(end_of_backlog(profile, call == at), first[at]))
    around = steps.at_host_time(host.start).tolist()
    return Steps(
        mark=name,
        is_range=True,
        names=marks.names,
        start=np.maximum.reduce([host.start, backlog, np.append(0, ends[:-1])]),
        end=ends,
        host_start=host.start,
        host_end=host.end,
        flaws=[None if at == NONE else steps.flaws[at] for at in around],
        classes=[None if at == NONE else steps.classes[at] for at in around],
        sizes=[None] * len(host),
        tokens=[None] * len(host),
        mark_rows=steps.mark_rows,
        warnings=[*steps.warnings, *marks.warnings],
    )


def _within(profile: Profile, steps: Steps, name: str, window: Intervals) -> Steps:
    """The steps inside the range's calls or, if those are parts of steps, the calls themselves."""
    events = events_of(profile)
    calls = calls_of_range(events, name, window)
    length = np.maximum(steps.host_end - steps.host_start, 1)
    # A step's mark may reach a little beyond the range that the user put around its work.
    inside = Intervals.of(events, calls).time_within(steps.host_start, steps.host_end)
    is_inside = inside >= 0.99 * length
    # A range that all but fills each step must not keep only those that it happens to fill.
    fills_some = is_inside.sum() < len(calls) and (~is_inside & (inside > 0.01 * length)).any()
    if is_inside.any() and not fills_some:
        return steps[is_inside]
    message = f"Each call of {clip(name)} counts as a step."
    return _with_notice(_calls_as_steps(profile, steps, name, calls), message)


def main_class(steps: Steps) -> str | None:
    """The class that a question is about unless it names one. None for all steps."""
    names = steps.class_names
    if len(names) < 2:
        return None
    if "train" in names:
        # Validation inside a training step, or a checkpoint between two, is a cost of training.
        return None if {"mixed", OTHER} & set(names) else "train"
    # A server that waits for requests takes more idle steps than any others.
    return max(names, key=lambda name: (name not in (OTHER, "idle"), steps.classes.count(name)))


def _with_main_class(steps: Steps) -> Steps:
    if (name := main_class(steps)) is None:
        return steps
    chosen = of_class(steps, name)
    others = " and ".join(other for other in steps.class_names if other != name)
    time = steps.end - steps.start
    message = (
        f"Means, findings and predictions are of the {counted(int(chosen.sum()), f'{name} step')}, "
        f"which take {format_duration(time[chosen].sum())} of {format_duration(time.sum())}. "
        f"Choose a class of steps to see the {others} steps."
    )
    return msgspec.structs.replace(
        steps, step_class=name, warnings=[*steps.warnings, Notice("step-class", message)]
    )


def chosen_steps(profile: Profile, parameters: StepParameters) -> Steps:
    """Those in the window and range. Means and findings are of those that `Steps.whole` flags."""
    steps = steps_around(profile, parameters)
    if parameters.within is not None:
        steps = _within(
            profile, steps, parameters.within, time_window(events_of(profile), parameters)
        )
    if parameters.has_window:
        steps = _in_window(profile, steps, parameters)
    if parameters.step_class is None:
        return _with_main_class(steps)
    if parameters.step_class == ALL_CLASSES:
        return steps
    of_class(
        steps, parameters.step_class, "the window" if parameters.has_window else "this profile"
    )
    return msgspec.structs.replace(steps, step_class=parameters.step_class)
