"""Traces that a tool made by joining those of several processes, one after the other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from tensorboard_multiprof.model import DEVICE_WORK, NONE, Events, Int64s, Kind
from tensorboard_multiprof.model.builder import EventsBuilder

# Real ids stay far below this.
_PART_STRIDE = 1 << 40


def _part_of_each_track(events: Events) -> Int64s | None:
    """Which of the joined traces it came from. None unless the file's order tells."""
    process_of_track, names = events.processes()
    process = process_of_track[events.track]

    def rows_by_process(*kinds: Kind) -> dict[int, Int64s]:
        rows = np.flatnonzero(events.of_kind(*kinds))
        rows = rows[np.argsort(process[rows], kind="stable")]
        found, first = np.unique(process[rows], return_index=True)
        return dict(zip(found.tolist(), np.split(rows, first)[1:], strict=True))

    hosts, devices = rows_by_process(Kind.OPERATOR, Kind.RUNTIME), rows_by_process(*DEVICE_WORK)
    first, last = np.array(sorted((rows[0], rows[-1]) for rows in hosts.values())).T
    part = np.zeros(len(names), np.int64)
    for number, rows in (devices | hosts).items():
        part[number] = np.searchsorted(first, rows[len(rows) // 2], side="right") - 1
    if (first[1:] < last[:-1]).any() or set(part[list(devices)]) != set(range(len(first))):
        return None
    return part[process_of_track]


def separate_ids(events: Events, builder: EventsBuilder) -> Events:
    """Each process counts its ids from 1. Makes them distinct, where their owners can be told."""
    if (part := _part_of_each_track(events)) is None:
        return events
    events = replace(
        events,
        correlation=events.correlation.astype(np.int64),
        external_id=events.external_id.astype(np.int64),
    )
    waits, flows = builder.waits.view(), builder.flows.view()
    for ids, track in (
        (events.correlation, events.track),
        (events.external_id, events.track),
        (waits["call"], waits["stream"]),
        (waits["record_call"], waits["stream"]),
        (flows["flow"], flows["track"]),
    ):
        ids += np.where(ids == NONE, 0, part[track] * _PART_STRIDE)
    return events
