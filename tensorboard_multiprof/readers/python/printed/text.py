"""What the readers of printed output share: lines without a log's prefix, and numbers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

from tensorboard_multiprof.common.units import counted
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.readers.tables.lines import Lines
from tensorboard_multiprof.readers.tables.quantities import TIME_UNITS, split_quantity, to_number

_LONGEST_LINE = 4000
_MAX_LINES_OF_OTHER_RANKS = 200
_LONGEST_NS = 10**18
_PREFIX = re.compile(
    r"(?:\[?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\]? )?"
    r"(?P<rank>\[[a-z]+\d+\]:| {0,3}\d{1,5}: )?"
)


class Line(NamedTuple):
    number: int
    text: str
    rank_prefix: str | None
    """The tag that torchrun or srun has put before it."""


def line_at(lines: Lines, number: int) -> Line | None:
    text = lines.get(number)
    if text is None:
        return None
    prefix = _PREFIX.match(text)
    assert prefix is not None
    return Line(number, text[prefix.end() : _LONGEST_LINE].replace("\u00a0", " "), prefix["rank"])


def following(lines: Lines, first: Line) -> Iterator[Line]:
    """The later lines from the same process."""
    number = last = first.number
    while number - last < _MAX_LINES_OF_OTHER_RANKS:
        number += 1
        line = line_at(lines, number)
        if line is None:
            return
        if line.rank_prefix == first.rank_prefix:
            last = number
            lines.count_row(1, _has_figures)
            yield line


def _has_figures(text: str) -> bool:
    """Whether two numbers stand side by side, as in a row."""
    return re.search(r"\d[%a-z]{0,2}[\s|]+\d", text) is not None


def number_of(digits: str) -> Decimal | None:
    """These tools set off no thousands in a time, so a lone comma is a decimal mark."""
    return to_number(digits, "." if "." in digits else ",")


def nanoseconds(text: str, unit: str = "") -> Decimal | None:
    """`1.5ms`, or a bare number in the given unit."""
    quantity = split_quantity(text.strip())
    if quantity is None or (quantity.unit or unit) not in TIME_UNITS:
        return None
    number = number_of(quantity.digits)
    if number is None:
        return None
    time = number * TIME_UNITS[quantity.unit or unit]
    return time if time < _LONGEST_NS else None


def count_of(digits: str) -> int:
    return int(re.sub(r"\D", "", digits))


def bad_line_notices(file_name: str, numbers: list[int]) -> list[Notice]:
    if not numbers:
        return []
    message = (
        f"{file_name}, line {numbers[0]}: {counted(len(numbers), 'line')} inside the table "
        "did not fit its columns and had to be left out."
    )
    return [Notice("bad-cell", message)]
