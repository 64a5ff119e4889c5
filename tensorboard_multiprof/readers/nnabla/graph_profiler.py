"""The CSV of `GraphProfilerCsvWriter`: settings, a row for each function, then the whole graph."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import EmptyError, MalformedError
from tensorboard_multiprof.model import Facts, Graph, GraphFunction, Notice, Profile, Summaries
from tensorboard_multiprof.readers.nnabla.grid import check_decimal_points, columns_of
from tensorboard_multiprof.readers.tables.quantities import TIME_UNITS, unit_name
from tensorboard_multiprof.readers.tables.table import SUM_LABEL, Cells, TextTable
from tensorboard_multiprof.readers.tables.text import decode

NO_FUNCTIONS = (
    "the file lists no function under the columns function_name and forward. "
    "Call run() on the profiler, then write() on its writer, or restore an emptied column."
)

_SETTINGS = {
    "num. of run": "Runs asked for",
    "device id": "Device id",
    "ext name": "Extension",
    "time scale": None,
    "nnabla version": "nnabla version",
}
_WHOLE_GRAPH = ("forward all", "backward all", "training(forward + backward + update)")
_WHOLE_GRAPH_RUNS = ("forward_all_n_run", "backward_all_n_run", "training_n_run")
_OWN_COLUMNS = {"parameter_scope", "inputs_shape", "args_info", "forward_n_run", "backward_n_run"}
_SHAPES = re.compile(r"\[(\([\d, ]*\),? ?)*\]")


def is_header(cells: Sequence[str]) -> bool:
    names = columns_of(cells).keys()
    return {"function_name", "forward"} <= names and bool({*_OWN_COLUMNS, "backward"} & names)


def missing_columns(cells: Sequence[str]) -> list[str]:
    """Those that are needed, if the others show that this is the header."""
    names = columns_of(cells).keys()
    is_ours = len(_OWN_COLUMNS & names) >= 2
    return [name for name in ("function_name", "forward") if is_ours and name not in names]


def begins_with_settings(head: bytes) -> bool:
    return decode(head[:200]).lstrip('"').lower().startswith("num. of run")


def _entry(row: Sequence[str]) -> tuple[str, str]:
    """A row outside the functions is a key and a value, wherever a spreadsheet has moved them."""
    filled = [cell for cell in row if cell]
    for index, cell in enumerate(filled[:3]):
        key = cell.lower()
        if key in _SETTINGS or key in _WHOLE_GRAPH or key in _WHOLE_GRAPH_RUNS:
            return key, next(iter(filled[index + 1 :] or filled[:index]), "")
    return "", ""


def _is_sum(row: Sequence[str], name: int, shapes: int | None) -> bool:
    """nnabla has functions called Sum and Mean, but those have inputs."""
    label = row[name].lower().rstrip(":")
    if label in ("sum", "mean"):
        return shapes is not None and not row[shapes]
    return label == "average" or bool(SUM_LABEL.fullmatch(label))


def split_runs(grid: TextTable) -> list[TextTable]:
    """A file holds several results if it was appended to, or if write() was called again."""
    columns = columns_of(grid.header)
    name, shapes = columns["function_name"], columns.get("inputs_shape")
    runs: list[list[int]] = [[]]
    settings: list[int] = []
    has_functions = is_closed = False
    closing: list[str] = []  # The whole graph's rows since the last function, in any order.
    for index, row in enumerate(grid.rows):
        key, _ = _entry(row)
        if key in _SETTINGS:
            if is_closed:
                runs.append([])
                settings, closing, has_functions, is_closed = [], [], False, False
            settings.append(index)
        elif key:
            closing.append(key)
            is_closed = has_functions and closing[0] == "forward all" and "backward all" in closing
        elif grid.lines[index] < grid.header_line or is_header(row):
            continue
        elif not row[name] or sum(map(bool, row)) < 2 or _is_sum(row, name, shapes):
            continue  # A note, a sum or the start of a cut row.
        elif closing and sum(map(bool, row)) <= 3:
            continue
        else:
            if is_closed:
                runs.append(list(settings))
            closing, has_functions, is_closed = [], True, False
        runs[-1].append(index)
    tables = [grid.select(rows) for rows in runs]
    for table in tables:
        table.cut_short = grid.cut_short and table.lines[-1:] == grid.lines[-1:]
    return tables


def read(run: TextTable) -> Profile:
    entries = [_entry(row) for row in run.rows]
    keys = [key for key, _ in entries]
    is_complete = "backward_all_n_run" in keys and keys[-1] not in _WHOLE_GRAPH
    if run.cut_short and keys[-1] in ("", *_WHOLE_GRAPH):
        entries.pop()  # The last number may have lost digits.
    settings = {key: value for key, value in entries if key in _SETTINGS}
    functions = run.select(row for row, (key, _) in enumerate(entries) if not key)
    if not functions.rows:
        raise EmptyError(f"{run.file_name}: {NO_FUNCTIONS}")
    unit = _unit(settings, run)

    columns = columns_of(run.header)
    timed = [columns[name] for name in ("forward", "backward") if name in columns]
    cells = Cells(functions, timed)
    graph = Graph(functions=_functions(cells, columns, unit))

    whole = TextTable(run.file_name, run.sheet, ["time"], run.header_line)
    for (key, value), line in zip(entries, run.lines, strict=False):
        if key in _WHOLE_GRAPH:
            whole.add([value], line)
    check_decimal_points([*((functions, column) for column in timed), (whole, 0)], unit)
    whole_cells = Cells(whole, [0], like=cells)
    found = [key for key, _ in entries if key in _WHOLE_GRAPH]
    times = dict(zip(found, whole_cells.values(0, TIME_UNITS, unit), strict=True))
    graph.forward_ns, graph.backward_ns, graph.training_ns = map(times.get, _WHOLE_GRAPH)

    warnings = cells.notices() + whole_cells.notices() + _implausible(graph, run)
    if not is_complete and (run.cut_short or len(found) < 2 or keys[-1] == "backward all"):
        message = (
            f"{run.place(run.lines[-1])}: the file ends early, after "
            f"{len(graph.functions):,} functions. What would follow is missing."
        )
        warnings.append(Notice("truncated", message))
    labels = {label: settings[key] for key, label in _SETTINGS.items() if label and key in settings}
    summaries, facts = Summaries(graph=graph), Facts(labels=labels)
    return Profile(source="nnabla", summaries=summaries, facts=facts, warnings=warnings)


def _unit(settings: dict[str, str], run: TextTable) -> str:
    scale = unit_name(settings.get("time scale", ""))
    unit = {"m": "ms", "u": "us", "n": "ns"}.get(scale, scale)
    if unit not in TIME_UNITS:
        cause = (
            f"the time scale is {clip(scale, 20)!r}" if scale else "the 'time scale' row is missing"
        )
        raise MalformedError(
            f"{run.file_name}: {cause}, so the times have no unit. "
            "Above the header, give 'time scale' as m, u or n."
        )
    return unit


def _functions(cells: Cells, columns: dict[str, int], unit: str) -> list[GraphFunction]:
    scopes = cells.table.column(columns.get("parameter_scope"))
    shapes = cells.table.column(columns.get("inputs_shape"))
    arguments = cells.table.column(columns.get("args_info"))
    forward = cells.values(columns["forward"], TIME_UNITS, unit)
    backward = cells.values(columns.get("backward"), TIME_UNITS, unit)
    forward_runs = cells.counts(columns.get("forward_n_run"))
    backward_runs = cells.counts(columns.get("backward_n_run"))
    for row, time in enumerate(forward):
        if time is None:
            cells.flag(row, columns["forward"], "the time is missing")
        if backward[row] is None and backward_runs[row]:
            cells.flag(row, columns.get("backward"), "the time is missing")
    return [
        GraphFunction(
            name=name,
            scope=scopes[row] or None,
            shapes=_shapes(shapes[row]),
            arguments=arguments[row] or None,
            forward_ns=forward[row],
            backward_ns=backward[row],
            forward_runs=forward_runs[row],
            backward_runs=backward_runs[row],
        )
        for row, name in enumerate(cells.table.column(columns["function_name"]))
    ]


def _shapes(text: str) -> str | None:
    """Python's `[(8, 3), (16,)]`, or Python 2's `[(8L, 3L)]`, as JSON."""
    text = text.replace("L", "")
    if not _SHAPES.fullmatch(text):
        return None
    shapes = re.findall(r"\(([^)]*)\)", text)
    return json.dumps([list(map(int, re.findall(r"\d{1,18}", shape))) for shape in shapes])


def _implausible(graph: Graph, run: TextTable) -> list[Notice]:
    """Notices lost decimal points where only some cells have lost them."""
    for whole, parts in (
        (graph.forward_ns, sum(function.forward_ns or 0 for function in graph.functions)),
        (graph.backward_ns, sum(function.backward_ns or 0 for function in graph.functions)),
    ):
        if whole and parts and max(whole, parts) > 1000 * min(whole, parts):
            message = (
                f"{run.file_name}: the functions' times and the whole graph's differ more than "
                "1,000-fold. A spreadsheet may have dropped decimal points; use the original file."
            )
            return [Notice("bad-cell", message)]
    return []
