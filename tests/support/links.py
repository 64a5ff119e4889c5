"""A profile's links in words, and synthetic nsys exports that have some."""

import sqlite3
from contextlib import closing

from tensorboard_multiprof.model import NONE
from tests.support import nsys_export

NO_ID = 0xFFFFFFFF
COLUMNS = "globalPid, correlationId, contextId, deviceId, streamId, eventId, eventSyncId"


class Export(nsys_export.Export):
    """The oldest schema has no table of CUDA events, and no `eventSyncId`."""

    def __init__(self, **options):
        super().__init__(**options)
        self.tables = {"SYNCHRONIZATION": [], "CUDA_EVENT": []}

    def synchronise(self, call, event=NO_ID, stream=NO_ID, use=None, device=0, table=None):
        process, context = nsys_export.global_id(call.process), device + 1
        row = (process, call.correlation, context, device, stream, event, use)
        self.tables[table or "SYNCHRONIZATION"].append(row)

    def record_event(self, call, **columns):
        self.synchronise(call, table="CUDA_EVENT", **columns)

    def save(self, path):
        width = 6 if self.oldest_schema else 7
        columns, marks = ",".join(COLUMNS.split(",")[:width]), ",".join("?" * width)
        with closing(sqlite3.connect(super().save(path))) as database, database:
            for name, rows in list(self.tables.items())[: 1 if self.oldest_schema else 2]:
                table = f"CUPTI_ACTIVITY_KIND_{name}"
                database.execute(f"CREATE TABLE {table} ({columns})")
                database.executemany(
                    f"INSERT INTO {table} VALUES ({marks})", [r[:width] for r in rows]
                )
        return path


def links_of(profile):
    """For each link: its kind, then the name and thread of its source and of its target."""
    events, links = profile.events, profile.events.links

    def end(event, track):
        name = None if event == NONE else events.names[events.name[event]]
        return name, None if track == NONE else events.tracks[track].thread

    sources = map(end, links.source, links.source_track)
    targets = map(end, links.target, links.target_track)
    return [(k, *s, *t) for k, s, t in zip(links.kind, sources, targets, strict=True)]
