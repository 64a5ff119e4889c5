"""The CSV of `nnabla_cli profile`: a row for each timed thing, a column for each optimizer."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tensorboard_multiprof.errors import EmptyError
from tensorboard_multiprof.model import Facts, Graph, GraphFunction, Notice, Profile, Summaries
from tensorboard_multiprof.readers.nnabla.grid import check_decimal_points, stage
from tensorboard_multiprof.readers.tables.quantities import TIME_UNITS
from tensorboard_multiprof.readers.tables.table import SUM_LABEL, Cells, TextTable

_LABEL_HEADING = "time in ms"
_OPTIMIZER = re.compile(r"optimizer '(.{0,200}?)' with network '(.{0,200})'", re.I)
_FUNCTION = re.compile(r"(forward|backward)_function \((.{0,500}?) : (\w+)(?: : in_place)?\)", re.I)


def is_header(cells: Sequence[str]) -> bool:
    return any(cell.lower() == _LABEL_HEADING for cell in cells) and bool(optimizer_columns(cells))


def optimizer_columns(header: Sequence[str]) -> list[int]:
    return [column for column, cell in enumerate(header) if _OPTIMIZER.fullmatch(cell)]


def optimizer_name(heading: str) -> str:
    return _OPTIMIZER.sub(r"\1", heading)


def read(grid: TextTable, column: int) -> Profile:
    label_column = [cell.lower() for cell in grid.header].index(_LABEL_HEADING)
    labels = grid.column(label_column)
    # A last number without a line end may have lost digits, unless the table ends there.
    is_cut = grid.cut_short and labels[-1] != "monitor_loss"
    table = grid.select(
        row
        for row, label in enumerate(labels[:-1] if is_cut else labels)
        if grid.lines[row] > grid.header_line and grid.rows[row][column]
        if label.lower() not in ("", _LABEL_HEADING) and not SUM_LABEL.fullmatch(label)
    )
    if not table.rows:
        raise EmptyError(f"{grid.file_name}: nothing was timed for {grid.header[column]}.")

    check_decimal_points([(table, column)], "ms")
    cells = Cells(table, optimizer_columns(table.header))
    graph = Graph(functions=[])
    functions: dict[tuple[str, str], GraphFunction] = {}
    labels = table.column(label_column)
    times = cells.values(column, TIME_UNITS, "ms")
    for index, (label, time) in enumerate(zip(labels, times, strict=True)):
        if time is None:
            cells.flag(index, column, "the time is missing")
        if match := _FUNCTION.fullmatch(label):
            direction, layer, kind = match.groups()
            function = functions.setdefault((layer, kind), GraphFunction(name=kind, label=layer))
            setattr(function, f"{direction.lower()}_ns", time)
        elif label.lower() == "forward_all":
            graph.forward_ns = time
        elif label.lower() == "backward_all":
            graph.backward_ns = time
        else:
            graph.stages.append(stage(label, time))
    graph.functions = list(functions.values())

    network = _OPTIMIZER.sub(r"\2", grid.header[column])
    return Profile(
        source="nnabla",
        summaries=Summaries(graph=graph),
        facts=Facts(labels={"Optimizer": optimizer_name(grid.header[column]), "Network": network}),
        warnings=cells.notices() + _caveats(table, graph, column, labels),
    )


def _caveats(table: TextTable, graph: Graph, column: int, labels: Sequence[str]) -> list[Notice]:
    notices = []
    if not any(label.lower().startswith("update") for label in labels):
        message = f"{table.place(table.lines[-1])}: the file ends early; later rows are missing."
        notices.append(Notice("truncated", message))
    if graph.functions and all(function.label == function.name for function in graph.functions):
        message = (
            f"{table.file_name}: this version of nnabla_cli keeps only the last layer of each "
            "type, so a row is one layer and not all of its type. GraphProfiler times every layer."
        )
        notices.append(Notice("partial-table", message))
    # nnabla appends a value to its row without filling the gaps that earlier optimizers left.
    columns = optimizer_columns(table.header)
    if column in columns[1:-1] and not all(row[columns[-1]] for row in table.rows):
        message = (
            f"{table.file_name}: with three or more optimizers, nnabla_cli can write a time into "
            "the column of an earlier optimizer. Profile this one alone to be sure."
        )
        notices.append(Notice("bad-cell", message))
    return notices
