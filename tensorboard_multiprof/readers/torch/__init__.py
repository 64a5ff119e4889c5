"""PyTorch profiler traces: Chrome trace JSON, plain or gzip.

The format is what Kineto's ChromeTraceLogger writes, and `export_chrome_trace` before it.
The Chrome traces of other tools are read too, as a timeline only.
"""

from __future__ import annotations

from contextlib import closing
from dataclasses import replace

import msgspec

from tensorboard_multiprof.errors import EmptyError
from tensorboard_multiprof.model import Events, Facts, Kind, Notice, Profile
from tensorboard_multiprof.readers.base import Format, Inputs, Piece, ReadContext
from tensorboard_multiprof.readers.torch.chunks import ChunkReader
from tensorboard_multiprof.readers.torch.columns import RecordCollector
from tensorboard_multiprof.readers.torch.damage import DamageLog
from tensorboard_multiprof.readers.torch.metadata import read_additions, read_facts
from tensorboard_multiprof.readers.torch.producers import (
    PRODUCERS,
    TORCH,
    UNNAMED,
    has_torch_events,
)
from tensorboard_multiprof.readers.torch.raw_access import TraceFile
from tensorboard_multiprof.readers.torch.recognition import FORMAT_NAME, recognise
from tensorboard_multiprof.readers.torch.records import decode_records
from tensorboard_multiprof.readers.torch.scanner import Scanner, thread_count
from tensorboard_multiprof.readers.torch.stream import TraceStream


def _read(inputs: Inputs, context: ReadContext) -> Profile:
    file, piece = inputs[0]
    log = DamageLog(file.name)
    threads = thread_count()
    with file.open() as stream, closing(Scanner(context.limits, threads)) as scanner:
        trace = TraceStream(file, stream, context, for_scanner=threads > 0)
        blocks = trace.with_progress(scanner.working_ahead(trace.blocks()))
        reader = ChunkReader(trace, blocks, decode_records, log)
        collector = RecordCollector(trace, log)
        header = reader.read_header()
        try:
            for chunk in reader.chunks_or_scans(scanner if threads else None):
                collector.add(chunk)
            trailer = reader.read_trailer()
            events = collector.finish()
        except RecursionError:
            raise trace.too_deep("in an event's arguments") from None
    if events is None:
        causes = [notice.message.removeprefix(f"{file.name}: ") for notice in log.notices()]
        advice = "Check that the profiled code ran while the profiler was active."
        raise EmptyError(f"{file.name}: the trace holds no events. {' '.join(causes) or advice}")
    if piece.source in PRODUCERS and not (piece.source == UNNAMED and has_torch_events(events)):
        return _timeline_only(events, piece, log)
    metadata = header + trailer
    facts = read_facts(metadata)
    summaries = read_additions(metadata, facts, log)
    if facts.rank is None:
        facts.rank = piece.rank
    return Profile(TORCH, events, summaries, facts, log.notices())


def _timeline_only(events: Events, piece: Piece, log: DamageLog) -> Profile:
    """Read by torch's rules, another tool's kernels would count as operators of the host."""
    events.kind[:] = Kind.TIMELINE
    tracks = [msgspec.structs.replace(track, device=None) for track in events.tracks]
    message = (
        f"{piece.file_name}: this Chrome trace is from {PRODUCERS[piece.source]}, not from torch. "
        "Only the timeline shows its events, and no table counts them."
    )
    warnings = [Notice("other-producer", message)]
    warnings += [notice for notice in log.notices() if notice.code != "unknown-category"]
    facts = Facts(rank=piece.rank)
    return Profile(piece.source, replace(events, tracks=tracks), facts=facts, warnings=warnings)


FORMATS = (Format(FORMAT_NAME, TORCH, recognise, _read, TraceFile),)
