"""Reads the file again for what the model does not keep."""

from __future__ import annotations

import codecs
from typing import Any, BinaryIO

import msgspec
import numpy as np

from tensorboard_multiprof.errors import MalformedError, MultiprofError, UsageError
from tensorboard_multiprof.model import Events
from tensorboard_multiprof.readers.base import InputFile, ReadContext
from tensorboard_multiprof.readers.torch.chunks import BARE_LIST, ChunkReader
from tensorboard_multiprof.readers.torch.damage import DamageLog
from tensorboard_multiprof.readers.torch.exact import durations, start_time
from tensorboard_multiprof.readers.torch.heads import Purpose, purpose_of
from tensorboard_multiprof.readers.torch.records import (
    ABSENT,
    Record,
    decode_elements,
    decode_records,
    members,
    value_of,
)
from tensorboard_multiprof.readers.torch.repair import (
    EventRepairer,
    Incomplete,
    TooDeep,
    Unrepairable,
)
from tensorboard_multiprof.readers.torch.stream import TraceStream

_OPENING = b'{"traceEvents":['


class TraceFile(msgspec.Struct, frozen=True):
    """The `Original` of a torch trace."""

    file: InputFile

    def arguments(self, events: Events, index: int) -> dict[str, Any]:
        try:
            return _arguments(self.file, events, index)
        except OSError as error:
            raise MultiprofError(f"{self.file.name}: {error.strerror or error}") from error

    def write_json(self, out: BinaryIO) -> None:
        """Stream the trace as one valid JSON object. What needs no repair is copied unchanged."""
        with self.file.open() as stream:
            trace = TraceStream(self.file, stream, ReadContext())
            reader = ChunkReader(trace, trace.blocks(), decode_elements, DamageLog(trace.name))
            header = reader.read_header()
            is_bare_list = BARE_LIST.match(header)
            opening = header.removeprefix(codecs.BOM_UTF8).lstrip()
            metadata = None if is_bare_list else _valid_object(opening + b"]}", trace)
            out.write(metadata[:-2] if metadata and metadata.endswith(b"[]}") else _OPENING)
            separator = b""
            for chunk in reader.chunks():
                out.write(separator + chunk.text[1:-1])
                separator = b","
            metadata = _valid_object(_OPENING + b"]" + reader.read_trailer(), trace)
            out.write(metadata[len(_OPENING) :] if metadata else b"]}")


def _arguments(file: InputFile, events: Events, index: int) -> dict[str, Any]:
    """All arguments of one event. Only its chunk is parsed, though gzip unpacks up to there."""
    if events.chunks is None or not 0 <= index < len(events):
        raise UsageError(f"{file.name}: there is no event number {index}")
    chunk = np.searchsorted(events.chunks[:, 0], index, side="right") - 1
    first_row, start, end = events.chunks[chunk].tolist()
    with file.open() as stream:
        trace = TraceStream(file, stream, ReadContext())
        text = trace.read_range(start, end)
    reader = ChunkReader(trace, iter([b"[", text, b"]"]), decode_records, DamageLog(file.name))
    reader.read_header()
    name = events.name_of(index)
    matches = [
        (run.text, place)
        for run in reader.chunks()
        for place, record in enumerate(run.events)
        if record.name == name and _could_be(record, events, index)
    ]
    # In whole microseconds, events can share a name, start and track. Their order decides.
    alike = np.ones(index - first_row, np.bool_)
    for column in (events.name, events.start, events.track):
        alike &= column[first_row:index] == column[index]
    position = int(np.count_nonzero(alike))
    if position >= len(matches):
        raise MalformedError(f"{file.name}: the file has changed since it was read")
    text, place = matches[position]
    element = decode_elements(text)[place]
    trace.check_nesting(bytes(element), f"in event number {index}")
    arguments = members(members(element).get("args", ABSENT))
    return {key: value_of(value) for key, value in arguments.items()}


def _could_be(record: Record, events: Events, index: int) -> bool:
    track = events.tracks[events.track[index]]
    return (
        purpose_of(record.ph, record.name, record.cat) <= Purpose.BEGIN
        and (str(record.pid), str(record.tid)) == (track.process, track.thread)
        and start_time(record.ts) == events.origin_ns + int(events.start[index])
        and (record.ph != "X" or bool(durations([record.dur])[0] >= 0))
    )


def _valid_object(text: bytes, trace: TraceStream) -> bytes | None:
    if not text.startswith(b"{"):
        return None
    text = text.decode(errors="replace").encode()
    try:
        msgspec.json.decode(text, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        try:
            return EventRepairer(text, trace.limits.nesting).repair()
        except (Incomplete, TooDeep, Unrepairable):
            return None
    return text
