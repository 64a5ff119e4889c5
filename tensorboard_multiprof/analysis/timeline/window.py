"""What some lanes and counters show between two times, in no more detail than the pixels allow."""

from __future__ import annotations

from typing import Annotated
from weakref import WeakKeyDictionary

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.structure.breakdown import is_counted
from tensorboard_multiprof.analysis.structure.dependencies.critical import is_on_path
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.timeline.counters import UNKNOWN, Counters, timeline_counters
from tensorboard_multiprof.analysis.timeline.layout import (
    Layout,
    check_index,
    drawable_events,
    no_timeline,
    timeline_layout,
)
from tensorboard_multiprof.common.interning import Interner
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.knowledge.search import matcher, searchable
from tensorboard_multiprof.model import Events, Flags, Indices, Int64s, Profile, Times

_LAST_SEARCH: WeakKeyDictionary[Layout, tuple[str, Indices]] = WeakKeyDictionary()
_LAST_PATH: WeakKeyDictionary[Layout, tuple[StepParameters, Indices]] = WeakKeyDictionary()

Instant = Annotated[int, msgspec.Meta(ge=0, le=1 << 62)]
_MAX_NAME_LENGTH = 600
_FULL = 255


def matching_events(events: Events, text: str) -> Flags:
    """As a table's search does, except that no words match nothing."""
    matches = matcher(text)
    names = [bool(text.strip()) and matches(searchable(name)) for name in events.names]
    return np.array(names, bool)[events.name]


def matching_places(events: Events, layout: Layout, text: str) -> Indices:
    """In the layout's columns. The last result is kept, since every pan or zoom asks again."""
    if layout not in _LAST_SEARCH or _LAST_SEARCH[layout][0] != text:
        _LAST_SEARCH[layout] = text, rows_where(matching_events(events, text)[layout.rows])
    return _LAST_SEARCH[layout][1]


def _places_on_path(profile: Profile, layout: Layout, parameters: StepParameters) -> Indices:
    if layout not in _LAST_PATH or _LAST_PATH[layout][0] != parameters:
        _LAST_PATH[layout] = parameters, rows_where(is_on_path(profile, parameters)[layout.rows])
    return _LAST_PATH[layout][1]


class TraceWindowParameters(StepParameters, frozen=True, kw_only=True):
    start_ns: Instant
    pixel_ns: Annotated[int, msgspec.Meta(ge=1, le=1 << 48)]
    pixels: Annotated[int, msgspec.Meta(ge=1, le=8192)]
    lanes: Annotated[tuple[int, ...], msgspec.Meta(max_length=256)] = ()
    counters: Annotated[tuple[int, ...], msgspec.Meta(max_length=128)] = ()
    search: str = ""
    critical: bool = False
    """Without a search, the events on the critical path are the matches."""


class TraceLane(msgspec.Struct):
    """Events at least a pixel wide, a column for each fact; and the narrower ones, merged."""

    lane: int
    event: list[int]
    start_ns: list[int]
    duration_ns: list[int]
    name: list[int]
    """Into the window's names."""
    color: list[int]
    merged_density: bytes
    """A byte a pixel: 0 if no narrow event begins there, up to 255 if they fill it. Or empty."""
    merged_color: bytes
    merged_match: bytes
    """With a search, 1 for each pixel in which a narrow event matches it. Else empty."""
    is_match: list[bool]
    """With a search, an entry for each of the wide events. Else empty."""


class TraceSamples(msgspec.Struct):
    counter: int
    values: list[float | None]
    """For each pixel, the busy share or the peak in bytes; null where it is not known yet."""


class TraceWindow(Result, kw_only=True):
    lanes: list[TraceLane] = msgspec.field(default_factory=list)
    counters: list[TraceSamples] = msgspec.field(default_factory=list)
    names: list[str] = msgspec.field(default_factory=list)


def _among(ordered: Indices, values: Int64s) -> Flags:
    wanted = values.astype(ordered.dtype)
    found: Flags = np.searchsorted(ordered, wanted, side="right") > np.searchsorted(ordered, wanted)
    return found


