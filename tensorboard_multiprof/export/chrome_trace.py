"""A profile's timeline as Chrome trace JSON, which Perfetto opens."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import BinaryIO, cast

import msgspec
import numpy as np
from isal import igzip

from tensorboard_multiprof.errors import EmptyError
from tensorboard_multiprof.model import DEVICE_WORK, NONE, Events, Indices, Kind, Profile

_BATCH = 1 << 14
# torch's category names, which other tools know too. Other kinds keep the file's category.
_CATEGORIES: dict[int, str] = {
    Kind.OPERATOR: "user_annotation",
    Kind.RUNTIME: "cuda_runtime",
    Kind.KERNEL: "kernel",
    Kind.MEMCPY: "gpu_memcpy",
    Kind.MEMSET: "gpu_memset",
}


def write_trace(profile: Profile, name: str, out: BinaryIO, *, gzip: bool = False) -> None:
    """A Chrome trace is copied with its repairs, and others are converted. Errors use `name`."""
    if profile.events is None:
        raise EmptyError(f"{name}: holds totals without a timeline, so there is no trace to write")
    if gzip:
        with igzip.IGzipFile("", "wb", 1, out, mtime=0) as packed:  # type: ignore[no-untyped-call]
            write_trace(profile, name, cast(BinaryIO, packed))
    elif profile.original is not None:
        profile.original.write_json(out)
    else:
        out.writelines(text.encode() for text in _Converter(profile.events).texts())


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


def _microseconds(ns: int) -> str:
    """As text, since a float would lose the last digits of a late time."""
    return f"{ns // 1000}.{ns % 1000:03}"


class _Converter:
    def __init__(self, events: Events) -> None:
        self._events = events
        # Perfetto drops what lies before 0, and wants numbers for processes and threads.
        self._origin = max(events.origin_ns, 0)
        processes = dict.fromkeys((track.process, track.process_name) for track in events.tracks)
        pids = {process: pid for pid, process in enumerate(processes, 1)}
        self._track_ids = [
            f'"pid":{pids[track.process, track.process_name]},"tid":{tid}'
            for tid, track in enumerate(events.tracks, len(processes) + 1)
        ]
        self._quoted = functools.cache(_json)
        self._details = [details.arguments() for details in events.detail_table]

    def texts(self) -> Iterator[str]:
        yield '{"displayTimeUnit":"ns","traceEvents":[\n' + ",\n".join(self._track_names())
        is_work = self._events.of_kind(*DEVICE_WORK)
        launch = self._events.calls_with(np.where(is_work, self._events.correlation, NONE))
        for first in range(0, len(self._events), _BATCH):
            batch = slice(first, first + _BATCH)
            yield "".join(self._spans(batch)) + "".join(self._flows(batch, launch[batch]))
        yield "\n]}\n"

    def _track_names(self) -> Iterator[str]:
        # A stream that is only waited for has a track but no events.
        for used in np.unique(self._events.track).tolist():
            track, ids = self._events.tracks[used], self._track_ids[used]
            for key, name in (
                ("process_name", track.process_name or track.process),
                ("thread_name", track.thread_name or track.thread),
            ):
                yield f'{{"ph":"M","name":"{key}",{ids},"args":{_json({"name": name})}}}'

    def _spans(self, batch: slice) -> Iterator[str]:
        events = self._events
        labels = (events.kind, events.category, events.name, events.track)
        columns = (*labels, events.start, events.duration, events.correlation, events.details)
        rows = zip(*(column[batch].tolist() for column in columns), strict=True)
        for kind, own_category, name, track, start, duration, correlation, details in rows:
            category = self._quoted(_CATEGORIES.get(kind) or events.categories[own_category])
            arguments = dict(self._details[details])
            if correlation != NONE:
                arguments["correlation"] = correlation
            if (device := events.tracks[track].device_index) is not None:
                arguments["device"] = device
            yield (
                f',\n{{"ph":"X","cat":{category},"name":{self._quoted(events.names[name])},'
                f'{self._position(track, start)},"dur":{_microseconds(duration)},'
                f'"args":{_json(arguments)}}}'
            )

    def _flows(self, batch: slice, launch: Indices) -> Iterator[str]:
        """An arrow from its launch to each piece of device work. A launch may have many."""
        work = np.flatnonzero(launch != NONE) + batch.start
        for phase, rows in (('"s"', launch[launch != NONE]), ('"f","bp":"e"', work)):
            columns = (work, self._events.track[rows], self._events.start[rows])
            for flow, track, start in zip(*(column.tolist() for column in columns), strict=True):
                yield (
                    f',\n{{"ph":{phase},"cat":"ac2g","name":"ac2g","id":{flow + 1},'
                    f"{self._position(track, start)}}}"
                )

    def _position(self, track: int, start: int) -> str:
        return f'{self._track_ids[track]},"ts":{_microseconds(self._origin + start)}'
