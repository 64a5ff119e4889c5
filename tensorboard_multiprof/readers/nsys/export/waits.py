"""Which call waits for which stream, from the tables of synchronisations and of CUDA events.

The `syncType` column is not read: several versions of nsys number it differently from their own
ENUM_CUPTI_SYNC_TYPE. The kind follows from whether a row names a stream, an event or both.
"""

from __future__ import annotations

import functools

import numpy as np

from tensorboard_multiprof.model import NONE, Int64s, LinkKind
from tensorboard_multiprof.model.builder import EventsBuilder
from tensorboard_multiprof.readers.nsys.export.database import Database
from tensorboard_multiprof.readers.nsys.export.gpus import Gpus
from tensorboard_multiprof.readers.nsys.export.spans import global_ids, process_of

_KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"
_NOT_APPLICABLE = (NONE, 0xFFFFFFFF)
# By whether a row names a stream, then by whether it names an event.
_KINDS = np.array(
    [[LinkKind.DEVICE_SYNC, LinkKind.EVENT_SYNC], [LinkKind.STREAM_SYNC, LinkKind.STREAM_WAIT]]
)


def add_waits(database: Database, gpus: Gpus, builder: EventsBuilder) -> None:
    """Call it after all device work is in the builder."""
    any_stream = {(track.process, track.device): n for track, n in builder.tracks.items()}

    @functools.cache
    def device_of(global_pid: int, context: int, stated: int) -> int:
        """These tables can state device 0 for any context. Its kernels have the true one."""
        if not {"globalPid", "contextId"} <= database.columns(_KERNELS):
            return stated
        in_context = f"globalPid = {global_pid:d} AND contextId = {context:d} LIMIT 1"
        found = database.rows(_KERNELS, "deviceId", where=in_context)
        return next((device for (device,) in found), stated)

    def track_of(global_pid: int, context: int, device: int, stream: int) -> int:
        track = gpus.stream(global_pid, device_of(global_pid, context, device), stream)
        if stream in _NOT_APPLICABLE:
            return any_stream.get((track.process, track.device), NONE)
        return builder.tracks[track]

    def read(table: str) -> Int64s:
        """The columns: correlation id, track, whether that is the row's stream, and CUDA event."""
        parts = [np.empty((4, 0), np.int64)]
        values = "correlationId? eventId? eventSyncId?"
        keys = "globalPid? contextId? deviceId? streamId?"
        for batch in database.batches(f"CUPTI_ACTIVITY_KIND_{table}", values.split(), keys.split()):
            call, event, sync_id = batch.values
            places = [
                (process_of(k[0]), track_of(*k), k[-1] not in _NOT_APPLICABLE) for k in batch.keys
            ]
            pid, track, has_stream = np.array(places, np.int64)[batch.key_of_row].T
            # An event can be recorded many times, and newer exports give each use an id of its
            # own. Odd and even keys keep the two kinds of id apart.
            key = np.where(np.isin(sync_id, (0, *_NOT_APPLICABLE)), 2 * event + 1, 2 * sync_id)
            key = np.where(np.isin(event, _NOT_APPLICABLE), NONE, global_ids(pid, key))
            parts.append(np.array([global_ids(pid, call), track, has_stream, key]))
        return np.concatenate(parts, axis=1)

    call, stream, has_stream, event = read("SYNCHRONIZATION")
    record_call, record_stream, _, recorded = read("CUDA_EVENT")
    record = _latest_records(recorded, record_call, event, call)
    builder.waits.append(
        kind=_KINDS[has_stream, (event != NONE).astype(np.intp)],
        call=call,
        stream=stream,
        record_call=np.append(record_call, NONE)[record],
        record_stream=np.append(record_stream, NONE)[record],
    )


def _latest_records(recorded: Int64s, record_call: Int64s, awaited: Int64s, call: Int64s) -> Int64s:
    """For each wait, the last record of its event before it, or NONE. Ids rise with each call."""
    event = np.append(recorded, awaited)
    order = np.lexsort((np.append(record_call, call), event))
    is_record = order < len(recorded)
    latest = order[np.maximum.accumulate(np.where(is_record, np.arange(len(order)), 0))]
    found = np.empty_like(order)
    found[order] = np.where(
        (latest < len(recorded)) & (event[latest] == event[order]), latest, NONE
    )
    return found[len(recorded) :]
