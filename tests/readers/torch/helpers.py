"""Reading traces from memory, and the same traces read the plain way for comparison."""

import gzip
import io
import json
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.readers.base import Piece, ReadContext
from tensorboard_multiprof.readers.torch import FORMATS

DATA = Path(__file__).parents[2] / "data"
(FORMAT,) = FORMATS


@dataclass
class MemoryFile:
    content: bytes
    name: str = "trace.json"

    @property
    def size(self):
        return len(self.content)

    def open(self):
        return io.BytesIO(self.content)


def odd(name):
    return (DATA / "odd" / name).read_bytes()


def recorded(folder):
    content = min((DATA / "recorded" / folder).glob("*trace.json*")).read_bytes()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def trace(events, **metadata):
    return json.dumps({**metadata, "traceEvents": events}).encode()


def read(content, **limits):
    file = MemoryFile(content)
    piece = Piece(format=FORMAT.name, file_name=file.name)
    profile = FORMAT.read([(file, piece)], ReadContext(limits=Limits(**limits)))
    profile.validate()
    return profile


def as_valid_json(content):
    out = io.BytesIO()
    FORMAT.original(MemoryFile(content)).write_json(out)
    return out.getvalue()


def codes(profile):
    return [warning.code for warning in profile.warnings]


def names(profile):
    return [profile.events.names[name] for name in profile.events.name]


def details(profile):
    return [profile.events.detail_table[row] for row in profile.events.details]


def spans(profile):
    """Name, thread, start on the file's clock and length of every row."""
    events = profile.events
    threads = [events.tracks[track].thread for track in events.track]
    starts = (events.start + events.origin_ns).tolist()
    return list(zip(names(profile), threads, starts, events.duration.tolist(), strict=True))


def nanoseconds(microseconds):
    return int((Decimal(microseconds) * 1000).to_integral_value(ROUND_HALF_UP))


def plain_events(content, parse_float=Decimal):
    document = json.loads(content, parse_float=parse_float)
    return document if isinstance(document, list) else document["traceEvents"]


def plain_rows(content, parse_float=Decimal):
    events = plain_events(content, parse_float)
    return [event for event in events if event["ph"] in "Xi" and event["name"] != "[memory]"]


def plain_spans(content):
    return [
        (row["name"], str(row["tid"]), nanoseconds(row["ts"]), nanoseconds(row.get("dur", 0)))
        for row in plain_rows(content)
    ]
