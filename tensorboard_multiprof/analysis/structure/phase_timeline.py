"""Which phase of training the host was in, at every instant."""

from __future__ import annotations

from typing import Literal, get_args

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import in_order
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, with_role
from tensorboard_multiprof.analysis.structure.nesting import by_track
from tensorboard_multiprof.analysis.structure.steps import Steps, host_work
from tensorboard_multiprof.common.interning import distinct
from tensorboard_multiprof.common.slices import gather, rows_where
from tensorboard_multiprof.knowledge.roles import (
    BACKWARD_MARKS,
    COMPUTING,
    FORWARD_MARKS,
    OPTIMIZER_MARKS,
    Role,
)
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Kind, LinkKind, Profile, Times

Phase = Literal["dataloader", "forward", "backward", "optimizer", "other"]
PHASES: tuple[Phase, ...] = get_args(Phase)
_DATALOADER, _FORWARD, _BACKWARD, _OPTIMIZER, _OTHER = range(len(PHASES))
_NEVER = np.iinfo(np.int64).max


class PhaseTimeline(msgspec.Struct, frozen=True):
    """Stretches that follow each other from time 0, no two neighbours in the same phase."""

    start: Times
    phase: Indices
    """Into PHASES."""
    present: list[Phase]
    """Those that the recording can tell. Empty if nothing marks any."""
    side_loading: Indices
    """Loader ranges on other threads, which do not stop the thread that runs the model."""
    model_thread: int
    """The track with most operators outside data loading and backward passes."""

    def stretch_at(self, time: Times) -> Indices:
        return (np.searchsorted(self.start, time, side="right") - 1).astype(np.int32)

    def time_within(self, phase: int, windows: Intervals) -> Times:
        until = np.append(self.start[1:], max(self.start[-1], windows.end.max()))
        return Intervals(self.start, until)[self.phase == phase].time_within(
            windows.start, windows.end
        )


def _marks(profile: Profile, operators: Indices, *roles: Role) -> Indices:
    """Those of the operators that have the first role that any of them has."""
    found = (operators[gather(with_role(profile, role), operators)] for role in roles)
    return next((rows for rows in found if len(rows)), operators[:0])


def _outside(events: Events, rows: Indices, ranges: Indices) -> Indices:
    """The rows that start in none of the ranges of their own thread."""
    inside = np.zeros(len(rows), bool)
    for own in by_track(events, ranges):
        same = rows_where(events.track[rows] == events.track[own[0]])
        inside[same] = Intervals.of(events, own).holds_starts(events, rows[same])
    return rows[~inside]


def _whole_passes(nodes: Intervals, other_calls: Times) -> Intervals:
    """Backward nodes joined across the gaps in which the model's thread began nothing else."""
    calls = in_order(other_calls)
    apart = np.searchsorted(calls, nodes.end[:-1]) < np.searchsorted(calls, nodes.start[1:])
    return nodes.joined(keep_gap=apart)


def _updates(events: Events, optimizer: Indices, passes: Intervals) -> Intervals:
    """A step with a closure runs the model inside itself. Only what follows is the update."""
    start, end = events.start[optimizer], events.ends(optimizer)
    last = np.searchsorted(passes.end, end, side="right")
    return Intervals.covering(np.maximum(start, np.append(0, passes.end)[last]), end)


def _after_training(edges: Times, steps: Steps, backward: Intervals) -> Flags:
    """Instants that follow the last backward pass of their step, or of a trace without steps."""
    bounds = np.concatenate([[0], steps.host_start, steps.host_end, [_NEVER]])
    bounds.sort()
    window = np.searchsorted(bounds, edges, side="right")
    first, now, last = (
        np.searchsorted(backward.start, time)
        for time in (bounds[window - 1], edges, bounds[window])
    )
    follows: Flags = (first < now) & (now == last)
    return follows


def _first_in_each(stretches: Intervals, times: Times) -> Times:
    """The first of the instants in each stretch or, if it holds none, its end."""
    later = np.append(in_order(times), _NEVER)
    first: Times = np.minimum(later[np.searchsorted(later, stretches.start)], stretches.end)
    return first


def _computing(profile: Profile, calls: Indices) -> Indices:
    """Those of the calls that do a model's work; all, if no name tells."""
    if not len(found := calls[with_role(profile, *COMPUTING)[calls]]):
        return calls
    return _outside(events_of(profile), found, calls[with_role(profile, Role.BOOKKEEPING)[calls]])


