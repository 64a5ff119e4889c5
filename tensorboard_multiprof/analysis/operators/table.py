"""Host and device time per operator, and forward and backward time per graph function."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.selection import (
    events_of,
    operator_labels,
    shape_labels,
    with_role,
)
from tensorboard_multiprof.analysis.core.timed_rows import known_sum
from tensorboard_multiprof.analysis.core.view import Result, view
from tensorboard_multiprof.analysis.structure.attribution import device_total_times, device_work
from tensorboard_multiprof.analysis.structure.backward_thread import ranges_waiting_for_backward
from tensorboard_multiprof.analysis.structure.call_filter import narrowed
from tensorboard_multiprof.analysis.structure.dependencies.critical import (
    PathColumn,
    operator_critical_times,
)
from tensorboard_multiprof.analysis.structure.nesting import call_tree, host_self_times
from tensorboard_multiprof.analysis.structure.portion import portion_of, unlimited
from tensorboard_multiprof.common.slices import by_slices, gather, rows_where
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.flops.graph_rules import forward_work
from tensorboard_multiprof.knowledge.flops.work import tflops
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Flags,
    Graph,
    Indices,
    Kind,
    Notice,
    OperatorSummary,
    Profile,
    Times,
)

OperatorGrouping = Literal["name", "shape", "instance"]
RankedBy = Literal["device_self_ns", "device_total_ns", "host_self_ns", "host_total_ns", "total_ns"]


class OperatorParameters(PathColumn, frozen=True, kw_only=True):
    group_by: Annotated[
        OperatorGrouping,
        msgspec.Meta(
            description="A row for each name; name and input shapes; or function of a graph"
        ),
    ] = "name"
    name: Annotated[str | None, msgspec.Meta(description="Only the operator of this name")] = None


class OperatorRow(msgspec.Struct, kw_only=True):
    name: str
    instance: str | None = None
    """One function of a graph: its parameter scope, or else its name and number."""
    shapes: str | None = None
    calls: int | None = None
    host_total_ns: int | None = None
    host_self_ns: int | None = None
    device_total_ns: int | None = None
    device_self_ns: int | None = None
    forward_ns: int | None = None
    backward_ns: int | None = None
    total_ns: int | None = None
    """Of a graph's functions: forward and backward together."""
    share: float | None = None
    """Of all time in the column that ranks the table, where that column adds up."""
    flops: int | None = None
    """Of a graph's functions: forward only."""
    tflops: float | None = None
    arguments: str | None = None
    longest_event: int | None = None
    """Names the longest call, for the timeline."""
    device_backward_thread_ns: int | None = None
    """Launched meanwhile by the thread that runs the backward pass, and so not in the total."""
    critical_ns: int | None = None
    """On this worker's critical path: host self time, runtime calls and device self time."""


class Operators(Result, kw_only=True):
    rows: list[OperatorRow]
    groupings: list[OperatorGrouping]
    """Those that this profile has the data for."""
    ranked_by: RankedBy
    device_ns: int | None = None
    """All device work of the chosen step and phase: device self and unattributed time."""
    unattributed_ns: int | None = None
    critical_path_left_out: bool = False
    """The parameter `critical_path` would add it."""


def _ranked(
    rows: list[OperatorRow], column: RankedBy, whole_ns: int | None = None
) -> list[OperatorRow]:
    for row in rows:
        time = getattr(row, column)
        row.share = time / whole_ns if whole_ns and time is not None else None
    return sorted(
        rows,
        key=lambda row: (-(getattr(row, column) or 0), -(row.host_self_ns or 0), row.name),
    )


