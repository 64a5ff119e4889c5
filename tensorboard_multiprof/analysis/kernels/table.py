"""Time per kernel and per family of kernels, and the part of it on Tensor Cores."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.selection import (
    events_of,
    operator_labels,
    shape_labels,
    take,
    with_role,
)
from tensorboard_multiprof.analysis.core.timed_rows import (
    TimedRow,
    known_sum,
    longest_first,
    rows_from_events,
    rows_from_summary,
)
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.kernels.calls import device_absence, rows_by_name
from tensorboard_multiprof.analysis.kernels.fused import bandwidths
from tensorboard_multiprof.analysis.kernels.measuring import HowToMeasure, how_to_measure
from tensorboard_multiprof.analysis.kernels.unattributed import why_no_operator
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.call_filter import narrowed
from tensorboard_multiprof.analysis.structure.dependencies.critical import (
    PathColumn,
    own_path,
)
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.structure.portion import (
    Portion,
    counted_events,
    portion_of,
    unlimited,
)
from tensorboard_multiprof.common.interning import distinct, intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.companions import is_replayed
from tensorboard_multiprof.knowledge.compiler_names import fused_operators
from tensorboard_multiprof.knowledge.kernel_families import Family, family_of, tensor_core_flag
from tensorboard_multiprof.knowledge.recording_hints import Need
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    DEVICE_WORK,
    NONE,
    Events,
    Flags,
    Indices,
    Kind,
    Notice,
    Profile,
    TimeSummary,
)
from tensorboard_multiprof.model.summaries import Bound

KernelGrouping = Literal["name", "launch", "operator"]
WorkKind = Literal["kernel", "transfer", "graph"]

_NEEDS: dict[str, Need] = {
    "name": "kernels",
    "launch": "kernels_by_launch",
    "operator": "kernels_by_operator",
}
_KINDS: dict[int, WorkKind] = {Kind.KERNEL: "kernel", Kind.GRAPH: "graph"}


class FamilyRow(msgspec.Struct, kw_only=True):
    name: Family
    calls: int | None
    total_ns: int | None
    share: float | None
    tensor_core_ns: int | None
    """In kernels whose names show that they use Tensor Cores. None if no name tells."""


def _totals_by_name(events: Events, is_kernel: Flags) -> list[TimeSummary]:
    name = events.name[is_kernel]
    calls = np.bincount(name, minlength=len(events.names))
    total = sum_by(name, events.duration[is_kernel], len(events.names))
    return [
        TimeSummary(name=events.names[index], calls=int(calls[index]), total_ns=int(total[index]))
        for index in np.flatnonzero(calls)
    ]


def _share_of(part: Sequence[TimeSummary], kernels: Sequence[TimeSummary]) -> float | None:
    # The rows of an excerpt do not add up to the whole, so only its own shares are right.
    if any(row.share is not None for row in kernels):
        return sum(row.share or 0 for row in part)
    whole = known_sum(row.total_ns for row in kernels)
    return sum(row.total_ns or 0 for row in part) / whole if whole else None


def _tensor_core_time(kernels: Sequence[TimeSummary]) -> int | None:
    flags = [tensor_core_flag(row.name) for row in kernels]
    pairs = zip(kernels, flags, strict=True)
    return known_sum(row.total_ns if flag else 0 for row, flag in pairs if flag is not None)


def _family(name: str, collectives: Container[str]) -> Family:
    return "communication" if name in collectives else family_of(name)


def _family_rows(kernels: Sequence[TimeSummary], collectives: Container[str]) -> list[FamilyRow]:
    members: dict[Family, list[TimeSummary]] = defaultdict(list)
    for row in kernels:
        members[_family(row.name, collectives)].append(row)
    rows = [
        FamilyRow(
            name=family,
            calls=known_sum(row.calls for row in part),
            total_ns=known_sum(row.total_ns for row in part),
            share=_share_of(part, kernels),
            tensor_core_ns=_tensor_core_time(part),
        )
        for family, part in members.items()
    ]
    return sorted(rows, key=lambda row: (-(row.total_ns or 0), row.name))


def _collective_names(profile: Profile) -> set[str]:
    events = events_of(profile)
    names = distinct(events.name[with_role(profile, Role.COLLECTIVE_KERNEL)])
    return {events.names[name] for name in names}


def families_of(profile: Profile, chosen: Flags) -> list[FamilyRow]:
    """Of the kernels among the flagged events."""
    events = events_of(profile)
    totals = _totals_by_name(events, chosen & events.of_kind(Kind.KERNEL))
    return _family_rows(totals, _collective_names(profile))


class KernelParameters(PathColumn, frozen=True, kw_only=True):
    group_by: Annotated[
        KernelGrouping,
        msgspec.Meta(
            description="A row for each name; name and launch configuration; "
            "or operator, name and launch configuration"
        ),
    ] = "name"
    name: Annotated[str | None, msgspec.Meta(description="Only the kernel of this name")] = None
    family: Annotated[Family | None, msgspec.Meta(description="Only this family of kernels")] = None
    operator: Annotated[
        str | None, msgspec.Meta(description="Only kernels that ran for this operator")
    ] = None
    shapes: Annotated[
        str | None, msgspec.Meta(description="With an operator: only for these input shapes")
    ] = None
    with_copies: Annotated[
        bool, msgspec.Meta(description="Also list a trace's copies, memsets and graph launches")
    ] = False

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return DEVICE_WORK if self.with_copies else (Kind.KERNEL,)


class KernelRow(TimedRow, kw_only=True):
    family: Family = "other"
    tensor_cores: bool | None = None
    """None where the name cannot tell."""
    launch_delay_ns: int | None = None
    """The median time from the end of the launch call to the kernel's start."""
    max_launch_delay_ns: int | None = None
    operator: str | None = None
    grid: tuple[int, ...] | None = None
    block: tuple[int, ...] | None = None
    registers: int | None = None
    shared_memory_bytes: int | None = None
    blocks_per_sm: float | None = None
    """The mean over the calls, weighted by their time, as is the occupancy."""
    occupancy: float | None = None
    kind: WorkKind | None = None
    """Only where copies are listed too."""
    critical_ns: int | None = None
    """On this worker's critical path."""
    fused_operators: str | None = None
    """Those that a compiler made this kernel from, as its name lists them."""
    bytes_per_second: float | None = None
    """Of a fused kernel: an estimate of what it reads and writes, over its time."""
    compute_throughput: float | None = None
    """The share of the device's peak, by its counters and weighted by time, as are the next two."""
    memory_throughput: float | None = None
    achieved_occupancy: float | None = None
    bound: Bound | None = None
    stall: str | None = None
    """The main reason why its warps wait, for `stall_share` of their time."""
    stall_share: float | None = None
    explanation: str | None = None
    """What bounds it, in words."""


