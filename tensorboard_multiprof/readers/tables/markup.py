"""Tables written as a JSON list of flat objects, or as HTML. Either may lie inside a log.

Both are read token by token, so a file that is cut short gives its whole rows.
"""

from __future__ import annotations

import html
import json
import re
from collections.abc import Callable, Iterator

from tensorboard_multiprof.readers.tables.lines import LOOK_BACK, Lines
from tensorboard_multiprof.readers.tables.quantities import unambiguous
from tensorboard_multiprof.readers.tables.splitting import TableSpec
from tensorboard_multiprof.readers.tables.table import TextTable

_JSON_KEY = re.compile(r'"\s{0,4}:')
_JSON_START = re.compile(r"\s*\[?\s*\{")
_JSON_TOKEN = re.compile(r'[\s,:]*(?![\s,:])("[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|[-+.\w]+|[^\s,:])')
_HTML_CELL = re.compile(r"<t[dh][\s>]", re.I)
_HTML_ROW = re.compile(r"<tr[\s>]", re.I)
_HTML_TAG = re.compile(r"<(/?(?:t[dhr]|table))(?:\s[^<>]{0,500})?>", re.I)
_ONE_HEADING = re.compile(r'\s{0,40}(?:"[^"]{1,60}"\s{0,4}:|<th[\s>])', re.I)
_HEADING_LINES = 14
_MAX_COLUMNS = 1000

_Rows = Iterator[tuple[list[str], int] | None]
"""Cells with their line's number, and None at the end of a table that is closed."""


def _line_above(lines: Lines, matches: Callable[[str], object]) -> int | None:
    numbers = range(lines.number, max(0, lines.number - LOOK_BACK), -1)
    return next((number for number in numbers if matches(lines.get(number) or "")), None)


def header_around(lines: Lines, number: int) -> str | None:
    """If the line is one key of an object or one cell of a header, the text of them all."""
    if not _ONE_HEADING.match(lines.get(number) or ""):
        return None
    around = range(max(1, number - _HEADING_LINES), number + _HEADING_LINES)
    return " ".join((lines.get(each) or "")[:80] for each in around)


def read_table(lines: Lines, spec: TableSpec, max_rows: int | None) -> TextTable | None:
    """The JSON or HTML table whose header the cursor's line is a part of."""
    line = lines.get(lines.number) or ""
    if _JSON_KEY.search(line) and (start := _json_list_start(lines)):
        rows = _json_rows(lines, start)
    elif _HTML_CELL.search(line) and (start := _line_above(lines, _HTML_ROW.search)):
        rows = _html_rows(lines, start)
    else:
        return None
    first = next(rows, None)
    if first is None or spec.layout(first[0]) is None:
        return None
    table = TextTable(lines.file_name, lines.sheet, first[0], start)
    for row in rows:
        if row is None or len(table.rows) == max_rows:
            return table
        cells, number = row
        lines.count_row(len(table.header), _cells_in)
        if any(cells):
            table.add(cells, number)
        lines.number = max(lines.number, number + 1)
    table.cut_short = True
    return table


def _cells_in(line: str) -> int:
    return line.count('":') + line.lower().count("<td")


def _json_list_start(lines: Lines) -> int | None:
    """The line on which the cursor's object opens, if that is the first of a list."""
    start = _line_above(lines, _JSON_START.match)
    if start is None:
        return None
    above = "".join(lines.get(number) or "" for number in range(start - 4, start))
    is_first = above.rstrip().endswith("[") or (lines.get(start) or "").lstrip().startswith("[")
    return start if is_first else None


def _json_rows(lines: Lines, number: int) -> _Rows:
    """The first object's keys are the header."""
    header: list[str] | None = None
    texts: list[str] | None = None
    last_token = number
    while (line := lines.get(number)) is not None and number - last_token < LOOK_BACK:
        position = 0
        while match := _JSON_TOKEN.match(line, position):
            token, position, last_token = match[1], match.end(), number
            if texts is None:
                if token == "{":
                    texts = []
                elif token != "[":
                    if token == "]":
                        yield None
                    return
            elif token == "}":
                values = dict(zip(texts[::2], texts[1::2], strict=False))
                if header is None:
                    header = list(values)
                    yield header, number
                yield [values.get(key, "") for key in header], number
                texts = None
            elif (text := _json_text(token)) is None or len(texts) > 2 * _MAX_COLUMNS:
                return
            else:
                texts.append(text)
        number += 1


def _json_text(token: str) -> str | None:
    if token in ("[", "]", "{", '"'):
        return None
    if not token.startswith('"'):
        return "" if token == "null" else unambiguous(token)
    try:
        text: str = json.loads(token, strict=False)
    except ValueError:
        return None
    return text.encode("utf-8", "replace").decode().strip()  # Escapes can spell lone surrogates.


def _html_rows(lines: Lines, number: int) -> _Rows:
    # Only the table's own tags count: a kernel's <float> is text even where it is not escaped.
    cells: list[str] = []
    parts: list[str] | None = None
    last_tag = number
    while (line := lines.get(number)) is not None and number - last_tag < LOOK_BACK:
        for index, piece in enumerate(_HTML_TAG.split(line)):
            if index % 2 == 0:
                if parts is not None:
                    parts.append(piece)
                continue
            tag, last_tag = piece.lower(), number
            if parts is not None:
                cells.append(html.unescape(" ".join(parts)).strip())
            parts = [] if tag in ("td", "th") else None
            if len(cells) > _MAX_COLUMNS:
                return
            if tag in ("tr", "/tr", "/table") and cells:
                yield cells, number
                cells = []
            if tag == "/table":
                yield None
                return
        number += 1
