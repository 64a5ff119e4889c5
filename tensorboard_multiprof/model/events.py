"""Recorded events as NumPy columns, with what repeats kept once in side tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sized
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, TypeAlias

import msgspec
import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.interning import distinct, intern
from tensorboard_multiprof.common.slices import by_slices, gather, is_any_of, rows_where
from tensorboard_multiprof.model.summaries import Metric, check_metrics

Times: TypeAlias = NDArray[np.int64]
"""Nanoseconds."""
Int64s: TypeAlias = NDArray[np.int64]
Ids: TypeAlias = NDArray[np.signedinteger[Any]]
"""Of 32 or 64 bits."""
Indices: TypeAlias = NDArray[np.int32]
Flags: TypeAlias = NDArray[np.bool_]

NONE = -1
"""In an integer column: no value, or no such row."""


NEVER = 1 << 62
"""In a column of times: not within the recording."""


def _no_rows() -> Indices:
    return np.empty(0, np.int32)


class Kind(IntEnum):
    """The order matters: of two events with equal times, the lower kind encloses the other."""

    OPERATOR = 0
    RUNTIME = 1
    KERNEL = 2
    MEMCPY = 3
    MEMSET = 4
    GRAPH = 5
    """A graph launch recorded as a whole, without the kernels inside."""
    PYTHON = 6
    TIMELINE = 7
    """Drawn on the timeline and counted nowhere."""


DEVICE_WORK = (Kind.KERNEL, Kind.MEMCPY, Kind.MEMSET, Kind.GRAPH)


class Track(msgspec.Struct, frozen=True, omit_defaults=True):
    """A host thread, or one stream of a device."""

    process: str
    thread: str
    process_name: str | None = None
    thread_name: str | None = None
    device: int | None = None
    """Set on every track that holds device work. No two devices of a profile have the same."""
    own_device: int | None = None
    """What its process calls the device, where that number is taken by another device."""

    @property
    def device_index(self) -> int | None:
        """The number that the job knows the device by."""
        return self.device if self.own_device is None else self.own_device


class Collective(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str | None = None
    """As the file spells it, such as `allreduce` or `_allgather_base`."""
    elements_in: int | None = None
    elements_out: int | None = None
    dtype: str | None = None
    group: str | None = None
    group_size: int | None = None
    group_ranks: str | None = None
    peer: int | None = None
    """The rank at the other end of a send or a receive."""
    group_description: str | None = None


class Details(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """The arguments that analysis needs. Events with equal arguments share one."""

    shapes: str | None = None
    """JSON text with a space after each comma: `[[8, 3], []]`."""
    input_types: str | None = None
    """JSON text: `["float", "Scalar"]`."""
    input_values: str | None = None
    """JSON text of torch's `Concrete Inputs`: `["", "[1, 1]"]`."""
    stack: int | None = None
    """The Python stack that the event was called from: a row of `Events.stacks`."""
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None
    registers: int | None = None
    shared_memory_bytes: int | None = None
    blocks_per_sm: float | None = None
    occupancy: float | None = None
    """Estimated, from 0 to 1."""
    size_bytes: int | None = None
    """Of a copy or a memset. Of an operator: what its compiler expects it to read and write."""
    pageable: bool | None = None
    """Whether a copy has pageable host memory at either end."""
    collective: Collective | None = None
    metrics: tuple[Metric, ...] = ()
    graph_id: int | None = None
    """Of the CUDA graph that a kernel was replayed from."""

    def arguments(self) -> dict[str, Any]:
        """The fields and metrics that are set, for a profile without an Original to show."""
        plain = msgspec.structs.replace(self, stack=None, metrics=())
        found: dict[str, Any] = msgspec.to_builtins(plain)
        return found | {f"{m.name} ({m.unit})" if m.unit else m.name: m.value for m in self.metrics}


@dataclass(frozen=True)
class Stacks:
    """A row for each distinct stack: its innermost frame, and the stack that called that frame."""

    frames: list[str] = field(default_factory=list)
    """As `file(line): function`, or a bare name."""
    frame: Indices = field(default_factory=_no_rows)
    """Into `frames`."""
    caller: Indices = field(default_factory=_no_rows)
    """An earlier row, or NONE."""


