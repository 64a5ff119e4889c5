"""The findings of one profile, with what the other ranks of its job add."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from tensorboard_multiprof.analysis.core.links import Link
from tensorboard_multiprof.analysis.core.view import Part, chosen_of, combined_view, view
from tensorboard_multiprof.analysis.distributed.imbalance import Imbalance
from tensorboard_multiprof.analysis.distributed.per_rank import rank_summary
from tensorboard_multiprof.analysis.distributed.roster import roster_of
from tensorboard_multiprof.analysis.distributed.straggler import Straggler
from tensorboard_multiprof.analysis.distributed.summary import RankSummary
from tensorboard_multiprof.analysis.distributed.waiting import Waiting, waiting_in
from tensorboard_multiprof.analysis.findings.expected import add_predictions
from tensorboard_multiprof.analysis.findings.finding import Finding, code, ranked
from tensorboard_multiprof.analysis.findings.ranking import Findings, headline, own_findings
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.analysis.prediction.recording import Recording, for_changes
from tensorboard_multiprof.analysis.prediction.replaying import Replayer
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import counted, format_duration, format_share
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import Notice, Profile, ProfileInfo, derived

# From this share on, waiting is the cause of exposed communication, and a faster link is no cure.
_MOSTLY_WAITING = 0.5
_IMBALANCE_CHANGES = {
    "work": "Give the ranks equal work in every step: batch by tokens and not by samples, group "
    "inputs of like length, or even out the load on the experts.",
    "idle": "Remove the host's irregular pauses: prefetch more batches, and collect garbage, log "
    "and save at the same steps on all ranks.",
    "pipeline": "Keep the stages fed: use more micro-batches a step or an interleaved schedule, "
    "and give the stages equal work.",
    "unknown": "Give the ranks equal work between two collectives (tokens, the load on each "
    "expert), and look for irregular pauses on the host.",
}


class ProfileFindings(Findings, kw_only=True):
    ranks: RankSummary | None = None
    """None where the profile holds no communication."""


@view("profile_findings", "The findings that need no other rank", command=False)
def profile_findings(profile: Profile, parameters: StepParameters) -> ProfileFindings:
    ranks = rank_summary(profile, parameters)
    own = msgspec.structs.asdict(own_findings(profile, parameters))
    return ProfileFindings(**own, ranks=None if ranks.absent else ranks)


class PredictedFindings(ProfileFindings, kw_only=True):
    """With predictions from this profile alone."""

    has_steps: bool = False
    recording: Recording | None = None
    """For a replay with the other ranks, or of several fixes."""


def _with_predictions(profile: Profile, parameters: StepParameters) -> PredictedFindings:
    result = PredictedFindings(**msgspec.structs.asdict(profile_findings(profile, parameters)))
    result.has_steps = len(chosen_steps(profile, parameters)) > 0
    if result.ranks or any(row.fix for row in result.rows):
        result.recording = for_changes(profile, parameters).recording
        info = ProfileInfo(id="", run="", worker="this worker", span=1, source=profile.source)
        _predict(result, [Part(info, result, chosen=True)])
    return result


@derived
def detected_findings(profile: Profile) -> PredictedFindings:
    return _with_predictions(profile, StepParameters())


@view("findings-part", "One profile's findings, with its part in a replay", command=False)
def predicted_findings(profile: Profile, parameters: StepParameters) -> PredictedFindings:
    if parameters.is_default:
        return detected_findings(profile)
    return _with_predictions(profile, parameters)


def _predict(result: Findings, parts: list[Part[PredictedFindings]]) -> None:
    if any(row.fix for row in result.rows):
        replayer = Replayer(Job(parts))
        result.rows, result.together = add_predictions(replayer, result.rows)
        result.assumptions = replayer.job.assumptions()
        result.headline = headline(result)


def _waiting_among(parts: Sequence[Part[Any]]) -> Waiting:
    ranks = [Part(p.info, p.value.ranks, p.chosen) for p in parts if p.value and p.value.ranks]
    return waiting_in(roster_of(ranks))


def _straggler_finding(straggler: Straggler, own: Findings, is_chosen: bool) -> Finding:
    # Waiting that compute hides costs nothing.
    time = straggler.wait_ns if straggler.exposed_wait_ns is None else straggler.exposed_wait_ns
    saving = straggler.wait_total_ns if time is None else time
    if own.duration_ns:
        saving = min(saving, own.duration_ns)
    evidence = [straggler.message]
    evidence += [
        f"It spends {format_duration(difference.extra_ns)} more in {code(difference.name)}."
        for difference in straggler.meanwhile
        if difference.kind != "category" and not Role.LOADER.matches(difference.name)
    ][:1]
    return Finding(
        rule="straggler",
        fix=["no-straggler"],
        message=f"The other ranks keep waiting for {straggler.label}{', this one' * is_chosen}.",
        saving_ns=saving,
        saving_share=saving / own.duration_ns if own.duration_ns else None,
        basis="trace" if time is None else "step",
        evidence=evidence,
        change=f"Move layers from {straggler.label} to the stages beside it."
        if straggler.is_stage
        else f"Speed up {straggler.label} first, since it sets the pace: check that it gets no "
        "more data or extra duties (logging, checkpoints), and that its machine is healthy.",
        link=Link(label="Compare the ranks", tab="distributed"),
    )


def _imbalance_finding(imbalance: Imbalance, own: Findings) -> Finding:
    saving = min(imbalance.wait_ns, own.duration_ns or imbalance.wait_ns)
    late = ", ".join(f"{rank.label} ({format_share(rank.share)})" for rank in imbalance.late)
    evidence = [f"No one rank is the cause. They wait most for {late}."]
    if imbalance.cause == "pipeline":
        evidence = ["In a pipeline, stages wait while it fills and drains, and for slower stages."]
    elif imbalance.extra_ns:
        does = "computes" if imbalance.cause == "work" else "idles"
        extra = format_duration(imbalance.extra_ns)
        evidence.append(f"A step's last rank {does} {extra} longer than the mean rank.")
    return Finding(
        rule="imbalance",
        fix=[] if imbalance.cause == "pipeline" else ["even-ranks"],
        message=imbalance.message,
        saving_ns=saving,
        saving_share=saving / own.duration_ns if own.duration_ns else None,
        basis="step" if imbalance.of_steps else "trace",
        evidence=evidence,
        change=_IMBALANCE_CHANGES[imbalance.cause],
        link=Link(label="Compare the ranks", tab="distributed"),
    )


def _findings(waiting: Waiting, own: Findings, chosen: str | None = None) -> list[Finding]:
    if straggler := waiting.straggler:
        found = _straggler_finding(straggler, own, straggler.profile == chosen)
    elif waiting.imbalance:
        found = _imbalance_finding(waiting.imbalance, own)
    else:
        return []
    found.trace_link = waiting.late_call()
    return [found]


def job_findings(parts: list[Part[ProfileFindings]], own: Findings) -> list[Finding]:
    """What only the ranks together show. Savings are shares of `own`'s step."""
    return _findings(_waiting_among(parts), own)


