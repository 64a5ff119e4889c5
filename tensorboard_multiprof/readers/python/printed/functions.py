"""What pstats prints: the table of functions, and the lists of callers and callees."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tensorboard_multiprof.model import Caller, Notice, PythonFunction, Summaries
from tensorboard_multiprof.readers.python.printed.text import (
    Line,
    bad_line_notices,
    following,
    line_at,
    nanoseconds,
)
from tensorboard_multiprof.readers.tables.lines import Lines
from tensorboard_multiprof.readers.tables.text import distinct_name

_HEADER = re.compile(r"\s*ncalls\s+tottime\s+percall\s+cumtime\s+percall\s+filename", re.I)
_EDGE_HEADER = re.compile(r"\s*ncalls\s+tottime\s+cumtime\s*$", re.I)
_CALLS = r"(?P<calls>\d{1,15})(?:/(?P<primitive>\d{1,15}))?"
_TIME = r"-?\d{1,9}[.,]\d{1,9}"
_ROW = re.compile(
    rf"\s*{_CALLS}\s+(?P<own>{_TIME})\s+(?:{_TIME}\s+)?(?P<total>{_TIME})\s+(?:{_TIME}\s+)?"
    r"(?P<function>\S.*)"
)
_EDGE = re.compile(rf"\s*{_CALLS}\s+(?P<own>{_TIME})\s+(?P<total>{_TIME})\s+(?P<function>\S.*)")
_ARROW = re.compile(r"(?<=[\s)}])(<-|->)(?=\s|$)")
_PLACE = re.compile(r"(?P<file>.*):(?P<line>\d{1,9})\((?P<name>.*)\)")
_TOTALS = re.compile(
    rf"(?P<calls>\d{{1,15}}) function calls.* in (?P<time>{_TIME}) (?:CPU )?seconds"
)
_REDUCED = re.compile(r"List reduced from (\d{1,15}) to (\d{1,15})")
_LINES_ABOVE = 60
_MAX_BAD_LINES = 3


Edges = dict[tuple[str, str], Caller]
"""By the texts that name the caller and the callee."""


@dataclass
class FunctionTable:
    functions: dict[str, PythonFunction] = field(default_factory=dict)
    """By the text that names them."""
    totals: str | None = None
    """The line of totals, which is the same in two printings of one profile."""
    total_ns: int | None = None
    total_calls: int = 0
    recorded: int = 0
    """How many functions there were before the list was reduced."""
    edges: Edges = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    def merge(self, other: FunctionTable) -> bool:
        """Take the rows of the same recording, printed again in another order."""
        if self.totals is None or self.totals != other.totals:
            return False
        self.functions |= other.functions
        self.notices += other.notices
        return True


def fill(table: FunctionTable, summaries: Summaries, file_name: str) -> list[Notice]:
    places = {text: place for place, text in enumerate(table.functions)}
    for (caller, callee), edge in table.edges.items():
        if caller in places and callee in places:
            edge.function = places[caller]
            table.functions[callee].callers.append(edge)
    summaries.functions, summaries.functions_ns = list(table.functions.values()), table.total_ns
    notices = list(table.notices)
    if table.recorded > len(table.functions):
        message = f"the text lists {len(table.functions):,} of {table.recorded:,} functions."
        notices.append(Notice("partial-table", f"{file_name}: {message}"))
    if any(function.self_ns == 0 for function in summaries.functions):
        message = "printed times are rounded to 1 ms, so short ones read 0. A .prof is exact."
        notices.append(Notice("times-rounded", f"{file_name}: {message}"))
    return notices


def _seconds(text: str) -> int:
    return round(nanoseconds(text, "s") or 0)  # `profile` can print a time below zero.


def _function(row: re.Match[str]) -> PythonFunction | None:
    text = row["function"].strip()
    function = PythonFunction(
        name=f"<{text[1:-1]}>",  # As a .prof names a built-in.
        calls=int(row["calls"]),
        primitive_calls=int(row["primitive"] or row["calls"]),
        self_ns=_seconds(row["own"]),
        total_ns=_seconds(row["total"]),
    )
    if text.startswith("{") and text.endswith("}"):
        return function
    place = _PLACE.fullmatch(text)
    if place is None:
        return None
    function.name, function.file, function.line = place["name"], place["file"], int(place["line"])
    return function


def _read_preamble(lines: Lines, header: Line, table: FunctionTable) -> int | None:
    """Returns how many rows it announces."""
    listed = None
    for number in range(header.number - 1, header.number - _LINES_ABOVE, -1):
        line = line_at(lines, number)
        if line is None or line.rank_prefix != header.rank_prefix:
            continue
        if _HEADER.match(line.text):
            break
        if reduced := _REDUCED.search(line.text):
            table.recorded = int(reduced[1])
            listed = int(reduced[2]) if listed is None else listed
        elif totals := _TOTALS.search(line.text):
            table.totals, table.total_ns = (
                f"{header.rank_prefix}{totals[0]}",
                _seconds(totals["time"]),
            )
            table.total_calls = int(totals["calls"])
            break
    return listed


def read_table(lines: Lines, header: Line) -> FunctionTable | None:
    if not _HEADER.match(header.text):
        return None
    table = FunctionTable()
    listed = _read_preamble(lines, header, table)
    bad_lines: list[int] = []
    since_last_row: list[int] = []
    seen: set[str] = set()
    rows, ends_in_row = 0, False
    for line in following(lines, header):
        if not line.text.strip():
            continue
        if "ncalls" in line.text or _TOTALS.search(line.text) or _ARROW.search(line.text):
            break
        row = _ROW.match(line.text)
        function = _function(row) if row else None
        if row is None or function is None:
            ends_in_row = lines.is_unterminated(line.number) and line.text.lstrip()[0].isdigit()
            since_last_row.append(line.number)
            if len(since_last_row) > _MAX_BAD_LINES:
                break
            continue
        bad_lines += since_last_row
        since_last_row = []
        rows += 1
        # strip_dirs() merges functions that come to look alike, so a repeat is a second printing.
        table.functions[distinct_name(row["function"].strip(), seen)] = function
    table.notices = bad_line_notices(lines.file_name, bad_lines)
    if ends_in_row or (listed is not None and rows + len(bad_lines) < listed):
        message = f"{lines.file_name}: the table of functions ends early, after {rows:,} rows."
        table.notices.append(Notice("truncated", message))
    elif listed is None and sum(f.calls for f in table.functions.values()) < table.total_calls:
        message = f"{lines.file_name}: the rows hold fewer calls than the text's total."
        table.notices.append(Notice("partial-table", message))
    return table if table.functions else None


def read_edges(lines: Lines, header: Line, edges: Edges) -> None:
    """The output of `print_callers` or `print_callees`."""
    if not _EDGE_HEADER.match(header.text):
        return
    subject = arrow = None
    for line in following(lines, header):
        parts = _ARROW.split(line.text, maxsplit=1)
        if len(parts) == 3:
            subject, arrow = parts[0].strip(), parts[1]
        edge = _EDGE.match(parts[-1])
        if edge and subject:
            other = edge["function"].strip()
            edges[(other, subject) if arrow == "<-" else (subject, other)] = Caller(
                function=0,
                calls=int(edge["calls"]),
                self_ns=_seconds(edge["own"]),
                total_ns=_seconds(edge["total"]),
            )
        elif len(parts) != 3:
            return
