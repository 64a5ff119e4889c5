"""The rule on a Python function that runs no operator and still takes much of a step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core import links
from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import with_role
from tensorboard_multiprof.analysis.findings.finding import NOISE_NS, Finding, code
from tensorboard_multiprof.analysis.findings.timeline import Timeline, rule
from tensorboard_multiprof.analysis.python.functions import function_label
from tensorboard_multiprof.analysis.structure.breakdown import counted_span
from tensorboard_multiprof.analysis.structure.device_gaps import STALL_NS
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames
from tensorboard_multiprof.analysis.structure.phase_timeline import calls_by_process, phase_timeline
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_duration
from tensorboard_multiprof.knowledge.frames import Frame, parse_frame, short_function_name
from tensorboard_multiprof.knowledge.python_calls import (
    entries,
    loads_data,
    most_telling,
    runs_operators,
    waits_for_device,
)
from tensorboard_multiprof.knowledge.roles import COMPUTING, Role
from tensorboard_multiprof.model import NONE, Flags, Indices, Kind, PythonFunction

# A callee with this much of a function's time stands for it.
_MOST = 0.8
_DEEPEST_STACK = 100


@dataclass
class _Calls:
    """Those of one function."""

    frame: Frame
    count: int
    total_ns: int
    link: links.Link


@dataclass
class _Culprit:
    caller: Frame | None
    time: float
    """For which it holds up the job."""
    chain: list[_Calls] = field(default_factory=list)
    """The function, then each callee that has most of its time."""


def _top(timeline: Timeline, rows: Indices, holding_up: Intervals) -> tuple[Indices, int]:
    """Of the events, those of the name that holds up the job for longest, and for how long."""
    events = timeline.events
    totals = sum_by(events.name[rows], holding_up.time_during(events, rows), len(events.names))
    return rows[events.name[rows] == totals.argmax()], int(totals.max())


def _calls(timeline: Timeline, rows: Indices) -> _Calls:
    link = links.to_event("Show the longest call", timeline.longest(rows))
    total = int(timeline.events.duration[rows].sum())
    return _Calls(parse_frame(timeline.name(rows[0])), len(rows), total, link)


def _of_events(timeline: Timeline, rows: Indices, holding_up: Intervals) -> _Culprit | None:
    """The costliest name among frames or ranges."""
    around = enclosing_frames(timeline.profile)
    rows, time = _top(timeline, rows, holding_up)
    if not time:
        return None
    above = int(around[timeline.longest(rows)])
    caller = None if above == NONE else parse_frame(timeline.name(above))
    found, inside = _Culprit(caller, time / timeline.count), time
    while inside >= _MOST * time:
        found.chain.append(_calls(timeline, rows))
        rows, inside = _top(timeline, rows_where(np.isin(around, rows)), holding_up)
    return found


def _from_frames(timeline: Timeline, working: Flags, holding_up: Intervals) -> _Culprit | None:
    profile, events = timeline.profile, timeline.events
    if not (is_frame := events.of_kind(Kind.PYTHON)).any():
        return None
    # Other threads wait all the time, and hold up nothing.
    calls = max(calls_by_process(events), key=len, default=None)
    if calls is None:
        return None
    on_thread = events.track == phase_timeline(profile, calls, timeline.steps).model_thread
    frames = rows_where(is_frame & on_thread)
    began = np.sort(events.start[working & on_thread | with_role(profile, Role.BACKWARD_NODE)])
    is_plain = np.zeros(len(events), bool)
    is_plain[frames] = np.searchsorted(began, events.start[frames]) == np.searchsorted(
        began, events.ends(frames)
    )
    above = enclosing_frames(profile)[frames]
    outermost = frames[is_plain[frames] & ((above == NONE) | ~is_plain[above])]
    found = _of_events(timeline, outermost, holding_up)

    # A function may read one value and then work for long. Short pauses are any model's overhead.
    pauses = holding_up[holding_up.end - holding_up.start >= STALL_NS]
    inside, size = pauses.time_during(events, frames), len(events.names)
    own = sum_by(events.name[frames], inside, size)
    own -= sum_by(events.name[above[above != NONE]], inside[above != NONE], size)
    if own.max() / timeline.count <= (found.time if found else 0):
        return found
    costliest = _calls(timeline, frames[events.name[frames] == own.argmax()])
    return _Culprit(None, int(own.max()) / timeline.count, [costliest])


def _frame(function: PythonFunction) -> Frame:
    return Frame(short_function_name(function.name), function.file, function.line)


def _share_through(
    table: list[PythonFunction], test: Callable[[Frame], bool], edges: list[tuple[int, int, int]]
) -> NDArray[np.float64]:
    """How much of each function's time leads, along the edges, to a function that passes.

    An edge is a function, another, and the time that they share.
    """
    passes = np.array([test(Frame(each.name, each.file)) for each in table])
    total = np.array([max(each.total_ns, 1) for each in table])
    own, other, time = np.array(edges, np.int64).reshape(-1, 3).T
    share = passes.astype(np.float64)
    for _ in range(_DEEPEST_STACK):
        share = np.clip(np.bincount(own, time * share[other], len(table)) / total, passes, 1)
    return share


def _from_table(timeline: Timeline, pauses: Intervals, holding_up: Intervals) -> _Culprit | None:
    """A table has no instants, so a function counts only if the timeline has pauses to hold it."""
    if not (table := timeline.profile.summaries.functions):
        return None
    edges = [
        (edge.function, callee, edge.total_ns or 0)
        for callee, function in enumerate(table)
        for edge in function.callers
    ]
    elsewhere = _share_through(table, runs_operators, edges)
    elsewhere += _share_through(table, loads_data, [(b, a, time) for a, b, time in edges])
    order = np.argsort(pauses.start - pauses.end, kind="stable")
    lengths = (pauses.end - pauses.start)[order]
    running = np.append(0, np.cumsum(lengths))
    for place in sorted(np.flatnonzero(elsewhere < 1 - _MOST), key=lambda at: -table[at].total_ns):
        function = table[place]
        calls = max(function.primitive_calls or function.calls, 1)
        mean = function.total_ns / calls
        # Each call lies in one pause.
        fitting = min(calls, int(np.searchsorted(-lengths, -mean / 2, side="right")))
        if running[fitting] >= _MOST * function.total_ns:
            break
    else:
        return None

    exposed = holding_up.overlap(pauses[order[:fitting]]) / timeline.count
    time = min(function.total_ns / max(len(timeline.steps), 1), exposed)
    above = max(function.callers, key=lambda edge: edge.total_ns or 0, default=None)
    found = _Culprit(_frame(table[above.function]) if above else None, time)
    inside, at, seen = function.total_ns, int(place), set[int]()
    while inside >= _MOST * function.total_ns and at not in seen:
        seen.add(at)
        each = table[at]
        link = links.to_row("Show the function", "python", function_label(each))
        found.chain.append(
            _Calls(_frame(each), each.primitive_calls or each.calls, each.total_ns, link)
        )
        inside, at = max(((t, b) for a, b, t in edges if a == at), default=(-1, at))
    return found


def _named(frame: Frame) -> str:
    return code(frame.function) + (
        f" at {code(f'{frame.file}:{frame.line}')}" if frame.file else ""
    )


@rule
def python_function(timeline: Timeline, *, min_share: float = 0.1) -> Finding | None:
    profile, events, steps = timeline.profile, timeline.events, timeline.steps
    callbacks = rows_where(with_role(profile, Role.CALLBACK))
    if not (profile.summaries.functions or len(callbacks) or events.of_kind(Kind.PYTHON).any()):
        return None
    roles = *COMPUTING, Role.LOADER, Role.COMPILER_STAGE, Role.HOST_COLLECTIVE
    working = with_role(profile, *roles) | events.of_kind(Kind.RUNTIME)
    busy = Intervals.of(events, working)
    holding_up = max(timeline.host_waits, key=lambda waits: waits.length, default=timeline.windows)
    holding_up -= busy
    least = max(min_share * timeline.duration, NOISE_NS / timeline.count)
    if holding_up.length / timeline.count < least:
        return None
    recorded = steps.host_windows if len(steps) else counted_span(events)
    candidates = (
        _from_frames(timeline, working, holding_up),
        _from_table(timeline, Intervals.covering(recorded.start, recorded.end) - busy, holding_up),
        _of_events(timeline, callbacks, holding_up),
    )
    found = next((each for each in candidates if each and each.time >= least), None)
    if found is None:
        return None

    frames = [calls.frame for calls in found.chain]
    at = most_telling(frames)
    named, mean = found.chain[at], found.chain[at].total_ns / max(found.chain[at].count, 1)
    length = format_duration(mean) + " on average" * (named.count > 1)
    evidence = [f"The recording holds {counted(named.count, 'call')} to it, of {length}."]
    callers = [frames[each] for each in entries(frames[:at])]
    if callers := callers or ([found.caller] if found.caller else []):
        evidence += [f"It is reached through {', then '.join(map(_named, callers))}."]
    if at < len(frames) - 1:
        evidence.append(f"Most of its time is in {_named(frames[-1])}.")
    if frames[-1].file:
        evidence.append("Timing Python slows it, so code that makes many small calls looks slower.")
    time = min(found.time, named.total_ns / timeline.count)
    verb = "keeps the device waiting for" if timeline.devices else "takes"
    change = "Call it less often, cache its result, or move it to another thread or process."
    if waits_for_device(frames[-1]):
        change = "It waits for work that this trace does not hold. Record the device too."
    return Finding(
        rule="python-function",
        fix=["pauses" if mean >= STALL_NS else "between-operators"],
        message=f"{_named(named.frame)} {verb} {timeline.amount(time)}, between operators.",
        saving_ns=round(time),
        evidence=evidence,
        change=change,
        link=named.link,
    )
