"""What is kept of a profile to lay its timeline beside those of the job's other workers."""

from __future__ import annotations

import zlib

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.analysis.distributed.per_rank import (
    communicating_processes,
    rank_summary,
)
from tensorboard_multiprof.analysis.distributed.summary import Rank, RankSummary, pack
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import detected_steps
from tensorboard_multiprof.analysis.timeline.layout import (
    drawable_events,
    no_timeline,
    timeline_layout,
)
from tensorboard_multiprof.analysis.timeline.outline import timeline_end
from tensorboard_multiprof.model import Int64s, Profile

Span = tuple[int, int]


class Places(msgspec.Struct):
    """Where one rank lies in its profile's timeline."""

    tracks: list[int] | None
    """Their first lanes. None where the profile holds one rank."""
    packed_calls: bytes

    def calls(self) -> Int64s:
        """The start of each of its collectives, and in a second row the lane."""
        return np.frombuffer(zlib.decompress(self.packed_calls), "<i8").reshape(2, -1)


class Landmarks(Result, kw_only=True):
    origin_ns: int = 0
    """The time 0 of its timeline, by its machine's clock."""
    end_ns: int = 0
    steps: dict[str, Span] = msgspec.field(default_factory=dict)
    communication: RankSummary = msgspec.field(default_factory=RankSummary)
    places: list[Places] = msgspec.field(default_factory=list)
    """For each of the ranks in `communication`."""


def _places(profile: Profile, ranks: list[Rank]) -> list[Places]:
    events, layout = events_of(profile), timeline_layout(profile)

    def calls(rank: Rank) -> bytes:
        rows = rank.events()
        return pack(np.array([events.start[rows], layout.lane[rows]], "<i8"))

    if len(ranks) < 2:
        return [Places(None, calls(rank)) for rank in ranks]
    owner, processes = communicating_processes(profile)
    tracks: dict[int, list[int]] = {process: [] for process in processes}
    first = next(iter(tracks.values()))
    for band in layout.bands:
        process = int(owner[layout.rows[layout.offsets[band.first_lane]]])
        tracks.get(process, first).append(band.first_lane)
    return [Places(own, calls(rank)) for own, rank in zip(tracks.values(), ranks, strict=True)]


@view("trace-landmarks", "What other workers may have recorded too", command=False)
def landmarks(profile: Profile, parameters: Parameters) -> Landmarks:
    if (events := drawable_events(profile)) is None:
        return Landmarks(absent=no_timeline(profile))
    steps = detected_steps(profile)
    spans = zip(steps.start.tolist(), steps.end.tolist(), strict=True)
    communication = rank_summary(profile, StepParameters(), is_bounded=False)
    return Landmarks(
        origin_ns=(profile.facts.base_time_ns or 0) + events.origin_ns,
        end_ns=timeline_end(events),
        steps=dict(zip(steps.names, spans, strict=True)),
        communication=communication,
        places=_places(profile, communication.ranks),
    )