@dataclass(frozen=True)
class MemoryEvents:
    """Allocations and releases, a row each."""

    time: Times
    track: Indices
    device_type: Indices
    """torch's number for it: 0 is the CPU, 1 is CUDA."""
    device_index: Indices
    address: Int64s
    size: Int64s
    """Bytes; negative for a release."""
    allocated: Int64s
    """The allocator's running total after the event, or NONE."""
    reserved: Int64s
    out_of_memory: Flags
    """The request for `size` bytes failed."""


class Blocks(msgspec.Struct, frozen=True):
    """The blocks that a caching allocator handed out, a row for each use of one."""

    device: Indices
    address: Int64s
    size: Int64s
    """As requested."""
    extent: Int64s
    """With the allocator's rounding, as far as that is known."""
    stack: Indices
    """A row of `Events.stacks`, or NONE."""
    start: Times
    """0 for one that is older than the history."""
    end: Times
    """When it was released, or NEVER."""
    reusable: Times
    """Later than `end` if another stream was still using it."""


class Segments(msgspec.Struct, frozen=True):
    """Memory that the allocator took from a device or gave back, in order of time.

    The last rows give back, at NEVER, all that it held when the snapshot was taken.
    """

    device: Indices
    time: Times
    address: Int64s
    size: Int64s
    """Negative where it was given back."""
    stream: Int64s
    is_small: Flags
    """It serves small requests only."""
    is_private: Flags
    """It belongs to a private pool, such as a CUDA graph's."""
    is_expandable: Flags


class Snapshot(msgspec.Struct, frozen=True):
    """An allocator's state and its history. No two memory events of a device have the same time.

    Each device's first memory event, at time 0, has no size and gives the levels at the start.
    """

    blocks: Blocks
    segments: Segments
    failure_stack: Indices
    """For each memory event that ran out of memory, in their order; as are the next two."""
    failure_stream: Int64s
    failure_device_free: Int64s
    """What the driver had left, or NONE."""
    step_names: list[str]
    step_starts: Times
    has_history: bool
    has_times: bool
    """If not, a time is only an event's number."""
    is_expandable: bool
    """The allocator is set to use expandable segments."""


class LinkKind(IntEnum):
    """Why a link's target depends on its source. Launches are joined by `Events.correlation`."""

    BACKWARD = 0
    """From a forward operator to its backward operator. If several operators of a thread start at
    the same timestamp, as they do in whole microseconds, the link uses the longest."""
    STREAM_WAIT = 1
    """From the call that recorded a CUDA event on the source track, to the call that made the
    target track, another stream, wait for it."""
    EVENT_SYNC = 2
    """From the call that recorded a CUDA event on the source track, to a call that blocks on it."""
    STREAM_SYNC = 3
    """To a call that blocks until the source track, a stream, has done its work."""
    DEVICE_SYNC = 4
    """To a call that blocks until all streams of the source track's device have done their work."""


@dataclass(frozen=True)
class Links:
    """Dependencies between events that the file records, a row each."""

    kind: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    source: Indices = field(default_factory=_no_rows)
    """An event, or NONE where the kind has none or the file does not tell."""
    target: Indices = field(default_factory=_no_rows)
    source_track: Indices = field(default_factory=_no_rows)
    """The thread or stream that is depended on, or NONE where the file does not tell."""
    target_track: Indices = field(default_factory=_no_rows)
    """The thread or stream that depends on it."""

    def __getitem__(self, rows: Flags) -> Links:
        return Links(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: Links) -> Links:
        return Links(*map(np.append, vars(self).values(), vars(other).values()))


