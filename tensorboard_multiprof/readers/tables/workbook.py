"""The sheets of an .xlsx workbook as tab-separated lines, so that text and sheets read alike."""

from __future__ import annotations

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, BinaryIO

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.errors import MalformedError, MultiprofError
from tensorboard_multiprof.readers.base import InputFile
from tensorboard_multiprof.readers.tables.quantities import unambiguous

_FIRST_NAME_OFFSET = 30
_PARTS = (b"[Content_Types].xml", b"_rels/", b"docProps/", b"xl/", b"customXml/")
_TEXT_PARTS = ("xl/sharedStrings", "xl/worksheets/")
_SEARCHED_BYTES = 64 << 20
_CHUNK_BYTES = 1 << 20
_EXCEL_ROWS = 1 << 20
_ROOT = re.compile(rb"<([\w.-]{1,100}:)?worksheet[\s>]")
_NEEDS_QUOTES = re.compile(r'["\t\r\n]')
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F)_")
"""How the format spells a control character, and an underscore that would pass for one."""


def is_workbook(head: bytes) -> bool:
    """By the first entry's name, so that a checkpoint, also a zip, is not even opened."""
    return head.startswith(b"PK\x03\x04") and head.startswith(_PARTS, _FIRST_NAME_OFFSET)


def read_sheets(
    file: InputFile, keywords: Sequence[bytes], limits: Limits
) -> list[tuple[str, list[str]]]:
    """Each sheet's name and rows. A workbook without any of the keywords gives no sheets."""
    with file.open() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                if not _mentions(archive, keywords):
                    return []
                _check_size(archive, file.name, limits)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # About styles and extensions, which are not read.
                return list(_sheets(stream, file.name, limits))
        except (MultiprofError, MemoryError):
            raise
        except Exception as error:  # zipfile and openpyxl raise all kinds for a damaged file.
            raise MalformedError(
                f"{file.name}: the workbook is damaged or cut short ({error})"
            ) from None


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(part) as stream:
        yield from iter(lambda: stream.read(_CHUNK_BYTES), b"")


def _mentions(archive: zipfile.ZipFile, keywords: Sequence[bytes]) -> bool:
    """Spares an unrelated workbook the import of openpyxl and the parsing of its XML."""
    parts = [part for part in archive.infolist() if part.filename.startswith(_TEXT_PARTS)]
    for part in parts:
        searched, text = 0, b""
        for chunk in _chunks(archive, part):
            text = text[-64:] + chunk.lower()
            if any(keyword in text for keyword in keywords):
                return True
            searched += len(chunk)
            if searched * len(parts) > _SEARCHED_BYTES:
                break
    return False


def _check_size(archive: zipfile.ZipFile, file_name: str, limits: Limits) -> None:
    # zipfile reads no further than the size that an entry declares.
    if sum(part.file_size for part in archive.infolist()) > limits.table_bytes:
        raise limits.exceeded("table_bytes", file_name, "the workbook unpacks to too many bytes")
    cells = 0
    for part in archive.infolist():
        tag = None
        for chunk in _chunks(archive, part):
            if tag is None and (root := _ROOT.search(chunk)):
                tag = b"<" + (root[1] or b"") + b"c"  # Also counts a sheet's few <col> and <color>.
            cells += chunk.count(tag) if tag else 0
            _check_cells(cells, file_name, limits)


def _check_cells(cells: int, file_name: str, limits: Limits) -> None:
    if cells > limits.cells:
        raise limits.exceeded("cells", file_name, "the workbook has too many cells")


def _sheets(stream: BinaryIO, file_name: str, limits: Limits) -> Iterator[tuple[str, list[str]]]:
    import openpyxl

    book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    cells = 0
    sheet: Any
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Writers declare too few cells, or all that Excel has.
        rows: list[str] = []
        for row in sheet.iter_rows():
            cells += len(row)  # With the gaps between cells, which the XML leaves out.
            _check_cells(cells, file_name, limits)
            if len(rows) == _EXCEL_ROWS:
                raise ValueError("a sheet has more rows than Excel allows")
            rows.append(_line(["" if cell.value is None else _text(cell) for cell in row]))
        yield sheet.title, rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, (int, float)) and not isinstance(value, bool):
        if "%" in cell.number_format.replace('"%"', "").replace("\\%", ""):
            return unambiguous(str(Decimal(str(value)).scaleb(2))) + "%"
        return unambiguous(value)
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), str(value))


def _line(cells: list[str]) -> str:
    while cells and not cells[-1]:
        cells.pop()
    if len(cells) == 1:
        return cells[0]  # A title, or text that was pasted and never split into columns.
    if not _NEEDS_QUOTES.search("".join(cells)):
        return "\t".join(cells)
    return "\t".join(
        '"' + cell.replace('"', '""') + '"' if cell and _NEEDS_QUOTES.search(cell) else cell
        for cell in cells
    )
