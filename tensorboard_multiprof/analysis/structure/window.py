"""The stretch of time, and the calls of a range, that a question is limited to."""

from __future__ import annotations

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.structure.step_marks import ranges_named
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import clip, format_duration, parse_duration
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Events, Indices, Profile


def timeline_for(profile: Profile, parameters: StepParameters) -> Events | None:
    """Raises UsageError if the question is limited and the profile has no events to limit."""
    if profile.events is None and parameters.is_limited:
        raise UsageError(
            "this profile is a summary without a timeline: it has no windows or classes of steps"
        )
    return profile.events


def time_window(events: Events, parameters: StepParameters) -> Intervals:
    """One interval. A bound that is not given, or lies past the end, is the trace's own."""
    last = int((events.start + events.duration).max(initial=0))
    if events.memory is not None:
        last = max(last, int(events.memory.time.max(initial=0)))
    start = 0 if parameters.from_ is None else parse_duration(parameters.from_)
    if start and start >= last:
        raise UsageError(
            f"the window starts at {parameters.from_}, but the trace ends at "
            f"{format_duration(last)}; times count from the trace's start"
        )
    # An interval does not hold its end, where an event without a duration may lie.
    end = last + 1 if parameters.to is None else min(parse_duration(parameters.to), last + 1)
    return Intervals.between(start, end)


def calls_of_range(events: Events, name: str, during: Intervals) -> Indices:
    """The calls that run at some time in `during`. Raises UsageError if there is none."""
    if not len(calls := ranges_named(events, name)):
        raise UsageError(f"no range is named {clip(name, 200)!r}, so nothing lies within it")
    calls = calls[during.time_during(events, calls) > 0]
    if not len(calls):
        raise UsageError(f"no call of {clip(name, 200)!r} lies in the chosen window or steps")
    return calls