class Kernels(Result, kw_only=True):
    rows: list[KernelRow]
    groupings: list[KernelGrouping]
    """Those that this profile has the data for."""
    total_ns: int | None
    """Of all kernels in the window, range and class of steps, whatever the other filters."""
    graph_launches: list[TimedRow] = msgspec.field(default_factory=list)
    """Launches of whole graphs, whose kernels the recording does not hold."""
    families: list[FamilyRow] = msgspec.field(default_factory=list)
    """These and the Tensor Core figures are of the same kernels as `total_ns`."""
    tensor_core_ns: int | None = None
    tensor_core_share: float | None = None
    tensor_cores_unknown_ns: int | None = None
    """In kernels whose names cannot tell."""
    without_operator: Absence | None = None
    """For the kernel of one name: why some or all of its calls have no operator."""
    critical_path_left_out: bool = False
    """The parameter `critical_path` would add it."""
    replayed: bool = False
    """The durations are of launches replayed one by one, and the rows have counters."""
    how_to_measure: HowToMeasure | None = None
    """For the kernel of one name: the command that profiles it with Nsight Compute."""


def _within_operator(profile: Profile, owner: Indices, parameters: KernelParameters) -> Indices:
    """Positions of the kernels whose owner is, or lies inside, the chosen operator."""
    events = events_of(profile)
    tree = call_tree(profile)
    chosen = tree.is_operator & operator_labels(events).equal(events.name, parameters.operator)
    if parameters.shapes is not None:
        chosen &= shape_labels(events).equal(events.details, parameters.shapes)
    return rows_where(nearest(tree.parent, owner, chosen) != NONE)


