"""`convert`: a profile as tables for a spreadsheet."""

from __future__ import annotations

import argparse
from typing import Any

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import options, output_file
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.common.units import NS_PER_UNIT
from tensorboard_multiprof.errors import EmptyError, UsageError
from tensorboard_multiprof.export import spreadsheet
from tensorboard_multiprof.export.blocks import Block, DisplayTable, Paragraph, Result
from tensorboard_multiprof.export.printing import print_result
from tensorboard_multiprof.export.tables import Sheet, encode_sheet, workbook
from tensorboard_multiprof.model import Notice


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser)
    output_file.add_output(parser, ".xlsx", ".csv")
    parser.add_argument("--unit", choices=NS_PER_UNIT, default="ms", help="default: ms")
    parser.add_argument(
        "--table",
        metavar="NAME",
        help="only this table, such as operators. A CSV holds one: by default kernels, if any",
    )
    options.add_format(parser)


def _key(title: str) -> str:
    return title.lower().replace(" ", "-")


def _only(sheets: list[Sheet], name: str, path: str) -> list[Sheet]:
    if found := [sheet for sheet in sheets if _key(sheet.title) == _key(name)]:
        return found
    held = ", ".join(_key(sheet.title) for sheet in sheets)
    raise UsageError(f"{path}: has no table {name!r}. It has: {held}")


def _convert(arguments: argparse.Namespace) -> None:
    warnings: list[Result] = []
    with options.open_profile(arguments) as (target, info):
        output_file.check_output(arguments, arguments.path, info.files)

        def ask(view: str, **parameters: Any) -> Result:
            result = target.ask(VIEWS[view], parameters)
            warnings.extend(result["warnings"])
            return result

        sheets = spreadsheet.sheets(ask, arguments.unit)
    if not sheets:
        raise EmptyError(f"{arguments.path}: holds no table to convert")
    warnings = options.warnings_of(*warnings)
    if arguments.table:
        sheets = _only(sheets, arguments.table, arguments.path)
    if arguments.output.name.lower().endswith(".xlsx"):
        # The warnings stay with the numbers that they qualify.
        notes = Sheet("Warnings", ["Code", "Message"], [list(w.values()) for w in warnings])
        content = workbook([*sheets, notes] if warnings else sheets)
    else:
        if others := ", ".join(_key(sheet.title) for sheet in sheets[1:]):
            message = f"A CSV holds one table. For the others use .xlsx, or --table with: {others}."
            warnings += options.warnings_of(Notice("tables-left-out", message))
        sheets = sheets[:1]
        content = encode_sheet(spreadsheet.with_title_column(sheets[0]), "csv")
    with output_file.open_output(arguments.output) as out:
        out.write(content)

    rows = [{"table": sheet.title, "rows": len(sheet.rows)} for sheet in sheets]
    result = {"output": str(arguments.output), "rows": rows, "warnings": warnings}
    blocks: list[Block] = [Paragraph(f"Wrote {arguments.output}"), DisplayTable(None, rows)]
    print_result(result, arguments.format, blocks)


COMMAND = Command("convert", "Write a profile's tables for a spreadsheet", _add_arguments, _convert)
