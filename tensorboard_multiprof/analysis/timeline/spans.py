"""Single events as the timeline places them, and finding them by position or by name."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.analysis.timeline.layout import (
    check_index,
    drawable_events,
    no_timeline,
    timeline_layout,
)
from tensorboard_multiprof.analysis.timeline.outline import strip_counts, timeline_end
from tensorboard_multiprof.analysis.timeline.window import Instant, matching_events
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import Kind, Profile

KindName = Literal["operator", "runtime", "kernel", "memcpy", "memset", "graph", "python", "mark"]
KIND_NAMES: dict[int, KindName] = {
    Kind.OPERATOR: "operator",
    Kind.RUNTIME: "runtime",
    Kind.KERNEL: "kernel",
    Kind.MEMCPY: "memcpy",
    Kind.MEMSET: "memset",
    Kind.GRAPH: "graph",
    Kind.PYTHON: "python",
    Kind.TIMELINE: "mark",
}


class TraceSpan(msgspec.Struct):
    event: int
    name: str
    kind: KindName
    lane: int
    start_ns: int
    duration_ns: int


def span_of(profile: Profile, event: int) -> TraceSpan:
    events = events_of(profile)
    check_index(event, len(events), "event")
    return TraceSpan(
        int(event),
        events.name_of(event),
        KIND_NAMES[int(events.kind[event])],
        int(timeline_layout(profile).lane[event]),
        int(events.start[event]),
        int(events.duration[event]),
    )


class TracePickParameters(Parameters, frozen=True, kw_only=True):
    lane: int
    start_ns: Instant
    end_ns: Instant


class TracePick(Result, kw_only=True):
    count: int = 0
    """Events of the lane that begin at or after the start and before the end."""
    longest: TraceSpan | None = None


@view(
    "trace_pick", "The events of a lane that begin between two times", command=False, stored=False
)
def pick(profile: Profile, parameters: TracePickParameters) -> TracePick:
    if drawable_events(profile) is None:
        return TracePick(absent=no_timeline(profile))
    layout = timeline_layout(profile)
    check_index(parameters.lane, layout.lane_count, "lane")
    first, after = layout.offsets[parameters.lane : parameters.lane + 2]
    bounds = [parameters.start_ns, parameters.end_ns]
    low, high = (np.searchsorted(layout.start[first:after], bounds) + first).tolist()
    if high <= low:
        return TracePick()
    longest = low + np.diff(layout.covered[low : high + 1]).argmax()
    return TracePick(count=high - low, longest=span_of(profile, int(layout.rows[longest])))


class TraceSearchParameters(Parameters, frozen=True, kw_only=True):
    text: str
    """Words that must all occur in the name, in any case."""
    event: int | None = None
    """Look on from this event, or without it from `start_ns`."""
    start_ns: Instant = 0
    direction: Literal["next", "previous"] = "next"


class TraceMatches(Result, kw_only=True):
    count: int = 0
    found: TraceSpan | None = None
    """The next or previous match in order of start. After the last comes the first."""
    position: int | None = None
    """Of that match, from 1."""
    activity: list[int] = msgspec.field(default_factory=list)
    """How many matches begin in each of some equal parts of the timeline."""


@view(
    "trace_search",
    "The next or previous event with some words in its name",
    command=False,
    stored=False,
)
def search(profile: Profile, parameters: TraceSearchParameters) -> TraceMatches:
    if (events := drawable_events(profile)) is None:
        return TraceMatches(absent=no_timeline(profile))
    rows = rows_where(matching_events(events, parameters.text))
    if not len(rows):
        return TraceMatches()
    start, time, event = events.start[rows], parameters.start_ns, -1
    if parameters.event is not None:
        time, event = span_of(profile, parameters.event).start_ns, parameters.event
    is_next = parameters.direction == "next"
    passed = np.count_nonzero((start < time) | ((start == time) & (rows < event + is_next)))
    position = int(passed if is_next else passed - 1) % len(rows)
    found_at = np.partition(start, position)[position]
    found = rows[start == found_at][position - np.count_nonzero(start < found_at)]
    return TraceMatches(
        count=len(rows),
        found=span_of(profile, int(found)),
        position=position + 1,
        activity=strip_counts(start, timeline_end(events)).tolist(),
    )
