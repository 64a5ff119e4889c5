"""Where a moment of one worker's timeline lies on another's. Each counts from its own start."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.view import Parameters, Part, Result, combined_view, view
from tensorboard_multiprof.analysis.distributed.matching import match
from tensorboard_multiprof.analysis.distributed.per_rank import rank_summary
from tensorboard_multiprof.analysis.distributed.roster import roster_of
from tensorboard_multiprof.analysis.distributed.summary import RankSummary
from tensorboard_multiprof.analysis.structure.steps import StepParameters, detected_steps
from tensorboard_multiprof.analysis.timeline.layout import drawable_events, no_timeline
from tensorboard_multiprof.analysis.timeline.outline import timeline_end
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.collectives import SYNCHRONISING
from tensorboard_multiprof.model import NONE, Profile, Times

Basis = Literal["clock", "collectives", "steps", "start"]
Span = tuple[int, int]

_MIN_OVERLAPPING_SHARE = 0.9


class Landmarks(Result, kw_only=True):
    origin_ns: int = 0
    """The time 0 of its timeline, by its machine's clock."""
    end_ns: int = 0
    steps: dict[str, Span] = msgspec.field(default_factory=dict)
    communication: RankSummary = msgspec.field(default_factory=RankSummary)


@view("trace-landmarks", "What other workers may have recorded too", command=False)
def landmarks(profile: Profile, parameters: Parameters) -> Landmarks:
    if (events := drawable_events(profile)) is None:
        return Landmarks(absent=no_timeline(profile))
    steps = detected_steps(profile)
    spans = zip(steps.start.tolist(), steps.end.tolist(), strict=True)
    return Landmarks(
        origin_ns=(profile.facts.base_time_ns or 0) + events.origin_ns,
        end_ns=timeline_end(events),
        steps=dict(zip(steps.names, spans, strict=True)),
        communication=rank_summary(profile, StepParameters()),
    )


class TraceAlignment(Result, kw_only=True):
    shift_ns: int = 0
    """Added to a time of the baseline, it gives the same moment in the profile."""
    basis: Basis = "start"


def _shared_collectives(sides: list[Part[RankSummary]]) -> Times:
    """The start and end of each, indexed by side, then start or end, then collective."""
    roster = roster_of(sides)
    matching, found = match(roster), [np.empty((2, 2, 0), np.int64)]
    for group in matching.groups:
        row_of = {roster.members[member].info.id: row for row, member in enumerate(group.members)}
        if len(row_of) < 2:
            continue
        rows = [row_of[side.info.id] for side in sides]
        position = group.position[rows][:, (group.position[rows] != NONE).all(axis=0)]
        members = [group.members[row] for row in rows]
        calls = [matching.calls[member][at] for member, at in zip(members, position, strict=True)]
        spans = np.array([(each["end"] - each["duration"], each["end"]) for each in calls])
        # Only these cannot end on one rank before they have begun on the other.
        found.append(spans[..., roster.members[members[0]].data.named(calls[0], SYNCHRONISING)])
    return np.concatenate(found, axis=2)


@combined_view(
    "trace_alignment",
    "How far apart two workers' timelines start",
    part=landmarks,
    scope="pair",
    command=False,
)
def alignment(parts: list[Part[Landmarks]], parameters: Parameters) -> TraceAlignment:
    """The machines' clocks are trusted unless they part what must have run at one time."""
    read = [(p.info, p.value) for p in sorted(parts, key=lambda part: part.chosen) if p.value]
    if len(read) != 2:
        raise UsageError("trace_alignment takes one profile on each side, not a run")
    (_, old), (_, new) = read
    if absent := old.absent or new.absent:
        return TraceAlignment(absent=absent)
    basis: Basis = "collectives"
    spans = _shared_collectives([Part(info, side.communication) for info, side in read])
    if not spans.size:
        shared = [(old.steps[name], new.steps[name]) for name in old.steps if name in new.steps]
        basis = "steps" if shared else "start"
        spans = np.array(shared or [((0, old.end_ns), (0, new.end_ns))]).transpose(1, 2, 0)
    (old_start, old_end), (new_start, new_end) = spans
    by_clock = old.origin_ns - new.origin_ns
    overlaps = (new_start - old_end <= by_clock) & (by_clock <= new_end - old_start)
    if overlaps.mean() >= _MIN_OVERLAPPING_SHARE:
        return TraceAlignment(shift_ns=by_clock, basis="clock")
    # Ranks join a collective when each is ready, but leave it together.
    shifts = new_end - old_end if basis == "collectives" else new_start - old_start
    return TraceAlignment(shift_ns=round(np.median(shifts)), basis=basis)
