"""Every event as a row of a DataFrame, with what was derived about it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from itertools import compress
from typing import Any

import msgspec
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, events_of, with_role
from tensorboard_multiprof.analysis.memory.ledger import operators_at
from tensorboard_multiprof.analysis.query.placement import place
from tensorboard_multiprof.analysis.query.schema import KINDS, EventKind, sql_tables
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.call_filter import step_numbers
from tensorboard_multiprof.analysis.structure.frames import enclosing_frames
from tensorboard_multiprof.analysis.structure.nesting import parents_among
from tensorboard_multiprof.analysis.structure.phase_timeline import PHASES
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Details, Events, Indices, Kind, Profile, Track

_KIND_NAMES: dict[Kind, EventKind] = {
    Kind.OPERATOR: "operator",
    Kind.RUNTIME: "runtime",
    Kind.KERNEL: "kernel",
    Kind.MEMCPY: "memcpy",
    Kind.MEMSET: "memset",
    Kind.GRAPH: "kernel",
    Kind.PYTHON: "python",
    Kind.TIMELINE: "mark",
}
_STREAM_NUMBER = re.compile(r"(?<![\w.])\d{1,18}$")
_MEMORY_NAMES = ("[memory]", "[OutOfMemory]")


def nullable(values: NDArray[Any]) -> pd.arrays.IntegerArray:
    """NONE becomes null."""
    return pd.arrays.IntegerArray(values, values == NONE)


def categorical(texts: Iterable[str | None], codes: NDArray[Any]) -> pd.Categorical[str]:
    """Each code is a place among the texts, or NONE. The categories are those in use, sorted."""
    known = list(texts)
    is_used = np.zeros(len(known) + 1, bool)
    is_used[codes] = True
    used = sorted({text for text in compress(known, is_used) if text is not None})
    number: dict[str | None, int] = {text: at for at, text in enumerate(used)}
    renumbered = np.array([number.get(text, NONE) for text in known] + [NONE], np.int32)
    return pd.Categorical.from_codes(renumbered[codes], pd.Index(used, dtype=str))


def _stream(track: Track) -> int:
    found = _STREAM_NUMBER.search(track.thread) if track.device is not None else None
    return int(found[0]) if found else NONE


def _arguments(details: Details) -> str | None:
    found = details.arguments()
    found.pop("shapes", None)
    for name in found.keys() & {"input_types", "input_values"}:
        found[name] = msgspec.Raw(found[name])
    return msgspec.json.encode(found).decode() if found else None


def _parents(profile: Profile, events: Events) -> Indices:
    """Unlike the call tree, this merges no operator into its parent, since each has a row."""
    nested = events.of_kind(*HOST_CALLS) & ~with_role(profile, Role.HOST_COLLECTIVE)
    parent = parents_among(events, nested)
    if (is_frame := events.of_kind(Kind.PYTHON)).any():
        parent[is_frame] = enclosing_frames(profile)[is_frame]
    if memory := events.memory:
        return np.append(parent, operators_at(profile, events, memory.track, memory.time))
    return parent


def event_table(profile: Profile, steps: Steps, extra: Sequence[str] = ()) -> pd.DataFrame:
    """Without `profile` and `rank`. `extra` may name `shapes` and `arguments`.

    An id is the event's row in the profile. Memory events follow the others.
    """
    events, work = events_of(profile), device_work(profile)
    memory, tracks = events.memory, events.tracks
    instants = len(memory.time) if memory else 0
    size = len(events) + instants

    def joined(of_spans: NDArray[Any], of_memory: NDArray[Any] | int) -> NDArray[Any]:
        """Always a copy, since the cache's columns are read-only."""
        column = np.empty(size, of_spans.dtype)
        column[: len(events)], column[len(events) :] = of_spans, of_memory
        return column

    def of_work(values: Indices) -> pd.arrays.IntegerArray:
        column = np.full(size, NONE, np.int32)
        column[work.rows] = values
        return nullable(column)

    placement = place(profile, steps)
    track = joined(events.track, memory.track if memory else NONE)
    kind_codes = np.array([KINDS.index(_KIND_NAMES[kind]) for kind in Kind], np.int8)
    name = joined(events.name, len(events.names) + memory.out_of_memory if memory else NONE)
    devices = [NONE if each.device_index is None else each.device_index for each in tracks]
    streams = [_stream(each) for each in tracks]
    threads = [
        each.thread if at == NONE else None for each, at in zip(tracks, streams, strict=True)
    ]
    columns: dict[str, Any] = {
        "id": np.arange(size),
        "parent": nullable(_parents(profile, events)),
        "kind": pd.Categorical.from_codes(
            joined(kind_codes[events.kind], KINDS.index("memory")), pd.Index(KINDS)
        ),
        "name": categorical([*events.names, *_MEMORY_NAMES], name),
        "start_ns": joined(events.start, memory.time if memory else NONE),
        "duration_ns": nullable(joined(events.duration, NONE)),
        "process": categorical((each.process for each in tracks), track),
        "thread": categorical(threads, track),
        "device": nullable(np.array(devices, np.int32)[track]),
        "stream": nullable(np.array(streams, np.int64)[track]),
        "launch": of_work(work.launch),
        "operator": of_work(work.owner),
        "step": nullable(np.append(step_numbers(steps), NONE)[placement.step]),
        "phase": pd.Categorical.from_codes(placement.phase, pd.Index(PHASES)),
    }
    details = joined(events.details, NONE)
    if "shapes" in extra:
        columns["shapes"] = categorical((each.shapes for each in events.detail_table), details)
    if "arguments" in extra:
        columns["arguments"] = categorical(map(_arguments, events.detail_table), details)
    return pd.DataFrame(columns, copy=False)


def no_events(extra: Sequence[str]) -> pd.DataFrame:
    """The columns alone."""
    return pd.DataFrame(
        {
            column.name: pd.Series(dtype="Int64" if column.type == "BIGINT" else "category")
            for column in sql_tables()["events"].columns
            if column.name in extra or column.name not in ("shapes", "arguments")
        }
    )


def with_profile(table: pd.DataFrame, profile_id: str | None, rank: int | None) -> pd.DataFrame:
    columns: dict[str, Any] = {
        **{name: table[name].array for name in table.columns},
        "profile": categorical([profile_id], np.zeros(len(table), np.int8)),
        "rank": nullable(np.full(len(table), NONE if rank is None else rank, np.int32)),
    }
    return pd.DataFrame(columns, copy=False)
