"""Time per compiled region, and the graph breaks between regions."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.compiled.compilations import Compilation, Located, compilations
from tensorboard_multiprof.analysis.compiled.parts import CompiledPart, parts_of
from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of, take, with_role
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import counted_span, whole_marks
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps, steps_around
from tensorboard_multiprof.analysis.structure.compiled_regions import compiled_regions
from tensorboard_multiprof.analysis.structure.nesting import (
    call_tree,
    nearest,
    parents_among,
    self_times,
)
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import counted, format_duration, format_number, format_share
from tensorboard_multiprof.knowledge.recording_hints import TORCH_STACKS
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Kind, Profile


class RegionRow(Located, kw_only=True):
    """Also a compiled graph that runs outside any region, as backward graphs do."""

    calls: float
    host_ns: int
    """Without the regions, guards and compilations inside it."""
    device_ns: int | None
    guard_ns: int | None
    longest_event: int


class GraphBreak(Located, kw_only=True):
    """It has the name of the region that follows it."""

    operator: str | None
    """The last that ran eagerly at the break, which is often its cause."""
    calls: float
    reentry_ns: int
    """The next region's guards and prologue."""
    longest_event: int


class Compiled(Result, kw_only=True):
    """Counts and times are means per step or, without steps, totals. Compilations are each one."""

    headline: str = ""
    basis: Literal["step", "trace"] = "trace"
    rows: list[RegionRow]
    parts: list[CompiledPart] = msgspec.field(default_factory=list)
    breaks: list[GraphBreak] = msgspec.field(default_factory=list)
    compilations: list[Compilation] = msgspec.field(default_factory=list)
    """Of the whole recording."""
    regions: float | None = None
    """Calls of regions. None, as is the next, where the trace has graphs but marks no regions."""
    graph_breaks: float | None = None
    notes: list[str] = msgspec.field(default_factory=list)
    """What the trace cannot tell."""


def _region_rows(profile: Profile, windows: Intervals) -> list[RegionRow]:
    events, regions, work = events_of(profile), compiled_regions(profile), device_work(profile)
    is_row = with_role(profile, Role.COMPILED_REGION)
    is_row &= parents_among(events, is_row) == NONE
    is_row[regions.rows] = True
    nested = is_row | with_role(profile, Role.GUARD_CHECK, Role.COMPILER_STAGE)
    rows = rows_where(is_row & windows.holds(events.start))
    host = self_times(events, parents_among(events, nested), nested)[rows]
    owner = nearest(call_tree(profile).parent, work.origin, is_row)
    device = sum_by(owner, events.duration[work.rows], len(events) + 1)[rows]
    devices = len(np.unique(events.device_of(work.rows)))
    guard, frame = np.full((2, len(events)), NONE, np.int32)
    guard[regions.rows], frame[regions.rows] = regions.guard, regions.frame

    groups, count = Groups(events.name[rows], take(events.name, frame[rows])), len(windows)
    host_ns, device_ns = groups.sum(host), groups.sum(device)
    guard_ns = groups.sum(take(events.duration, guard[rows], 0))
    table = []
    for at, longest in enumerate(rows[groups.largest(host)].tolist()):
        row = RegionRow(
            name=events.name_of(longest),
            calls=int(groups.counts[at]) / count,
            host_ns=round(host_ns[at] / count),
            device_ns=round(device_ns[at] / count / devices) if devices else None,
            guard_ns=round(guard_ns[at] / count) or None,
            longest_event=longest,
        )
        row.locate(events, frame[longest])
        table.append(row)
    return sorted(table, key=lambda row: (-(row.device_ns or 0), -row.host_ns))


def breaks_in(profile: Profile, windows: Intervals) -> list[GraphBreak]:
    """In the order in which they first come. Counts and times are means over the windows."""
    events, regions = events_of(profile), compiled_regions(profile)
    own = rows_where(regions.after_break & windows.holds(events.start[regions.rows]))
    rows, cause = regions.rows[own], regions.cause[own]
    time = take(events.duration, regions.guard[own], 0) + regions.entered[own] - events.start[rows]
    groups = Groups(events.name[rows], take(events.name, regions.frame[own]))
    totals, longest, table = groups.sum(time), groups.largest(time), []
    for at in np.argsort(groups.largest(-events.start[rows])):
        example = longest[at]
        row = GraphBreak(
            name=events.name_of(rows[example]),
            operator=None if cause[example] == NONE else events.name_of(cause[example]),
            calls=int(groups.counts[at]) / len(windows),
            reentry_ns=round(totals[at] / len(windows)),
            longest_event=int(rows[example]),
        )
        row.locate(events, regions.frame[own[example]])
        table.append(row)
    return table