@dataclass(frozen=True)
class Events:
    """Every span of a recording, a row each, in the order of the file."""

    kind: NDArray[np.uint8]
    name: Indices
    """Into `names`, which holds no name twice."""
    category: NDArray[np.uint16]
    """Into `categories`, as the file spells them."""
    track: Indices
    """Into `tracks`."""
    start: Times
    """Since `origin_ns`; never negative."""
    duration: Times
    correlation: Ids
    """Joins device work to its runtime call, or NONE. Distinct across processes."""
    external_id: Ids
    """Joins device work to an operator, or NONE."""
    details: Indices
    """Into `detail_table`, whose first entry is empty."""

    names: list[str]
    categories: list[str]
    tracks: list[Track]
    detail_table: list[Details]
    origin_ns: int = 0
    """Where time 0 lies on the file's own clock."""
    memory: MemoryEvents | None = None
    stacks: Stacks = field(default_factory=Stacks)
    links: Links = field(default_factory=Links)
    chunks: Int64s | None = None
    """An index into the file. Each row is a chunk: its first event, start byte and end byte."""
    snapshot: Snapshot | None = None
    """Set where the memory events are a snapshot's history. There are no spans then."""

    def __len__(self) -> int:
        return len(self.kind)

    def of_kind(self, *kinds: Kind) -> Flags:
        return is_any_of(self.kind, kinds)

    def ends(self, rows: NDArray[Any]) -> Times:
        end: Times = self.start[rows]
        end += self.duration[rows]
        return end

    def name_of(self, row: int | np.integer[Any]) -> str:
        return self.names[int(self.name[row])]

    def names_where(self, rows: Indices, test: Callable[[str], object]) -> Flags:
        """For each of the rows, whether its name passes. Each distinct name is tested once."""
        names = self.name[rows]
        passes = np.zeros(len(self.names), bool)
        passes[names] = True
        for name in np.flatnonzero(passes).tolist():
            passes[name] = bool(test(self.names[name]))
        return passes[names]

    def processes(self) -> tuple[Indices, list[str]]:
        """For each track the number of its process, and the process of each number."""
        return intern(track.process for track in self.tracks)

    def device_of(self, rows: Indices) -> Indices:
        """The device on which each piece of device work ran, as `Track.device` tells it."""
        return np.array([track.device or 0 for track in self.tracks], np.int32)[self.track[rows]]

    def by_device(self, rows: Indices) -> Iterator[tuple[int, Indices]]:
        """Each device, with those of these pieces of device work that ran on it."""
        ran_on = self.device_of(rows)
        return ((device, rows[ran_on == device]) for device in distinct(ran_on))

    def track_of_device(self, device: int) -> Track:
        return next(track for track in self.tracks if track.device == device)

    def frames_of(self, event: int) -> list[str]:
        """The frames of the stack in an event's details, innermost first."""
        found, stack = [], self.detail_table[self.details[event]].stack
        while stack is not None and stack != NONE:
            found.append(self.stacks.frames[self.stacks.frame[stack]])
            stack = int(self.stacks.caller[stack])
        return found

    def calls_with(self, correlation: Ids) -> Indices:
        """The first runtime call with each of these correlation ids, or NONE."""
        calls = rows_where(self.of_kind(Kind.RUNTIME) & (self.correlation != NONE))
        return look_up(calls, self.correlation[calls], correlation)

    def shared_correlations(self) -> Ids:
        """The ids that runtime calls of several processes use. Valid events have none."""
        process = self.processes()[0]
        is_call = self.of_kind(Kind.RUNTIME) & (self.correlation != NONE)
        first = process[self.track[is_call.argmax()]] if is_call.any() else NONE
        if not (is_call & gather(process != first, self.track)).any():
            return np.empty(0, np.int64)
        caller = process[self.track[is_call]]
        order = np.argsort(ids := self.correlation[is_call])
        ids, caller = ids[order], caller[order]
        shared: Ids = ids[1:][(ids[1:] == ids[:-1]) & (caller[1:] != caller[:-1])]
        return shared

    def select(self, rows: Flags) -> Events:
        """These events, with the links among them. The tables and memory events are shared."""
        columns: dict[str, Any] = {name: column[rows] for name, column in _columns(self).items()}
        links = self.links
        links = links[rows[links.target] & (rows[links.source] | (links.source == NONE))]
        number = np.append(np.cumsum(rows) - 1, NONE).astype(np.int32)
        links = replace(links, source=number[links.source], target=number[links.target])
        return replace(self, **columns, links=links, chunks=None)

    def validate(self) -> None:
        """Raise ValueError where a column or table contradicts another."""
        links, stacks, memory = self.links, self.stacks, self.memory
        held = [self.snapshot.blocks, self.snapshot.segments] if self.snapshot else []
        for table in (self, links, stacks, *held, *([memory] if memory else [])):
            lengths = {column.shape for column in _columns(table).values()}
            _require(len(lengths) == 1, f"the columns of {type(table).__name__} differ in length")
        stack = np.array([d.stack for d in self.detail_table if d.stack is not None], np.int64)
        _check_references("kind", self.kind, Kind)
        _check_references("name", self.name, self.names)
        _check_references("category", self.category, self.categories)
        _check_references("track", self.track, self.tracks)
        _check_references("details", self.details, self.detail_table)
        _check_references("Details.stack", stack, stacks.frame)
        _check_references("stacks.frame", stacks.frame, stacks.frames)
        _check_references("links.kind", links.kind, LinkKind)
        _check_references("links.source", links.source, self, optional=True)
        _check_references("links.target", links.target, self)
        _check_references("links.source_track", links.source_track, self.tracks, optional=True)
        _check_references("links.target_track", links.target_track, self.tracks)
        if memory:
            _check_references("memory.track", memory.track, self.tracks)
        if snapshot := self.snapshot:
            for column in (snapshot.blocks.stack, snapshot.failure_stack):
                _check_references("a snapshot's stack", column, stacks.frame, optional=True)
        if self.chunks is not None:
            is_table = self.chunks.shape[1:] == (3,) and self.chunks.min(initial=0) >= 0
            _require(is_table, "chunks is no table of offsets")
            bounds = np.append(self.chunks[:, 0], len(self))
            _require(bounds[0] == 0 and (np.diff(bounds) >= 0).all(), "chunks miss some events")
        for times in (self.start, self.duration, *([memory.time] if memory else [])):
            _require(times.min(initial=0) >= 0, "an event has a negative time")

        is_earlier = (stacks.caller >= NONE) & (stacks.caller < np.arange(len(stacks.caller)))
        _require(is_earlier.all(), "stacks.caller points to no earlier stack")
        is_backward = links.kind == LinkKind.BACKWARD
        expected = np.where(is_backward, Kind.OPERATOR, Kind.RUNTIME)
        fits = np.where(links.source == NONE, ~is_backward, self.kind[links.source] == expected)
        fits &= self.kind[links.target] == expected
        _require(fits.all(), "a link joins events of the wrong kind")
        _require((links.source != links.target).all(), "a link joins an event to itself")
        is_own = links.target_track == self.track[links.target]
        _require((is_own | (links.kind == LinkKind.STREAM_WAIT)).all(), "a link has another track")
        _require(not len(self.shared_correlations()), "several processes share a correlation id")
        on_host = gather(np.array([t.device is None for t in self.tracks], np.bool_), self.track)
        is_misplaced = on_host & self.of_kind(*DEVICE_WORK)
        _require(not is_misplaced.any(), "device work is on a track of no device")
        for name in ("names", "categories", "tracks"):
            entries = getattr(self, name)
            _require(len(set(entries)) == len(entries), f"{name} holds an entry twice")
        _require(self.detail_table[:1] == [Details()], "the first details are not empty")
        check_metrics(details.metrics for details in self.detail_table)


