"""Faults of the recording itself, which must not be taken for faults of the job."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.nesting import in_nesting_order
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_duration
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Kind, Notice, Profile, derived

_LOST_SHARE = 0.01
"""Fewer launches than this may have failed, and change no conclusion."""
PAUSED_SHARE = 0.05
_VIEW_NS = 1000
"""With a light profiler a view takes less."""
CLOCK_TOLERANCE_NS = 2000
"""Old traces round both times to a microsecond."""
_ID_BLOCK = 512
"""torch hands each thread this many ids for its operators at a time."""


def _kernel_launches(profile: Profile) -> Flags:
    return with_role(profile, Role.KERNEL_LAUNCH, Role.GRAPH_LAUNCH)


@derived
def lost_launches(profile: Profile) -> Indices:
    """The launches whose kernels the recording lacks, in order of time."""
    events, work = events_of(profile), device_work(profile)
    silent = _kernel_launches(profile) & (events.correlation != NONE)
    silent[work.launch[work.launch != NONE]] = False
    rows = rows_where(silent)
    if not len(rows):
        return rows
    # A runtime call passes its launch on to a driver call, and the kernel names only one of them.
    served = Intervals.of(events, work.launch[work.launch != NONE])
    rows = rows[served.time_during(events, rows) == 0]
    rows = rows[~np.isin(events.correlation[rows], events.correlation[work.rows])]
    begun, ended = (
        np.searchsorted(np.sort(events.start[with_role(profile, role)]), events.start[rows])
        for role in (Role.BEGIN_CAPTURE, Role.END_CAPTURE)
    )
    rows = rows[begun <= ended]
    rows = in_nesting_order(events, rows)
    # Kernels that name no launch at all are not lost. Backlog is over before later work begins.
    is_orphan = (work.launch == NONE) & (events.kind[work.rows] == Kind.KERNEL)
    first_linked = events.start[work.rows[work.launch != NONE]].min(initial=np.iinfo(np.int64).max)
    if (work.launch != NONE).any():
        is_orphan &= events.start[work.rows] > first_linked
    return rows[:0] if 2 * is_orphan.sum() >= len(rows) else rows


def _after_last_record(profile: Profile, steps: Intervals) -> Flags:
    """Steps that run the usual operators, in which the record of launches stops or has stopped.

    A full buffer loses the launches together with their kernels. Operators are kept elsewhere.
    """
    events, work = events_of(profile), device_work(profile)
    launches = events.start[_kernel_launches(profile)]
    launches = np.append(launches, events.start[work.launch[work.launch != NONE]])
    operators = events.start[with_role(profile, Role.TENSOR_OPERATOR)]
    last = launches.max(initial=0)
    sound = max(int(np.searchsorted(steps.start, last, side="right")) - 2, 0)
    own = launches[steps.index_at(launches) == sound]
    if not len(own):
        return np.zeros(len(steps), bool)
    calls, late = steps.count(operators), steps.count(operators[operators > last])
    usually_late = steps.count(operators[operators > own.max()])[sound]
    margin = 0.1 * calls[sound]
    stopped: Flags = (np.abs(calls - calls[sound]) <= margin) & (late > usually_late + margin)
    return stopped


def lacks_kernels(profile: Profile, steps: Intervals) -> Flags:
    """For the host's part of each step. With no device work at all, every step is as good."""
    if not len(device_work(profile).rows):
        return np.zeros(len(steps), bool)
    start = events_of(profile).start
    lost = steps.count(start[lost_launches(profile)])
    least = np.maximum(_LOST_SHARE * steps.count(start[_kernel_launches(profile)]), 1)
    lacking: Flags = (lost >= least) | _after_last_record(profile, steps)
    return lacking


def profiler_pauses(profile: Profile) -> Intervals:
    """When the profiler holds up the host, and the device has nothing to run."""
    events = events_of(profile)
    pauses = Intervals.of(events, with_role(profile, Role.PROFILER_PAUSE))
    return pauses - Intervals.of(events, device_work(profile).rows) if len(pauses) else pauses


def cost_per_operator(profile: Profile) -> int:
    """What recording adds to each operator, judged by views, which do next to nothing."""
    views = events_of(profile).duration[with_role(profile, Role.TENSOR_VIEW)]
    return max(int(np.median(views)) - _VIEW_NS, 0) if len(views) >= 5 else 0


def _looks_sampled(profile: Profile) -> bool:
    """torch numbers operators one by one, so many holes show that some were taken out."""
    events = events_of(profile)
    ids = np.sort(events.external_id[events.of_kind(Kind.OPERATOR) & (events.external_id != NONE)])
    strides = np.diff(ids)
    unused = ids[:-1][(strides > 1) & (strides < _ID_BLOCK // 2)] + 1
    least = max(100, len(ids) / 10)
    # Generated traces may number operators and launches from one counter.
    return len(unused) >= least and bool((~np.isin(unused, events.correlation)).sum() >= least)


def recording_warnings(profile: Profile, lost_from: str = "") -> Iterator[Notice]:
    """`lost_from` tells of the steps that lost kernels."""
    events, work = events_of(profile), device_work(profile)
    launched = work.launch != NONE
    lead = events.start[work.launch[launched]] - events.start[work.rows[launched]]
    if early := int((lead > CLOCK_TOLERANCE_NS).sum()):
        message = (
            f"Device work is stamped before its launch {counted(early, 'time')}, by up to "
            f"{format_duration(lead.max())}. The clocks of host and device disagree, so launch "
            "delays, the causes of idle time and the borders of steps can be off by that much."
        )
        yield Notice("clock-skew", message)
    if _looks_sampled(profile):
        message = (
            "The operators' ids have many holes, so the trace was sampled or filtered after it "
            "was recorded. Totals are too low, and time that seems idle may hold removed work."
        )
        yield Notice("trace-sampled", message)
    lost = len(lost_launches(profile))
    launches = int(_kernel_launches(profile).sum()) if lost else 1
    if lost_from or lost >= _LOST_SHARE * launches:
        message = "The record of launches and kernels stops while operators go on"
        if lost:
            message = f"{lost:,} of {launches:,} launches have no record of their kernels"
        message += (
            ", so device time is too low. The profiler's buffer may have filled, or the recording "
            "ended too soon."
        )
        yield Notice("kernels-missing", f"{message} {lost_from}".strip())
