"""The step that a job would have after some changes."""

from __future__ import annotations

from dataclasses import replace
from typing import Annotated, Literal

import msgspec

from tensorboard_multiprof.analysis.core.view import Part, Result, chosen_of, combined_view, view
from tensorboard_multiprof.analysis.prediction.changes import (
    Change,
    PathKind,
    parse_change,
)
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.analysis.prediction.recording import Replayable, for_changes
from tensorboard_multiprof.analysis.prediction.replaying import Kinds, Replayer
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import clip, format_duration, format_share
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Profile

BOUNDS: dict[PathKind, str] = {
    "host": "the host bounds it",
    "dataloader": "data loading bounds it",
    "kernel": "the kernels bound it",
    "transfer": "copies bound it",
    "communication": "communication bounds it",
}
NEGLIGIBLE_SHARE = 0.005
_CURVE = (0, 0.125, 0.25, 0.375, 0.5, 0.75, 1, 2)
_FLAT_SLOPE = 0.15
"""Of the slope near today. A step's last kernel is never hidden, so no curve is quite flat."""
_MOST_CHANGES = 32
_ALWAYS = "All else takes as long as it did. Waiting is never scaled: it follows from the replay."


class WhatIfParameters(StepParameters, frozen=True, kw_only=True):
    change: Annotated[
        list[str],
        msgspec.Meta(
            description="Such as kernels=0.5, operator:aten::mm=0.5, dataloading=0 or no-syncs. "
            "Give it several times for several",
            max_length=_MOST_CHANGES,
        ),
    ] = msgspec.field(default_factory=list)
    curve: Annotated[
        str | None,
        msgspec.Meta(description="Also predict a range of factors for this one of the changes"),
    ] = None

    @property
    def targets(self) -> list[str]:
        return sorted({each.target for each in map(parse_change, self.change) if each.needs_events})


class _PartParameters(StepParameters, frozen=True, kw_only=True):
    """Without the factors, so that the cache has the part when only those change."""

    targets: list[str] = msgspec.field(default_factory=list)


class AppliedChange(msgspec.Struct, kw_only=True):
    name: str
    """As it was given."""
    subject: str
    """What it applies to, in words. Backticks mark code."""
    factor: float | None
    """None for a switch."""
    covered_ns: int | None
    """The work that it applies to per step, hidden or not, on the rank that has most."""


class CurvePoint(msgspec.Struct, kw_only=True):
    factor: float
    predicted_ns: int


class WhatIf(Result, kw_only=True):
    """Times are of the mean step or, without steps, of the whole span."""

    headline: str = ""
    rows: list[AppliedChange] = msgspec.field(default_factory=list)
    """The changes or, without any, the broad ones that apply to this job."""
    basis: Literal["step", "trace"] = "step"
    measured_ns: int | None = None
    predicted_ns: int | None = None
    measured_kinds_ns: Kinds | None = None
    predicted_kinds_ns: Kinds | None = None
    bound_by: PathKind | None = None
    """What has most of the critical path after the changes."""
    assumptions: list[str] = msgspec.field(default_factory=list)
    ranks: int = 1
    """How many were replayed together."""
    curve: list[CurvePoint] = msgspec.field(default_factory=list)
    gain_stops_at: float | None = None
    """The factor below which little more is gained. None if it falls all the way to 0."""


@view("whatif-part", "One profile's part in a replay", command=False)
def whatif_part(profile: Profile, parameters: _PartParameters) -> Replayable:
    return for_changes(profile, parameters, parameters.targets)


def outcome(measured: float, predicted: int, bound_by: PathKind) -> str:
    """Such as "178 ms → 117 ms (34% less); then the kernels bound it"."""
    before = format_duration(measured)
    if abs(predicted - measured) <= NEGLIGIBLE_SHARE * measured:
        return f"it stays at {before}, since {BOUNDS[bound_by]}"
    direction = "less" if predicted < measured else "more"
    by = f"{format_share(abs(predicted / measured - 1))} {direction}"
    return f"{before} → {format_duration(predicted)} ({by}); then {BOUNDS[bound_by]}"


