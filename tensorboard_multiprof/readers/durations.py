"""Mends durations that a device's profiler got wrong, whichever format carries them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.interning import distinct
from tensorboard_multiprof.common.slices import gather, rows_where, slices_of
from tensorboard_multiprof.common.units import clip, counted, format_duration
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    DEVICE_WORK,
    NONE,
    Events,
    Flags,
    Indices,
    Kind,
    Notice,
    Times,
)

_MANY = 4
"""A kernel can overlap the next on its stream, but never this many."""
_SHORTEST_NS = 1_000_000
"""Rounded times make short work overlap."""
_FEW_TRACKS = 16
_NEVER = np.iinfo(np.int64).max


def _later(events: Events, rows: Indices, lane: Indices, count: int, times: Times) -> Times:
    """For each of the rows, which are in order of time, the time of a later one in its lane."""
    order = np.argsort(lane, kind="stable")
    found = np.full(len(rows), _NEVER)
    places = (order[:-count], order[1:][: len(order[count:])], order[count:])
    for early, following, late in zip(*map(slices_of, places), strict=True):
        # The branches of one graph run side by side.
        launch = events.correlation[rows[early]]
        is_apart = (launch == NONE) | (launch != events.correlation[rows[following]])
        found[early] = np.where((lane[early] == lane[late]) & is_apart, times[late], _NEVER)
    return found


def _is_slow(
    duration: Times, key: NDArray[Any], asked: Flags, factor: int, *, alone: bool
) -> Flags:
    """Whether it takes so many times what is usual for its key; `alone` where none other tells."""
    is_slow = asked & (duration >= _SHORTEST_NS)
    for each in distinct(key[is_slow]):
        like = duration[key == each]
        usual = np.quantile(like, 0.5, method="lower")
        is_slow[key == each] &= like > factor * usual if len(like) > 1 else alone
    return is_slow


def _last_sync(events: Events, tracks: list[int]) -> int:
    """When the device was last known to be done. With several, a wait does not name its own."""
    if len({events.tracks[track].device for track in tracks}) > 1:
        return 0
    is_sync = np.array([Role.DEVICE_SYNC.matches(name) for name in events.names])
    calls = rows_where(gather(is_sync, events.name))
    return int(events.ends(calls[events.kind[calls] == Kind.RUNTIME.value]).max(initial=0))


def _outlasts_anything(
    events: Events, rows: Indices, track_of_all: Indices, long: Indices, synced: int
) -> bool:
    """Whether long work may pass a later start on its track, or the last wait for the device.

    It is far quicker than the full test, and false for most traces.
    """
    start, end, track = events.start[long], events.ends(long), events.track[long]
    if len(tracks := distinct(track)) > _FEW_TRACKS or ((start < synced) & (end > synced)).any():
        return True
    for each in tracks:
        starts = np.sort(gather(events.start, rows[track_of_all == each]), kind="stable")
        since, until = (np.searchsorted(starts, time[track == each]) for time in (start, end))
        if (until - since > 1).any():
            return True
    return False


def cut_impossible_durations(events: Events, file_name: str) -> list[Notice]:
    """Work that outlasts later work on its stream now ends where the next begins."""
    rows = rows_where(events.of_kind(*DEVICE_WORK))
    if not len(long := rows[gather(events.duration, rows) >= _SHORTEST_NS]):
        return []
    track = gather(events.track, rows)
    synced = _last_sync(events, distinct(track))
    if not _outlasts_anything(events, rows, track, long, synced):
        return []
    rows = rows[np.argsort(events.start[rows], kind="stable")]
    start, end, duration = events.start[rows], events.ends(rows), events.duration[rows]
    track, name = events.track[rows], events.name[rows]
    # ROCm can put copies on the track of a queue that they do not wait for.
    outlasts_many = end > _later(events, rows, track * len(Kind) + events.kind[rows], _MANY, start)
    # What always takes this long is real, and its track holds more than one stream.
    is_wrong = _is_slow(duration, name, outlasts_many, 2, alone=True)

    # With less evidence, it must also be far slower than the same work of the same size.
    until = np.where((start < synced) & (end > synced + _SHORTEST_NS), synced, end)
    outlasts = end > np.minimum(_later(events, rows, track, 1, end), until)
    has_size = np.array([details.size_bytes is not None for details in events.detail_table])
    outlasts &= has_size[events.details[rows]] | (events.kind[rows] == Kind.KERNEL)
    same_size = name.astype(np.int64) << 32 | events.details[rows]
    is_wrong |= _is_slow(duration, same_size, outlasts, 10, alone=False)
    if not is_wrong.any():
        return []
    worst = int(np.where(is_wrong, duration, 0).argmax())
    message = (
        f"{file_name}: {counted(int(is_wrong.sum()), 'duration')} cannot be right. "
        f"{clip(events.name_of(rows[worst]))} claims {format_duration(duration[worst])}, while "
        "its stream went on. Such work is taken to end where the next begins, or where a wait for "
        "the device ends."
    )
    until = np.minimum(until, _later(events, rows, track, 1, start))
    events.duration[rows[is_wrong]] = (until - start)[is_wrong]
    return [Notice("impossible-duration", message)]