def _lane(
    events: Events,
    layout: Layout,
    lane: int,
    edges: Times,
    names: Interner[int],
    matches: Indices | None,
) -> TraceLane:
    check_index(lane, layout.lane_count, "lane")
    first, after = layout.offsets[lane : lane + 2].tolist()
    covered, pixel_ns = layout.covered, int(edges[1] - edges[0])
    begun = np.searchsorted(layout.start[first:after], edges) + first
    # Events in a lane do not overlap, so only the last to begin in a pixel can be wider than it.
    pixel = np.flatnonzero(begun[1:] > begun[:-1])
    low, high = begun[pixel], begun[pixel + 1]
    ends_wide = covered[high] - covered[high - 1] >= pixel_ns
    wide = high[ends_wide] - 1
    before = int(begun[0]) - 1
    if before >= first and layout.start[before] + covered[before + 1] - covered[before] > edges[0]:
        wide = np.append(before, wide)

    high -= ends_wide
    pixel, low, high = (column[high > low] for column in (pixel, low, high))
    density, color = np.zeros((2, len(edges) - 1 if len(pixel) else 0), np.uint8)
    filled = covered[high] - covered[low]
    density[pixel] = np.clip(np.ceil(filled * (_FULL / pixel_ns)), 1, _FULL)
    # The event in the middle of the filled time: whatever fills most of it is that one.
    middle = np.searchsorted(covered[first:after], covered[low] + filled // 2, side="right")
    color[pixel] = layout.color[np.clip(middle + first - 1, low, high - 1)]
    is_match = np.zeros(0 if matches is None else len(color), np.uint8)
    if matches is not None:
        # In the type of the matches, or searching would copy them all.
        found, beyond = np.searchsorted(matches, np.array([low, high], matches.dtype))
        holds = beyond > found
        is_match[pixel[holds]] = 1
        color[pixel[holds]] = layout.color[matches[found[holds]]]

    rows = layout.rows[wide]
    return TraceLane(
        lane,
        rows.tolist(),
        layout.start[wide].tolist(),
        (covered[wide + 1] - covered[wide]).tolist(),
        [names[name] for name in events.name[rows].tolist()],
        layout.color[wide].tolist(),
        density.tobytes(),
        color.tobytes(),
        is_match.tobytes(),
        [] if matches is None else _among(matches, wide).tolist(),
    )


def _samples(counters: Counters, number: int, edges: Times) -> TraceSamples:
    check_index(number, len(counters.busy) + len(counters.levels), "counter")
    if number < len(counters.busy):
        return TraceSamples(number, counters.busy[number].shares(edges).round(4).tolist())
    peaks = counters.levels[number - len(counters.busy)].peaks(edges)
    unknown = int(np.count_nonzero(peaks == UNKNOWN))
    return TraceSamples(number, [None] * unknown + peaks[unknown:].tolist())


@view(
    "trace_window",
    "What some lanes and counters show in a row of pixels",
    command=False,
    stored=False,
)
def window(profile: Profile, parameters: TraceWindowParameters) -> TraceWindow:
    if (events := drawable_events(profile)) is None:
        return TraceWindow(absent=no_timeline(profile))
    steps = np.arange(parameters.pixels + 1, dtype=np.int64)
    edges = parameters.start_ns + parameters.pixel_ns * steps
    layout, counters = timeline_layout(profile), timeline_counters(profile)
    names = Interner[int]()
    matches = matching_places(events, layout, parameters.search) if parameters.search else None
    if parameters.critical and matches is None and is_counted(events).any():
        matches = _places_on_path(profile, layout, parameters.of_steps())
    lanes = [_lane(events, layout, lane, edges, names, matches) for lane in parameters.lanes]
    return TraceWindow(
        lanes=lanes,
        counters=[_samples(counters, number, edges) for number in parameters.counters],
        names=[clip(events.names[name], _MAX_NAME_LENGTH) for name in names],
    )
