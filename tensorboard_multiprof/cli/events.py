"""`events`: a profile's events, printed a batch at a time or written as Parquet."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, cast

import msgspec

from tensorboard_multiprof.analysis.query import events
from tensorboard_multiprof.analysis.query.schema import sql_tables
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import options, output_file
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.engine import parse_parameters
from tensorboard_multiprof.errors import EmptyError
from tensorboard_multiprof.export.blocks import DisplayTable, Paragraph, Result
from tensorboard_multiprof.export.printing import print_data, print_result
from tensorboard_multiprof.export.tables import Sheet, delimited_text

if TYPE_CHECKING:
    import pandas as pd

_VIEW = VIEWS["events"]
_DEFAULT_ROWS = 30
_BATCH_ROWS = 20_000


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser)
    options.add_parameters(parser, events.EventFilter)
    output_file.add_output(parser, ".parquet", required=False)
    options.add_format(parser)
    options.add_limit(parser, _DEFAULT_ROWS)


def _batches(table: pd.DataFrame) -> Iterator[list[Result]]:
    for start in range(0, len(table), _BATCH_ROWS):
        yield list(events.records(table.iloc[start : start + _BATCH_ROWS]))


def _print_json(table: pd.DataFrame, rest: Result) -> None:
    """A row on each line."""
    print_data(msgspec.json.encode(rest).decode().removesuffix("}") + ',"rows":[')
    for number, batch in enumerate(_batches(table)):
        lines = b",\n".join(map(msgspec.json.encode, batch)).decode()
        print_data(f"{',' if number else ''}\n{lines}")
    print_data("\n]}\n")


def _print_csv(table: pd.DataFrame, rest: Result) -> None:
    header = list(table.columns)
    print_data(delimited_text(Sheet("", header, [])))
    for batch in _batches(table):
        text = delimited_text(Sheet("", header, [list(row.values()) for row in batch]))
        print_data(text.partition("\n")[2])
    print_result({**rest, "rows": []}, "csv", [])


def _print_table(table: pd.DataFrame, rest: Result, format: str, limit: int) -> None:
    rows = list(events.records(table.iloc[:limit] if limit > 0 else table))
    filled = [name for name in table.columns if any(row[name] is not None for row in rows)]
    columns = [name for name in filled if name not in ("profile", "rank")]
    blocks: list[DisplayTable | Paragraph] = [DisplayTable(None, rows, columns, is_verbatim=True)]
    if len(rows) < len(table):
        blocks.append(Paragraph(f"… and {len(table) - len(rows):,} more; --limit 0 shows all"))
    elif not rows and not rest["absent"]:
        blocks.append(Paragraph("No event matches."))
    print_result(rest, format, blocks)


def _write_parquet(table: pd.DataFrame, output: Path) -> None:
    from tensorboard_multiprof.query.database import write_parquet

    # DuckDB wants a path of its own, and the output may be a link or a pipe.
    with tempfile.TemporaryDirectory(prefix="multiprof-") as scratch:
        path = Path(scratch, "events.parquet")
        write_parquet(table, sql_tables()["events"], path, version=1)
        output_file.copy_file(path, output)


def _events(arguments: argparse.Namespace) -> None:
    values = {name: getattr(arguments, name) for name in events.EventFilter.__struct_fields__}
    parameters = cast(events.EventParameters, parse_parameters(_VIEW, values))
    with options.open_profile(arguments, view=VIEWS["trace_outline"]) as (target, info):
        if arguments.output:
            output_file.check_output(arguments, arguments.path, info.files)
        with options.progress_bar("Reading") as progress:
            profile = target.workspace.profile(info.id, progress)
        table, rest = events.chosen_events(profile, parameters, info.id)
        rest["warnings"] = target.warnings(*rest["warnings"])
    if arguments.output:
        if rest["absent"]:
            raise EmptyError(f"{arguments.path}: {rest['absent']['reason']}")
        _write_parquet(table, arguments.output)
        output_file.print_written(arguments, rest["warnings"])
    elif arguments.format == "json":
        _print_json(table, rest)
    elif arguments.format == "csv":
        _print_csv(table, rest)
    else:
        _print_table(table, rest, arguments.format, arguments.limit)


COMMAND = Command(_VIEW.name, _VIEW.summary, _add_arguments, _events)