def _notes(profile: Profile) -> Iterator[str]:
    events = events_of(profile)
    if len(compiled_regions(profile).rows) and not events.of_kind(Kind.PYTHON).any():
        yield (
            f"Functions and source lines need Python stacks: `{TORCH_STACKS}`. Without them, "
            "the regions that a break inside a loop leaves look like separate compiled calls."
        )
    if not with_role(profile, Role.COMPILED_GRAPH).any():
        yield (
            "This backend or version of torch records no range around a graph, so all of a region "
            "counts as compiled code, even what runs eagerly at a break."
        )


def _headline(result: Compiled, steps: Steps) -> str:
    sentences = []
    if result.regions is not None:
        who = "The trace" if steps.span is None else "The window"
        if len(steps):
            noun = "call" if steps.is_range else "step"
            who = " ".join(filter(None, ("A", steps.step_class, noun)))
        regions = f"{format_number(result.regions)} compiled region{'s' * (result.regions != 1)}"
        breaks = format_number(result.graph_breaks) if result.graph_breaks else "no"
        plural = "s" * (result.graph_breaks != 1)
        sentences.append(f"{who} runs {regions}, with {breaks} graph break{plural}.")
    on_device = any(part.device_ns for part in result.parts)
    shares = {p.kind: (p.device_share if on_device else p.host_share) or 0 for p in result.parts}
    compiled, eager = (format_share(shares.get(kind, 0)) for kind in ("compiled", "eager"))
    whose = "device" if on_device else "host"
    sentences.append(f"Compiled code has {compiled} of the {whose}'s time, eager code {eager}.")
    host: dict[str, CompiledPart] = {part.kind: part for part in result.parts}
    for kind, words in (("guards", "Guards take"), ("compiling", "Compiling takes")):
        if part := host.get(kind):
            share = format_share(part.host_share)
            sentences.append(f"{words} {format_duration(part.host_ns)} on the host ({share}).")
    again = sum(
        bool(each.recompiled and each.duration_ns) and each.graph == "forward"
        for each in result.compilations
    )
    if again:
        sentences.append(f"The recording holds {counted(again, 'recompilation')}.")
    return " ".join(sentences)


def _absence(profile: Profile) -> Absence:
    if not profile.events:
        return lacking(profile, "timeline", "This profile has no timeline.")
    if with_role(profile, Role.COMPILED_KERNEL).any():
        return Absence(
            "This recording holds compiled kernels, but not the regions that they come from, as "
            "when a CUDA graph replays them. The table of kernels lists the operators they fuse."
        )
    return Absence("This recording holds no region of torch.compile.")


@view("compiled", "torch.compile's regions, guards, graph breaks and recompilations")
def compiled(profile: Profile, parameters: StepParameters) -> Compiled:
    events = profile.events
    if not events or not with_role(profile, Role.COMPILED_REGION, Role.COMPILATION).any():
        return Compiled(rows=[], absent=_absence(profile))
    steps, regions = chosen_steps(profile, parameters), compiled_regions(profile)
    windows = whole_marks(steps, steps.span or counted_span(events))
    result = Compiled(
        basis="step" if len(steps) else "trace",
        rows=_region_rows(profile, windows),
        parts=parts_of(profile, windows),
        breaks=breaks_in(profile, windows),
        compilations=compilations(profile, steps_around(profile, parameters)),
        notes=list(_notes(profile)),
        warnings=steps.warnings,
    )
    if len(regions.rows):
        counts = windows.holds(events.start[regions.rows])
        result.regions = int(counts.sum()) / len(windows)
        result.graph_breaks = int((counts & regions.after_break).sum()) / len(windows)
    result.headline = _headline(result, steps)
    return result
