"""What each operator, kernel and module cost, in one form for every kind of profile."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Literal, get_args

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import Groups, sum_by
from tensorboard_multiprof.analysis.core.selection import (
    events_of,
    operator_labels,
    shape_labels,
    take,
)
from tensorboard_multiprof.analysis.kernels.table import KernelParameters, kernels
from tensorboard_multiprof.analysis.modules.table import MAX_DEPTH, MAX_ROWS
from tensorboard_multiprof.analysis.modules.tree import module_tree
from tensorboard_multiprof.analysis.operators.table import function_rows
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.nesting import (
    call_tree,
    farthest,
    host_self_times,
    roll_up,
)
from tensorboard_multiprof.common.interning import intern
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.operator_families import (
    UNCLASSIFIED,
    function_family,
    operator_family,
)
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Indices,
    Int64s,
    Kind,
    Profile,
    PythonFunction,
)

Measure = Literal["host_self", "device_self", "host_total", "device_total"]
MEASURES: tuple[Measure, ...] = get_args(Measure)
NO_OPERATOR = "(unattributed)"


class Cost(msgspec.Struct, array_like=True):
    """Times are nanoseconds, and None where the source does not hold them."""

    name: str
    shapes: str | None = None
    calls: float | None = None
    host_self: float | None = None
    device_self: float | None = None
    host_total: float | None = None
    device_total: float | None = None
    same_name_count: int = 1
    """How many rows of the source had this name, which was clipped."""


class Costs(msgspec.Struct, kw_only=True):
    operators: list[Cost] = []
    """By name and shapes."""
    families: list[Cost] = []
    kernels: list[Cost] = []
    modules: list[Cost] = []
    functions: list[Cost] = []
    """Of Python."""


def merged(costs: Iterable[Cost], scale: float = 1) -> list[Cost]:
    """One for each name and shapes, with the sums divided by `scale`."""
    sums: dict[tuple[str, str | None], Cost] = {}
    columns = ("calls", *MEASURES)
    for cost in costs:
        total = sums.setdefault((cost.name, cost.shapes), Cost(cost.name, cost.shapes))
        total.same_name_count = max(total.same_name_count, cost.same_name_count)
        for column in columns:
            if (value := getattr(cost, column)) is not None:
                setattr(total, column, (getattr(total, column) or 0) + value / scale)
    return list(sums.values())


def renamed(cost: Cost, name: str) -> Cost:
    return msgspec.structs.replace(cost, name=name, shapes=None, same_name_count=1)


def _as_family(cost: Cost, family: str) -> Cost:
    """Only self times add up over operators that call each other."""
    return Cost(family, host_self=cost.host_self, device_self=cost.device_self)


def _family_of_rows(events: Events, parent: Indices, rows: Indices) -> tuple[Indices, list[str]]:
    """The outermost operator with a family decides: a convolution's copies are convolution."""
    family, names = intern([UNCLASSIFIED, *map(operator_family, events.names)])
    family = family[1:]
    owner = farthest(parent, rows, (family != 0)[events.name])
    return take(family, take(events.name, owner), 0), names


def _fill(costs: list[Cost], groups: Groups, column: str, values: Int64s) -> None:
    for cost, total in zip(costs, groups.sum(values).tolist(), strict=True):
        setattr(cost, column, total)


def _operator_costs(profile: Profile, events: Events, counted: Flags) -> Costs:
    tree, work = call_tree(profile), device_work(profile)
    rows = rows_where(tree.is_operator & counted)
    names, shapes = operator_labels(events), shape_labels(events)
    groups = Groups(names.index[events.name[rows]], shapes.index[events.details[rows]])
    duration = events.duration[rows]
    examples = rows[groups.largest(duration)]
    operators = [
        Cost(names.texts[name] or "", shapes.texts[shape], calls)
        for name, shape, calls in zip(
            names.index[events.name[examples]].tolist(),
            shapes.index[events.details[examples]].tolist(),
            groups.counts.tolist(),
            strict=True,
        )
    ]
    _fill(operators, groups, "host_total", duration)
    del duration

    family, family_names = _family_of_rows(events, tree.parent, rows)
    by_family = Groups(family)
    families = [Cost(family_names[index]) for index in np.unique(family).tolist()]

    def fill_both(column: Measure, values: Int64s) -> None:
        _fill(operators, groups, column, values)
        _fill(families, by_family, column, values)

    fill_both("host_self", host_self_times(profile)[rows])
    owned = (work.owner != NONE) & counted[work.owner]
    if owned.any():
        owner, time = work.owner[owned], events.duration[work.rows[owned]]
        fill_both("device_self", sum_by(owner, time, len(events))[rows])
        _fill(operators, groups, "device_total", roll_up(tree.parent, owner, time)[rows])
        if rest := int(events.duration[work.rows[~owned & counted[work.rows]]].sum()):
            operators.append(Cost(NO_OPERATOR, device_self=rest))
            families.append(Cost(NO_OPERATOR, device_self=rest))
    return Costs(operators=operators, families=families)


