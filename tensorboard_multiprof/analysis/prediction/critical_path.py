"""The chain of work that a step waits on, through threads, streams and ranks."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import round_parts, sum_by
from tensorboard_multiprof.analysis.core.view import Part, Result, chosen_of, combined_view, view
from tensorboard_multiprof.analysis.prediction.changes import PATH_KINDS, PathKind
from tensorboard_multiprof.analysis.prediction.job import Job
from tensorboard_multiprof.analysis.prediction.pieces import pieces_by_name
from tensorboard_multiprof.analysis.prediction.recording import Replayable, recording_of, why_not
from tensorboard_multiprof.analysis.prediction.replaying import Kinds
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.dependencies.building import dependency_graph
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.common.units import format_duration, format_share, indefinite
from tensorboard_multiprof.model import Profile

_WORDS: dict[PathKind, str] = {
    "host": "the host",
    "dataloader": "data loading",
    "kernel": "kernels",
    "transfer": "copies",
    "communication": "communication",
}
_LAG = "(launch latency and gaps)"
_NAMED_SHARE = 0.05


class CriticalPathParameters(StepParameters, frozen=True, kw_only=True):
    group_by: Annotated[
        Literal["name", "operator"],
        msgspec.Meta(
            description="Kernels and runtime calls by their own name, or their operator's"
        ),
    ] = "name"


class CriticalRow(msgspec.Struct, kw_only=True):
    name: str
    """On the host, the innermost call."""
    kind: PathKind
    critical_ns: int
    share: float
    target: str | None
    """What `whatif` calls it. None for time that no one call or kernel has."""


class CriticalRank(msgspec.Struct, kw_only=True):
    name: str
    profile: str
    critical_ns: int


class CriticalPath(Result, kw_only=True):
    """Times are of the mean step or, without steps, of the whole span."""

    headline: str = ""
    rows: list[CriticalRow] = msgspec.field(default_factory=list)
    basis: Literal["step", "trace"] = "step"
    step_ns: int | None = None
    kinds_ns: Kinds | None = None
    ranks: list[CriticalRank] = msgspec.field(default_factory=list)
    """Whose work it is, where several ranks were joined."""
    assumptions: list[str] = msgspec.field(default_factory=list)


@view("critical-path-part", "One profile's part in a critical path", command=False)
def critical_path_part(profile: Profile, parameters: CriticalPathParameters) -> Replayable:
    if absent := why_not(profile):
        return Replayable(absent=absent)
    graph = dependency_graph(profile, parameters)
    steps, by_operator = chosen_steps(profile, parameters), parameters.group_by != "name"
    pieces, labels = pieces_by_name(profile, graph, steps, by_operator)
    return recording_of(profile, parameters, graph, pieces, labels)


def _add_times(result: CriticalPath, job: Job) -> None:
    pieces, lag = job.on_path(job.path, job.time)
    times: defaultdict[tuple[PathKind, str], float] = defaultdict(float)
    for label, time in zip(
        job.labels, np.bincount(job.label, pieces, len(job.labels)), strict=True
    ):
        times[label.kind, label.name] += time
    lags = sum_by(job.kind_of_node[job.path.target], lag, len(PATH_KINDS))
    times.update({(kind, _LAG): lags[number] for number, kind in enumerate(PATH_KINDS)})
    targets = {(label.kind, label.name): label.tags[0] for label in job.labels if label.tags}
    count = len(job.windows)
    rounded = dict(zip(times, round_parts(list(times.values()), count), strict=True))
    result.step_ns = step = sum(rounded.values())
    result.kinds_ns = Kinds(
        *(sum(t for (k, _), t in rounded.items() if k == kind) for kind in PATH_KINDS)
    )
    result.rows = [
        CriticalRow(
            name=name,
            kind=kind,
            critical_ns=time,
            share=time / step,
            target=targets.get((kind, name)),
        )
        for (kind, name), time in sorted(rounded.items(), key=lambda item: -item[1])
        if time
    ]
    if len(members := job.roster.members) > 1:
        totals = np.bincount(job.member_of_node[job.node], pieces, len(members))
        totals += sum_by(job.member_of_node[job.path.target], lag, len(members))
        ranks = (
            CriticalRank(name=member.label, profile=member.info.id, critical_ns=time)
            for member, time in zip(members, round_parts(totals, count), strict=True)
        )
        result.ranks = sorted(ranks, key=lambda rank: -rank.critical_ns)


@combined_view(
    "critical-path",
    "What a step really waits on, by kind, operator and kernel",
    part=critical_path_part,
    scope="run",
    about_one=True,
)
def critical_path(
    parts: list[Part[Replayable]], parameters: CriticalPathParameters
) -> CriticalPath:
    own = chosen_of(parts)
    if own.recording is None:
        return CriticalPath(absent=own.absent, warnings=own.warnings)
    job = Job(parts)
    result = CriticalPath(
        warnings=[*own.warnings, *job.warnings],
        basis="step" if job.own.steps else "trace",
        assumptions=job.assumptions(),
    )
    _add_times(result, job)
    step = max(result.step_ns or 0, 1)
    shares = {words: getattr(result.kinds_ns, kind) / step for kind, words in _WORDS.items()}
    named = [
        f"{words} for {format_share(share)}"
        for words, share in sorted(shares.items(), key=lambda item: -item[1])
        if share >= _NAMED_SHARE
    ]
    subject = "A" + indefinite(job.own.noun)[1:] if job.own.steps else job.own.span.capitalize()
    result.headline = f"{subject} takes {format_duration(result.step_ns or 0)}"
    result.headline += f", and waits on {', '.join(named)}." if named else "."
    return result
