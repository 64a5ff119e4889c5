"""The text of `key_averages().table()`, and the table of events in a bottleneck report.

Cells are told by their form rather than their place, since long ones push the others aside and
editors squeeze the spaces.
"""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

import msgspec

from tensorboard_multiprof.common.units import counted, format_share
from tensorboard_multiprof.model import Notice, OperatorSummary, Summaries, TimeSummary, WarningCode
from tensorboard_multiprof.readers.python.printed.text import (
    Line,
    bad_line_notices,
    count_of,
    following,
    line_at,
    nanoseconds,
    number_of,
)
from tensorboard_multiprof.readers.tables.lines import Lines
from tensorboard_multiprof.readers.tables.splitting import SEPARATORS, split_delimited, split_wide

_DEVICE = r"(?!CPU)(?:CUDA|XPU|MTIA|HPU|NPU|MLU|MUSA|MPS|HIP|PRIVATEUSEONE)"
_ANY = rf"(?:CPU|{_DEVICE})"
_NUMBER = r"\d[\d.,]{0,24}"
_TIME = rf"-?{_NUMBER} ?[nuµμm]?s"
_SHARE = rf"-?{_NUMBER} ?%?|nan%?|inf%?"
_MEMORY = rf"-?{_NUMBER} ?[kmgt]?b"
# The role of a column, its labels and the form of its cells. Longer labels come first.
_COLUMNS = (
    ("", rf"(?:Self {_ANY}(?: total)?|{_ANY} total) %", _SHARE),
    ("", rf"(?:Self )?{_ANY} Mem", _MEMORY),
    ("host_self_ns", r"Self CPU(?: total)?", _TIME),
    ("host_total_ns", r"CPU total", _TIME),
    ("device_self_ns", rf"Self {_DEVICE}", _TIME),
    ("device_total_ns", rf"{_DEVICE} total", _TIME),
    ("", rf"{_ANY} time(?: avg)?", _TIME),
    ("calls", r"(?:# of |Number of )?Calls", r"\d[\d,]{0,18}"),
    ("", r"Node ID", r"-?\d+"),
)
_LABELS = [(role, re.compile(rf" ?(?:{label})(?= |$)", re.I), c) for role, label, c in _COLUMNS]
_NAME = re.compile(r"Name(?P<overload> Overload Name)?", re.I)
_FLOPS_LABEL = re.compile(r"Total ([KMGTP]?)FLOPs", re.I)  # Without "Total" it is a rate.
_SHAPES = re.compile(r"\s*(\[(?:, ?|[-\[\]\d])*)")
_FLOPS = re.compile(rf"\s*({_NUMBER})(?!\S)")
_TIMES = ("host_self_ns", "host_total_ns", "device_self_ns", "device_total_ns")
_RULE = re.compile(r"[\s:+]*-{3}[-\s:+]*")
_FOOTER = re.compile(r"\s*(?:Self )?(?P<side>[A-Z]+) time total:(?P<time>.*)", re.I)
_TOP_EVENTS = re.compile(r"top \d+ events sorted by")
_RUNTIME_CALL = re.compile(r"(?:cuda|cu|hip)[A-Z]\w+")
_TRANSFER = re.compile(r"Mem(?:cpy|set) ")
_DEVICE_RANGE = re.compile(
    r"ProfilerStep|Optimizer\.|DistributedDataParallel\.|nccl:|FSDP::|\[pl\]|## "
    r"|Torch-Compiled Region"
)
_NO_OPERATOR = "[memory]"
_MAX_BAD_LINES = 20
_UNIT = re.compile(r"[.,]\d{3} ?([nuµμm]?)s\b")
_SECOND_NS = 10**9
_UNIT_NS = {"": _SECOND_NS, "m": 10**6}


@dataclass(frozen=True)
class _Header:
    labels: str
    separator: str | None
    cells: re.Pattern[str]
    has_overloads: bool
    flops_scale: int | None

    @property
    def has_stacks(self) -> bool:
        return "source location" in self.labels

    def row(self, text: str) -> OperatorSummary | None:
        text = _spaced(text, self.separator)
        cells = self.cells.search(text)
        name = text[: cells.start()].strip() if cells else ""
        if cells is None or not name:
            return None
        found = cells.groupdict()
        row = OperatorSummary(
            name=".".join(split_wide(name)) if self.has_overloads else name,
            calls=count_of(found["calls"]),
        )
        for role in found.keys() & _TIMES:
            time = nanoseconds(found[role].removeprefix("-"))
            if time is None:
                return None
            # Ranges that overlap leave a self time below zero.
            setattr(row, role, round(-time if found[role].startswith("-") else time))
        self._read_last_cells(text[cells.end() :], row)
        return row

    def _read_last_cells(self, text: str, row: OperatorSummary) -> None:
        """FLOPs come before the source location in a row, though after it in the header."""
        if "input shapes" in self.labels and (shapes := _SHAPES.match(text)):
            written, text = shapes[1].strip(), text[shapes.end() :]
            is_clipped = written.count("[") > written.count("]")
            row.shapes = None if written == "[]" else written + "…" * is_clipped
        if self.flops_scale and (flops := _FLOPS.match(text)):
            count = (number_of(flops[1]) or Decimal()) * self.flops_scale
            row.flops = round(count) if 0 < count < 2**63 else None