def _explain_exposed(row: Finding, waiting: Waiting, profile: str, is_late: bool) -> None:
    """One rank alone takes waiting for transfer, and advises on that."""
    share = waiting.share_of_exposed(profile)
    whom = waiting.straggler.label if waiting.straggler else "other ranks"
    if share >= _MOSTLY_WAITING:
        row.evidence.insert(0, f"{format_share(share)} of it is waiting for other ranks.")
        row.change = f"Start with why this rank waits for {whom}: the transfer is the lesser part."
        row.link = Link(label="Compare the ranks", tab="distributed")
    elif (waiting.straggler or waiting.imbalance) and not is_late:
        row.change = f"Part of this is waiting for {whom}: start there. {row.change}"


@combined_view(
    "findings",
    "What to fix, ranked by how much it would save",
    part=predicted_findings,
    scope="run",
    about_one=True,
)
def findings(parts: list[Part[PredictedFindings]], parameters: StepParameters) -> Findings:
    own, chosen = chosen_of(parts), next(part for part in parts if part.chosen)
    result = Findings(**{name: getattr(own, name) for name in Findings.__struct_fields__})
    if own.ranks is None:
        return result
    if unread := sum(part.value is None for part in parts):
        message = f"The search for a straggler leaves out {counted(unread, 'unreadable profile')}."
        result.warnings = [*result.warnings, Notice("ranks-unreadable", message)]
    waiting = _waiting_among(parts)
    alone = chosen.info.id if len(own.ranks.ranks) == 1 else None
    is_late = waiting.straggler is not None and waiting.straggler.profile == alone
    for row in result.rows:
        if row.rule == "exposed-communication":
            _explain_exposed(row, waiting, chosen.info.id, is_late)
    if found := _findings(waiting, own, alone):
        result.rows = ranked([*found, *result.rows])
        result.headline = headline(result)
    if found or len(parts) > 1:
        _predict(result, parts)
    return result
