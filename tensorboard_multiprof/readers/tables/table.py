"""A table as text, and its columns as numbers, with a warning for each cell that is not one."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeVar

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.readers.tables.quantities import (
    OTHER_MARK,
    SIZE_UNITS,
    Quantity,
    ambiguous_mark,
    decimal_mark,
    split_quantity,
    to_number,
)

T = TypeVar("T")

# The last is 合計 or 総計 in Shift-JIS, read as UTF-8.
SUM_LABEL = re.compile(
    r"(?:grand |sub)?(?:totals?|sum|summe|gesamt|合計|総計|\ufffd{3}v)\b:?", re.I
)
_NO_VALUE = frozenset({"", "-", "--", "–", "—", "none", "null", "n/a", "#n/a", "na", "nan"})
_LARGEST = 2**62
_MAX_WARNINGS = 5
_SAMPLED_ROWS = 2000


@dataclass
class TextTable:
    file_name: str
    sheet: str | None
    header: list[str]
    header_line: int
    title: list[str] = field(default_factory=list)
    """The nearest lines above the header."""
    rows: list[list[str]] = field(default_factory=list)
    """Each as long as the header."""
    lines: list[int] = field(default_factory=list)
    """Where each row stands in the file, counted from 1."""
    bad_lines: list[int] = field(default_factory=list)
    """Lines among the rows that do not fit the columns."""
    cut_short: bool = False
    _texts: dict[str, str] = field(default_factory=dict, repr=False)
    """Equal cells share one string, since most cells of a long table repeat."""

    def add(self, cells: list[str], line: int) -> None:
        row = [self._texts.setdefault(cell, cell) for cell in cells[: len(self.header)]]
        self.rows.append(row + [""] * (len(self.header) - len(row)))
        self.lines.append(line)

    def column(self, index: int | None) -> list[str]:
        """None stands for a column that the table lacks. Its cells are empty."""
        return [""] * len(self.rows) if index is None else [row[index] for row in self.rows]

    def select(self, indices: Iterable[int]) -> TextTable:
        """A copy that has only these rows."""
        kept = list(indices)
        rows, lines = [self.rows[i] for i in kept], [self.lines[i] for i in kept]
        return replace(self, rows=rows, lines=lines, bad_lines=list(self.bad_lines))

    def place(self, line: int | None = None) -> str:
        """For messages. By default, the header's place."""
        line = self.header_line if line is None else line
        if self.sheet is None:
            return f"{self.file_name}, line {line}"
        return f"{self.file_name}, sheet {self.sheet!r}, row {line}"

    def cell_place(self, row: int, column: int) -> str:
        return f"{self.place(self.lines[row])}, column {self.header[column]!r}"


class Amount(NamedTuple):
    value: int
    resolution: float
    """What the cell's last digit is worth."""
    exact: float
    """Before rounding to a whole number."""


def quoted(text: str) -> str:
    return repr(clip(text, 40))


