"""Where a moment of one worker's timeline lies on another's."""

from __future__ import annotations

from typing import Literal

from tensorboard_multiprof.analysis.core.view import Parameters, Part, Result, combined_view
from tensorboard_multiprof.analysis.timeline.clocks import clock_offset, job_of, place
from tensorboard_multiprof.analysis.timeline.landmarks import Landmarks, landmarks
from tensorboard_multiprof.errors import UsageError


class TraceAlignment(Result, kw_only=True):
    shift_ns: int = 0
    """Added to a time of the baseline, it gives the same moment in the profile."""
    basis: Literal["clock", "collectives", "steps", "start"] = "start"
    offset_ns: int = 0
    """How far the baseline's clock is ahead of the profile's."""


@combined_view(
    "trace_alignment",
    "How far apart two workers' timelines start",
    part=landmarks,
    scope="pair",
    command=False,
)
def alignment(parts: list[Part[Landmarks]], parameters: Parameters) -> TraceAlignment:
    read = [part.value for part in sorted(parts, key=lambda part: part.chosen) if part.value]
    if len(read) != 2:
        raise UsageError("trace_alignment takes one profile on each side, not a run")
    if absent := read[0].absent or read[1].absent:
        return TraceAlignment(absent=absent)
    job = job_of(parts)
    old, new = (next(each for each in job.timelines if each.landmarks is own) for own in read)
    found = place(job, new)[old]
    offset = clock_offset(old, new, found)
    basis = "collectives" if found.basis == "transfers" else found.basis
    return TraceAlignment(
        shift_ns=found.shift_ns, basis=basis if offset else "clock", offset_ns=offset
    )
