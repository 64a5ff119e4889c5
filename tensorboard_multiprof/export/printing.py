"""Results on standard output, in each of the four formats."""

from __future__ import annotations

import shutil
import sys
from bisect import bisect
from collections.abc import Iterable, Iterator

import msgspec
from rich.cells import cell_len, set_cell_size

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.common.terminal import encodable
from tensorboard_multiprof.export.blocks import (
    Block,
    DisplayTable,
    Paragraph,
    Result,
    format_cell,
    heading,
    is_link,
)
from tensorboard_multiprof.export.tables import delimited_text, flatten, sheet_of

_CONTROL = compile_on_use(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_CONTROL_IN_LINE = compile_on_use(rf"(?!\r?\n){_CONTROL.pattern}")
_MARKDOWN_SYNTAX = compile_on_use(r"[\\`*_\[\]<>|&~#@$]")
_NARROWEST_TEXT = 24
_PIPE_WIDTH = 200
_GAP = 2


def escape_controls(text: str) -> str:
    """Text from a file with its control characters escaped, so that it cannot steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def _markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_controls(text))


def _bold(text: str) -> str:
    return f"\x1b[1m{text}\x1b[0m" if sys.stdout.isatty() and sys.platform != "win32" else text


def _terminal_lines(columns: list[list[str]], is_text: list[bool]) -> Iterator[str]:
    """Only text is cut to fit the terminal: a number cut short would be a wrong number."""
    columns = [[encodable(escape_controls(cell), sys.stdout) for cell in each] for each in columns]
    widths = [max(map(cell_len, column)) for column in columns]

    def cut_to(longest: int) -> list[int]:
        return [
            min(w, longest) if may_cut else w for w, may_cut in zip(widths, is_text, strict=True)
        ]

    room = shutil.get_terminal_size((_PIPE_WIDTH, 0)).columns - _GAP * (len(widths) - 1)
    choices = range(_NARROWEST_TEXT + 1, max(widths, default=0) + 1)
    widths = cut_to(_NARROWEST_TEXT + bisect(choices, room, key=lambda n: sum(cut_to(n))))
    rows = list(zip(*columns, strict=True))
    for row in (*rows[:1], ["-" * width for width in widths], *rows[1:]):
        yield (" " * _GAP).join(map(_fitted, row, widths, is_text)).rstrip()


def _fitted(cell: str, width: int, is_text: bool) -> str:
    """rich's own tables would do this too, but take a sixth of a cached command's time."""
    if not is_text:
        return " " * (width - cell_len(cell)) + cell
    is_cut = cell_len(cell) > width
    return set_cell_size(cell, width - is_cut) + "…" * is_cut


def _table_lines(table: DisplayTable, is_markdown: bool, limit: int) -> Iterator[str]:
    rows = [flatten(row) for row in table.rows]
    names = [
        name
        for name in table.columns or dict.fromkeys(name for row in rows for name in row)
        if table.is_verbatim or (not is_link(name) and any(r.get(name) is not None for r in rows))
    ]
    shown = rows[:limit] if limit > 0 else rows
    if table.is_verbatim:
        columns = [[n, *("–" if row[n] is None else str(row[n]) for row in shown)] for n in names]
    else:
        columns = [[heading(n), *(format_cell(n, row.get(n)) for row in shown)] for n in names]
    is_text = [any(isinstance(row.get(name), str) for row in shown) for name in names]
    if table.title:
        yield (
            f"### {_markdown(table.title)}\n"
            if is_markdown
            else _bold(escape_controls(table.title))
        )
    if is_markdown:
        lines = [[_markdown(cell) for cell in line] for line in zip(*columns, strict=True)]
        lines.insert(1, ["---" if is_left else "---:" for is_left in is_text])
        yield from (f"| {' | '.join(line)} |" for line in lines)
    else:
        yield from _terminal_lines(columns, is_text)
    if left_out := len(rows) - len(shown):
        yield "\n" * is_markdown + f"… and {left_out:,} more; --limit 0 shows all"


def _render(block: Block, is_markdown: bool, limit: int) -> str:
    if isinstance(block, DisplayTable):
        return "\n".join(_table_lines(block, is_markdown, limit))
    if is_markdown:
        return f"**{_markdown(block.text)}**" if block.strong else _markdown(block.text)
    return _bold(escape_controls(block.text)) if block.strong else escape_controls(block.text)


def print_blocks(blocks: Iterable[Block], format: str, limit: int = 0) -> None:
    shown = [block for block in blocks if isinstance(block, Paragraph) or block.rows]
    text = "\n\n".join(_render(block, format == "markdown", limit) for block in shown)
    print(encodable(text, sys.stdout))


def print_data(text: str) -> None:
    """Text for programs, in UTF-8. Only for a terminal are its control characters escaped."""
    if sys.stdout.isatty():
        text = _CONTROL_IN_LINE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode())


def print_remarks(remarks: Iterable[str]) -> None:
    """On standard error, after the output that they are about."""
    sys.stdout.flush()
    for remark in remarks:
        print(escape_controls(remark), file=sys.stderr)


def warning_lines(result: Result) -> list[str]:
    return [f"Warning ({each['code']}): {each['message']}" for each in result["warnings"]]


def print_result(
    result: Result, format: str, blocks: Iterable[Block], *, table: str = "rows", limit: int = 0
) -> None:
    """`blocks` show the result to people, and its field `table` is the one that a CSV holds.

    Warnings are part of JSON and markdown, which get passed on; else they go to standard error.
    """
    warnings, absence = warning_lines(result), []
    if absent := result.get("absent"):
        ways = (absent["how_to_record"] or "").splitlines()
        absence = [absent["reason"], *(f"Record it: {way}" for way in ways)]
    if format == "json":
        print_data(msgspec.json.format(msgspec.json.encode(result)).decode() + "\n")
    elif format == "markdown":
        print_blocks([*blocks, *map(Paragraph, [*absence, *warnings])], format, limit)
    elif format == "csv":
        # A result without rows, such as the overview of a summary, gives its figures as one row.
        figures = {k: v for k, v in flatten(result).items() if isinstance(v, int | float)}
        rows = result.get(table) or ([] if "rows" in result else [figures])
        print_data(delimited_text(sheet_of("", rows)))
        print_remarks([*warnings, *absence])
    else:
        print_blocks([*blocks, *map(Paragraph, absence)], format, limit)
        print_remarks(warnings)
