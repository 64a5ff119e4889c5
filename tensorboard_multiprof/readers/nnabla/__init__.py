"""nnabla's three profilers: GraphProfiler, `nnabla_cli profile` and TimeProfiler."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tensorboard_multiprof.errors import EmptyError, LimitError, MalformedError
from tensorboard_multiprof.model import Graph, Profile
from tensorboard_multiprof.readers.base import Format, InputFile, Inputs, Piece, ReadContext
from tensorboard_multiprof.readers.nnabla import cli_profile, graph_profiler, time_profiler
from tensorboard_multiprof.readers.nnabla.grid import read_grid
from tensorboard_multiprof.readers.tables.digests import short_hash
from tensorboard_multiprof.readers.tables.lines import head_lines, open_sheets
from tensorboard_multiprof.readers.tables.table import TextTable
from tensorboard_multiprof.readers.tables.text import is_text, undecodable_notices
from tensorboard_multiprof.readers.tables.workbook import is_workbook

_KEYWORDS = (b"function_name", b"function name", b"time in ms", b"scope", b"original_key", b"n_run")
_NAME_SUFFIX = re.compile(r"[-_. ]?(summary|detail)?(\.[a-z]\w{0,3}){0,2}$", re.I)


def _missing_columns(cells: Sequence[str]) -> list[str]:
    return graph_profiler.missing_columns(cells) or time_profiler.missing_columns(cells)


def _is_header(cells: Sequence[str]) -> bool:
    readers = (graph_profiler, cli_profile, time_profiler)
    return any(reader.is_header(cells) for reader in readers) or bool(_missing_columns(cells))


def _parts(file: InputFile, context: ReadContext) -> list[tuple[TextTable, int]]:
    """Each profile in the file: its table and, where there is one per optimizer, its column."""
    parts: list[tuple[TextTable, int]] = []
    grids = (read_grid(lines, _is_header) for lines in open_sheets(file, _KEYWORDS, context))
    for grid in filter(None, grids):
        if graph_profiler.is_header(grid.header):
            parts += [(run, 0) for run in graph_profiler.split_runs(grid)]
        elif cli_profile.is_header(grid.header):
            parts += [(grid, column) for column in cli_profile.optimizer_columns(grid.header)]
        else:
            parts.append((grid, 0))
    return parts


def _recognise(file: InputFile, head: bytes) -> list[Piece]:
    has_settings = graph_profiler.begins_with_settings(head)
    has_header = is_text(head) and read_grid(head_lines(head, _KEYWORDS), _is_header)
    if not (has_settings or has_header or is_workbook(head)):
        return []
    try:
        parts = _parts(file, ReadContext())
    except LimitError:
        return [Piece(format="nnabla", file_name=file.name)]  # Reading says which limit.
    except MalformedError:
        return []  # A workbook that does not open is not known to be nnabla's.
    if not parts and has_settings:
        return [Piece(format="nnabla", file_name=file.name)]
    pieces = []
    for index, (table, column) in enumerate(parts):
        piece = Piece(format="nnabla", file_name=file.name, part=index)
        piece.timestamp = index if len(parts) > 1 else None
        if missing := _missing_columns(table.header):
            piece.problem = (
                f"{table.place()}: this table of nnabla has no column "
                f"{' or '.join(map(repr, missing))}. Restore it, or use the original file."
            )
        elif time_profiler.is_header(table.header):
            piece.worker = _NAME_SUFFIX.sub("", file.name, count=1) or None
            piece.tables = {time_profiler.report_name(table): short_hash(table.rows)}
        elif len(parts) > 1 and cli_profile.is_header(table.header):
            piece.worker = cli_profile.optimizer_name(table.header[column])
        pieces.append(piece)
    return pieces


def _read(inputs: Inputs, context: ReadContext) -> Profile:
    chosen = []
    for file, piece in inputs:
        parts = _parts(file, context)
        if piece.part >= len(parts):
            raise EmptyError(f"{file.name}: {graph_profiler.NO_FUNCTIONS}")
        chosen.append(parts[piece.part])
    table, column = chosen[0]
    if graph_profiler.is_header(table.header):
        profile = graph_profiler.read(table)
    elif cli_profile.is_header(table.header):
        profile = cli_profile.read(table, column)
    else:
        profile = time_profiler.read([table for table, _ in chosen])
    graph = profile.summaries.graph or Graph(functions=[])
    names = [name for f in graph.functions for name in (f.name, f.scope, f.label)]
    names += [row.name for row in graph.stages]
    names += [row.name for row in profile.summaries.operators or []]
    profile.warnings += undecodable_notices(table.file_name, names)
    return profile


FORMATS = (Format("nnabla", "nnabla", _recognise, _read, main_tables=("detail",)),)
