"""Tables as CSV, TSV and xlsx, in which text stays text."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal

import msgspec

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.errors import UsageError

TableFormat = Literal["csv", "tsv", "xlsx"]
Cell = str | int | float | Decimal | bool | None

# A spreadsheet runs text that starts with one of these as a formula, unless an apostrophe is put
# in front. Text that starts with an apostrophe gets one too, so that it reads back unchanged.
_FORMULA_START = ("=", "+", "-", "@", "\t", "\r", "'")
# xlsx writes what XML cannot hold as _xHHHH_, so text that looks like that is escaped too.
_NEEDS_XLSX_ESCAPE = compile_on_use(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_XLSX_ROWS = 1_048_576
_XLSX_CELL_CHARACTERS = 32_767
_WIDEST_COLUMN = 60


class Sheet(msgspec.Struct, frozen=True):
    title: str
    header: list[str]
    rows: list[list[Cell]]

    @property
    def lines(self) -> list[Sequence[Cell]]:
        return [self.header, *self.rows]


def flatten(row: Mapping[str, Any], prefix: str = "") -> dict[str, Cell]:
    """One cell for each value: `{"a": {"b": 1}}` gives the column `a.b`."""
    cells: dict[str, Cell] = {}
    for key, value in row.items():
        if isinstance(value, dict):
            cells.update(flatten(value, f"{prefix}{key}."))
        elif isinstance(value, list | tuple):
            cells[prefix + key] = json.dumps(value, ensure_ascii=False)
        else:
            cells[prefix + key] = value
    return cells


def sheet_of(title: str, rows: Iterable[Mapping[str, Any]]) -> Sheet:
    flat = [flatten(row) for row in rows]
    header = list(dict.fromkeys(column for row in flat for column in row))
    return Sheet(title, header, [[row.get(column) for column in header] for row in flat])


def _as_text(cell: Cell) -> str:
    if isinstance(cell, str):
        return f"'{cell}" if cell.startswith(_FORMULA_START) else cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, Decimal):
        return f"{cell:f}"
    return "" if cell is None else str(cell)


def delimited_text(sheet: Sheet, delimiter: str = ",") -> str:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter)
    if sheet.header:
        writer.writerows([_as_text(cell) for cell in row] for row in sheet.lines)
    return text.getvalue()


def _workbook_text(text: str, sheet: Sheet) -> str:
    escaped = _NEEDS_XLSX_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
    if len(escaped) > _XLSX_CELL_CHARACTERS:
        raise UsageError(f"{sheet.title}: a name is too long for an Excel cell; export CSV instead")
    return escaped


def workbook(sheets: Sequence[Sheet]) -> bytes:
    """Each sheet has a bold, frozen header with filters."""
    from openpyxl import Workbook
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook()
    book.remove(book.worksheets[0])
    for sheet in sheets:
        if len(sheet.rows) >= _XLSX_ROWS:
            raise UsageError(f"{sheet.title}: too many rows for Excel; export CSV instead")
        page = book.create_sheet(sheet.title)
        for row_number, row in enumerate(sheet.lines, 1):
            for column_number, value in enumerate(row, 1):
                cell = page.cell(row_number, column_number)
                if isinstance(value, str):
                    cell.value = _workbook_text(value, sheet)
                    cell.data_type = "s"
                    # Keeps it text even after the cell is edited.
                    cell.quotePrefix = value.startswith(_FORMULA_START)
                else:
                    cell.value = value
        for index, heading in enumerate(sheet.header):
            page.cell(1, index + 1).font = Font("Calibri", 11, bold=True)
            texts = [len(text) for row in sheet.rows if isinstance(text := row[index], str)]
            width = min(max(len(heading) + 4, 12, *texts), _WIDEST_COLUMN)
            page.column_dimensions[get_column_letter(index + 1)].width = width
        page.freeze_panes = "A2"
        page.auto_filter.ref = page.dimensions
    content = io.BytesIO()
    with translate_disk_full():  # openpyxl writes each sheet to a temporary file first.
        book.save(content)
    return content.getvalue()


def encode_sheet(sheet: Sheet, format: TableFormat) -> bytes:
    if format == "xlsx":
        return workbook([sheet])
    text = delimited_text(sheet, "\t" if format == "tsv" else ",")
    # Without a byte order mark, Excel reads a CSV in the system's own encoding.
    return text.encode("utf-8-sig" if format == "csv" and not text.isascii() else "utf-8")
