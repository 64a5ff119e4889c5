"""Reduces a profile to the summaries of the ranks in it."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, with_role
from tensorboard_multiprof.analysis.core.view import Absence, view
from tensorboard_multiprof.analysis.distributed.calls import collective_calls
from tensorboard_multiprof.analysis.distributed.purposes import calling_events
from tensorboard_multiprof.analysis.distributed.summary import (
    KEPT_CALLS,
    KEPT_STEPS,
    Activities,
    Rank,
    RankSummary,
    pack,
)
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import (
    CATEGORIES,
    break_down,
    measured_windows,
)
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.nesting import call_tree, host_self_times, self_times
from tensorboard_multiprof.analysis.structure.portion import events_in_steps, portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps, host_work
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name
from tensorboard_multiprof.knowledge.roles import COLLECTIVES, Role
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Indices,
    Kind,
    Memo,
    Notice,
    Profile,
    Times,
)

_KEPT_NAMES = 16
_NAME_LENGTH = 100


def _absence(profile: Profile) -> Absence:
    if profile.events is None:
        reason = "This profile is a summary without a timeline, so it has no collectives to match."
        return lacking(profile, "ranks", reason)
    if profile.facts.world_size == 1:
        return Absence("This job has a single rank, so nothing is communicated.")
    if with_role(profile, Role.COLLECTIVE_LAUNCHER).any():
        reason = "Collectives were called, but the kernels that ran them were not recorded."
        return lacking(profile, "device_timeline", reason)
    return lacking(profile, "ranks", "No communication between ranks was recorded.")


def _owners(profile: Profile) -> tuple[Indices, list[str]]:
    """For each event, the host process that it belongs to; and the names of the processes."""
    events, work = events_of(profile), device_work(profile)
    of_track, names = events.processes()
    # torch files a kernel under its device, in place of a process; nsys under its process.
    owner = np.arange(len(names), dtype=np.int32)
    launched = work.origin != NONE
    ran, launcher = (of_track[events.track[rows[launched]]] for rows in (work.rows, work.origin))
    owner[ran] = launcher
    of_event = owner[of_track][events.track]
    of_event[work.rows[launched]] = launcher
    return of_event, names


def communicating_processes(profile: Profile) -> tuple[Indices, dict[int, str]]:
    """Each event's process, and the names of those that communicate.

    In the order of devices, usually that of the ranks.
    """
    events, rows = events_of(profile), rows_where(with_role(profile, *COLLECTIVES))
    if not len(rows):
        return rows, {}
    owner, names = _owners(profile)
    hosts = np.flatnonzero(np.bincount(owner[events.of_kind(*HOST_CALLS)]))
    found, first = np.unique(owner[rows], return_index=True)
    order = sorted(
        (device, len(names[process]), names[process], process)
        for device, process in zip(events.device_of(rows[first]), found, strict=True)
        if process in hosts
    )
    return owner, {int(process): name for *_, name, process in order}


def _each_process(profile: Profile) -> Iterator[tuple[str | None, Profile, Indices]]:
    """For each process that communicates: its id where there are several, a profile of it alone,
    and its collectives' rows in the whole."""
    events, rows = events_of(profile), rows_where(with_role(profile, *COLLECTIVES))
    if not len(rows):
        return
    owner, processes = communicating_processes(profile)
    if len(processes) < 2:
        yield None, profile, rows
        return
    for process, name in processes.items():
        own = dataclasses.replace(profile, events=events.select(owner == process), memo=Memo())
        yield name, own, rows[owner[rows] == process]


def _whole_recording(profile: Profile, steps: Steps, collectives: Indices) -> Intervals:
    if not len(steps):
        return measured_windows(profile, steps)
    work = Intervals.around(events_of(profile), np.append(device_work(profile).rows, collectives))
    return Intervals(np.minimum(steps.start[:1], work.start), np.maximum(steps.end[-1:], work.end))


def _first_calls(calls: NDArray[np.void]) -> NDArray[np.void]:
    """Whole steps where one fits, since only whole steps can be matched as steps."""
    beyond = calls["step"] >= KEPT_STEPS
    count = min(KEPT_CALLS, int(beyond.argmax()) if beyond.any() else len(calls))
    kept = calls[:count].copy()
    if count < len(calls) and (split := calls["step"][count]) != NONE:
        if ((kept["step"] != NONE) & (kept["step"] < split)).any():
            return np.compress(kept["step"] != split, kept)
        kept["step"] = NONE
    return kept


