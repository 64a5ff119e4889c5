"""What one profile gives to a replay of its job: its graph and its work, without its events."""

from __future__ import annotations

import io
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.core.view import Absence, Result
from tensorboard_multiprof.analysis.distributed.per_rank import rank_summary
from tensorboard_multiprof.analysis.distributed.summary import RankSummary
from tensorboard_multiprof.analysis.prediction.changes import Label
from tensorboard_multiprof.analysis.prediction.limits import limits_of
from tensorboard_multiprof.analysis.prediction.pieces import Pieces, pieces_by_target
from tensorboard_multiprof.analysis.structure.breakdown import (
    is_counted,
    measured_windows,
    span_name,
    whole_marks,
)
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.dependencies.building import dependency_graph
from tensorboard_multiprof.analysis.structure.dependencies.graph import Graph, Work
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.knowledge.roles import COLLECTIVES
from tensorboard_multiprof.model import NONE, Notice, Profile


class Recording(msgspec.Struct, kw_only=True):
    columns: dict[str, bytes]
    labels: list[Label]
    finish: int
    host_finish: int
    host_ns: int
    """The length of the whole steps' marks."""
    steps: list[str]
    whole: list[int]
    """Positions in `steps`. Without steps, the span counts as step 0."""
    noun: str
    """What a step is called."""
    span: str
    processes: list[str]
    ranks: RankSummary | None
    limits: list[str]
    """What a replay cannot model here."""

    def column(self, name: str) -> NDArray[Any]:
        values: NDArray[Any] = np.load(io.BytesIO(isal_zlib.decompress(self.columns[name])))
        return values


class Replayable(Result, kw_only=True):
    recording: Recording | None = None
    """None with `absent`."""


def _pack(values: NDArray[Any]) -> bytes:
    if values.dtype == np.int64 and np.abs(values).max(initial=0) < 1 << 31:
        values = values.astype(np.int32)
    np.save(out := io.BytesIO(), values)
    return isal_zlib.compress(out.getbuffer(), 1)


def why_not(profile: Profile) -> Absence | None:
    if not profile.events or not is_counted(profile.events).any():
        reason = (
            "A replay needs a timeline, which tells what waited for what. This profile has none."
        )
        return lacking(profile, "timeline", reason)
    return None


def recording_of(
    profile: Profile, parameters: StepParameters, graph: Graph, pieces: Pieces, labels: list[Label]
) -> Replayable:
    steps = chosen_steps(profile, parameters)
    windows = measured_windows(profile, steps)
    collectives = np.flatnonzero(graph.work == Work.COLLECTIVE)
    columns = {
        **vars(graph.edges),
        **vars(pieces),
        "step": np.where(graph.counted, graph.step, NONE).astype(np.int32),
        "process": graph.process,
        "windows": np.stack([windows.start, windows.end]),
        "collectives": np.stack([graph.event[collectives], collectives]).astype(np.int32),
    }
    ranks = None
    if with_role(profile, *COLLECTIVES).any():
        ranks = rank_summary(profile, parameters.of_steps(), is_bounded=False)
    recording = Recording(
        columns={name: _pack(values) for name, values in columns.items()},
        labels=labels,
        finish=graph.finish,
        host_finish=graph.host_finish,
        host_ns=whole_marks(steps, windows).length,
        steps=steps.names,
        whole=np.flatnonzero(steps.whole).tolist() or [0],
        noun=steps.noun,
        span=span_name(profile, steps),
        processes=events_of(profile).processes()[1],
        ranks=ranks,
        limits=list(limits_of(profile, graph, steps, windows)),
    )
    warnings = list(steps.warnings)
    if graph.contradictions:
        message = (
            f"The recorded times contradict {graph.contradictions:,} of the dependencies, "
            "which would close a cycle. The replay leaves those out."
        )
        warnings.append(Notice("dependency-cycle", message))
    return Replayable(recording=recording, warnings=warnings)


def for_changes(
    profile: Profile, parameters: StepParameters, targets: Sequence[str] = ()
) -> Replayable:
    """`targets` are the operators and modules that the changes name."""
    if absent := why_not(profile):
        return Replayable(absent=absent)
    graph = dependency_graph(profile, parameters)
    return recording_of(profile, parameters, graph, *pieces_by_target(profile, graph, targets))
