"""Rules on a job that waits: for data, for the host, or for its own queue."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS
from tensorboard_multiprof.analysis.findings.finding import Finding, code, kernel_code
from tensorboard_multiprof.analysis.findings.job import job_of
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.analysis.loading.dataloading import costliest, dataloading
from tensorboard_multiprof.analysis.overview.idle import (
    NO_CALL,
    host_activity,
    time_by_innermost_call,
)
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import CATEGORIES
from tensorboard_multiprof.analysis.structure.device_gaps import STALL_NS, DeviceGaps
from tensorboard_multiprof.analysis.structure.steps import host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_duration, format_share
from tensorboard_multiprof.knowledge import advice
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import Kind, Times

# Launching a kernel takes microseconds. A wait of this length is the host doing something else.
_SHORTEST_PAUSE_NS = 50_000
NOTABLE_PART = 0.1
_FEWER_LAUNCHES = "host=0.25"
"""Graphs and compiling remove most of the host's work, but seldom all."""


@rule
def input_bound(timeline: Timeline, *, min_share: float = 0.05) -> Finding | None:
    time = timeline.part("dataloader")
    if time < min_share * timeline.duration:
        return None
    loading, job = dataloading(timeline.profile, timeline.parameters), job_of(timeline.profile)
    total = loading.total_ns or 0
    has_workers = 2 * (loading.worker_wait_ns or 0) > total
    where = ", in the job's own process" if job.has(Role.DATA_LOADER) else ""
    where = ", waiting for workers that do not keep up" if has_workers else where
    calls = counted(loading.batches or 0, "call")
    evidence = [f"In all, the loader takes {format_duration(total)} in {calls}{where}."]
    change = advice.for_loading(job, has_workers=has_workers, has_device=bool(timeline.devices))
    outside = loading.outside_operators_ns or 0
    row = costliest(loading)
    is_timed = row is not None and row.kind != "operator" and row.calls is not None
    if 2 * outside > total and not is_timed:
        share = format_share(outside / total)
        evidence.append(f"{share} of that is outside operators, as in decoding or reading files.")
    if row is not None and row.self_ns and (row.share or 0) >= NOTABLE_PART:
        where = " in the workers, which run in parallel," if row.kind == "worker" else ""
        what = "part" if is_timed else "recorded part"
        own = format_duration(row.self_ns)
        evidence.append(f"The costliest {what}{where} is {code(row.name)}, with {own} of its own.")
    by_step = timeline.breakdown[:, CATEGORIES.index("dataloader")]
    if timeline.count > 2 and by_step.max() >= (1 - NOTABLE_PART) * by_step.sum():
        which = "the first step" if by_step.argmax() == 0 else "one step"
        evidence.append(f"Nearly all of the lost time is in {which}.")
        change = (
            "Record a longer stretch to see whether it comes back, as at the start of each epoch. "
            f"If it does: {change}"
        )
    subject = "The device waits for data for" if timeline.devices else "Loading data takes"
    return Finding(
        rule="input-bound",
        fix=["dataloading=0"],
        message=f"{subject} {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=evidence,
        change=change,
        link=links.to_event(
            "Show the slowest load", timeline.longest(rows_where(timeline.is_loader))
        ),
    )


def _host_meanwhile(timeline: Timeline, gaps: DeviceGaps, waits: Intervals) -> str:
    events = timeline.events
    calls = host_work(timeline.profile, timeline.steps, *HOST_CALLS) & gaps.on_host
    inside = Intervals.of(events, calls).overlap(waits) / waits.length
    if inside < 0.5:
        return f"For {format_share(1 - inside)} of the wait, the host is in no recorded call."
    by_name = time_by_innermost_call(timeline.profile, calls, waits)
    top, share = code(events.names[by_name.argmax()]), min(by_name.max() / waits.length, 1)
    if 2 * share >= inside:
        return f"The host spends {format_share(share)} of the wait in {top} itself."
    return (
        f"For {format_share(inside)} of the wait, the host works through many calls; "
        f"the costliest, {top}, has {format_share(share)}."
    )


def long_pauses(timeline: Timeline, gaps: Intervals) -> Intervals:
    """The long gaps if they make up most of the time, and otherwise none.

    A gap or two in a step count as long sooner, since they are not the cost of many launches.
    """
    lengths = gaps.end - gaps.start
    among_few = lengths >= np.sort(lengths)[-2 * timeline.count :][0]
    if among_few.sum() > 2 * timeline.count:
        among_few = lengths > lengths[among_few].min()
    is_long = (lengths >= STALL_NS) | among_few & (lengths >= _SHORTEST_PAUSE_NS)
    return gaps[is_long & (2 * lengths[is_long].sum() > lengths.sum())]


def has_stalls(pauses: Intervals) -> bool:
    return bool((pauses.end - pauses.start >= STALL_NS).any())