def _host_use(profile: Profile, steps: Steps, start: Times, end: Times) -> Times:
    """As in the step breakdown, communication comes first, and loading data is not computing."""
    events = events_of(profile)
    communicating = Intervals.of(events, with_role(profile, *COLLECTIVES))
    other = communicating | Intervals.of(events, with_role(profile, Role.LOADER))
    computing = Intervals.of(events, host_work(profile, steps, Kind.OPERATOR)) - other
    compute, exposed = (each.time_within(start, end) for each in (computing, communicating))
    return np.stack([compute, np.zeros_like(start), exposed, np.zeros_like(start)], axis=1)


def _is_compute(profile: Profile) -> Flags:
    return events_of(profile).of_kind(Kind.KERNEL, Kind.GRAPH) & ~with_role(profile, *COLLECTIVES)


def _device_use(profile: Profile, start: Times, end: Times) -> Times:
    """The mean over the devices."""
    events, work = events_of(profile), device_work(profile).rows
    is_collective = with_role(profile, *COLLECTIVES)
    is_compute = _is_compute(profile)
    tables = []
    for _, rows in events.by_device(work):
        collectives = rows[is_collective[rows]] if is_collective[work].any() else is_collective
        communicating = Intervals.of(events, collectives)
        computing = Intervals.of(events, rows[is_compute[rows]])
        copying = Intervals.of(events, rows) - computing - communicating
        uses = (
            computing - communicating,
            computing & communicating,
            communicating - computing,
            copying,
        )
        tables.append(np.stack([use.time_within(start, end) for use in uses], axis=1))
    mean: Times = np.sum(tables, axis=0) // len(tables)
    return mean


def _time_use(profile: Profile, steps: Steps, start: Times, end: Times) -> Times:
    """A row for each window, a column for each of USES."""
    on_device = len(device_work(profile).rows)
    used = _device_use(profile, start, end) if on_device else _host_use(profile, steps, start, end)
    return np.column_stack([end - start, used, end - start - used.sum(axis=1)])


def _largest(
    events: Events, mask: Flags, times: Times, windows: int, shorten: Callable[[str], str] = str
) -> Activities:
    totals = sum_by(events.name[mask], times[mask], len(events.names))
    by_name: Counter[str] = Counter()
    for name in np.flatnonzero(totals > 0).tolist():
        by_name[shorten(events.names[name])[:_NAME_LENGTH]] += int(totals[name]) // windows
    top = by_name.most_common(_KEPT_NAMES + 1)
    rest_ns = top.pop()[1] if len(top) > _KEPT_NAMES else 0
    return Activities(times=dict(top), rest_ns=rest_ns)


def _activities(
    profile: Profile, steps: Steps, windows: Intervals, blocked: Intervals
) -> dict[str, Activities]:
    """The mean window's time by category, by kernel and by operator."""
    events, count = events_of(profile), len(windows)
    self_ns, working_in = host_self_times(profile), windows
    if len(blocked) and not len(device_work(profile).rows):
        # The range around a send or receive is not at work while its thread waits for it.
        waited = blocked.time_within(events.start, events.start + events.duration)
        is_call = call_tree(profile).is_operator & ~with_role(profile, Role.HOST_COLLECTIVE)
        working = dataclasses.replace(events, duration=events.duration - waited)
        own = self_times(working, call_tree(profile).parent, is_call)
        self_ns, working_in = np.minimum(self_ns, own), windows - blocked
    inside = windows.holds(events.start)
    kernels = inside & _is_compute(profile)
    operators = inside & call_tree(profile).is_operator & host_work(profile, steps, Kind.OPERATOR)
    # A rank that waits in an asynchronous collective goes on working. If that work counted as
    # communication, the straggler, which does not wait, would seem to work more than the others.
    categories = break_down(profile, steps, working_in, host_work_first=True).sum(axis=0) // count
    return {
        "category": Activities(times=dict(zip(CATEGORIES, categories.tolist(), strict=True))),
        "kernel": _largest(events, kernels, events.duration, count, short_kernel_name),
        "operator": _largest(events, operators, self_ns, count),
    }