def _forward_passes(
    profile: Profile, calls: Indices, steps: Steps, marked: dict[int, Intervals], marks: Indices
) -> Intervals:
    """At most one in each stretch that no other phase and no border of a step interrupts.

    It runs from the first call that computes to the last, which leaves out start-up, logging and
    the batch's copy. `marks` are ranges and modules that are known to be forward.
    """
    events = events_of(profile)
    loading, backward, updates = marked[_DATALOADER], marked[_BACKWARD], marked[_OPTIMIZER]
    edges = _edges(steps, loading, backward, updates)
    stretches = Intervals(edges, np.append(edges[1:], _NEVER))
    stretches = stretches[~(loading | backward | updates).holds(edges)]

    differentiated = events.links.source[events.links.kind == LinkKind.BACKWARD]
    differentiated = differentiated[np.isin(differentiated, calls, kind="table")]
    first_known = _first_in_each(stretches, events.start[np.append(marks, differentiated)])
    # Lightning ends a step after its forward pass, so the order within a step cannot decide alone.
    is_likely = np.isin(stretches.start, loading.end) | ~(
        _after_training(stretches.start, steps, backward) | np.isin(stretches.end, loading.start)
    )
    is_likely &= ~np.isin(stretches.end, updates.start)

    computing = np.append(_computing(profile, calls), marks)
    start = _first_in_each(stretches, events.start[computing])
    # A frozen layer has no backward, so such links alone tell only where start-up ends.
    is_exact = _first_in_each(stretches, events.start[marks]) < stretches.end
    is_exact |= (stretches.start == 0) & ~steps.host_windows.holds(stretches.start)
    is_known = first_known < stretches.end
    start = np.where(is_exact & is_known, first_known, start)
    keep = (is_likely | is_known) & (start < stretches.end)
    stretches, start = stretches[keep], start[keep]
    if not len(stretches):
        return stretches

    # A range around the first or last of those calls is part of the pass, if it ends in time.
    is_range = events.of_kind(Kind.OPERATOR) & ~with_role(profile, Role.BOOKKEEPING)
    rows = np.append(calls[is_range[calls]], computing)
    around = stretches.index_at(events.start[rows])
    whole = Intervals.of(
        events, rows[(around != NONE) & (events.ends(rows) <= stretches.end[around])]
    )
    began = np.sort(np.append(events.start[computing], start))
    last = began[np.searchsorted(began, stretches.end) - 1]
    opening, closing = whole.index_at(start), whole.index_at(last)
    start = np.where(opening == NONE, start, np.append(whole.start, 0)[opening])
    end = np.where(closing == NONE, last + 1, np.append(whole.end, 0)[closing])
    return Intervals(np.maximum(start, stretches.start), np.minimum(end, stretches.end))


def _edges(steps: Steps, *parts: Intervals) -> Times:
    bounds = [time for part in (steps.host_windows, *parts) for time in (part.start, part.end)]
    edges: Times = np.unique(np.concatenate([[0], *bounds]))
    return edges


class BackwardPasses(msgspec.Struct, frozen=True):
    """What can be told of a process before its other phases."""

    model_thread: int
    passes: Intervals
    loading: Intervals
    """When a loader stops the thread that runs the model."""
    side_loading: Indices
    rest: Indices
    """The calls that may belong to another phase."""

    def hold(self, events: Events, rows: Indices) -> Flags:
        """Whether `phase_of_calls` gives these calls the phase "backward"."""
        passes = self.passes - self.loading[self.loading.end > self.loading.start]
        first = passes.index_at(start := events.start[rows])
        held: Flags = (first != NONE) & (
            first == passes.index_at(_last_instant(events, rows, start))
        )
        return held & np.isin(rows, _outside(events, rows, self.side_loading), kind="table")


