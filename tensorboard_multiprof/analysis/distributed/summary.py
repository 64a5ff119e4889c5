"""All that is kept of a rank. Its size has a bound, however long the recording."""

from __future__ import annotations

import zlib
from collections.abc import Set
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.view import Result
from tensorboard_multiprof.knowledge.parallelism import Parallelism
from tensorboard_multiprof.model import Flags, Indices, Times

KEPT_CALLS = 2048
KEPT_STEPS = 256
KEPT_SLOWEST = 10

CALL = np.dtype(
    [("kind", "<i4"), ("step", "<i4")]
    + [(name, "<i8") for name in ("size", "end", "duration", "hidden")]
)
"""`kind` points into `Rank.kinds`. `step` and `size`, in bytes, may be NONE. `hidden` is the time
for which compute runs beside it. The `duration` of gloo's send or receive is only its last part,
in which its thread waits for it."""
ROUTE = np.dtype([("call", "<i4"), ("peer", "<i4"), ("sends", "?")])
"""One send or receive of a call, which may have several."""

USES = ("duration", "compute", "overlapped", "exposed", "copy", "idle")
"""The columns of a table of time. The first is the sum of the others."""
EXPOSED = USES.index("exposed")


def pack(values: NDArray[Any]) -> bytes:
    return zlib.compress(values.tobytes(), 1)


class CallKind(msgspec.Struct, kw_only=True, gc=False):
    """All of a rank's calls of one collective, in one group, within a factor of two in size."""

    name: str
    group: str | None
    """Equal on the ranks of one process group. None if it was not recorded."""
    group_name: str | None
    group_ranks: str | None
    description: str | None
    group_size: int | None
    parallelism: Parallelism | None
    is_inferred: bool
    """The parallelism is not from a description that the call itself records."""
    size_class: int | None
    """The bit length of the size in bytes."""
    calls: int
    size_bytes: int | None
    total_ns: int
    hidden_ns: int
    longest_ns: int
    longest_event: int


class SlowCall(msgspec.Struct, kw_only=True, gc=False):
    name: str
    step: str | None
    size_bytes: int | None
    duration_ns: int
    hidden_ns: int
    event: int
    position: int
    """Among all the rank's calls, in the order of issue."""


class Activities(msgspec.Struct, kw_only=True):
    """The largest times per step, by name."""

    times: dict[str, int]
    rest_ns: int = 0
    """No name that is left out took longer."""


class Rank(msgspec.Struct, kw_only=True):
    """One process that communicates."""

    process: str | None = None
    """Set where the profile holds several."""
    on_device: bool
    devices: int
    """How many it communicates on."""
    totals: list[int]
    """USES, over the whole recording."""
    step_count: int
    typical: list[int]
    """USES, in the mean whole step. Without steps, `totals`."""
    blocked_ns: int
    """Of `typical`, the time without compute in sends and receives that may be a pipeline's."""
    step_names: list[str]
    left_out: list[int]
    """Those of `step_names` that are not whole."""
    steps_inferred: bool
    packed_starts: bytes
    packed_steps: bytes
    kinds: list[CallKind]
    packed_calls: bytes
    packed_routes: bytes
    packed_events: bytes
    slowest: list[SlowCall]
    activities: dict[str, Activities]

    def steps(self) -> Times:
        """USES for each of `step_names`."""
        return np.frombuffer(zlib.decompress(self.packed_steps), "<i8").reshape(-1, len(USES))

    def step_starts(self) -> Times:
        return np.frombuffer(zlib.decompress(self.packed_starts), "<i8")

    def routes(self) -> NDArray[np.void]:
        """Of `calls`, in their order."""
        return np.frombuffer(zlib.decompress(self.packed_routes), ROUTE)

    def events(self) -> Indices:
        """The event of each of `calls`."""
        return np.frombuffer(zlib.decompress(self.packed_events), "<i4")

    def named(self, calls: NDArray[np.void], names: Set[str]) -> Flags:
        flags: Flags = np.array([kind.name in names for kind in self.kinds])[calls["kind"]]
        return flags

    def calls(self) -> NDArray[np.void]:
        """The first collectives, in the order in which they were issued."""
        return np.frombuffer(zlib.decompress(self.packed_calls), CALL)


class RankSummary(Result, kw_only=True):
    """Of one profile. Without communication it has no ranks, and `absent` says why."""

    rank: int | None = None
    world_size: int | None = None
    backend: str | None = None
    ranks: list[Rank] = msgspec.field(default_factory=list)
