"""The rows of a report as numbers, with warnings about what is wrong or missing in them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from tensorboard_multiprof.common.units import counted, format_share
from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.knowledge import kernel_names
from tensorboard_multiprof.model import Device, Events, Notice, TimeSummary, WarningCode
from tensorboard_multiprof.model.summaries import ReportTable
from tensorboard_multiprof.readers.nsys.stats.columns import TIMES, Columns, is_converted, label_of
from tensorboard_multiprof.readers.tables.quantities import SIZE_UNITS, TIME_UNITS, unit_name
from tensorboard_multiprof.readers.tables.table import SUM_LABEL, Amount, Cells, TextTable
from tensorboard_multiprof.readers.tables.text import undecodable_notices

_TITLE_UNIT = re.compile(r"(?:[(\[]|\bin |\bunits?: ?)([^\W\d]{1,12})(?:[)\]]|\W*$)", re.I)
_WHOLE = 0.98
"""Shares that add up to less than this, rounding allowed for, are those of an excerpt."""
_TOO_MUCH = 1.02


_Times = Mapping[str, Sequence[Amount | None]]


@dataclass
class ReportData:
    """What one report holds: summary rows, the events of a trace, or a table kept as written."""

    notices: list[Notice] = field(default_factory=list)
    rows: list[TimeSummary] = field(default_factory=list)
    extra: dict[str, list[str]] = field(default_factory=dict)
    """The text of the `category` and `range` columns."""
    range_totals: list[int | None] = field(default_factory=list)
    """Host times, in `nvtx_gpu_proj_sum`."""
    resolutions: list[int] = field(default_factory=list)
    """What the last digit of each row's total is worth."""
    events: Events | None = None
    devices: list[Device] = field(default_factory=list)
    as_written: ReportTable | None = None


class ColumnReader:
    """Reads a table's columns by role, and gathers its warnings. A missing column is empty."""

    def __init__(self, table: TextTable, columns: Columns, numeric: Iterable[str]) -> None:
        self.table, self.columns = table, columns
        self.cells = Cells(table, [columns[role].index for role in numeric if role in columns])
        self._notices: list[Notice] = []

    def index(self, role: str) -> int | None:
        column = self.columns.get(role) or self.columns.get(f"{role}_edited")
        return column.index if column else None

    def texts(self, role: str) -> list[str]:
        return self.table.column(self.index(role))

    def counts(self, role: str) -> list[int | None]:
        return self.cells.counts(self.index(role))

    def amounts(
        self, role: str, units: Mapping[str, int], needs_unit: bool = True
    ) -> list[Amount | None]:
        """A column without a unit is an error or, unless `needs_unit`, empty."""
        column, edited = self.columns.get(role), self.columns.get(f"{role}_edited")
        has_units = column and (column.unit or self.cells.has_units(column.index))
        column = column if has_units else edited or column
        titled = (unit_name(u) for line in self.table.title for u in _TITLE_UNIT.findall(line))
        unit = (column and column.unit) or next((u for u in titled if u in units), None)
        # Old versions give the unit once: `Total Time (ns), Instances, Average, Minimum, Maximum`.
        if not unit and label_of(self.columns, "mean") == "average" and "total" in self.columns:
            unit = self.columns["total"].unit
        index = column.index if column and (unit or has_units or needs_unit) else None
        return self.cells.amounts(index, units, unit)

    def warn(self, code: WarningCode, message: str) -> None:
        self._notices.append(Notice(code, f"{self.table.place()}: {message}"))

    def warn_of_rounding(self, rows: int) -> None:
        if rows:
            self.warn(
                "times-rounded",
                f"the unit is so coarse that times in {rows:,} of {len(self.table.rows):,} rows "
                "were rounded to zero. `nsys stats --timeunit nsec` keeps them.",
            )

    def notices(self, names: Sequence[str], when_clipped: str) -> list[Notice]:
        """All warnings. Ask last, once the columns have been read."""
        if clipped := sum(map(is_clipped, names)):
            self.warn(
                "names-clipped",
                f"{clipped:,} of {len(names):,} names are cut short, so different {when_clipped}. "
                "`nsys stats --format csv` keeps whole names.",
            )
        self._notices += self.cells.notices()
        if self.table.cut_short:
            rows = len(self.table.rows)
            self.warn("truncated", f"the file ends inside this table, after {rows:,} rows.")
        names = [*names, *self.texts("range")]
        return self._notices + undecodable_notices(self.table.file_name, names)