def _spaced(text: str, separator: str | None) -> str:
    """A line that a spreadsheet or Markdown has given separators, with spaces again."""
    return "  ".join(split_delimited(text, separator)) if separator else text


def _read_header(text: str) -> _Header | None:
    separator = next((each for each in SEPARATORS if each in text.strip()), None)
    labels = " ".join(_spaced(text, separator).split())
    name = _NAME.match(labels)
    if name is None:
        return None
    position, roles, cells = name.end(), set(), ""
    while known := [(f, m, c) for f, label, c in _LABELS if (m := label.match(labels, position))]:
        role, match, cell = known[0]
        if role in roles:
            return None
        cells += rf"\s+(?P<{role}>{cell})" if role else rf"\s+(?:{cell})"
        roles |= {role} - {""}
        position = match.end()
    if not {"host_total_ns", "calls"} <= roles:
        return None
    flops = _FLOPS_LABEL.search(labels)
    return _Header(
        labels=labels.lower(),
        separator=separator,
        cells=re.compile(rf"(?<=\S){cells}(?!\S)", re.I),
        has_overloads=bool(name["overload"]),
        flops_scale=1000 ** " KMGTP".index(flops[1].upper() or " ") if flops else None,
    )


@dataclass
class OperatorTable:
    labels: str
    rank_prefix: str | None
    rows: list[OperatorSummary] = field(default_factory=list)
    host_ns: int | None = None
    """From the footer, which also covers the rows that were not printed."""
    device_ns: int | None = None
    unit_ns: int = _SECOND_NS
    """The smallest in its rows. With `time_unit`, even the shortest times are in a large one."""
    lists_events: bool = False
    """A row is one call rather than all calls of a name."""
    notices: list[Notice] = field(default_factory=list)

    def merge(self, other: OperatorTable) -> bool:
        """Take the rows of the same recording, printed again in another order."""
        own, others = ((t.labels, t.rank_prefix, t.host_ns, t.device_ns) for t in (self, other))
        if self.host_ns is None or own != others:
            return False
        held = Counter(map(msgspec.structs.astuple, self.rows))
        for row in other.rows:
            held[key := msgspec.structs.astuple(row)] -= 1
            if held[key] < 0:
                self.rows.append(row)
        self.notices += other.notices
        return True


def read_table(lines: Lines, header: Line) -> OperatorTable | None:
    columns = _read_header(header.text)
    if columns is None:
        return None
    table = OperatorTable(columns.labels, header.rank_prefix)
    above = (line_at(lines, header.number - back) for back in range(1, 6))
    table.lists_events = any(line and _TOP_EVENTS.search(line.text) for line in above)
    if not _read_body(lines, header, columns, table):
        message = (
            f"{lines.file_name}: the table of operators lacks its end, so rows may be missing "
            f"after the first {len(table.rows):,}."
        )
        table.notices.append(Notice("truncated", message))
    return table if table.rows else None


def _read_body(lines: Lines, header: Line, columns: _Header, table: OperatorTable) -> bool:
    """Returns whether the table has its end."""
    bad_lines: list[int] = []
    since_last_row: list[int] = []
    is_closed = False
    for line in following(lines, header):
        text = _spaced(line.text, columns.separator)
        if not text.strip():
            continue
        if _RULE.fullmatch(text):
            is_closed = bool(table.rows)
        elif footer := _FOOTER.match(text):
            is_closed, time = True, nanoseconds(footer["time"])
            total = "host_ns" if footer["side"].upper() == "CPU" else "device_ns"
            if time is not None and getattr(table, total) is None:
                setattr(table, total, round(time))
        elif is_closed or _read_header(line.text):
            break
        elif row := columns.row(line.text):
            # The last number of a file may have lost digits. Whole rows end in spaces.
            if not lines.is_unterminated(line.number) or line.text.endswith((" ", "|")):
                table.rows.append(row)
                units = [_UNIT_NS.get(prefix, 1000) for prefix in _UNIT.findall(text)]
                table.unit_ns = min(table.unit_ns, min(units, default=1000))
            bad_lines += since_last_row
            since_last_row = []
        elif not columns.has_stacks or re.search(r"\d%\s", text):
            since_last_row.append(line.number)
            if len(since_last_row) > _MAX_BAD_LINES:
                break
    table.notices = bad_line_notices(lines.file_name, bad_lines + since_last_row * is_closed)
    return is_closed


