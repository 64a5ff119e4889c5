"""One event: its callers, stack and arguments, and arrows to what it led to and came from."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.frames import stack_of
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.timeline.layout import check_index, drawable_events, no_timeline
from tensorboard_multiprof.analysis.timeline.outline import process_label, track_label
from tensorboard_multiprof.analysis.timeline.spans import TraceSpan, span_of
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.frames import Frame
from tensorboard_multiprof.knowledge.roles import operator_label
from tensorboard_multiprof.model import DEVICE_WORK, NONE, Events, Indices, Kind, LinkKind, Profile

ArrowKind = Literal["call", "launch", "backward"]
Arrow = tuple[int, int, ArrowKind]

_MAX_LAUNCHES = 50
_MAX_INNER_LINKS = 10

_MAX_CALLERS = 200


def _work_of(profile: Profile, event: int) -> Indices:
    """Positions in `device_work` of the event itself, or of what it launched or has inside it."""
    events, work = events_of(profile), device_work(profile)
    if events.kind[event] == Kind.RUNTIME:
        return rows_where(work.launch == event)
    if events.kind[event] != Kind.OPERATOR:
        return rows_where(work.rows == event)
    is_chosen = np.zeros(len(events), bool)
    is_chosen[_counted_operator(profile, event)] = True
    return rows_where(nearest(call_tree(profile).parent, work.owner, is_chosen) != NONE)


def _counted_operator(profile: Profile, event: int) -> int:
    """The operator itself, or the parent of the same name that it was merged into."""
    tree = call_tree(profile)
    return int(nearest(tree.parent, np.array([event], np.int32), tree.is_operator)[0])


def _launch_arrows(profile: Profile, positions: Indices) -> Iterator[Arrow]:
    """To the longest of these pieces of device work, in order of time."""
    events, work = events_of(profile), device_work(profile)
    longest = np.argsort(-events.duration[work.rows[positions]], kind="stable")[:_MAX_LAUNCHES]
    for position in sorted(positions[longest], key=lambda p: events.start[work.rows[p]]):
        owner, launch, row = (int(c[position]) for c in (work.owner, work.launch, work.rows))
        if owner != NONE and launch != NONE:
            yield owner, launch, "call"
        if owner != NONE or launch != NONE:
            yield owner if launch == NONE else launch, row, "launch"


def _linked_operator(events: Events, linked: int, preferred: int) -> int:
    """Whole microseconds let several operators begin at once, and a link then fits each of them."""
    fits = all(column[preferred] == column[linked] for column in (events.start, events.track))
    return preferred if fits else linked


def _backward_arrows(profile: Profile, operator: int) -> Iterator[Arrow]:
    """Those of the operator, or the few inside it, or those of the nearest operator around it."""
    events = events_of(profile)
    links = events.links[events.links.kind == LinkKind.BACKWARD]

    def links_within(row: int, length: int) -> Indices:
        track, start = events.track[row], events.start[row]
        forward, backward = (
            (tracks == track) & (times >= start) & (times < start + length)
            for tracks, times in (
                (links.source_track, events.start[links.source]),
                (links.target_track, events.start[links.target]),
            )
        )
        return rows_where(forward | backward)

    found = links_within(operator, 1)
    if not len(found):
        found = links_within(operator, int(events.duration[operator]))
    if len(found) > _MAX_INNER_LINKS:
        return
    parent = call_tree(profile).parent
    while not len(found) and (operator := int(parent[operator])) != NONE:
        found = links_within(operator, 1)
    for link in found[:_MAX_INNER_LINKS]:
        source = _linked_operator(events, int(links.source[link]), operator)
        target = _linked_operator(events, int(links.target[link]), operator)
        yield source, target, "backward"


class TraceEventParameters(Parameters, frozen=True, kw_only=True):
    event: int


class TraceArrow(msgspec.Struct):
    source: TraceSpan
    target: TraceSpan
    kind: ArrowKind


class TraceSelection(Result, kw_only=True):
    span: TraceSpan | None = None
    category: str | None = None
    track: str | None = None
    row_name: str | None = None
    """Its row in the table of its kind."""
    device_calls: int | None = None
    """Pieces of device work that it launched or has inside it. Arrows go to the longest."""
    device_ns: int | None = None
    callers: list[TraceSpan] = msgspec.field(default_factory=list)
    """The launch and the operators around it, innermost first."""
    stack: list[Frame] = msgspec.field(default_factory=list)
    """Innermost first. Device work has that of its launch."""
    arrows: list[TraceArrow] = msgspec.field(default_factory=list)


@view("trace_event", "An event's place, callers, stack and arrows", command=False, stored=False)
def selection(profile: Profile, parameters: TraceEventParameters) -> TraceSelection:
    if (events := drawable_events(profile)) is None:
        return TraceSelection(absent=no_timeline(profile))
    event = parameters.event
    span, work, parent = span_of(profile, event), device_work(profile), call_tree(profile).parent
    positions = _work_of(profile, event)
    is_device_work = events.kind[event] in DEVICE_WORK
    caller, operator = int(parent[event]), _counted_operator(profile, event)
    if is_device_work:
        launch, operator = int(work.launch[positions[0]]), int(work.owner[positions[0]])
        caller = operator if launch == NONE else launch
    on_host = caller if is_device_work else event
    callers: list[TraceSpan] = []
    while caller != NONE and len(callers) < _MAX_CALLERS:
        callers.append(span_of(profile, caller))
        caller = int(parent[caller])

    arrows = list(_launch_arrows(profile, positions))
    if operator != NONE:
        arrows += _backward_arrows(profile, operator)
    track = events.tracks[events.track[event]]
    has_launched = len(positions) > 0 and not is_device_work
    return TraceSelection(
        span=span,
        category=events.categories[events.category[event]] or None,
        track=f"{process_label(track)} · {track_label(track)}",
        row_name=operator_label(span.name) if events.kind[event] == Kind.OPERATOR else span.name,
        device_calls=len(positions) if has_launched else None,
        device_ns=int(events.duration[work.rows[positions]].sum()) if has_launched else None,
        callers=callers,
        stack=[] if on_host == NONE else stack_of(profile, on_host),
        arrows=[
            TraceArrow(span_of(profile, source), span_of(profile, target), kind)
            for source, target, kind in dict.fromkeys(arrows)
        ],
    )


class TraceArguments(Result, kw_only=True):
    arguments: list[tuple[str, str]] = msgspec.field(default_factory=list)
    """Names and values. A value that is no text is written as JSON, so that no digit is lost."""


@view("trace_arguments", "All of an event's arguments", command=False, stored=False)
def arguments(profile: Profile, parameters: TraceEventParameters) -> TraceArguments:
    if (events := drawable_events(profile)) is None:
        return TraceArguments(absent=no_timeline(profile))
    check_index(parameters.event, len(events), "event")
    if profile.original is None:
        found = events.detail_table[events.details[parameters.event]].arguments()
    else:
        found = profile.original.arguments(events, parameters.event)
    return TraceArguments(arguments=[(name, _text(value)) for name, value in found.items()])


def _text(value: object) -> str:
    if isinstance(value, str):
        return value
    return msgspec.json.format(msgspec.json.encode(value), indent=0).decode()
