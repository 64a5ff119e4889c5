"""What `torch.utils.benchmark` prints: the tables of `Compare`, and single measurements."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice

from tensorboard_multiprof.model import Notice, Timing
from tensorboard_multiprof.readers.python.printed.text import (
    Line,
    bad_line_notices,
    following,
    nanoseconds,
)
from tensorboard_multiprof.readers.tables.lines import Lines
from tensorboard_multiprof.readers.tables.text import distinct_name

_TITLE = re.compile(r"\s*\[-* (?P<label>.*) -*\]\s*$")
_THREADS = re.compile(r"\s*(\d{1,6}) threads: ?-*\s*$")
_FOOTER = re.compile(r"\s*Times are in \w+ \((\S{1,3})\)")
_CELL = re.compile(r"(?P<time>[\d.,]{1,24})(?:\s*\(! (?P<percent>\d{1,6})%\))?")
_ENVIRONMENT = re.compile(r"\((.+?)\) {2,}(\S.*)")
_MEASUREMENT = re.compile(r"[^\"'`]*<\S*Measurement object at 0x\w+>\s*$")
_MEDIAN = re.compile(r"\s*(?:Median: )?(?P<time>[\d.,]+ \w{1,2})\s*$")
_QUARTILES = re.compile(r"\s*IQR:\s+([\d.,]+) (\w{1,2}) \(([\d.,]+) to ([\d.,]+)\)")
_COUNTS = re.compile(r"\s*(?P<samples>\d{1,9}) measurements?, .* (?P<threads>\d{1,6}) threads?")
_LABELLED = re.compile(r"([^(\[{]+?): (.+)")
_SETTING = re.compile(
    r"[\W\d_x]*\d[\W\d_x]*(?:[kmg]i?b?)?|.*(?:[=:] ?[\[(]?\d|\d ?[x×,] ?\d).*"
    r"|(?:size|batch|shape|dim|len|n|bs)[ _]?\d+"
    r"|(?:torch\.)?(?:b?float|fp|bf|int)\d+|cpu|cuda|gpu|forward|backward|fwd|bwd",
    re.I,
)
_CALL = re.compile(r"\w\(")
_LONGEST_MEASUREMENT = 200

_Row = tuple[int, str, list[re.Match[str] | None]]
"""Its number of threads, its name and its cells."""


@dataclass
class _Cell:
    timing: Timing
    row: str
    column: str
    environment: str | None = None


@dataclass
class Measurements:
    notices: list[Notice] = field(default_factory=list)
    lacks_unit: bool = False
    _tables: list[Timing] = field(default_factory=list)
    _singles: dict[str | None, list[_Cell]] = field(default_factory=lambda: defaultdict(list))

    def take(self, lines: Lines, line: Line) -> None:
        if title := _TITLE.match(line.text):
            self._read_table(lines, line, title["label"].strip() or None)
        elif _MEASUREMENT.match(line.text) and (cell := _read_measurement(lines, line)):
            self._singles[cell.timing.benchmark].append(cell)

    def timings(self) -> list[Timing]:
        """A script that prints both has its measurements twice, and the single ones say more."""
        singles = [timing for cells in self._singles.values() for timing in _named(cells)]
        known = {(t.benchmark, t.name, t.size, t.threads) for t in singles}
        return singles + [
            t for t in self._tables if (t.benchmark, t.name, t.size, t.threads) not in known
        ]

    def _read_table(self, lines: Lines, title: Line, label: str | None) -> None:
        body = (line for line in following(lines, title) if line.text.strip())
        header = next(body, None)
        if header is None or not header.text.lstrip().startswith("|"):
            return
        seen: set[str] = set()
        # Not at every bar: in Shift-JIS, a character's second byte can be one.
        columns = [distinct_name(n.strip(), seen) for n in re.split(r"\s\|", f" {header.text}")[1:]]
        rows: list[_Row] = []
        bad_lines, threads, unit = [], 0, None
        for line in body:
            name, *texts = (text.strip() for text in line.text.rsplit("|", len(columns)))
            values = [_CELL.fullmatch(text) for text in texts]
            if heading := _THREADS.match(line.text):
                threads, seen = int(heading[1]), set()
            elif not threads or not texts:
                unit = footer[1] if (footer := _FOOTER.match(line.text)) else None
                break
            elif len(texts) == len(columns) and list(map(bool, texts)) == list(map(bool, values)):
                rows.append((threads, distinct_name(name, seen), values))
            else:
                bad_lines.append(line.number)
        if rows and (unit is None or nanoseconds("1", unit) is None):
            self.lacks_unit = True
        elif rows and unit:
            self._tables += _named(_cells(rows, columns, label, unit))
            self.notices += bad_line_notices(lines.file_name, bad_lines)


def _cells(rows: list[_Row], columns: list[str], label: str | None, unit: str) -> list[_Cell]:
    cells, environment = [], None
    has_environments = _ENVIRONMENT.fullmatch(rows[0][1])
    for threads, name, values in rows:
        if has_environments and (parts := _ENVIRONMENT.fullmatch(name)):
            environment, name = parts.groups()
        for column, value in zip(columns, values, strict=True):
            time = float(nanoseconds(value["time"], unit) or 0) if value else 0
            if value and time:
                timing = Timing(
                    name="", benchmark=label, threads=threads, statistic="median", time_ns=time
                )
                timing.spread_ns = time * int(value["percent"]) / 100 if value["percent"] else None
                cells.append(_Cell(timing, name, column, environment))
    return cells


def _are_settings(names: set[str]) -> bool:
    return all(_SETTING.fullmatch(name[:200]) and not _CALL.search(name) for name in names)


def _named(cells: list[_Cell]) -> list[Timing]:
    """The variants may be the rows or the columns. The other axis looks like sizes or settings."""
    rows, columns = {cell.row for cell in cells}, {cell.column for cell in cells}
    in_rows = not _are_settings(rows) and (len(columns) == 1 or _are_settings(columns))
    for cell in cells:
        timing = cell.timing
        name, size = (cell.row, cell.column) if in_rows else (cell.column, cell.row)
        timing.name, timing.size = name or timing.benchmark or size, size or None
        if cell.environment:
            timing.name += f" ({cell.environment})"
    return [cell.timing for cell in cells]


def _read_measurement(lines: Lines, first: Line) -> _Cell | None:
    above: list[str] = []
    timing = None
    for line in islice(following(lines, first), _LONGEST_MEASUREMENT):
        if _MEASUREMENT.match(line.text):
            break
        if timing is None:
            median = _MEDIAN.match(line.text)
            if median and above and (time := nanoseconds(median["time"])):
                timing = Timing(name="", statistic="median", time_ns=float(time))
            elif line.text.strip():
                above.append(line.text.rstrip())
        elif quartiles := _QUARTILES.match(line.text):
            spread, low, high = (nanoseconds(quartiles[i], quartiles[2]) for i in (1, 3, 4))
            if spread is not None and low is not None and high is not None:
                timing.spread_ns, timing.quartiles_ns = float(spread), (float(low), float(high))
        elif counts := _COUNTS.match(line.text):
            timing.samples, timing.threads = int(counts["samples"]), int(counts["threads"])
            return _titled(timing, above)
    return None


def _titled(timing: Timing, above: list[str]) -> _Cell:
    """Above the time stand a title or the statement, a description and the setup."""
    setup = next((i for i, text in enumerate(above) if i and text.startswith("setup:")), None)
    title, *rest = above[:setup]
    if title.startswith("stmt:"):
        title = "; ".join(text.strip() for text in rest if text.startswith(" ")) or title
        rest = [text for text in rest if not text.startswith(" ")]
    elif labelled := _LABELLED.fullmatch(title.strip()):
        timing.benchmark, title = labelled.groups()
    return _Cell(timing, title.strip(), rest[0].strip() if rest else "")
