"""The two CSVs of `TimeProfiler.to_csv`: a summary by scope, and the functions in each scope."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tensorboard_multiprof.errors import EmptyError, MalformedError
from tensorboard_multiprof.model import (
    Graph,
    GraphFunction,
    Notice,
    OperatorSummary,
    Profile,
    Summaries,
)
from tensorboard_multiprof.readers.nnabla.grid import check_decimal_points, columns_of, stage
from tensorboard_multiprof.readers.tables.quantities import TIME_UNITS, unit_name
from tensorboard_multiprof.readers.tables.table import Cells, TextTable

# The user names the scopes, so only the name tells the direction.
_DIRECTION = re.compile(r"(?P<forward>forward|fwd)|(?P<backward>backward|bwd)", re.I)


def is_header(cells: Sequence[str]) -> bool:
    names = columns_of(cells).keys()
    return {"scope", "original_key"} <= names or {"scope", "time", "scale", "num"} <= names


def missing_columns(cells: Sequence[str]) -> list[str]:
    """Those that the detail needs, if a scope's three columns show that this is its header."""
    names = columns_of(cells).keys()
    scopes = [name.removeprefix("time_") for name in names if name.startswith("time_")]
    is_ours = any({f"scale_{scope}", f"num_{scope}"} <= names for scope in scopes)
    return [name for name in ("scope", "original_key") if is_ours and name not in names]


def report_name(table: TextTable) -> str:
    return "detail" if "original_key" in columns_of(table.header) else "summary"


def _direction(scope: str) -> tuple[str | None, str]:
    """`forward_g` is the forward pass of the network `g`."""
    matches = list(_DIRECTION.finditer(scope))
    if len(matches) != 1:
        return None, scope
    return matches[0].lastgroup, _DIRECTION.sub("", scope).strip("_-/ ")


def read(grids: Sequence[TextTable]) -> Profile:
    graph = Graph(functions=[])
    profile = Profile(source="nnabla", summaries=Summaries(graph=graph))
    undirected: list[tuple[str, GraphFunction]] = []
    for report, grid in {report_name(grid): grid for grid in reversed(grids)}.items():
        table = _body(grid, "original_key" if report == "detail" else "scale", profile.warnings)
        columns = columns_of(table.header)
        cells = Cells(table, [index for name, index in columns.items() if name.startswith("time")])
        if report == "detail":
            undirected = _read_detail(cells, graph)
        else:
            _read_summary(cells, graph)
        profile.warnings += cells.notices()

    if graph.functions:
        graph.stages += [stage(f"{f.label} ({scope})", f.forward_ns) for scope, f in undirected]
    elif undirected:
        # Neither pass is known, so this is a plain table: scopes, and the functions inside them.
        scopes = [
            OperatorSummary(name=s.name, calls=1, host_total_ns=s.total_ns) for s in graph.stages
        ]
        profile.summaries = Summaries(operators=scopes + [_operator(f) for _, f in undirected])
    elif graph == Graph(functions=[]):
        raise EmptyError(f"{grids[0].file_name}: the TimeProfiler table has no times with a name.")
    return profile


def _body(grid: TextTable, needed: str, warnings: list[Notice]) -> TextTable:
    """The rows below the header that have a scope and a value in the `needed` column."""
    columns, kept = columns_of(grid.header), []
    for index, (row, line) in enumerate(zip(grid.rows, grid.lines, strict=True)):
        if line <= grid.header_line or is_header(row):
            continue
        if grid.cut_short and line == grid.lines[-1] and not row[-1]:
            warnings.append(Notice("truncated", f"{grid.place(line)}: the file ends in this row."))
        elif row[columns["scope"]] and row[columns[needed]]:
            kept.append(index)
    return grid.select(kept)


def _operator(function: GraphFunction) -> OperatorSummary:
    time = function.forward_ns
    return OperatorSummary(name=function.name, calls=1, host_total_ns=time, host_self_ns=time)


def _times(cells: Cells, suffix: str) -> list[int | None]:
    table, columns = cells.table, columns_of(cells.table.header)
    scales = table.column(columns.get(f"scale{suffix}"))
    units = {unit_name(scale) for scale in scales} & TIME_UNITS.keys()
    if len(units) > 1:
        raise MalformedError(f"{table.place()}: the column 'scale{suffix}' mixes units.")
    unit, column = next(iter(units), None), columns[f"time{suffix}"]
    check_decimal_points([(table, column)], unit or "ms")
    return cells.values(column, TIME_UNITS, unit)


def _read_summary(cells: Cells, graph: Graph) -> None:
    scopes = cells.table.column(columns_of(cells.table.header)["scope"])
    directions = [_direction(scope)[0] for scope in scopes]
    for scope, direction, time in zip(scopes, directions, _times(cells, ""), strict=True):
        if direction and directions.count(direction) == 1:
            setattr(graph, f"{direction}_ns", time)
        else:
            graph.stages.append(stage(scope, time))


def _read_detail(cells: Cells, graph: Graph) -> list[tuple[str, GraphFunction]]:
    """Returns the scopes that are neither pass, with each function's time as `forward_ns`."""
    table, columns = cells.table, columns_of(cells.table.header)
    labels, names = table.column(columns["scope"]), table.column(columns["original_key"])
    functions: dict[tuple[int, str], GraphFunction] = {}
    undirected = []
    # Sorted, because nnabla's order of the columns changes from run to run.
    for scope in sorted(name[5:] for name in columns if name.startswith("time_")):
        direction, network = _direction(scope)
        runs = cells.counts(columns.get(f"num_{scope}"))
        for row, time in enumerate(_times(cells, f"_{scope}")):
            if time is None and runs[row] is None:
                continue
            if time is None:
                cells.flag(row, columns[f"time_{scope}"], "the time is missing")
            function = GraphFunction(name=names[row], label=labels[row], scope=network or None)
            if direction is None:
                function.forward_ns = time
                undirected.append((scope, function))
            else:
                function = functions.setdefault((row, network), function)
                setattr(function, f"{direction}_ns", time)
                setattr(function, f"{direction}_runs", runs[row])
    graph.functions = [functions[key] for key in sorted(functions)]
    return undirected