def _rounding(time_ns: int) -> int:
    """The most that printing three decimals of us, ms or s changes a time."""
    return 500_000 if abs(time_ns) >= 10**9 else 500 if abs(time_ns) >= 10**6 else 1


def _excess(times: list[int], whole_ns: int | None, unit_ns: int) -> int:
    """By how much the times exceed the whole or, below zero, fall short. 0 within rounding."""
    if whole_ns is None:
        return 0
    difference = sum(times) - whole_ns
    rounding = sum(_rounding(max(abs(time), unit_ns)) for time in [*times, whole_ns])
    return difference if abs(difference) > rounding else 0


def _timed(row: OperatorSummary, total_ns: int | None, whole_ns: int | None = None) -> TimeSummary:
    return TimeSummary(
        name=row.name,
        calls=row.calls,
        total_ns=total_ns,
        mean_ns=round(total_ns / row.calls) if total_ns is not None and row.calls else None,
        share=total_ns / whole_ns if total_ns is not None and whole_ns else None,
    )


def _is_on_device(row: OperatorSummary) -> bool:
    return bool(row.device_self_ns) and not row.host_total_ns


def fill(table: OperatorTable, summaries: Summaries, file_name: str) -> list[Notice]:
    """Sort the rows into operators, runtime calls, kernels and transfers.

    A kernel's time is also its operator's, and a range has a second row for the device. In one
    table they would count twice.
    """
    host = [row for row in table.rows if not _is_on_device(row) and row.name != _NO_OPERATOR]
    host_names = {row.name for row in host}
    work = [
        row
        for row in filter(_is_on_device, table.rows)
        if row.name not in host_names and not _DEVICE_RANGE.match(row.name)
    ]
    if not any(row.device_total_ns for row in table.rows):
        for row in host:  # Old versions print these columns on a CPU too.
            row.device_total_ns = row.device_self_ns = None
    host_times = [row.host_self_ns or 0 for row in host]
    device_times = [row.device_self_ns or 0 for row in work or host]
    has_device_self = any(row.device_self_ns is not None for row in table.rows)
    host_excess = _excess(host_times, table.host_ns, table.unit_ns)
    device_excess = _excess(device_times, table.device_ns, table.unit_ns) if has_device_self else 0

    whole_ns = table.device_ns if device_excess else None
    timed = [_timed(row, row.device_self_ns, whole_ns) for row in work]
    calls = [row for row in host if _RUNTIME_CALL.fullmatch(row.name)]
    summaries.operators = [row for row in host if not _RUNTIME_CALL.fullmatch(row.name)] or None
    summaries.runtime = [_timed(row, row.host_total_ns) for row in calls] or None
    summaries.kernels = [row for row in timed if not _TRANSFER.match(row.name)] or None
    summaries.transfers = [row for row in timed if _TRANSFER.match(row.name)] or None

    covered = [
        f"{format_share(max(0, 1 + excess / whole))} of the {side} time"
        for side, excess, whole in (
            ("host", host_excess, table.host_ns),
            ("device", device_excess, table.device_ns),
        )
        if whole and excess < 0
    ]
    causes = _causes(table, covered, has_ranges=bool(work) and device_excess > 0)
    return table.notices + [Notice(code, f"{file_name}: {cause}") for code, cause in causes.items()]


def _causes(table: OperatorTable, covered: list[str], has_ranges: bool) -> dict[WarningCode, str]:
    causes: dict[WarningCode, str] = {}
    if table.lists_events:
        causes["partial-table"] = (
            f"the report lists only the {counted(len(table.rows), 'longest call')}, so an "
            "operator's row leaves out its shorter calls."
        )
    elif covered:
        causes["partial-table"] = (
            f"with its {counted(len(table.rows), 'row')}, the table covers "
            f"{' and '.join(covered)}. Print it with `row_limit=-1` to keep them all."
        )
    elif table.host_ns is None and not table.notices:
        causes["partial-table"] = "without its line of totals, the table may be only the top rows."
    if table.unit_ns == _SECOND_NS and any(row.host_self_ns == 0 for row in table.rows):
        causes["times-rounded"] = (
            "printed in seconds, times are rounded to 1 ms and short ones read 0. "
            "Leave out `time_unit` to keep them."
        )
    if has_ranges:
        causes["rows-overlap"] = (
            "the device's rows exceed its total, so some of those listed as kernels are "
            "record_function ranges around the others."
        )
    if clipped := sum(row.name.endswith("...") for row in table.rows):
        causes["names-clipped"] = (
            f"{clipped:,} of {len(table.rows):,} names are cut short, and operators that come to "
            "look alike count as one. `max_name_column_width=None` keeps whole names."
        )
    return causes