class Cells:
    """Parses a table by columns. A column of None is one that the table lacks."""

    def __init__(
        self, table: TextTable, numeric: Iterable[int] = (), like: Cells | None = None
    ) -> None:
        """The `numeric` columns, or else `like`, show whether `1,234` has a decimal comma."""
        self.table = table
        self._problems: dict[tuple[int, int], str] = {}
        sample = [quantity for column in numeric for quantity in self._sample(column)]
        mark = decimal_mark(quantity.digits for quantity in sample)
        self._mark: str | None = mark or (like._mark if like else None)
        # A spreadsheet changes the marks of bare numbers, and leaves cells with units as text.
        self._mark_with_unit = decimal_mark(q.digits for q in sample if q.unit not in ("", "%"))

    def _sample(self, column: int | None) -> list[Quantity]:
        return list(filter(None, map(split_quantity, self.table.column(column)[:_SAMPLED_ROWS])))

    def has_units(self, column: int | None) -> bool:
        return any(quantity.unit for quantity in self._sample(column))

    def _parse(
        self, column: int | None, parse: Callable[[str], T | None], expected: str
    ) -> list[T | None]:
        texts = self.table.column(column)
        values = {text: parse(text) for text in dict.fromkeys(texts)}
        bad = {t for t, value in values.items() if value is None and t.lower() not in _NO_VALUE}
        for row, text in enumerate(texts if bad else ()):
            if text in bad:
                self.flag(row, column, f"{quoted(text)} is not {expected}")
        return [values[text] for text in texts]

    def counts(self, column: int | None) -> list[int | None]:
        return self._parse(column, self._count, "a whole number")

    def _count(self, text: str) -> int | None:
        if _is_plain(text):
            return int(text)
        quantity = split_quantity(text)
        if quantity is None or quantity.unit:
            return None
        mark = ambiguous_mark(quantity.digits) or "."
        is_decimal = mark == self._mark and quantity.digits.endswith("000")
        number = to_number(quantity.digits, mark if is_decimal else OTHER_MARK[mark])
        return None if number is None or number >= _LARGEST or number % 1 else int(number)

    def percentages(self, column: int | None) -> list[float | None]:
        """As written, with or without a percent sign."""
        return self._parse(column, _percentage, "a percentage")

    def values(
        self, column: int | None, units: Mapping[str, int], unit: str | None
    ) -> list[int | None]:
        return [amount and amount.value for amount in self.amounts(column, units, unit)]

    def amounts(
        self, column: int | None, units: Mapping[str, int], unit: str | None
    ) -> list[Amount | None]:
        """Nanoseconds or bytes. A cell's own unit comes before `unit`; with neither, refuse."""
        if column is None:
            return [None] * len(self.table.rows)
        column_scale = units.get(unit or "")
        lacks_unit = column_scale is None and not self.has_units(column)
        bare_mark = decimal_mark(q.digits for q in self._sample(column) if not q.unit) or self._mark

        def refusal(text: str, cause: str) -> MalformedError:
            row = self.table.column(column).index(text)
            return MalformedError(f"{self.table.cell_place(row, column)}: {cause}")

        def parse(text: str) -> Amount | None:
            if column_scale and _is_plain(text) and (value := int(text) * column_scale) < _LARGEST:
                return Amount(value, column_scale, value)
            quantity = split_quantity(text)
            if quantity is None:
                return None
            if lacks_unit and text.strip("0.,"):
                raise refusal(
                    text,
                    f"{quoted(text)} has no unit, and neither the header nor a title gives one. "
                    "Add the unit to each cell or to the header, as in 'Total Time (ms)'.",
                )
            scale = units.get(quantity.unit) if quantity.unit else column_scale
            mark = ambiguous_mark(quantity.digits)
            if known := self._mark_with_unit if quantity.unit else bare_mark:
                mark = known
            elif mark and scale == 1:  # Nobody writes thousandths of a nanosecond or a byte.
                mark = OTHER_MARK[mark]
            # Tools that choose a unit for each cell, and nsys for sizes, always write decimals.
            elif mark == "," and not quantity.unit and units is not SIZE_UNITS:
                raise refusal(
                    text,
                    f"nothing shows whether the comma in {quoted(text)} sets off thousands or "
                    "decimals. Save the table with decimal points and without thousands "
                    "separators.",
                )
            return _amount(quantity.digits, mark or ".", scale)

        kind = "a size" if units is SIZE_UNITS else "a time"
        return self._parse(column, parse, kind if column_scale else f"{kind} with a unit")

    def flag(self, row: int, column: int | None, cause: str) -> None:
        """Have `notices` name this cell. Its first cause stays."""
        if column is not None:
            self._problems.setdefault((row, column), cause)

    def add_outcome(self, row: int, column: int | None, outcome: str) -> None:
        """Say what was done about a cell, if it is flagged."""
        if column is not None and (row, column) in self._problems:
            self._problems[row, column] += f"; {outcome}"

    def notices(self) -> list[Notice]:
        table = self.table
        named = sorted(self._problems.items())[:_MAX_WARNINGS]
        messages = [f"{table.cell_place(*cell)}: {cause}." for cell, cause in named]
        if more := len(self._problems) - len(named):
            messages.append(f"{table.place()}: {more:,} more cells are bad.")
        if table.bad_lines:
            more = len(table.bad_lines) - 1
            messages.append(
                f"{table.place(table.bad_lines[0])}: the line does not fit the table's columns and "
                f"was left out{f', like {more:,} more' if more else ''}."
            )
        return [Notice("bad-cell", message) for message in messages]


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 19


def _percentage(text: str) -> float | None:
    quantity = split_quantity(text.removeprefix("<").strip())
    if quantity is None or quantity.unit not in ("", "%"):
        return None
    number = to_number(quantity.digits, ambiguous_mark(quantity.digits) or ".")
    return None if number is None or number > 101 else float(number)


def _amount(digits: str, mark: str, scale: int | None) -> Amount | None:
    number = to_number(digits, mark)
    if number is None or scale is None:
        return Amount(0, 0, 0) if number == 0 else None  # Zero needs no unit.
    value = number * scale
    if value >= _LARGEST:
        return None
    exponent = min(int(number.as_tuple().exponent), 18)
    return Amount(round(value), scale * 10.0**exponent, float(value))