def _from_events(
    profile: Profile, parameters: OperatorParameters, within: Flags | None, with_flops: bool
) -> Operators:
    events, tree, work = events_of(profile), call_tree(profile), device_work(profile)
    # First, while little else is in memory.
    waiting = ranges_waiting_for_backward(profile) if len(work.rows) else None
    names, shapes = operator_labels(events), shape_labels(events)
    chosen = tree.is_operator if within is None else tree.is_operator & within
    named = True if parameters.name is None else names.equal(events.name, parameters.name)
    rows = rows_where(chosen & named)
    by_shape = parameters.group_by == "shape"
    keys = [gather(names.index, gather(events.name, rows))]
    if by_shape:
        keys.append(shapes.index[events.details[rows]])
    groups = Groups(*keys)
    del keys

    host_self = host_self_times(profile)
    all_host_ns = int(host_self.sum(where=chosen))
    overlapped = int(np.count_nonzero((host_self < 0) & chosen & named))
    columns = {"calls": groups.counts, "host_self_ns": groups.sum_at(host_self, rows)}
    del host_self
    host_total = gather(events.duration, rows)
    columns["host_total_ns"] = groups.sum(host_total)
    longest = rows[groups.largest(host_total)]
    del host_total
    total = events.duration

    def sum_given_to(calls: Indices, times: Times) -> Times:
        place = by_slices(rows.searchsorted, calls)
        is_listed = place < len(rows)
        is_listed[is_listed] = rows[place[is_listed]] == calls[is_listed]
        return sum_by(groups.index[place[is_listed]], times[is_listed], groups.size)

    result = Operators(rows=[], groupings=["name"], ranked_by="host_self_ns")
    if len(work.rows):
        duration, owned = events.duration[work.rows], work.owner != NONE
        columns["device_self_ns"] = sum_given_to(work.owner, duration)
        unowned = ~owned if within is None else ~owned & within[work.rows]
        result.unattributed_ns = int(duration[unowned].sum())
        result.device_ns = int(duration[owned & chosen[work.owner]].sum()) + result.unattributed_ns
        if owned.any():
            result.ranked_by = "device_self_ns"
        del duration
        total = device_total_times(profile)
        columns["device_total_ns"] = groups.sum_at(total, rows)

    result.critical_path_left_out = not parameters.wants_path(events)
    if not result.critical_path_left_out:
        columns["critical_ns"] = groups.sum(operator_critical_times(profile, parameters)[rows])

    table = [
        OperatorRow(
            name=names.texts[names.index[events.name[event]]] or "",
            shapes=events.detail_table[events.details[event]].shapes if by_shape else None,
            longest_event=event,
        )
        for event in longest.tolist()
    ]
    for column, values in columns.items():
        for row, value in zip(table, values.tolist(), strict=True):
            setattr(row, column, value)
    if waiting and len(waiting.rows):
        elsewhere = sum_given_to(waiting.rows, waiting.device_time)
        for row, launched in zip(table, elsewhere.tolist(), strict=True):
            row.device_backward_thread_ns = launched or None
    if with_flops and any(shapes.texts):
        # Imported only here, since the overview has no FLOPs.
        from tensorboard_multiprof.analysis.operators.flops import flops_by_group

        time = total[rows]
        for row, counts in zip(table, flops_by_group(profile, rows, groups, time), strict=True):
            row.flops, row.tflops = counts
    whole = result.device_ns if result.ranked_by == "device_self_ns" else all_host_ns
    result.rows = _ranked(table, result.ranked_by, whole)
    if any(shapes.texts):
        result.groupings.append("shape")
    if overlapped:
        message = (
            f"Inside {overlapped:,} calls, ranges overlap without nesting. The shared time is "
            "taken from the call's self time twice, as in key_averages(), leaving it below zero."
        )
        result.warnings = [Notice("ranges-overlap", message)]
    return result


_SUMMED = ("calls", "host_total_ns", "host_self_ns", "device_total_ns", "device_self_ns", "flops")
_SUMMED_IN_GRAPH = ("calls", "forward_ns", "backward_ns", "total_ns", "flops")


def _regroup(
    rows: list[OperatorRow], parameters: OperatorParameters, summed: tuple[str, ...]
) -> list[OperatorRow]:
    rows = [row for row in rows if parameters.name in (None, row.name)]
    if parameters.group_by == "instance":
        return rows
    groups: dict[tuple[str, str | None], list[OperatorRow]] = defaultdict(list)
    for row in rows:
        groups[row.name, row.shapes if parameters.group_by == "shape" else None].append(row)
    table = []
    for (name, shapes), members in groups.items():
        table.append(OperatorRow(name=name, shapes=shapes))
        for column in summed:
            setattr(table[-1], column, known_sum(getattr(row, column) for row in members))
        if table[-1].forward_ns is not None:
            is_whole = all(row.flops is not None for row in members)
            table[-1].flops = table[-1].flops if is_whole else None
            table[-1].tflops = tflops(table[-1].flops, table[-1].forward_ns)
    return table


