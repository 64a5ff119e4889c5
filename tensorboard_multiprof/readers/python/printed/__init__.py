"""Saved terminal output: pstats, torch's profiler and benchmark tables, bottleneck and timeit.

One text may hold several of them. Its first table of functions, its first table of operators and
all its timings make one profile; later tables make further ones.
"""

from __future__ import annotations

import re
from itertools import zip_longest

from tensorboard_multiprof.errors import LimitError, MalformedError
from tensorboard_multiprof.model import Notice, Profile
from tensorboard_multiprof.readers.base import Format, InputFile, Inputs, Piece, ReadContext
from tensorboard_multiprof.readers.python.printed import (
    functions,
    operators,
    timeit,
    torch_benchmark,
)
from tensorboard_multiprof.readers.python.printed.text import line_at
from tensorboard_multiprof.readers.tables.lines import open_sheets
from tensorboard_multiprof.readers.tables.text import (
    decode,
    is_text,
    matches_past_head,
    undecodable_notices,
)

_FORMAT = "printed"
_SEARCHED_BYTES = 8 << 20
"""How far from each end of a long text a first sign is looked for."""
_SIGNATURES = (
    re.compile(r"ncalls\W{1,20}tottime"),
    re.compile(r"CPU\W{1,2}total\W"),
    re.compile(r"per\W{1,2}loop"),
    re.compile(r"threads:\W{0,2}-"),
    re.compile(r"Measurement\W{1,2}object"),
)
# Source code and notebooks quote such output, but are not recordings.
_QUOTING_FILES = (".py", ".pyi", ".ipynb", ".rst", ".html", ".js")
_BOTTLENECK = re.compile(r"\s*(?:cProfile output|autograd profiler output \(\w+ mode\))\s*$")
_VERSIONS = re.compile(
    r"(?:Running with )?(PyTorch|Python) (\d\S{0,40}) (?:DEBUG|compiled|not|and)"
)
_KEYWORDS = (
    *(b"ncalls", b"cpu total"),  # pstats, and torch's profiler
    *(b"timeit", b"per loop", b"[-", b"[ ", b"measurement object at"),  # timeit, torch's benchmark
    *(b"cprofile output", b"compiled w/", b"running with python"),  # bottleneck
)
_NO_UNIT = "a table of torch.utils.benchmark lacks its last line, `Times are in …`, and so its unit"
_ONLY_CALLERS = (
    "the text lists callers or callees without the table of functions, which `print_stats()` prints"
)


def _scan(file: InputFile, context: ReadContext) -> tuple[list[Profile], str | None]:
    """The text's profiles, and what is wrong with any output that gave none."""
    function_tables: list[functions.FunctionTable] = []
    operator_tables: list[operators.OperatorTable] = []
    early_edges: functions.Edges = {}  # Printed before any table of functions.
    transcript, measurements = timeit.Transcript(), torch_benchmark.Measurements()
    is_bottleneck, versions = False, {}
    for lines in open_sheets(file, _KEYWORDS, context):
        while lines.seek() is not None and (line := line_at(lines, lines.number)):
            if table := functions.read_table(lines, line):
                if not (function_tables and function_tables[-1].merge(table)):
                    table.edges = {} if function_tables else early_edges
                    function_tables.append(table)
            elif rows := operators.read_table(lines, line):
                if not (operator_tables and operator_tables[-1].merge(rows)):
                    operator_tables.append(rows)
            elif _BOTTLENECK.match(line.text):
                is_bottleneck = True
            elif version := _VERSIONS.match(line.text):
                versions[version[1]] = version[2]
            else:
                edges = function_tables[-1].edges if function_tables else early_edges
                functions.read_edges(lines, line, edges)
                transcript.take(lines, line)
                measurements.take(lines, line)
            lines.number += 1

    profiles = []
    for table, rows in zip_longest(function_tables, operator_tables):
        profiles.append(profile := Profile(source="torch" if rows else "cprofile"))
        if table:
            profile.warnings += functions.fill(table, profile.summaries, file.name)
        if rows:
            profile.warnings += operators.fill(rows, profile.summaries, file.name)
    timings, notices = transcript.finish(file.name)
    if timings := timings + measurements.timings():
        profiles = profiles or [Profile(source="benchmark")]
        profiles[0].summaries.timings = timings
        profiles[0].warnings += notices + measurements.notices
    for profile in profiles if is_bottleneck else ():
        profile.source, profile.facts.labels = "bottleneck", versions
    return profiles, _NO_UNIT if measurements.lacks_unit else _ONLY_CALLERS if early_edges else None


def _has_signature(file: InputFile, head: bytes) -> bool:
    if file.name.lower().endswith(_QUOTING_FILES) or not is_text(head):
        return False
    text = decode(head)
    if any(sign.search(text) for sign in _SIGNATURES):
        return True
    return matches_past_head(file, head, _SIGNATURES, _SEARCHED_BYTES)


def _recognise(file: InputFile, head: bytes) -> list[Piece]:
    if not _has_signature(file, head):
        return []
    try:
        profiles, problem = _scan(file, ReadContext())
    except LimitError:
        # Reading says which limit, and succeeds once it is raised.
        return [Piece(format=_FORMAT, file_name=file.name)]
    if problem and not profiles:
        source = "benchmark" if problem == _NO_UNIT else "cprofile"
        problem = f"{file.name}: {problem}."
        return [Piece(format=_FORMAT, file_name=file.name, source=source, problem=problem)]
    return [
        Piece(format=_FORMAT, file_name=file.name, source=profile.source, part=part)
        for part, profile in enumerate(profiles)
    ]


def _read(inputs: Inputs, context: ReadContext) -> Profile:
    file, piece = inputs[0]
    profiles, problem = _scan(file, context)
    if piece.part >= len(profiles):
        raise MalformedError(f"{file.name}: {problem or 'the text holds no table of a profiler'}.")
    profile = profiles[piece.part]
    if piece.part == 0 and problem == _NO_UNIT:
        profile.warnings.append(Notice("truncated", f"{file.name}: {problem}. It is left out."))
    summaries = profile.summaries
    named = (summaries.functions, summaries.operators, summaries.kernels, summaries.timings)
    names = [row.name for rows in named for row in rows or []]
    files = [function.file for function in summaries.functions or []]
    cases = [text for each in summaries.timings or [] for text in (each.size, each.benchmark)]
    profile.warnings += undecodable_notices(file.name, [*names, *files, *cases])
    return profile


FORMATS = (Format(_FORMAT, "text", _recognise, _read),)
