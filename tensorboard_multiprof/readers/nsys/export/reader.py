"""An export as a profile.

An export also holds the job's environment, command line, host and output. None of that may reach a
page or a cache, so only the tables named in this package are read, and only the strings they use.
"""

from __future__ import annotations

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np

from tensorboard_multiprof.common.units import format_duration
from tensorboard_multiprof.errors import EmptyError, MalformedError
from tensorboard_multiprof.model import Device, Events, Facts, Kind, Notice, Profile, Summaries
from tensorboard_multiprof.model.builder import EventsBuilder, with_distinct_devices
from tensorboard_multiprof.readers.base import InputFile, Piece, ReadContext
from tensorboard_multiprof.readers.links import with_links
from tensorboard_multiprof.readers.nsys.export import nvtx
from tensorboard_multiprof.readers.nsys.export.cuda import CudaTables
from tensorboard_multiprof.readers.nsys.export.database import Database, open_export
from tensorboard_multiprof.readers.nsys.export.gpus import Gpus
from tensorboard_multiprof.readers.nsys.export.spans import SpanCollector
from tensorboard_multiprof.readers.nsys.export.system_calls import summarise_system_calls
from tensorboard_multiprof.readers.nsys.export.waits import add_waits


def read_export(file: InputFile, piece: Piece, context: ReadContext) -> Profile:
    if piece.problem:
        raise MalformedError(f"{file.name}: {piece.problem}")
    with open_export(file, context.limits) as database:
        builder, gpus, threads = EventsBuilder(), Gpus(database), nvtx.Threads(database)
        spans = SpanCollector(builder)
        cuda, ranges = CudaTables(database, gpus, threads), nvtx.Ranges(database, threads)
        ids = [database.row_ids(table) for table in (*cuda.tables, nvtx.TABLE)]
        row_count = max(sum(each.stop - each.start for each in ids), 1)
        for done in itertools.accumulate(itertools.chain(cuda.read(spans), ranges.read(spans))):
            context.progress(min(done / row_count, 1))
        system_calls = summarise_system_calls(database, spans)
        add_waits(database, gpus, builder)
        if (events := builder.build()) is not None:
            tracks = with_distinct_devices(events.tracks, gpus.identity)
            events = with_links(replace(events, tracks=tracks), builder)
        facts = _facts(database, gpus, events)
    if events is None and system_calls is None:
        raise EmptyError(
            f"{file.name}: the export holds no CUDA, NVTX or OS runtime events; "
            "record with `nsys profile --trace=cuda,nvtx`"
        )
    repairs = [*ranges.warnings(), *spans.warnings()]
    warnings = _hidden_kernels(events)
    warnings += [Notice(each.code, f"{file.name}: {each.message}") for each in repairs]
    return Profile("nsys", events, Summaries(system_calls=system_calls), facts, warnings)


def _facts(database: Database, gpus: Gpus, events: Events | None) -> Facts:
    facts = Facts()
    for table in ("META_DATA_EXPORT", "EXPORT_META_DATA"):
        is_version = "name = 'EXPORT_PRODUCT_VERSION'"
        for _, version in database.rows(table, "name", "value", where=is_version):
            facts.labels["Nsight Systems"] = str(version)
    if events is None:
        return facts
    facts.devices = _devices(gpus, events)
    for (session_start,) in database.rows("TARGET_INFO_SESSION_START_TIME", "utcEpochNs?"):
        if isinstance(session_start, int):
            # With `nsys export --ts-normalize`, times already count from 1970.
            facts.base_time_ns = 0 if events.origin_ns > session_start // 2 else session_start
    return facts


def _devices(gpus: Gpus, events: Events) -> list[Device]:
    in_use = {events.tracks[track].device for track in np.flatnonzero(np.bincount(events.track))}
    tracks = [events.track_of_device(each) for each in sorted(d for d in in_use if d is not None)]
    numbers = [track.device_index or 0 for track in tracks]
    uses = Counter(numbers)
    return [
        gpus.of(int(track.process), number).device(
            number, track.process if uses[number] > 1 else None
        )
        for track, number in zip(tracks, numbers, strict=True)
    ]


def _hidden_kernels(events: Events | None) -> list[Notice]:
    if events is None or not (is_graph := events.kind == Kind.GRAPH).any():
        return []
    in_graphs = int(events.duration[is_graph].sum())
    in_kernels = int(events.duration[events.kind == Kind.KERNEL].sum())
    message = (
        f"CUDA graphs ran for {format_duration(in_graphs)}, against {format_duration(in_kernels)} "
        "for all the kernels listed. The export does not hold the kernels inside a graph: "
        "to see them, record with `nsys profile --cuda-graph-trace=node`."
    )
    return [Notice("graph-kernels-hidden", message)]
