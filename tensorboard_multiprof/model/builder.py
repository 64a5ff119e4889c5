"""Collects what a reader finds into `Events`."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from tensorboard_multiprof.common.interning import Interner, intern
from tensorboard_multiprof.common.slices import gather
from tensorboard_multiprof.model.events import (
    NONE,
    Details,
    Events,
    Flags,
    Kind,
    MemoryEvents,
    Stacks,
    Track,
)


class GrowingColumns:
    """Columns in bytearrays, which grow in place and become arrays without a copy."""

    def __init__(self, **types: DTypeLike) -> None:
        self._types = types
        self._buffers = {name: bytearray() for name in types}

    def append(self, **parts: ArrayLike) -> None:
        columns = {name: np.ascontiguousarray(parts[name], t) for name, t in self._types.items()}
        if len({column.shape for column in columns.values()}) > 1:
            raise ValueError("the columns differ in length")
        for name, column in columns.items():
            self._buffers[name] += column.data

    def widen_for(self, name: str, numbers: ArrayLike) -> None:
        """A column of 32 bits gets 64 if these numbers need them."""
        bound, numbers = np.iinfo(np.int32), np.asarray(numbers)
        if self._types[name] is np.int32 and not (
            bound.min <= numbers.min(initial=0) and numbers.max(initial=0) <= bound.max
        ):
            self._buffers[name] = bytearray(self.view()[name].astype(np.int64).data)
            self._types[name] = np.int64

    def view(self) -> dict[str, NDArray[Any]]:
        """Writable arrays. Nothing can be appended while one of them is alive."""
        return {name: np.frombuffer(self._buffers[name], t) for name, t in self._types.items()}

    def take(self) -> dict[str, NDArray[Any]]:
        """Hands the columns over, so that they are freed as soon as the caller drops them."""
        columns, self._buffers = self.view(), {name: bytearray() for name in self._types}
        return columns

    def keep(self, rows: Flags) -> None:
        for name, dtype in () if rows.all() else self._types.items():
            self._buffers[name] = bytearray(np.frombuffer(self._buffers[name], dtype)[rows].data)


def with_distinct_devices(
    tracks: Sequence[Track], identity: Callable[[Track], tuple[str, int]]
) -> list[Track]:
    """Gives another `device` to each device whose number is taken: every process counts from 0.

    `identity` is equal for the tracks of one device, and orders the devices that share a number.
    """
    streams = [(t.device, identity(t)) for t in tracks if t.device is not None]
    streams.sort(key=lambda stream: (stream[0], len(stream[1][0]), stream[1]))
    free = streams[-1][0] + 1 if streams else 0
    numbers: dict[tuple[str, int], tuple[int, int | None]] = {}
    previous = None
    for index, device in streams:
        if device not in numbers:
            numbers[device] = (free, index) if index == previous else (index, None)
            free, previous = free + (index == previous), index

    def numbered(track: Track) -> Track:
        device, own_device = numbers[identity(track)]
        return msgspec.structs.replace(track, device=device, own_device=own_device)

    return [track if track.device is None else numbered(track) for track in tracks]


class EventsBuilder:
    """Takes events in batches, with times in nanoseconds on the file's own clock.

    Repeated values are interned: a batch holds the ids that `label`, `stack`, `details` and
    `tracks` give. `readers.links.with_links` turns the flows and waits into links.
    """

    def __init__(self) -> None:
        self.names: Interner[str] = Interner()
        self.categories: Interner[str] = Interner()
        self.tracks: Interner[Track] = Interner()
        self.details: Interner[Details] = Interner({Details(): 0})
        self._stacks: Interner[tuple[str, int]] = Interner()
        self.label_kind, self.label_category = array("B"), array("H")
        self.label_name, self.label_track = array("i"), array("i")
        self.spans = GrowingColumns(
            label=np.int32,
            start=np.int64,
            duration=np.int64,
            details=np.int32,
            correlation=np.int32,
            external_id=np.int32,
        )
        """The ids are widened only if they must be, which saves a sixth of the events' memory."""
        self.memory = GrowingColumns(
            time=np.int64,
            track=np.int32,
            device_type=np.int32,
            device_index=np.int32,
            address=np.int64,
            size=np.int64,
            allocated=np.int64,
            reserved=np.int64,
            out_of_memory=np.bool_,
        )
        self.flows = GrowingColumns(flow=np.int64, track=np.int32, time=np.int64, end=np.bool_)
        """A flow starts with a forward operator, and ends with its backward operator."""
        self.waits = GrowingColumns(
            kind=np.uint8,
            call=np.int64,
            stream=np.int32,
            record_call=np.int64,
            record_stream=np.int32,
        )
        """CUPTI's synchronisation records, each of a LinkKind. `call` is a correlation id, and
        `stream` the track that the call names: for a whole device, any of its streams. The last
        two are the same for the call that recorded the awaited CUDA event."""

    def label(self, kind: Kind, category: str, name: str, track: Track) -> int:
        """A new id for this combination. Raises OverflowError past 65,536 categories."""
        self.label_category.append(self.categories[category])
        self.label_kind.append(kind)
        self.label_name.append(self.names[name])
        self.label_track.append(self.tracks[track])
        return len(self.label_kind) - 1

    def stack(self, frames: Sequence[str]) -> int | None:
        """The value of `Details.stack` for these frames, which are given innermost first."""
        stack = NONE
        for frame in reversed(frames):
            stack = self._stacks[frame, stack]
        return stack if frames else None

    def add(
        self,
        label: ArrayLike,
        start: ArrayLike,
        duration: ArrayLike,
        *,
        details: ArrayLike | None = None,
        correlation: ArrayLike | None = None,
        external_id: ArrayLike | None = None,
    ) -> None:
        """Append a batch of spans. Each argument is a column with an entry for every span."""
        count = np.size(label)
        self._append_spans(
            label=label,
            start=start,
            duration=duration,
            details=np.zeros(count) if details is None else details,
            correlation=np.full(count, NONE) if correlation is None else correlation,
            external_id=np.full(count, NONE) if external_id is None else external_id,
        )

    def _append_spans(self, **columns: ArrayLike) -> None:
        for name in ("correlation", "external_id"):
            self.spans.widen_for(name, columns[name])
        self.spans.append(**columns)

    def merge(self, part: EventsBuilder) -> None:
        """Append all that another builder holds, as if it had been added here.

        Correlation and flow ids stay as they are, so that they can join events of different parts.
        """
        # The last entry keeps NONE as it is.
        track_here = np.append(self.tracks.column(part.tracks), NONE)
        stack_here: dict[int | None, int] = {NONE: NONE}
        for (frame, caller), stack in part._stacks.items():
            stack_here[stack] = self._stacks[frame, stack_here[caller]]
        details_here = self.details.column(
            msgspec.structs.replace(each, stack=stack_here.get(each.stack)) for each in part.details
        )
        spans = part.spans.view()
        spans["label"] = spans["label"] + len(self.label_kind)
        spans["details"] = details_here[spans["details"]]
        self._append_spans(**spans)
        for table, source, track_columns in (
            (self.memory, part.memory, ["track"]),
            (self.flows, part.flows, ["track"]),
            (self.waits, part.waits, ["stream", "record_stream"]),
        ):
            columns = source.view()
            table.append(**columns | {name: track_here[columns[name]] for name in track_columns})
        self.label_kind += part.label_kind
        for numbers, theirs, here in (
            (self.label_category, part.label_category, self.categories.column(part.categories)),
            (self.label_name, part.label_name, self.names.column(part.names)),
            (self.label_track, part.label_track, track_here),
        ):
            numbers.extend(here[theirs].tolist())

    def build(self) -> Events | None:
        """None if nothing was added. The events take over the spans and memory events."""
        spans, memory = self.spans.take(), self.memory.take()
        times = [column for column in (spans["start"], memory["time"]) if len(column)]
        if not times:
            return None
        origin = min(int(column.min()) for column in times)
        for column in times:
            column -= origin
        label = spans["label"]
        frame, frames = intern(frame for frame, _ in self._stacks)
        return Events(
            kind=gather(np.asarray(self.label_kind), label),
            name=gather(np.asarray(self.label_name), label),
            category=gather(np.asarray(self.label_category), label),
            # Last, since it takes over the labels' memory.
            track=gather(np.asarray(self.label_track), label, out=label),
            start=spans["start"],
            duration=spans["duration"],
            correlation=spans["correlation"],
            external_id=spans["external_id"],
            details=spans["details"],
            names=list(self.names),
            categories=list(self.categories),
            tracks=list(self.tracks),
            detail_table=list(self.details),
            origin_ns=origin,
            memory=MemoryEvents(**memory) if len(memory["time"]) else None,
            stacks=Stacks(frames, frame, np.array([c for _, c in self._stacks], np.int32)),
        )