def describe_pauses(pauses: Intervals, gaps: Intervals, whole: str) -> tuple[str, int, int]:
    """Two sentences, the last without its end, and the start and end of the longest pause."""
    at = (pauses.end - pauses.start).argmax()
    start, end = int(pauses.start[at]), int(pauses.end[at])
    share, count = format_share(pauses.length / gaps.length), counted(len(pauses), "pause")
    length = f"{'The longest' if len(pauses) > 1 else 'It'} lasts {format_duration(end - start)}"
    return f"In all, {share} of {whole} is in {count}. {length}", start, end


def _recurrence(windows: Intervals, pauses: Intervals) -> advice.Recurrence:
    paused = pauses.time_within(windows.start, windows.end)
    if paused[0] > 2 * paused[1:].max(initial=0):
        return "at first"
    return "always" if 2 * np.sort(paused)[(len(paused) - 1) // 2] > paused.mean() else "sometimes"


def kernel_count(timeline: Timeline) -> list[str]:
    events, work = timeline.events, timeline.measured(device_work(timeline.profile).rows)
    if not len(kernels := work[~np.isin(events.kind[work], (Kind.MEMCPY, Kind.MEMSET))]):
        return []
    usual = format_duration(float(np.median(events.duration[kernels])))
    return [f"The device runs {timeline.often(len(kernels), 'kernel')}, with a median of {usual}."]


def to_usual_step(timeline: Timeline) -> links.Link:
    windows = timeline.windows
    usual = np.argsort(windows.end - windows.start, kind="stable")[(timeline.count - 1) // 2]
    return links.to_window("Show the gaps", int(windows.start[usual]), int(windows.end[usual]))


@rule
def launch_bound(timeline: Timeline, *, min_share: float = 0.3) -> Finding | None:
    is_bound = timeline.host_wait >= min_share * timeline.duration
    return waiting_for_host(timeline) if is_bound else None


def waiting_for_host(timeline: Timeline) -> Finding:
    time, events = timeline.host_wait, timeline.events
    waits, gaps = max(
        zip(timeline.host_waits, timeline.devices, strict=True), key=lambda pair: pair[0].length
    )
    job = job_of(timeline.profile)
    if len(pauses := long_pauses(timeline, waits)):
        text, start, end = describe_pauses(pauses, waits, "the wait")
        activity = host_activity(timeline.profile, timeline.steps, gaps, start, end)
        doing = "" if activity == NO_CALL else f", while the host is in {code(activity)}"
        evidence = [f"{text}{doing}."]
        change = advice.for_host_pauses(job, activity, _recurrence(timeline.windows, pauses))
        link = links.to_window("Show the longest pause", start, end)
    else:
        evidence, change = kernel_count(timeline), advice.for_small_kernels(job)
        link = to_usual_step(timeline)
    evidence.append(_host_meanwhile(timeline, gaps, waits))
    if events.of_kind(Kind.PYTHON).any():
        evidence.append("Recording Python frames slows the host: confirm with `with_stack=False`.")
    return Finding(
        rule="launch-bound",
        fix=["stalls=0" if has_stalls(pauses) else _FEWER_LAUNCHES],
        message=f"The device waits for the host to launch work for {timeline.amount(time)}.",
        saving_ns=round(time),
        evidence=evidence,
        change=change,
        link=link,
    )


def _stalls(timeline: Timeline) -> tuple[list[Times], float]:
    """For each device, how long work is queued in each gap; and the time of the long ones."""
    queued = [np.where(gaps.known, gaps.end - gaps.launched, 0) for gaps in timeline.devices]
    return queued, timeline.mean(sum(int(each[each >= STALL_NS].sum()) for each in queued))


@rule
def stalled_queue(timeline: Timeline, *, min_share: float = 0.3) -> Finding | None:
    """Short gaps between queued kernels are the device's own overhead, so only long ones count."""
    is_stalled = _stalls(timeline)[1] >= min_share * timeline.duration
    return waiting_in_queue(timeline) if is_stalled else None


def waiting_in_queue(timeline: Timeline) -> Finding:
    queued, time = _stalls(timeline)
    lengths, gaps = max(
        zip(queued, timeline.devices, strict=True), key=lambda p: p[0].max(initial=0)
    )
    at = int(lengths.argmax())
    work = kernel_code(timeline.name(gaps.next_work[at]))
    return Finding(
        rule="stalled-queue",
        message=f"The device has work queued but shows none running for {timeline.amount(time)}.",
        saving_ns=None,
        evidence=[
            f"The longest such gap lasts {format_duration(lengths[at])} and ends with {work}.",
            "It may be busy with work that the trace lacks, so no saving is stated.",
        ],
        change="Record more steps, since work launched before the recording began is missing."
        if gaps.start[at] <= timeline.windows.start[0]
        else "Look for other processes on the device, or for waits for another device.",
        link=links.to_window("Show the gap", int(gaps.start[at]), int(gaps.end[at])),
    )
