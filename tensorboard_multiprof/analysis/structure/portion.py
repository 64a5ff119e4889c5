"""The events that a window, a range or a class of steps leaves to a table."""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import replace
from functools import cached_property

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.backward_thread import backward_threads
from tensorboard_multiprof.analysis.structure.chosen_steps import of_class, steps_around
from tensorboard_multiprof.analysis.structure.step_marks import ranges_named
from tensorboard_multiprof.analysis.structure.step_parameters import ALL_CLASSES, StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.analysis.structure.window import (
    calls_of_range,
    time_window,
    timeline_for,
)
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import clip, format_duration
from tensorboard_multiprof.model import (
    DEVICE_WORK,
    NONE,
    Events,
    Flags,
    Indices,
    Kind,
    Notice,
    Profile,
    Times,
)

_CROSSING_SHARE = 0.1


class Portion(msgspec.Struct, frozen=True, dict=True):
    events: Events
    flags: Flags
    """The events that count, each in whole: those that begin in it."""
    window: Intervals
    host: Intervals
    """When the host is in it, on any thread."""
    threads: Intervals | None = None
    """The same in track time, where it holds only some threads."""

    def holds(self, track: Indices, time: Times) -> Flags:
        """For instants on the host, such as allocations."""
        if self.threads is None:
            return self.host.holds(time)
        return self.threads.holds(TrackTime(self.events).at(track, time))

    @cached_property
    def clipped(self) -> Events:
        """For trees: the host's calls keep their time inside, and device work all or none."""
        events = self.events
        start, during = events.start, self.host
        if self.threads is not None:
            start, during = TrackTime(events).at(events.track, start), self.threads
        inside = during.time_within(start, start + events.duration)
        is_work = events.of_kind(*DEVICE_WORK)
        return replace(events, duration=np.where(is_work, events.duration * self.flags, inside))

    @property
    def touched(self) -> Flags:
        """The events that have a part in `clipped`."""
        flags: Flags = self.flags | (self.clipped.duration > 0)
        return flags

    def crossing(self, listed: Flags) -> list[Notice]:
        """Warns if one of a table's events has much of its time on the other side of an edge."""
        events, rows = self.events, rows_where(listed)
        inside = self.window.time_during(events, rows)
        begins = self.window.holds(events.start[rows])
        misplaced = np.where(begins, (events.duration[rows] - inside) * self.flags[rows], inside)
        if misplaced.max(initial=0) <= _CROSSING_SHARE * self.window.length:
            return []
        worst = int(misplaced.argmax())
        name, time = clip(events.name_of(rows[worst])), format_duration(misplaced[worst])
        fate = (
            f"has {time} after the window" if begins[worst] else f"lacks its {time} in the window"
        )
        message = f"A call counts in whole where it begins, so {name} {fate}."
        return [Notice("window", message)]


def _threads_in(profile: Profile, calls: Indices, during: Intervals) -> Intervals:
    """In track time. While a thread waits for its backward pass, autograd's threads work for it."""
    events = events_of(profile)
    axis, helpers, found = TrackTime(events), backward_threads(profile), Intervals.empty()
    for thread in np.unique(events.track[calls]).tolist():
        own = Intervals.of(events, calls[events.track[calls] == thread]) & during
        for track in (thread, *helpers.get(thread, ())):
            found |= Intervals(own.start + track * axis.span, own.end + track * axis.span)
    return found


def events_in_steps(profile: Profile, steps: Steps, chosen: Flags) -> Flags:
    """For every event. Device work is of the step that launched it, or else that it ran in."""
    events, work = events_of(profile), device_work(profile)
    flags = steps.host_windows[chosen].holds(events.start)
    ran_in = steps.windows[chosen].holds(events.start[work.rows])
    flags[work.rows] = np.where(work.origin == NONE, ran_in, flags[work.origin])
    return flags


def counted_events(events: Events, portion: Portion | None, *kinds: Kind) -> Flags:
    return events.of_kind(*kinds) & portion.flags if portion else events.of_kind(*kinds)


def unlimited(portion: Portion | None, rows: Sized) -> list[Notice]:
    """For rows that come from a summary beside the events."""
    message = "This table comes from a summary, so it is of the whole recording."
    return [Notice("window", message)] if portion and len(rows) else []


def portion_of(profile: Profile, parameters: StepParameters) -> Portion | None:
    """None if nothing is left out. Raises UsageError."""
    events = timeline_for(profile, parameters)
    if events is None or not parameters.is_limited:
        return None
    window, work = time_window(events, parameters), device_work(profile)
    host, threads, flags = window, None, np.ones(len(events), bool)
    if parameters.step_class not in (None, ALL_CLASSES):
        steps = steps_around(profile, parameters)
        chosen = of_class(steps, parameters.step_class or "")
        host &= steps.host_windows[chosen]
        flags = events_in_steps(profile, steps, chosen)
    if parameters.within is not None:
        calls_of_range(events, parameters.within, host)
        # A call before the window may launch work that runs in it.
        calls = ranges_named(events, parameters.within)
        threads = _threads_in(profile, calls, Intervals.around(events, calls))
        start = TrackTime(events).at(events.track, events.start)
        at = threads.index_at(start)
        # A range around the call may begin at the same instant.
        inside = (at != NONE) & (
            (start > threads.start[at]) | (start + events.duration <= threads.end[at])
        )
        inside[work.rows] = take(inside, work.origin, False)
        flags &= inside
        threads, host = _threads_in(profile, calls, host), host & Intervals.of(events, calls)
    return Portion(events, flags & window.holds(events.start), window, host, threads)
