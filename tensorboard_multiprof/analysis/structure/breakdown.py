"""How long each step took, and what each instant of it was spent on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import round_parts
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.steps import Flaw, Steps, host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import DEVICE_WORK, NONE, Events, Flags, Kind, Profile, Times


class Breakdown(msgspec.Struct):
    """Nanoseconds. An instant goes to the first of these that is running, so they add up."""

    kernel: int
    memcpy: int
    memset: int
    communication: int
    runtime: int
    dataloader: int
    host: int
    other: int


CATEGORIES: tuple[str, ...] = Breakdown.__struct_fields__
WINDOW = "the window"


def _events_by_category(
    profile: Profile, steps: Steps, host_work_first: bool
) -> Iterator[tuple[str, Flags]]:
    events = events_of(profile)
    on_device = with_role(profile, Role.COLLECTIVE_KERNEL)
    on_host = with_role(profile, Role.HOST_COLLECTIVE)
    yield "kernel", events.of_kind(Kind.KERNEL, Kind.GRAPH) & ~on_device
    yield "memcpy", events.of_kind(Kind.MEMCPY)
    yield "memset", events.of_kind(Kind.MEMSET)
    yield "communication", on_device if host_work_first else on_device | on_host
    yield "runtime", events.of_kind(Kind.RUNTIME)
    yield "dataloader", with_role(profile, Role.LOADER)
    yield "host", host_work(profile, steps, Kind.OPERATOR)
    if host_work_first:
        yield "communication", on_host


def break_down(
    profile: Profile, steps: Steps, windows: Intervals, *, host_work_first: bool = False
) -> Times:
    """A row for each window, a column for each of CATEGORIES.

    With several devices it is their mean, so that one's compute hides nothing of another's.
    With `host_work_first`, a collective on the host gets only the instants with no other work.
    """
    events = events_of(profile)
    devices = [device for device, _ in events.by_device(device_work(profile).rows)] or [NONE]
    running = dict.fromkeys(devices, Intervals.empty())
    parts = np.zeros((len(windows), len(CATEGORIES)), np.int64)
    is_work = events.of_kind(*DEVICE_WORK)
    for category, mask in _events_by_category(profile, steps, host_work_first):
        for device, own in events.by_device(rows_where(mask & is_work)):
            running[device] = running[device].with_events(events, own)
        on_host = rows_where(mask & ~is_work)
        running = {device: each.with_events(events, on_host) for device, each in running.items()}
        total = sum(each.time_within(windows.start, windows.end) for each in running.values())
        parts[:, CATEGORIES.index(category)] += total // len(devices) - parts.sum(axis=1)
    parts[:, CATEGORIES.index("other")] = windows.end - windows.start - parts.sum(axis=1)
    return parts


def is_counted(events: Events) -> Flags:
    """The events that the breakdown has a category for."""
    return ~events.of_kind(Kind.TIMELINE, Kind.PYTHON)


def counted_span(events: Events) -> Intervals:
    """One window around all operators, runtime calls and device work, or else around all events."""
    if not len(events):
        return Intervals.between(0, 0)
    counted = is_counted(events)
    return Intervals.around(events, counted if counted.any() else ~counted)


def measured_windows(profile: Profile, steps: Steps) -> Intervals:
    """What every share of time is a share of.

    The whole steps; without steps, the chosen window, the span of the device's work, or the trace.
    """
    events = events_of(profile)
    if len(steps):
        return steps.windows[steps.whole]
    if steps.span is not None:
        return steps.span
    rows = device_work(profile).rows
    return Intervals.around(events, rows) if len(rows) else counted_span(events)


def whole_marks(steps: Steps, windows: Intervals) -> Intervals:
    """The host's part of `measured_windows`."""
    return steps.host_windows[steps.whole] if len(steps) else windows


def span_name(profile: Profile, steps: Steps) -> str:
    """What `measured_windows` is without steps."""
    if steps.span is not None:
        return WINDOW
    return "the device's active span" if len(device_work(profile).rows) else "the trace"


class Step(msgspec.Struct, kw_only=True):
    name: str
    start_ns: int
    duration_ns: int
    breakdown_ns: Breakdown
    cut_off: bool
    """The recording seems to hold only a part of it."""
    flaw: Flaw | None
    """Why means and findings leave it out, unless every step has a flaw."""
    step_class: str | None
    batch_size: int | None
    tokens: int | None


class Typical(msgspec.Struct, kw_only=True):
    """The mean step or, without steps, the span of the device's work or else of the trace."""

    basis: Literal["steps", "trace"]
    steps: int
    """How many went into it: all of its class but those with a flaw."""
    step_class: str | None
    is_window: bool
    """Without steps: it is the chosen window."""
    duration_ns: int
    median_ns: int
    breakdown_ns: Breakdown


def step_times(profile: Profile, steps: Steps) -> tuple[list[Step], Typical]:
    windows = steps.windows if len(steps) else measured_windows(profile, steps)
    parts = break_down(profile, steps, windows)
    rows = [
        Step(
            name=name,
            start_ns=int(steps.start[index]),
            duration_ns=int(parts[index].sum()),
            breakdown_ns=Breakdown(*parts[index].tolist()),
            cut_off=steps.flaws[index] == "cut-off",
            flaw=steps.flaws[index],
            step_class=steps.classes[index],
            batch_size=steps.sizes[index],
            tokens=steps.tokens[index],
        )
        for index, name in enumerate(steps.names)
    ]
    counted = parts[steps.whole] if len(steps) else parts
    mean = round_parts(counted.sum(axis=0), len(counted))
    typical = Typical(
        basis="steps" if len(steps) else "trace",
        steps=len(counted) if len(steps) else 0,
        step_class=steps.step_class,
        is_window=steps.span is not None,
        duration_ns=sum(mean),
        median_ns=round(float(np.median(counted.sum(axis=1)))),
        breakdown_ns=Breakdown(*mean),
    )
    return rows, typical