def is_clipped(name: str) -> bool:
    """A lone U+FFFD at the end is cp1252's ellipsis, and one before a `c` is Shift-JIS's."""
    return name.count("\ufffd") < 2 and kernel_names.is_clipped(name.replace("\ufffdc", "…"))


def _without_sums(table: TextTable, columns: Columns) -> TextTable:
    """Leaves out the rows in which someone has added up the others, and those without a name."""
    kept, nameless = [], []
    for index, row in enumerate(table.rows):
        name = row[columns["name"].index]
        is_last = 0 < index == len(table.rows) - 1
        if not name:
            is_labelled = any(map(SUM_LABEL.fullmatch, row))
            if not is_labelled and not (is_last and _counts_all_calls(table, columns)):
                nameless.append(table.lines[index])
        # A range may well be called "total", but it has its statistics.
        elif not SUM_LABEL.fullmatch(name) or not (
            any(not row[columns[role].index] for role in ("mean", "calls") if role in columns)
            or (is_last and index > 1 and _counts_all_calls(table, columns))
        ):
            kept.append(index)
    return replace(table.select(kept), bad_lines=table.bad_lines + nameless)


def _counts_all_calls(table: TextTable, columns: Columns) -> bool:
    """Whether the last row counts as many calls as all others together."""
    *others, last = ColumnReader(table, columns, ()).counts("calls")
    return last is None or last == sum(count or 0 for count in others)


def read_rows(table: TextTable, columns: Columns, is_sizes: bool) -> ReportData:
    if "name" not in columns:
        raise MalformedError(f"{table.place()}: the Nsight Systems table has no 'Name' column.")
    reader = ColumnReader(_without_sums(table, columns), columns, ("share", *TIMES))
    names, calls = reader.texts("name"), reader.counts("calls")
    is_exact = is_converted(columns)
    if is_exact and table.sheet is None:  # Our CSV has a ' before a name that looks like a formula.
        names = [re.sub(r"^'(?=[-=+@'\t\r])", "", name) for name in names]
    rows = [TimeSummary(name=name, calls=count) for name, count in zip(names, calls, strict=True)]

    if is_sizes:
        totals = reader.amounts("total" if "total" in columns else "size", SIZE_UNITS)
        for row, size in zip(rows, totals, strict=True):
            row.size_bytes = size.value if size and (size.value or size.resolution <= 1) else None
    else:
        times = {role: reader.amounts(role, TIME_UNITS) for role in TIMES}
        totals = times["total"]
        reader.warn_of_rounding(_fill_times(rows, times, is_exact))
        _check_and_complete(rows, times, reader)
        _check_shares(rows, reader)
    content = _with_other_columns(rows, reader)
    content.resolutions = [max(round(t.resolution), 1) if t and not is_exact else 1 for t in totals]
    headings = [table.header[columns[role].index] for role in ("name", "total") if role in columns]
    if len(headings) == 2 and min(map(table.header.count, headings)) > 1:
        reader.warn(
            "report-not-read",
            "tables lie side by side, and only the leftmost is read. "
            "Give each a sheet or a file of its own.",
        )
    content.notices = reader.notices(names, "rows can look alike")
    return content


def _fill_times(rows: Sequence[TimeSummary], times: _Times, is_exact: bool) -> int:
    """Returns how many rows have a time that a coarse unit rounded to zero. It stays unknown."""
    resolutions = (amount.resolution for column in times.values() for amount in column if amount)
    is_coarse = not is_exact and min(resolutions, default=1) > 1.5
    rounded_rows = set()
    for role, amounts in times.items():
        for index, (row, amount) in enumerate(zip(rows, amounts, strict=True)):
            is_lost = is_coarse and amount and not amount.value and amount.resolution > 0
            if is_lost and role != "stddev":
                rounded_rows.add(index)
            if amount and (not is_lost or role == "total"):
                setattr(row, f"{role}_ns", amount.value)
            elif is_lost and role == "stddev" and row.calls == 1:
                row.stddev_ns = 0
    return len(rounded_rows)


