"""The baseline's findings that the candidate no longer has: predicted against measured saving."""

from __future__ import annotations

import msgspec

from tensorboard_multiprof.analysis.core.view import Part, Result, combined_view, view
from tensorboard_multiprof.analysis.findings.expected import predict
from tensorboard_multiprof.analysis.findings.ranks import (
    PredictedFindings,
    findings,
    predicted_findings,
)
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.analysis.prediction.replaying import Replayer
from tensorboard_multiprof.analysis.structure.step_parameters import PairParameters, StepParameters
from tensorboard_multiprof.common.units import format_duration
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Profile


class FixedRow(msgspec.Struct, kw_only=True):
    rule: str
    message: str
    """The baseline's finding."""
    assumed: str
    expected_saving_ns: int


class Fixed(Result, kw_only=True):
    """Savings are of the mean step. There are none unless both sides have steps."""

    headline: str = ""
    rows: list[FixedRow] = msgspec.field(default_factory=list)
    predicted_saving_ns: int | None = None
    """With the fixes of all the rows."""
    measured_saving_ns: int | None = None


@view("fixed-part", "One profile's findings, if it has the step mark", command=False)
def fixed_part(profile: Profile, parameters: StepParameters) -> PredictedFindings:
    try:
        return predicted_findings(profile, parameters)
    except UsageError:
        return PredictedFindings(rows=[])


def _last_recording(parts: list[Part[PredictedFindings]]) -> list[Part[PredictedFindings]]:
    """Seen from its first worker that has steps."""
    timed = [part for part in parts if part.value and part.value.has_steps]
    if not timed:
        return []
    first = max(timed, key=lambda part: (part.info.span, -(part.info.rank or 0)))
    own = (part for part in parts if part.info.recording == first.info.recording)
    return [Part(part.info, part.value, chosen=part is first) for part in own]


@combined_view(
    "fixed",
    "Findings that a change fixed, with the predicted and the measured saving",
    part=fixed_part,
    scope="pair",
    command=False,
)
def fixed(parts: list[Part[PredictedFindings]], parameters: PairParameters) -> Fixed:
    sides = [_last_recording([p for p in parts if p.baseline is side]) for side in (True, False)]
    if not all(sides):
        return Fixed()
    before, after = (findings(side, parameters) for side in sides)
    left = {finding.rule for finding in after.rows}
    gone = [each for each in before.rows if each.prediction and each.rule not in left]
    if not gone or not (joint := predict(Replayer(Job(sides[0])), gone)):
        return Fixed()
    predicted = joint.measured_ns - joint.predicted_ns
    measured = joint.measured_ns - (after.duration_ns or 0)
    which = "the finding that is gone" if len(gone) == 1 else "the findings that are gone"
    fell = "fell" if measured >= 0 else "grew"
    return Fixed(
        headline=f"For {which}, a replay predicts a saving of {format_duration(predicted)} per "
        f"step. The mean step {fell} by {format_duration(abs(measured))}.",
        rows=[
            FixedRow(
                rule=each.rule,
                message=each.message,
                assumed=each.prediction.assumed,
                expected_saving_ns=each.expected_saving_ns or 0,
            )
            for each in gone
            if each.prediction
        ],
        predicted_saving_ns=predicted,
        measured_saving_ns=measured,
    )
