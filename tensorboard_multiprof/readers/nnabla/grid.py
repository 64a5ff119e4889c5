"""What nnabla's three readers share. A file is read as one grid, as its rows are not all alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import TimeSummary
from tensorboard_multiprof.readers.tables.lines import LOOK_BACK, Lines
from tensorboard_multiprof.readers.tables.quantities import split_quantity, to_number
from tensorboard_multiprof.readers.tables.splitting import (
    SEPARATORS,
    has_open_quote,
    split_delimited,
)
from tensorboard_multiprof.readers.tables.table import TextTable, quoted

_LONGEST_HEADER = 20_000
_LONGEST_GAP = 10_000
_LARGE = 100_000
# A real time in ns can be a large integer, so it takes three to suspect lost decimal points.
_MIN_SUSPECTS_IN_NS = 3
_NINE_DIGITS = 10**8


def columns_of(header: Sequence[str]) -> dict[str, int]:
    """The first column of each name, with `Function Name` as `function_name`."""
    numbered = reversed(list(enumerate(header)))
    return {"_".join(cell.lower().split()): index for index, cell in numbered}


def stage(name: str, time: int | None) -> TimeSummary:
    return TimeSummary(name=name, calls=1, total_ns=time, mean_ns=time)


def read_grid(lines: Lines, is_header: Callable[[Sequence[str]], bool]) -> TextTable | None:
    """Every row that is not empty, from just above the first header to the end.

    The header is among the rows, at `header_line`. `cut_short` says only that the last row has no
    line end.
    """
    while (line := lines.seek()) is not None:
        for separator in (*SEPARATORS, " ") if len(line) <= _LONGEST_HEADER else ():
            header = split_delimited(line, separator)
            if is_header(header):
                return _read(lines, header, separator)
        lines.number += 1
    return None


def _read(lines: Lines, header: list[str], separator: str) -> TextTable:
    table = TextTable(lines.file_name, lines.sheet, header, lines.number)

    def cells_in(line: str) -> int:
        return len(header) if line.strip(f"-: {separator}") else 0

    number = max(1, lines.number - LOOK_BACK)
    while (line := lines.get(number)) is not None:
        if number - max([table.header_line, *table.lines[-1:]]) > _LONGEST_GAP:
            break
        more = lines.get(number + 1) if has_open_quote(line, separator) else None
        if more is not None and more.count('"') % 2:  # A line break inside a cell.
            line, number = f"{line}\n{more}", number + 1
        cells = split_delimited(line, separator)
        if any(cell.strip("-:") for cell in cells):
            lines.count_row(len(header), cells_in)
            if separator == "," and number > table.header_line and any(cells[len(header) :]):
                table.bad_lines.append(number)  # A cell holds a comma, so the others have moved.
            else:
                table.add(cells, number)
                table.cut_short = lines.is_unterminated(number)
        number += 1
        lines.number = max(lines.number, number)
    return table


def check_decimal_points(columns: Iterable[tuple[TextTable, int]], unit: str) -> None:
    """Excel, where the decimal mark is a comma, opens 1.4661119 as 14,661,119 and leaves 0.44.

    nnabla writes every time with decimals, so those from 1 up are never all large and whole.
    """
    suspects = []
    small = 0
    for table, column in columns:
        for row, text in enumerate(table.column(column)):
            quantity = split_quantity(text)
            number = to_number(quantity.digits) if quantity else None
            if quantity is None or number is None or number < 1:
                continue
            is_whole = number == number.to_integral_value() and "e" not in quantity.digits.lower()
            if not is_whole or (unit == "ns" and number >= _NINE_DIGITS):
                return
            if number < _LARGE:
                small += 1  # Such as 12.5, which had few digits.
            else:
                suspects.append(f"{table.cell_place(row, column)}: {quoted(text)}")
    if len(suspects) >= max(10 * small, _MIN_SUSPECTS_IN_NS if unit == "ns" else 1):
        raise MalformedError(
            f"{suspects[0]} has lost its decimal point, as has every time from 1 {unit} up. A "
            "spreadsheet does this where the decimal mark is a comma. Use the file as nnabla "
            "wrote it."
        )