def _module_columns(profile: Profile, counted: Flags) -> tuple[list[str], dict[str, Int64s]]:
    """The path of each module that ran among the flagged events, and its calls and times."""
    events, tree = events_of(profile), module_tree(profile)
    if not (size := len(tree.paths)):
        return [], {}
    spans = rows_where((tree.node != NONE) & counted)
    inner = spans[(tree.around[spans] != NONE) & counted[tree.around[spans]]]
    host = sum_by(tree.node[spans], events.duration[spans], size)
    host -= sum_by(tree.node[tree.around[inner]], events.duration[inner], size)
    columns = {
        "calls": np.bincount(tree.node[spans[~tree.is_backward[spans]]], minlength=size),
        "host_self": host,
        "host_total": tree.paths.totals(host),
    }
    if len((work := device_work(profile)).rows):
        span = tree.spans_of(events, work.origin)
        placed = (span != NONE) & counted[work.rows]
        device = sum_by(tree.node[span[placed]], events.duration[work.rows[placed]], size)
        columns |= {"device_self": device, "device_total": tree.paths.totals(device)}
    nodes = rows_where((columns["host_total"] > 0) & (tree.paths.depths() < MAX_DEPTH))
    nodes = nodes[np.argsort(-columns["host_total"][nodes], kind="stable")[:MAX_ROWS]]
    paths = [tree.path(node) for node in nodes.tolist()]
    return paths, {name: values[nodes] for name, values in columns.items()}


def event_costs(profile: Profile, counted: Flags) -> Costs:
    """Of the flagged events."""
    events = events_of(profile)
    costs = _operator_costs(profile, events, counted)
    rows = rows_where(events.of_kind(Kind.KERNEL, Kind.GRAPH) & counted)
    groups, names = Groups(events.name[rows]), np.unique(events.name[rows]).tolist()
    costs.kernels = [
        Cost(events.names[name], calls=calls)
        for name, calls in zip(names, groups.counts.tolist(), strict=True)
    ]
    _fill(costs.kernels, groups, "device_self", events.duration[rows])
    paths, columns = _module_columns(profile, counted)
    costs.modules = [Cost(path) for path in paths]
    for column, values in columns.items():
        for cost, value in zip(costs.modules, values.tolist(), strict=True):
            setattr(cost, column, value)
    return costs


def _summary_kernels(profile: Profile) -> list[Cost]:
    rows = kernels(profile, KernelParameters(critical_path=False)).rows
    costs = {
        cost.name: cost
        for cost in merged(Cost(r.name, calls=r.calls, device_self=r.total_ns) for r in rows)
    }
    for name, count in Counter(row.name for row in rows).items():
        costs[name].same_name_count = count
    return list(costs.values())


def _function_cost(function: PythonFunction) -> Cost:
    """Without folders and line, which differ between two checkouts of the same code."""
    file = PureWindowsPath(function.file or "").name
    name = f"{function.name} ({file})" if file else function.name
    return Cost(name, None, function.calls, function.self_ns, host_total=function.total_ns)


def whole_costs(profile: Profile) -> Costs:
    events, summaries = profile.events, profile.summaries
    costs = Costs() if events is None else event_costs(profile, np.ones(len(events), bool))
    costs.kernels = costs.kernels or _summary_kernels(profile)
    costs.functions = merged(map(_function_cost, summaries.functions or []))
    if summaries.graph is not None:
        # A function is timed until its device work ends, so it counts as host and device time.
        functions = function_rows(summaries.graph)
        times = [Cost(row.name, row.shapes, 1, row.total_ns, row.total_ns) for row in functions]
        costs.operators = merged(times)
        costs.families = merged(_as_family(cost, function_family(cost.name)) for cost in times)
        costs.modules = merged(
            renamed(cost, row.instance or row.name)
            for cost, row in zip(times, functions, strict=True)
        )
    elif summaries.operators and not costs.operators:
        costs.operators = merged(
            Cost(row.name, row.shapes, row.calls, *(getattr(row, f"{m}_ns") for m in MEASURES))
            for row in summaries.operators
        )
        costs.families = merged(_as_family(c, operator_family(c.name)) for c in costs.operators)
    return costs