def _rank(
    process: str | None,
    profile: Profile,
    event_ids: Indices,
    steps: Steps,
    limited_to: Flags | None,
    warnings: list[Notice],
    is_bounded: bool,
) -> Rank:
    events = events_of(profile)
    rows = rows_where(with_role(profile, *COLLECTIVES))
    counts = np.ones(len(rows), bool) if limited_to is None else limited_to[rows]
    whole = _whole_recording(profile, steps, rows[counts])
    device = np.where(events.kind[rows] == Kind.KERNEL, events.device_of(rows), NONE)
    devices = np.unique(device[counts & (device != NONE)])
    if len(devices):
        on_first = (device == NONE) | (device == devices[0])
        rows, counts, event_ids = rows[on_first], counts[on_first], event_ids[on_first]
    if len(devices) > 1:
        message = (
            f"One process communicates on {len(devices)} devices and counts as one rank. Its "
            "times are their mean, and its collectives are those of the first."
        )
        warnings.append(Notice("several-devices", message))
    compute = rows_where(_is_compute(profile))
    if len(devices):
        compute = compute[events.device_of(compute) == devices[0]]
    calls = collective_calls(profile, rows, counts, steps, Intervals.of(events, compute), event_ids)
    kept = _first_calls(calls.table) if is_bounded else calls.table
    routes = calls.routes[calls.routes["call"] < len(kept)]

    start, end = np.append(whole.start, steps.start), np.append(whole.end, steps.end)
    use = _time_use(profile, steps, start, end)
    if limited_to is not None and len(steps):
        use[0] = use[1:][steps.of_class].sum(axis=0)
    # Window 0, the whole recording, stands in where there is no step.
    typical = np.flatnonzero(steps.whole) + 1 if len(steps) else np.zeros(1, np.int64)
    windows = Intervals(start[typical], end[typical])
    return Rank(
        process=process,
        on_device=bool(len(device_work(profile).rows)),
        devices=len(devices),
        totals=use[0].tolist(),
        step_count=len(steps),
        typical=(use[typical].sum(axis=0) // len(typical)).tolist(),
        blocked_ns=calls.blocked.overlap(windows) // len(typical),
        step_names=[name[-100:] for name in steps.names[: KEPT_STEPS if is_bounded else None]],
        left_out=np.flatnonzero(~steps.whole[:KEPT_STEPS]).tolist(),
        steps_inferred=steps.inferred,
        packed_starts=pack(steps.start[:KEPT_STEPS].astype("<i8")),
        packed_steps=pack(use[1 : KEPT_STEPS + 1].astype("<i8")),
        kinds=calls.kinds,
        packed_calls=pack(kept),
        packed_routes=pack(routes[: 8 * KEPT_CALLS] if is_bounded else routes),
        packed_events=pack(calls.events[: len(kept)].astype("<i4")),
        slowest=calls.slowest,
        activities=_activities(profile, steps, windows, calls.blocked),
    )


def _limited_to(profile: Profile, steps: Steps, parameters: StepParameters) -> Flags | None:
    """Of whole steps where there are any, since ranks cut a window at different calls."""
    if (portion := portion_of(profile, parameters)) is None:
        return None
    events = events_of(profile)
    if parameters.within is None:
        if len(steps):
            return events_in_steps(profile, steps, steps.of_class)
        ends = events.start + events.duration
        # Ranks that wait for a late one began the same collective long before it.
        return portion.flags | (portion.window.time_within(events.start, ends) > 0)
    flags = portion.flags.copy()
    if len(steps):
        flags &= events_in_steps(profile, steps, steps.of_class)
    rows = rows_where(with_role(profile, *COLLECTIVES))
    flags[rows] |= flags[calling_events(profile, rows, rows)]
    return flags


@view(
    "rank-summary", "What is kept of one profile to compare it with the other ranks", command=False
)
def rank_summary(
    profile: Profile, parameters: StepParameters, *, is_bounded: bool = True
) -> RankSummary:
    """A replay needs every collective, and so a summary that is not bounded."""
    facts, events = profile.facts, profile.events
    summary = RankSummary(rank=facts.rank, world_size=facts.world_size, backend=facts.backend)
    if events is not None:
        for process, own, event_ids in _each_process(profile):
            steps = chosen_steps(own, parameters)
            summary.warnings += steps.warnings
            part = _limited_to(own, steps, parameters)
            if part is None or (part & with_role(own, *COLLECTIVES)).any():
                summary.ranks.append(
                    _rank(process, own, event_ids, steps, part, summary.warnings, is_bounded)
                )
            else:
                summary.absent = Absence("No collective lies in the chosen part of the recording.")
    summary.absent = None if summary.ranks else summary.absent or _absence(profile)
    return summary