def _add_launch_delays(
    table: list[KernelRow], events: Events, rows: Indices, launch: Indices, group: Indices
) -> None:
    known = launch != NONE
    # A kernel may start before its launch call has returned.
    delay = np.maximum(events.start[rows[known]] - events.ends(launch[known]), 0)
    spread = Groups(group[known]).spread(delay)
    delayed = np.flatnonzero(np.bincount(group[known])).tolist()
    for index, median, longest in zip(delayed, spread.median, spread.max, strict=True):
        table[index].launch_delay_ns, table[index].max_launch_delay_ns = median, longest


def _rows_from_events(
    profile: Profile, parameters: KernelParameters, portion: Portion | None
) -> list[KernelRow]:
    events, work = events_of(profile), device_work(profile)
    is_kernel = counted_events(events, portion, *parameters.kinds)
    whole_ns = int(events.duration[is_kernel].sum())
    if (passing := narrowed(profile, parameters, portion)) is not None:
        is_kernel &= passing
    if parameters.name is not None:
        is_kernel &= np.array([name == parameters.name for name in events.names])[events.name]
    rows = rows_where(is_kernel)
    owner, launched_by = work.owner[is_kernel[work.rows]], work.launch[is_kernel[work.rows]]
    if parameters.operator is not None:
        within = _within_operator(profile, owner, parameters)
        rows, owner, launched_by = rows[within], owner[within], launched_by[within]

    details = events.details[rows]
    keys = [events.name[rows]]
    if parameters.group_by != "name":
        launches = [
            (d.grid, d.block, d.registers, d.shared_memory_bytes) for d in events.detail_table
        ]
        keys.append(intern(launches)[0][details])
    if parameters.group_by == "operator":
        labels = operator_labels(events)
        keys.append(take(labels.index, take(events.name, owner)))
    groups = Groups(*keys)
    table = rows_from_events(KernelRow, events, rows, groups, whole_ns)
    _add_launch_delays(table, events, rows, launched_by, groups.index)
    for row, rate in zip(table, bandwidths(profile, rows, owner, groups), strict=True):
        row.bytes_per_second = rate
    if parameters.wants_path(events):
        critical = groups.sum(own_path(profile, parameters).work_times(events)[rows])
        for row, time in zip(table, critical.tolist(), strict=True):
            row.critical_ns = time
    for row in table if parameters.with_copies else ():
        row.kind = _KINDS.get(int(events.kind[row.longest_event]), "transfer")

    for column in ("blocks_per_sm", "occupancy"):
        values = np.array([getattr(d, column) for d in events.detail_table], np.float64)
        means = groups.weighted_mean(values[details], events.duration[rows])
        for row, mean in zip(table, means, strict=True):
            setattr(row, column, mean)
    if parameters.group_by != "name":
        for row, position in zip(table, groups.largest(events.duration[rows]), strict=True):
            launch = launches[details[position]]
            row.grid, row.block, row.registers, row.shared_memory_bytes = launch
            if parameters.group_by == "operator" and keys[-1][position] != NONE:
                row.operator = labels.texts[keys[-1][position]]
    return table


def _from_events(
    profile: Profile, events: Events, parameters: KernelParameters, portion: Portion | None
) -> Kernels:
    whole = int(events.duration[counted_events(events, portion, Kind.KERNEL)].sum())
    groupings: list[KernelGrouping] = ["name"]
    if any(details.grid for details in events.detail_table):
        groupings.append("launch")
    if events.of_kind(Kind.OPERATOR).any():
        groupings.append("operator")
    return Kernels(
        rows=longest_first(_rows_from_events(profile, parameters, portion)),
        groupings=groupings,
        total_ns=whole,
        graph_launches=rows_by_name(events, portion, Kind.GRAPH),
        warnings=portion.crossing(events.of_kind(*parameters.kinds)) if portion else [],
        critical_path_left_out=not parameters.wants_path(events),
    )


