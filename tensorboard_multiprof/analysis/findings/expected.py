"""What each finding's fix would gain, by a replay: alone, and after the fixes above it."""

from __future__ import annotations

from collections.abc import Sequence

from tensorboard_multiprof.analysis.findings.finding import Finding, Prediction, ranked
from tensorboard_multiprof.analysis.prediction.changes import SWITCHES, Change, parse_change
from tensorboard_multiprof.analysis.prediction.replaying import Replayer
from tensorboard_multiprof.analysis.prediction.whatif import NEGLIGIBLE_SHARE, outcome
from tensorboard_multiprof.common.units import format_duration

_BEST_FEW = 3


def _changes(replayer: Replayer, finding: Finding) -> list[Change]:
    changes = []
    for text in finding.fix:
        if text not in SWITCHES and "=" not in text:
            whole = max(replayer.covered_time(parse_change(f"{text}=0")), 1)
            text += f"={max(1 - (finding.saving_ns or 0) / whole, 0):.3g}"
        changes.append(parse_change(text))
    return [change for change in changes if replayer.applies(change)]


def _once_each(changes: Sequence[Change]) -> list[Change]:
    """Of two fixes for the same work, the stronger."""
    strongest_last = sorted(changes, key=lambda change: -(change.factor or 0))
    return list({change.target: change for change in strongest_last}.values())


def predict(replayer: Replayer, findings: Sequence[Finding]) -> Prediction | None:
    """With the fixes of all these findings."""
    changes = _once_each([change for each in findings for change in _changes(replayer, each)])
    if not changes:
        return None
    replay, measured = replayer.replay(changes), replayer.job.measured
    bound_by = replay.kinds().largest
    text = outcome(measured, replay.step_ns, bound_by)
    return Prediction(
        rules=[finding.rule for finding in findings],
        changes=[change.text for change in changes],
        assumed=" ".join(map(str, changes)),
        measured_ns=round(measured),
        predicted_ns=replay.step_ns,
        bound_by=bound_by,
        message=f"{text[0].upper()}{text[1:]}.",
    )


def _add_overlap(own: Prediction, further: int, least: float) -> None:
    alone = own.measured_ns - own.predicted_ns
    if abs(further - alone) <= max(least, 0.05 * alone):
        return
    if further <= least:
        own.message += " The fixes above gain the same time: after them, this one adds nothing."
    else:
        only = "only " * (further < alone)
        own.message += f" After the fixes above, it saves {only}{format_duration(further)}."


def add_predictions(
    replayer: Replayer, findings: list[Finding]
) -> tuple[list[Finding], Prediction | None]:
    """The findings in their new order, and the best few fixes together."""
    least = NEGLIGIBLE_SHARE * replayer.job.measured
    for finding in findings:
        finding.prediction = own = predict(replayer, [finding])
        finding.expected_saving_ns = finding.further_saving_ns = None
        if own:
            finding.expected_saving_ns = saving = max(own.measured_ns - own.predicted_ns, 0)
            if saving <= least:
                own.message = f"This would gain nothing today. {own.message}"
            # A fix can also shorten waits that its rule did not count.
            if finding.saving_ns is not None and saving > finding.saving_ns:
                finding.saving_ns, finding.saving_share = saving, saving / own.measured_ns
    findings, above = ranked(findings), list[Finding]()
    so_far = together = None
    for finding in findings:
        if (own := finding.prediction) is None:
            continue
        joint = (predict(replayer, [*above, finding]) if above else None) or own
        further = max((so_far.predicted_ns if so_far else own.measured_ns) - joint.predicted_ns, 0)
        finding.further_saving_ns = further
        _add_overlap(own, further, least)
        if further > least:
            above.append(finding)
            so_far = joint
            together = joint if 1 < len(above) <= _BEST_FEW else together
    return findings, together