def backward_passes(profile: Profile, calls: Indices) -> BackwardPasses:
    """For the calls of one process."""
    events = events_of(profile)
    is_operator = events.of_kind(Kind.OPERATOR)
    operators = calls[gather(is_operator, calls)]
    loading = _marks(profile, operators, Role.LOADER)
    nodes = Intervals.of(events, _marks(profile, operators, *BACKWARD_MARKS))
    nodes |= Intervals.of(events, _marks(profile, operators, Role.GRADIENT_COPY))

    # Data-parallel training makes views and collectives while it finishes a backward pass.
    rest = calls[~gather(with_role(profile, Role.TENSOR_VIEW, Role.HOST_COLLECTIVE), calls)]
    rest = _outside(events, rest[~nodes.holds_starts(events, rest)], loading)
    own = rest[gather(is_operator, rest)]
    thread = int(np.bincount(events.track[own if len(own) else operators], minlength=1).argmax())
    stops_model = events.track[loading] == thread
    return BackwardPasses(
        model_thread=thread,
        passes=_whole_passes(nodes, events.start[own[events.track[own] == thread]]),
        loading=Intervals.of(events, loading[stops_model]),
        side_loading=loading[~stops_model],
        rest=rest,
    )


def phase_timeline(profile: Profile, calls: Indices, steps: Steps) -> PhaseTimeline:
    """For the calls of one process."""
    events, known = events_of(profile), backward_passes(profile, calls)
    thread, backward, rest = known.model_thread, known.passes, known.rest
    operators = calls[events.kind[calls] == Kind.OPERATOR]
    optimizer = _marks(profile, operators, *OPTIMIZER_MARKS)
    marks = rows_where(with_role(profile, *FORWARD_MARKS) & (events.track == thread))
    marked = {
        _OPTIMIZER: _updates(events, optimizer, backward | Intervals.of(events, marks)),
        _BACKWARD: backward,
        _DATALOADER: known.loading,
    }

    # These may come in the middle of a forward pass.
    zeroing = Intervals.of(events, _marks(profile, operators, Role.ZERO_GRAD))
    aside = Intervals.of(events, rest[with_role(profile, Role.CALLBACK, Role.COMPILER_STAGE)[rest]])
    rest = rest[host_work(profile, steps, *HOST_CALLS)[rest]]
    rest, marks = (rows[~(aside | zeroing).holds_starts(events, rows)] for rows in (rest, marks))
    # An optimizer without a marked backward pass leaves forward and backward indistinguishable.
    tells_forward = len(backward) > 0 or len(optimizer) == 0
    forward = _forward_passes(profile, rest, steps, marked, marks) if tells_forward else backward
    marked[_OPTIMIZER] |= zeroing

    # Each is painted over those before it.
    layers = [(_FORWARD, forward), (_OPTIMIZER, marked[_OPTIMIZER]), (_OTHER, aside)]
    layers += [(_BACKWARD, backward), (_DATALOADER, marked[_DATALOADER])]
    edges = _edges(steps, *(intervals for _, intervals in layers))
    phase = np.full(len(edges), _OTHER, np.int32)
    for number, intervals in layers:
        phase[intervals.holds(edges)] = number
    changes = np.append(True, phase[1:] != phase[:-1])

    found = {number for number, intervals in marked.items() if len(intervals)}
    if len(known.side_loading):
        found.add(_DATALOADER)
    if found:
        found |= {_FORWARD, _OTHER} if tells_forward else {_OTHER}
    present = [PHASES[number] for number in sorted(found)]
    return PhaseTimeline(edges[changes], phase[changes], present, known.side_loading, thread)


def _last_instant(events: Events, rows: Indices, start: Times) -> Times:
    last: Times = start + np.maximum(events.duration[rows] - 1, 0)
    return last


def phase_of_calls(events: Events, timeline: PhaseTimeline, rows: Indices) -> Indices:
    """The phase that holds each call from start to end, or NONE for one that spans several."""
    start = events.start[rows]
    stretch = timeline.stretch_at(start)
    last_instant = _last_instant(events, rows, start)
    phase = np.where(stretch == timeline.stretch_at(last_instant), timeline.phase[stretch], NONE)
    if len(timeline.side_loading):
        phase[~np.isin(rows, _outside(events, rows, timeline.side_loading))] = _DATALOADER
    return phase.astype(np.int32)


def calls_by_process(events: Events, kinds: tuple[Kind, ...] = HOST_CALLS) -> list[Indices]:
    """For each process that has any."""
    calls = rows_where(events.of_kind(*kinds))
    track = gather(events.track, calls)
    process = gather(events.processes()[0], track, out=track)
    return [calls[process == number] for number in distinct(process)]