def _from_summaries(
    profile: Profile, parameters: KernelParameters, portion: Portion | None
) -> Kernels:
    summaries = profile.summaries
    tables = {
        "name": summaries.kernels,
        "launch": summaries.kernels_by_launch,
        "operator": summaries.kernels_by_operator,
    }
    grouping = "operator" if parameters.operator is not None else parameters.group_by
    whole = known_sum(row.total_ns for row in summaries.kernels or [])
    # The rows of an excerpt do not add up to the whole, so only its own shares are right.
    is_excerpt = any(row.share is not None for row in summaries.kernels or [])
    chosen = [
        row
        for row in tables[grouping] or []
        if parameters.name in (None, row.name) and parameters.operator in (None, row.operator)
    ]
    rows = rows_from_summary(KernelRow, chosen, None if is_excerpt else whole)
    if is_replayed(profile):
        from tensorboard_multiprof.knowledge.kernel_bounds import explanation

        for row, summary in zip(rows, chosen, strict=True):
            row.explanation = explanation(summary)
    every: tuple[KernelGrouping, ...] = ("name", "launch", "operator")
    result = Kernels(
        rows=longest_first(rows),
        replayed=is_replayed(profile),
        groupings=[name for name in every if tables[name]],
        total_ns=whole,
        warnings=unlimited(portion, chosen),
    )
    if not result.groupings:
        result.absent = device_absence(profile, "kernels", "kernels")
    elif not tables[grouping]:
        reason = f"These tables do not list kernels by {grouping}."
        result.absent = lacking(profile, _NEEDS[grouping], reason)
    elif grouping == "operator" and parameters.operator is None:
        message = "A kernel is listed under every range around its launch, so rows overlap."
        result.warnings.append(Notice("rows-overlap", message))
    return result


def _with_families(
    result: Kernels, every: list[TimeSummary], only: Family | None, collectives: Container[str] = ()
) -> Kernels:
    """`collectives` are the kernels that communicate, which a name does not always tell."""
    for row in result.rows:
        if row.kind == "transfer":
            row.family = "copy"
        else:
            row.family = _family(row.name, collectives)
            row.tensor_cores = tensor_core_flag(row.name)
            row.fused_operators = ", ".join(fused_operators(row.name)) or None
    result.rows = [row for row in result.rows if only in (None, row.family)]
    result.families = _family_rows(every, collectives)
    result.tensor_core_ns = _tensor_core_time(every)
    if result.tensor_core_ns is not None:
        using = [row for row in every if tensor_core_flag(row.name)]
        result.tensor_core_share = _share_of(using, every)
    unknown = (row.total_ns for row in every if tensor_core_flag(row.name) is None)
    result.tensor_cores_unknown_ns = known_sum(unknown)
    return result


def _table(profile: Profile, parameters: KernelParameters) -> Kernels:
    events, summaries = profile.events, profile.summaries
    portion = portion_of(profile, parameters)
    kinds = (Kind.KERNEL, Kind.GRAPH) if summaries.kernels else (*parameters.kinds, Kind.GRAPH)
    if events is None or not events.of_kind(*kinds).any():
        every = summaries.kernels or summaries.kernels_by_launch or []
        narrowed(profile, parameters, portion)  # It refuses a step or phase that there is not.
        return _with_families(
            _from_summaries(profile, parameters, portion), every, parameters.family
        )
    result = _from_events(profile, events, parameters, portion)
    by_operator = parameters.group_by == "operator" or parameters.operator is not None
    if profile.summaries.kernels_by_operator and "operator" not in result.groupings:
        # A trace of the device alone, with a report on ranges beside it.
        groupings: list[KernelGrouping] = [*result.groupings, "operator"]
        result = _from_summaries(profile, parameters, portion) if by_operator else result
        result.groupings = groupings
    totals = _totals_by_name(events, counted_events(events, portion, Kind.KERNEL))
    return _with_families(result, totals, parameters.family, _collective_names(profile))


@view("kernels", "Time per kernel")
def kernels(profile: Profile, parameters: KernelParameters) -> Kernels:
    result = _table(profile, parameters)
    if parameters.name is not None and not result.absent:
        is_collective = any(row.family == "communication" for row in result.rows)
        result.how_to_measure = how_to_measure(profile, parameters.name, is_collective)
        if not result.replayed:
            result.without_operator = why_no_operator(profile, parameters.name)
    return result
