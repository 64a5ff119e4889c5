"""How a job's time divides among compiled code, eager code and the compiler's own work."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import round_parts, sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Kind, Profile

PartKind = Literal["compiling", "guards", "compiled", "eager", "wrappers", "other"]
_LABELS: dict[PartKind, str] = {
    "compiling": "Compiling",
    "guards": "Guards",
    "compiled": "Compiled code",
    "eager": "Eager operators",
    "wrappers": "Python around graphs",
    "other": "Other",
}
_KINDS = list(_LABELS)


class CompiledPart(msgspec.Struct, kw_only=True):
    kind: PartKind
    name: str
    host_ns: int
    host_share: float
    device_ns: int | None
    """Of the work that it launches. None without device work."""
    device_share: float | None


def compiled_code(profile: Profile) -> Flags:
    """The ranges around graphs or, where the backend records none, whole regions."""
    graphs = with_role(profile, Role.COMPILED_GRAPH)
    return graphs if graphs.any() else with_role(profile, Role.COMPILED_REGION)


def host_time(profile: Profile) -> dict[PartKind, Intervals]:
    """An instant goes to the first kind that applies, on any thread. `other` is left out."""
    events = events_of(profile)
    eager = with_role(profile, Role.DISPATCHED_OPERATOR) | events.of_kind(Kind.RUNTIME)
    loading = Intervals.of(events, with_role(profile, Role.LOADER))
    layers = (
        Intervals.of(events, with_role(profile, Role.COMPILER_STAGE)),
        Intervals.of(events, with_role(profile, Role.GUARD_CHECK)),
        Intervals.of(events, compiled_code(profile)),
        Intervals.of(events, eager) - loading,
        Intervals.of(events, with_role(profile, Role.COMPILED_REGION)) - loading,
    )
    found, taken = {}, Intervals.empty()
    for kind, layer in zip(_KINDS, layers, strict=False):
        found[kind] = layer - taken
        taken |= layer
    return found


def _device_time(profile: Profile, windows: Intervals) -> list[int]:
    events, work = events_of(profile), device_work(profile)
    axis = TrackTime(events)
    origin = np.where(work.origin == NONE, work.rows, work.origin)
    launched = axis.starts(origin)
    tests: dict[PartKind, Flags] = {
        "compiling": axis.during(with_role(profile, Role.COMPILER_STAGE)).holds(launched),
        "compiled": axis.during(compiled_code(profile)).holds(launched)
        | with_role(profile, Role.COMPILED_KERNEL)[work.rows],
        # Nothing tells what a graph that is replayed by hand was captured from.
        "other": (work.origin == NONE) | with_role(profile, Role.GRAPH_LAUNCH)[origin],
    }
    kind = np.full(len(origin), _KINDS.index("eager"))
    for name, applies in reversed(tests.items()):
        kind[applies] = _KINDS.index(name)
    counts = windows.holds(events.start[origin])
    totals = sum_by(kind[counts], events.duration[work.rows[counts]], len(_KINDS))
    return round_parts(totals, len(windows) * len(np.unique(events.device_of(work.rows))))


def parts_of(profile: Profile, windows: Intervals) -> list[CompiledPart]:
    """Means over the host's windows, and over devices. The largest on the host comes first."""
    totals = [time.overlap(windows) for time in host_time(profile).values()]
    host = round_parts([*totals, windows.length - sum(totals)], len(windows))
    device = _device_time(profile, windows) if len(device_work(profile).rows) else []
    parts = [
        CompiledPart(
            kind=kind,
            name=name,
            host_ns=host[at],
            host_share=host[at] / max(sum(host), 1),
            device_ns=device[at] if any(device) else None,
            device_share=device[at] / sum(device) if any(device) else None,
        )
        for at, (kind, name) in enumerate(_LABELS.items())
    ]
    return sorted((p for p in parts if p.host_ns or p.device_ns), key=lambda p: -p.host_ns)
