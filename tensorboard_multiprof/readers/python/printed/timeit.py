"""A transcript with `%timeit`, `%%timeit` or `python -m timeit` in it."""

from __future__ import annotations

import getopt
import re
import shlex
from itertools import islice, takewhile

from tensorboard_multiprof.model import Notice, Timing
from tensorboard_multiprof.readers.python.printed.text import Line, count_of, following, nanoseconds
from tensorboard_multiprof.readers.tables.lines import Lines

_PART = r"\d[\d.,]{0,20}(?:e[-+]\d\d)? ?[^\s\d)]{1,7}"
_TIME = rf"{_PART}(?: {_PART}){{0,2}}"  # Past a minute it reads `1min 3s`.
_PLUS_MINUS = r"(?:Â?±|\+/?-|\?|\ufffd\}?)"  # Also as cp1252 and Shift-JIS leave it.
_LEAD = r"""(?P<lead>[^"'`]{0,200}?)(?<![\d.,])"""
_MEAN = re.compile(
    rf"{_LEAD}(?P<time>{_TIME}) {_PLUS_MINUS} (?P<spread>{_TIME}) per loop "
    rf"\(mean {_PLUS_MINUS} std\. dev\. of (?P<runs>\d[\d,]{{0,12}}) runs?, [\d,]+ loops? each\)>?$"
)
_BEST = re.compile(
    rf"{_LEAD}[\d,]+ loops?, best of (?P<runs>\d{{1,9}}): (?P<time>{_TIME}) per loop>?$"
)
_PROMPT = re.compile(r"\s*(?:In ?\[[\d *]*\]:|>>>|\$ )")
_CONTINUATION = re.compile(r"\s*\.{3,}:? ?")
_MAGIC = re.compile(r"\s*(?:\w+ ?= ?)?(?P<cell>%)?%timeit(?!\S)(?P<rest>.*)")
_OPTIONS = re.compile(r"(?:\s+-(?:[tcqo]*[nrp] ?\d+|[tcqo]*v ?\w+|[tcqo]+)(?!\S))*")
_COMMAND = re.compile(r"\b(?:python[\d.]*|py)(?:\.exe)?(?: -\S+)* -m ?timeit(?!\S)(?P<rest>.*)")
_COMMAND_OPTIONS = "n:u:s:r:tcpv", ["number=", "unit=", "setup=", "repeat=", "process", "verbose"]
_LONGEST_CELL = 50


def _time(text: str) -> float | None:
    parts = [nanoseconds(part) for part in re.findall(_PART, text)]
    return None if None in parts else float(sum(part or 0 for part in parts))


def _result(text: str) -> tuple[Timing, str] | None:
    """The timing, and whatever was printed before it on its line."""
    text = " ".join(text.split())
    match = (_MEAN.match(text) or _BEST.match(text)) if " per loop" in text else None
    time = _time(match["time"]) if match else None
    if match is None or not time:
        return None
    runs = count_of(match["runs"])
    timing = Timing(name="", statistic="best", time_ns=time, samples=runs)
    if match.re is _MEAN:
        # One run has no spread, though IPython prints 0.
        timing.statistic, timing.spread_ns = "mean", _time(match["spread"]) if runs > 1 else None
    return timing, match["lead"]


def _cell_body(lines: Lines, first: Line) -> str:
    body = []
    for line in islice(following(lines, first), _LONGEST_CELL):
        if _PROMPT.match(line.text) or "per loop" in line.text or "slowest run took" in line.text:
            break
        continuation = _CONTINUATION.match(line.text)
        body.append(line.text[continuation.end() if continuation else 0 :])
    return _joined(body)


def _joined(body: list[str]) -> str:
    return "; ".join(filter(None, map(str.strip, body))).replace(":; ", ": ")


def _command_statement(arguments: str) -> str:
    """Empty where the line does not show it, as when the command goes on in the next."""
    words = shlex.shlex(arguments, posix=True, punctuation_chars="|<>&;")
    words.whitespace_split = True
    try:
        own = takewhile(lambda word: word.strip("|<>&;"), words)
        _, body = getopt.getopt(list(own), *_COMMAND_OPTIONS)
    except (ValueError, getopt.GetoptError):
        return ""
    return _joined(body) or "pass"


class Transcript:
    """Pairs results with statements: those of a cell come first, and then their results."""

    def __init__(self) -> None:
        self._timings: list[Timing] = []
        self._statements: list[str] = []
        self._results: list[Timing] = []
        self._unpaired = 0

    def take(self, lines: Lines, line: Line) -> None:
        if found := _result(line.text):
            timing, lead = found
            if "<TimeitResult" not in lead:
                timing.name = lead.strip(" #>:=-")
            elif len(self._results) >= len(self._statements):
                return  # The value of `%timeit -o`, which repeats what it printed.
            self._results.append(timing)
            return
        prompt = _PROMPT.match(line.text)
        start = prompt or _CONTINUATION.match(line.text)
        if magic := _MAGIC.match(line.text, start.end() if start else 0):
            options = _OPTIONS.match(magic["rest"])
            statement = magic["rest"][options.end() if options else 0 :].strip()
            statement = _cell_body(lines, line) if magic["cell"] else statement
        elif command := _COMMAND.search(line.text):
            # The 2 of `2>&1` is no statement.
            statement = _command_statement(command["rest"].replace(" 2>", " >"))
        else:
            return
        if prompt or self._results or not magic:
            self._end_cell()
        self._statements.append(statement)

    def _end_cell(self) -> None:
        statements, results = self._statements, self._results
        for index, timing in enumerate(results):
            if len(statements) == len(results):
                timing.name = statements[index] or timing.name
            elif len(statements) == 1 and statements[0] and not timing.name:
                timing.name = f"{statements[0]} (result {index + 1})"
            if not timing.name:
                self._unpaired += 1
                timing.name = f"result {len(self._timings) + 1}"
            self._timings.append(timing)
        self._statements, self._results = [], []

    def finish(self, file_name: str) -> tuple[list[Timing], list[Notice]]:
        self._end_cell()
        _number_rounds(self._timings)
        if not self._unpaired:
            return self._timings, []
        message = (
            f"{file_name}: the text does not show the statement of {self._unpaired:,} of its "
            "results, so those are numbered. Save the %timeit lines with their output."
        )
        return self._timings, [Notice("unnamed-timings", message)]


def _number_rounds(timings: list[Timing]) -> None:
    """A statement that is timed again most likely has other inputs, and begins a new case."""
    rounds: list[dict[str, Timing]] = [{}]
    for timing in timings:
        if timing.name in rounds[-1]:
            rounds.append({})
        rounds[-1][timing.name] = timing
    if len(rounds) > 1:
        for number, members in enumerate(rounds, 1):
            for timing in members.values():
                timing.benchmark = f"Round {number}"