def look_up(rows: NDArray[Any], keys: Ids, wanted: Ids) -> Indices:
    """For each wanted key, the first of the rows that has it, or NONE. Each row has one key."""
    if not len(rows):
        return np.full(len(wanted), NONE, np.int32)
    order, wanted = np.argsort(keys, kind="stable"), np.asarray(wanted)
    # With another type, each search would convert all the keys.
    ordered = gather(keys, order).astype(np.promote_types(keys.dtype, wanted.dtype), copy=False)

    def find(part: Ids) -> Indices:
        place = np.searchsorted(ordered[:-1], part)
        return np.where(ordered[place] == part, rows[order[place]], NONE).astype(np.int32)

    return by_slices(find, wanted.ravel()).reshape(wanted.shape)


def _columns(table: object) -> dict[str, NDArray[Any]]:
    fields = msgspec.structs.asdict(table) if isinstance(table, msgspec.Struct) else vars(table)
    return {k: v for k, v in fields.items() if isinstance(v, np.ndarray) and k != "chunks"}


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _check_references(
    name: str, column: NDArray[np.integer[Any]], table: Sized, optional: bool = False
) -> None:
    lowest = NONE if optional else 0
    fits = not len(column) or (column.min() >= lowest and column.max() < len(table))
    _require(fits, f"{name} points outside its table")
