"""One line to cells: by a separator, by the spans of a rule of dashes, or by spaces."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from tensorboard_multiprof.readers.tables.quantities import is_unit, split_quantity

Splitter = Callable[[str], list[str]]
ColumnRanges = Sequence[tuple[int, int]]

SEPARATORS = ("\t", ",", ";", "|")
_WORD = re.compile(r"[^ \t]+")
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")


@dataclass(frozen=True)
class ColumnLayout:
    """What the columns under one header hold."""

    numeric: Sequence[int]
    """A line is a row if most of these hold numbers."""
    name: int | None
    """The column of free text, which may hold the separator without quotes."""
    words: Mapping[int, int] = field(default_factory=dict)
    """Other columns of more than one word, with the number of words."""
    is_sparse: bool = False
    """Most cells may be empty: a line is a row if it has every column, and one number."""


@dataclass(frozen=True)
class TableSpec:
    """How to find the tables of one format."""

    keywords: tuple[bytes, ...]
    """In lower case. Every header holds one, and so does every other line of interest."""
    label: re.Pattern[str]
    """Finds the column names in a header that has only spaces between them."""
    layout: Callable[[Sequence[str]], ColumnLayout | None]
    """None for cells that are not a header."""
    boundary: re.Pattern[str]
    """A line that ends any table."""


def _split_raw(line: str, separator: str) -> list[str]:
    if separator == "|":
        line = line.strip().removeprefix("|").removesuffix("|")
    if '"' in line:
        try:
            spaced = f'{separator} "' in line or line.startswith(' "')
            return next(csv.reader([line], delimiter=separator, skipinitialspace=spaced))
        except (csv.Error, ValueError):
            pass  # Such as a cell past the csv module's size limit, a setting of the process.
    return line.split(separator)


def split_delimited(line: str, separator: str) -> list[str]:
    raw = _split_raw(line, separator)
    # A spreadsheet that expects another separator keeps each line in one cell, and saves it quoted.
    if len(raw) == 1 and separator == "," and line.startswith('"') and "\n" not in line:
        raw = _split_raw(raw[0], separator)
    cells = [cell.strip() for cell in raw]
    return _without_markdown(cells) if separator == "|" else cells


def _without_markdown(cells: list[str]) -> list[str]:
    """Strip the marks of `code` and **bold**."""
    for mark in ("**", "`"):
        cells = [
            cell[len(mark) : -len(mark)] if cell.startswith(mark) and cell.endswith(mark) else cell
            for cell in cells
        ]
    return cells


def has_open_quote(line: str, separator: str) -> bool:
    if line.count('"') % 2 == 0:
        return False
    # A cell that is still open swallows whatever is added to the line.
    return _split_raw(f"{line}{separator}.", separator)[-1] != "."


def delimited(separator: str, header: Sequence[str], layout: ColumnLayout) -> Splitter:
    """A name in the last column may hold the separator without quotes."""
    width = len(header)
    while width and not header[width - 1]:
        width -= 1
    name_is_last = layout.name == width - 1

    def split(line: str) -> list[str]:
        cells = split_delimited(line, separator)
        if not any(cells[width:]) or separator == "\t":
            return cells[:width]
        if name_is_last and split_quantity(cells[width - 1]):
            return []  # A cell before the name holds the separator, so the others have moved.
        if name_is_last and separator in ",|" and '"' not in line:
            name = separator.join(_split_raw(line, separator)[width - 1 :]).strip(" ,")
            return [*cells[: width - 1], name]
        return cells[:width] if name_is_last or separator != "," else []

    return split


def dash_spans(line: str) -> ColumnRanges:
    if line.strip(" -"):
        return []
    return [match.span() for match in re.finditer("-+", line)]


def slice_spans(line: str, spans: ColumnRanges) -> list[str] | None:
    """None if the line does not keep to the spans."""
    if line[: spans[0][0]].strip() or any(line[end : end + 1].strip(" ") for _, end in spans[:-1]):
        return None
    if any(start and line[start - 1 : start].strip(" ") for start, _ in spans):
        return None
    starts = [start for start, _ in spans]
    return [line[a:b].strip() for a, b in zip(starts, [*starts[1:], len(line)], strict=True)]


def split_labels(line: str, label: re.Pattern[str]) -> list[str]:
    """A header with only spaces in it. Each unknown word is taken for a column."""
    cells: list[str] = []
    position = 0
    for match in label.finditer(line):
        cells += [*line[position : match.start()].split(), match[0]]
        position = match.end()
    return cells + line[position:].split()


def split_wide(line: str) -> list[str]:
    return _WIDE_GAP.split(line.strip())


def spaced(width: int, layout: ColumnLayout, spans: ColumnRanges) -> Splitter:
    """For aligned columns, also after an editor or a web page has moved or squeezed them."""

    def split(line: str) -> list[str]:
        cells = slice_spans(line, spans) if spans else None
        if cells and all(not cells[i] or split_quantity(cells[i]) for i in layout.numeric):
            return cells
        wide = split_wide(line)
        if len(wide) == width and not layout.words:
            return wide
        return _split_words(line, width, layout) or cells or []

    return split


def _split_words(line: str, width: int, layout: ColumnLayout) -> list[str]:
    """Columns take their words from both ends, and the name is what remains."""
    words: list[tuple[int, int]] = []
    for match in _WORD.finditer(line):
        if words and line[words[-1][1] - 1].isdigit() and is_unit(match[0]):
            words[-1] = (words[-1][0], match.end())
        else:
            words.append(match.span())
    counts = [layout.words.get(column, 1) for column in range(width)]
    if layout.name is None or len(words) < sum(counts):
        return []
    counts[layout.name] += len(words) - sum(counts)
    cells, first = [], 0
    for count in counts:
        cells.append(line[words[first][0] : words[first + count - 1][1]])
        first += count
    # A name that begins with a bare number shows that a number before it was split in two.
    name_start = cells[layout.name].split(" ", 1)[0]
    return [] if counts[layout.name] > 1 and split_quantity(name_start) else cells