def _row(replayer: Replayer, change: Change) -> AppliedChange:
    time = None if change.factor is None else round(replayer.covered_time(change))
    return AppliedChange(
        name=change.text, subject=change.subject, factor=change.factor, covered_ns=time
    )


def _add_curve(result: WhatIf, replayer: Replayer, changes: list[Change], text: str) -> None:
    at = next((i for i, c in enumerate(changes) if text in (c.text, c.target)), None)
    if at is None or changes[at].factor is None:
        raise UsageError(f"the curve's {clip(text, 200)!r} is none of the changes with a factor")
    points: dict[float, int] = {}

    def predict(factor: float) -> int:
        varied = [*changes[:at], replace(changes[at], factor=factor), *changes[at + 1 :]]
        points[factor] = replayer.replay(varied).step_ns
        return points[factor]

    for factor in _CURVE:
        predict(factor)
    steepest, least = (points[1] - points[0.75]) / 0.25, NEGLIGIBLE_SHARE * replayer.job.measured

    def is_flat(factor: float) -> bool:
        gain = (points[factor] if factor in points else predict(factor)) - points[0]
        return gain <= max(least, _FLAT_SLOPE * steepest * factor)

    flat = 1 if points[1] - points[0] <= least else max(filter(is_flat, _CURVE[:-2]))
    if 0 < flat < 1:
        rising = _CURVE[_CURVE.index(flat) + 1]
        for _ in range(3):
            middle = (flat + rising) / 2
            flat, rising = (middle, rising) if is_flat(middle) else (flat, middle)
    result.gain_stops_at = flat or None
    result.curve = [CurvePoint(factor=f, predicted_ns=points[f]) for f in sorted(points)]


@combined_view(
    "whatif",
    "The step time that a change would give, by a replay",
    part=whatif_part,
    scope="run",
    about_one=True,
)
def whatif(parts: list[Part[Replayable]], parameters: WhatIfParameters) -> WhatIf:
    own = chosen_of(parts)
    if own.recording is None:
        return WhatIf(absent=own.absent, warnings=own.warnings)
    job, changes = Job(parts), [parse_change(text) for text in parameters.change]
    replayer = Replayer(job)
    for change in changes:
        if not replayer.applies(change):
            where = "its whole steps" if job.own.steps else job.own.span
            raise UsageError(f"the change {clip(change.text, 200)!r} matches nothing in {where}")
    measured, after = round(job.measured), replayer.replay(changes)
    kinds = after.kinds()
    subject = f"The {job.own.noun}" if job.own.steps else job.own.span.capitalize()
    result = WhatIf(
        warnings=[*own.warnings, *job.warnings],
        headline=f"{subject}: {outcome(job.measured, after.step_ns, kinds.largest)}.",
        rows=[_row(replayer, change) for change in changes],
        basis="step" if job.own.steps else "trace",
        measured_ns=measured,
        predicted_ns=after.step_ns,
        measured_kinds_ns=Kinds.of(job.by_kind(job.path, job.time), measured),
        predicted_kinds_ns=kinds,
        bound_by=kinds.largest,
        assumptions=[*map(str, changes), _ALWAYS, *job.assumptions()],
        ranks=max(len(job.roster.members), 1),
    )
    if not changes:
        result.headline = (
            f"{subject} takes {format_duration(measured)}, and {BOUNDS[kinds.largest]}. "
            "Name a change to see what it would gain."
        )
        broad = ("kernels", "host", "dataloading", "communication", "copies")
        switches = ("no-syncs", "async-uploads", "no-straggler")
        offered = map(parse_change, [*(f"{name}=1" for name in broad), *switches])
        result.rows = [_row(replayer, each) for each in offered if replayer.applies(each)]
    if parameters.curve is not None:
        _add_curve(result, replayer, changes, parameters.curve)
    return result
