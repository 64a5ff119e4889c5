"""Rules on copies, and on calls that make the host wait for the device."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import take, with_role
from tensorboard_multiprof.analysis.findings.finding import Finding, code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.device_gaps import DeviceGaps, is_pageable
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_bytes, format_duration, format_number
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Kind, Times

COPIES = (Kind.MEMCPY, Kind.MEMSET)


def _origin(timeline: Timeline, call: int) -> str:
    """Such as "`aten::item` at `train.py(12): main`"."""
    operator, source = timeline.operator_around(call), timeline.source_of(call)
    text = code(
        timeline.name(operator if timeline.has_role(operator, Role.TENSOR_OPERATOR) else call)
    )
    return f"{text} at {code(source)}" if source else text


def _lost_lead(timeline: Timeline, gaps: DeviceGaps) -> tuple[Indices, Times, int]:
    """The blocking calls, how long each blocks, and the idle time that they cause.

    Had a call not blocked, the host would be that much ahead, and the device's next waits for the
    host would be that much shorter. Waits for loader workers stay, since they set their own pace.
    """
    events = timeline.events
    calls = rows_where(timeline.blocking & gaps.on_host)
    # Nothing is held up by a call after the last launch, such as the profiler's own at its end.
    launches = device_work(timeline.profile).launch
    last_launch = events.start[launches[launches != NONE]].max(initial=0)
    calls = calls[events.start[calls] < min(last_launch, timeline.windows.end[-1])]
    # Start-up is not judged.
    calls = calls[events.ends(calls) >= timeline.windows.start[0]]
    if not len(calls):
        return calls, events.duration[calls], 0
    calls = calls[np.argsort(events.ends(calls), kind="stable")]
    start, end = events.start[calls], events.ends(calls)

    # Waiting for the host's own pageable copy is counted by `pageable_copies`.
    copying = Intervals.of(events, is_pageable(timeline.events))
    # Steps of another class may lie between those that count, and their waits are their own.
    windows = timeline.windows
    left_out = Intervals.covering(windows.end[:-1], windows.start[1:])
    if timeline.steps.step_class or timeline.steps.is_range:
        left_out |= Intervals.between(0, windows.start[0])
    blocked = (gaps.busy - copying - left_out).time_within(start, end)
    workers = Intervals.of(events, with_role(timeline.profile, Role.LOADER_WITH_WORKERS))
    idle = (gaps.waits - workers).time_within(end, np.append(end[1:], np.iinfo(np.int64).max // 2))
    balance = np.cumsum(blocked - idle)
    unused_lead = balance[-1] - min(balance.min(), 0)
    return calls, blocked, int(blocked.sum() - unused_lead)


def _pinning(timeline: Timeline, copy: int) -> str:
    details = timeline.events.detail_table[timeline.events.details[copy]]
    job = job_of(timeline.profile)
    return advice.for_blocking_copy(job, timeline.name(copy), is_pageable=details.pageable)


def _sync_change(timeline: Timeline, call: int) -> str:
    operator, job = timeline.operator_around(call), job_of(timeline.profile)
    in_operator = timeline.has_role(operator, Role.TENSOR_OPERATOR)
    is_direct_copy = not in_operator and timeline.has_role(call, Role.COPY_CALL)
    if is_direct_copy or timeline.has_role(operator, Role.TENSOR_COPY):
        # The copy is launched by this call or, before a wait for the stream, by the one before it.
        events, work = timeline.events, device_work(timeline.profile)
        launched = take(events.start, work.launch)
        copies = events.of_kind(Kind.MEMCPY)[work.rows] & (launched <= events.start[call])
        copies &= launched >= events.start[operator if in_operator else call]
        if copies.any():
            copy = work.rows[copies][launched[copies].argmax()]
            if timeline.has_role(copy, Role.COPY_TO_HOST):
                return advice.for_reading_back(job)
            if timeline.has_role(copy, Role.COPY_TO_DEVICE):
                return _pinning(timeline, copy)
        return "Make the copy asynchronous, with pinned memory at any end that is on the host."
    if timeline.has_role(operator, Role.SCALAR_READ):
        return advice.for_reading_back(job)
    if in_operator:
        return (
            "This operator reads a result back, such as the size of its output. Use a form with "
            "fixed shapes, like `torch.where` or a mask in place of boolean indexing."
        )
    return "Remove the call if it only serves timing or logging, or wait for an event a step later."


@rule
def blocking_sync(timeline: Timeline, *, min_share: float = 0.05) -> Finding | None:
    if not timeline.devices:
        return None
    found = [_lost_lead(timeline, gaps) for gaps in timeline.devices]
    time = timeline.mean(sum(lost for _, _, lost in found))
    if time < min_share * timeline.duration:
        return None
    events = timeline.events
    calls, blocked, _ = max(found, key=lambda each: each[2])
    parent = call_tree(timeline.profile).parent[calls]
    frame = enclosing_frames(timeline.profile)[calls]
    places = Groups(
        events.name[calls],
        take(events.name, parent),
        take(events.details, parent),
        take(events.name, frame),
    )
    worst = int(places.sum(blocked).argmax())
    call, here = int(calls[places.largest(blocked)[worst]]), places.index == worst
    there, in_all = (
        format_duration(each.sum() / timeline.count) for each in (blocked[here], blocked)
    )
    waits = f"{there} {timeline.per}"
    if there != in_all:
        waits += f"; all blocking calls together wait for {in_all}"
    evidence = [
        f"{code(timeline.name(call))} waits there for {waits}.",
        "Once such a call returns, the device has nothing queued until the host launches more.",
    ]
    if timeline.source_of(call) is None and job_of(timeline.profile).is_torch:
        evidence.append("For the source line, record with torch's `with_stack=True`.")
    return Finding(
        rule="blocking-sync",
        fix=["no-syncs", "async-uploads"],
        message=f"{_origin(timeline, call)} makes the host wait for the device. "
        f"After such waits the device idles for {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=evidence,
        change=_sync_change(timeline, call),
        link=links.to_event("Show the call", call),
    )


def _copy_evidence(timeline: Timeline, copies: Indices) -> list[str]:
    events, work = timeline.events, device_work(timeline.profile)
    top = timeline.of_costliest_name(copies)
    text = f"{code(timeline.name(top[0]))} has {timeline.often(len(top), 'call')}"
    text += " on each device" * (len(timeline.devices) > 1)
    sizes = np.array([details.size_bytes for details in events.detail_table], np.float64)
    if (size := sizes[events.details[top]].sum()) > 0:
        rate = format_number(size / events.duration[top].sum())
        text += f", moving {format_bytes(timeline.mean(size))} at {rate} GB/s"
    launch = int(work.launch[np.searchsorted(work.rows, timeline.longest(top))])
    origin = [] if launch == NONE else [f"The longest comes from {_origin(timeline, launch)}."]
    return [f"{text}.", *origin]


def _unless_start_up(timeline: Timeline, copy: int, change: str) -> str:
    """Without steps, loading the weights looks like any other copy to the device."""
    if len(timeline.steps) or not timeline.has_role(copy, Role.COPY_TO_DEVICE):
        return change
    return f"{change} If this is only the model being loaded, start recording later."


@rule
def pageable_copies(timeline: Timeline, *, min_share: float = 0.05) -> Finding | None:
    events, pageable = timeline.events, is_pageable(timeline.events)
    copies = timeline.measured(rows_where(pageable))
    if not len(copies):
        return None
    work = device_work(timeline.profile)
    staging = Intervals.of(events, work.launch[pageable[work.rows] & (work.launch != NONE)])
    idle = timeline.mean(sum(gaps.waits.overlap(staging) for gaps in timeline.devices))
    time = timeline.alone(pageable) + idle
    if time < min_share * timeline.duration:
        return None
    longest = timeline.longest(timeline.of_costliest_name(copies))
    change = (
        f"{_pinning(timeline, longest)} On a stream of its own, the copy overlaps with compute."
    )
    evidence = _copy_evidence(timeline, copies)
    if 4 * idle >= time:
        evidence.append(
            f"Of the lost time, {format_duration(idle)} passes while the host prepares the copy."
        )
    return Finding(
        rule="pageable-copies",
        fix=["pageable-copies=0.5", "async-uploads"],
        message=f"Copies of pageable host memory hold up the device for {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=evidence,
        change=_unless_start_up(timeline, longest, change),
        link=links.to_event("Show the longest copy", longest),
    )


def only_copying(timeline: Timeline, chosen: Flags, time: float) -> Finding:
    """The finding on the flagged copies and memsets, which hold up the device for `time`."""
    events, copies = timeline.events, timeline.measured(rows_where(chosen))
    longest = timeline.longest(timeline.of_costliest_name(copies))
    computing = events.track[events.of_kind(Kind.KERNEL, Kind.GRAPH)]
    has_own_stream = len(computing) > 0 and events.track[longest] not in computing
    change = advice.for_exposed_copy(
        job_of(timeline.profile), timeline.name(longest), has_own_stream=has_own_stream
    )
    if is_pageable(events)[longest]:
        change = _pinning(timeline, longest)
    return Finding(
        rule="exposed-copies",
        fix=["copies=0"],
        message=f"The device copies memory and computes nothing for {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=_copy_evidence(timeline, copies),
        change=_unless_start_up(timeline, longest, change),
        link=links.to_event("Show the longest copy", longest),
    )


@rule
def exposed_copies(timeline: Timeline, *, min_share: float = 0.1) -> Finding | None:
    others = timeline.events.of_kind(*COPIES) & ~is_pageable(timeline.events)
    if not others.any() or (time := timeline.alone(others)) < min_share * timeline.duration:
        return None
    return only_copying(timeline, others, time)