def _check_and_complete(rows: Sequence[TimeSummary], times: _Times, reader: ColumnReader) -> None:
    """Checks total = calls × mean, and fills in one of the three from the other two."""
    cells, columns = reader.cells, reader.columns
    contradicted = []
    for index, row in enumerate(rows):
        total, mean, calls = times["total"][index], times["mean"][index], row.calls
        for role, value in (("total", total), ("calls", calls)):
            if value is None and not is_converted(columns):
                cells.flag(index, reader.index(role), "the cell has no value")
        if total and mean and calls:
            slack = total.resolution + calls * max(mean.resolution, 1) + total.value / 100
            if abs(total.exact - calls * mean.exact) > slack:
                contradicted.append(index)
        if total is None and calls and mean and mean.value:
            row.total_ns = round(calls * mean.exact) if calls * mean.exact < 2**62 else None
            cells.add_outcome(index, reader.index("total"), "calls times mean stands in for it")
        elif calls is None and total and mean and mean.value and "calls" in columns:
            estimate = total.exact / mean.exact
            if total.resolution + estimate * mean.resolution < mean.exact:
                row.calls = round(estimate)
                cells.add_outcome(index, reader.index("calls"), "total over mean stands in for it")
        if row.mean_ns is None and row.total_ns and calls:
            row.mean_ns = round(row.total_ns / calls)
            cells.add_outcome(index, reader.index("mean"), "total over calls stands in for it")

    if len(contradicted) * 2 > max(len(rows), 2):
        place = cells.table.cell_place(contradicted[0], reader.index("total") or 0)
        raise MalformedError(
            f"{place}: in most rows the total is not the calls times the mean. A unit is wrong, "
            "columns have moved, or a spreadsheet has changed the decimal marks; use the file as "
            "nsys wrote it."
        )
    for index in contradicted:
        cause = "the total is not the calls times the mean, so one of the three is wrong"
        cells.flag(index, reader.index("total"), cause)
    if rows and all(row.total_ns is None for row in rows) and not is_converted(columns):
        cause = "can be read" if any(label_of(columns, role) for role in TIMES) else "is there"
        raise MalformedError(
            f"{cells.table.place()}: no total time {cause}. A time needs a known unit, such as "
            "'3.5 ms' or a header 'Total Time (ms)'."
        )


def _check_shares(rows: Sequence[TimeSummary], reader: ColumnReader) -> None:
    """Warns unless the shares add up to 100%. The rows of an excerpt keep their shares."""
    cells, column = reader.cells, reader.columns.get("share")
    written = cells.percentages(reader.index("share"))
    known = [share for share in written if share is not None]
    if column is None or not known:
        return
    # A spreadsheet holds 13.8% as 0.138, and keeps the header.
    is_bare = not cells.has_units(column.index)
    is_fraction = is_bare and (_WHOLE if column.unit else 0) <= sum(known) <= 2 - _WHOLE
    shares = [None if share is None else share / (1 if is_fraction else 100) for share in written]

    # With a decimal comma nsys drops the fraction, so a whole table's shares can add up to 80%.
    # The largest row is hurt least by rounding, and its share shows how much the table covers.
    slack = 0.01 if not is_fraction and all(share.is_integer() for share in known) else 0.001
    total = sum(row.total_ns or 0 for row in rows)
    pairs = zip(rows, shares, strict=True)
    largest, share = max((row.total_ns or 0, share) for row, share in pairs if share is not None)
    covered = sum(share or 0 for share in shares)
    if covered > _TOO_MUCH and largest and (share - slack) * total / largest > _TOO_MUCH:
        reader.warn(
            "rows-overlap",
            f"the shares add up to {format_share(covered)}, so rows are repeated or come from "
            "several captures. Sums count all of them.",
        )
    elif covered < _WHOLE and largest and (share + slack) * total / largest < _WHOLE:
        for row, own_share in zip(rows, shares, strict=True):
            row.share = own_share
        reader.warn(
            "partial-table",
            f"the shares of {counted(len(rows), 'row')} add up to {format_share(covered)}, "
            "so the table is an excerpt. Shares are the file's own; sums cover only these rows.",
        )


def _with_other_columns(rows: list[TimeSummary], reader: ColumnReader) -> ReportData:
    content, columns = ReportData(rows=rows), reader.columns
    content.extra = {role: reader.texts(role) for role in ("category", "range") if role in columns}
    for role in ("grid", "block"):
        for row, text in zip(rows, reader.texts(role), strict=True):
            setattr(row, role, tuple(map(int, re.findall(r"[0-9]{1,10}", text))) or None)
    content.range_totals = [t and t.value for t in reader.amounts("range_total", TIME_UNITS)]
    if (column := columns.get("size")) and (column.unit or column.label == "bytes"):
        sizes = reader.cells.values(column.index, SIZE_UNITS, column.unit or "b")
        for row, size in zip(rows, sizes, strict=True):
            row.size_bytes = size
    return content