def function_rows(graph: Graph) -> list[OperatorRow]:
    """A row for each function, in the order of the graph."""
    seen: dict[str, int] = defaultdict(int)
    rows = []
    for function in graph.functions:
        work = forward_work(function)
        rows.append(
            OperatorRow(
                name=function.name,
                instance=function.scope
                or function.label
                or f"{function.name}_{seen[function.name]}",
                shapes=function.shapes,
                calls=1,
                forward_ns=function.forward_ns,
                backward_ns=function.backward_ns,
                total_ns=known_sum([function.forward_ns, function.backward_ns]),
                flops=work.flops if work else None,
                tflops=tflops(work.flops if work else None, function.forward_ns),
                arguments=function.arguments,
            )
        )
        seen[function.name] += 1
    return rows


def _from_graph(graph: Graph, parameters: OperatorParameters) -> Operators:
    functions = function_rows(graph)
    whole = known_sum(row.total_ns for row in functions)
    has_shapes = any(row.shapes for row in functions)
    return Operators(
        rows=_ranked(_regroup(functions, parameters, _SUMMED_IN_GRAPH), "total_ns", whole),
        groupings=["name", "shape", "instance"] if has_shapes else ["name", "instance"],
        ranked_by="total_ns",
    )


def _from_table(table: list[OperatorSummary], parameters: OperatorParameters) -> Operators:
    rows = [OperatorRow(**msgspec.structs.asdict(summary)) for summary in table]
    preferred: tuple[RankedBy, ...] = ("device_self_ns", "device_total_ns", "host_self_ns")
    column: RankedBy = next(
        (name for name in preferred if any(getattr(row, name) for row in rows)), "host_total_ns"
    )
    return Operators(
        # No shares: totals overlap, and a saved table may hold only the top rows.
        rows=_ranked(_regroup(rows, parameters, _SUMMED), column),
        groupings=["name", "shape"] if any(row.shapes for row in rows) else ["name"],
        ranked_by=column,
    )


def _without_operators(profile: Profile) -> Operators:
    result = Operators(rows=[], groupings=[], ranked_by="host_self_ns")
    result.absent = lacking(profile, "operators", "This profile holds no operators or ranges.")
    if profile.events is None:
        return result
    work = device_work(profile).rows
    if len(work):
        result.device_ns = result.unattributed_ns = int(np.sum(profile.events.duration[work]))
    return result


@view("operators", "Host and device time per operator")
def operators(
    profile: Profile, parameters: OperatorParameters, *, with_flops: bool = True
) -> Operators:
    events, summaries = profile.events, profile.summaries
    portion = portion_of(profile, parameters)
    within = narrowed(profile, parameters, portion)
    if summaries.graph is not None:
        result = _from_graph(summaries.graph, parameters)
    elif parameters.group_by == "instance":
        raise UsageError(
            "only a graph's functions can be listed by instance; group by name or shape"
        )
    elif events is not None and events.of_kind(Kind.OPERATOR).any():
        result = _from_events(profile, parameters, within, with_flops)
        if portion:
            # What lies around the whole window is of no interest in it.
            is_work = with_role(profile, Role.DISPATCHED_OPERATOR, Role.LOADER) | portion.flags
            result.warnings += portion.crossing(is_work & events.of_kind(Kind.OPERATOR))
    elif summaries.operators:
        result = _from_table(summaries.operators, parameters)
        result.warnings = unlimited(portion, result.rows)
    else:
        return _without_operators(profile)
    if parameters.group_by not in result.groupings:
        result.rows = []
        result.absent = lacking(profile, "shapes", "This profile holds no input shapes.")
    return result
