"""A text of any size, or a sheet, as a cursor over lines that skips quickly and holds little."""

from __future__ import annotations

import codecs
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.readers.base import InputFile, ReadContext
from tensorboard_multiprof.readers.io.compression import Decompressor, read_head
from tensorboard_multiprof.readers.tables.text import decode, encoding_of
from tensorboard_multiprof.readers.tables.workbook import is_workbook, read_sheets

LOOK_BACK = 64
_FIRST_ESTIMATE_ROWS = 1000
_SAMPLES_PER_BLOCK = 16
_MIN_ESTIMATE = 100_000
"""Smaller estimates are ignored: they are imprecise, and such a table is quick to count exactly."""
_LINE_END = re.compile(r"\r{1,2}\n|\r")  # Python's csv module writes \r\r\n on Windows.
_NOISE = re.compile(r"\x1b\[[0-9;]{0,20}[A-Za-z]|[\ufeff\u200b\x1a\x00]")
_NO_BREAK_SPACE = re.compile(r"\u00a0(?<!\d.)|\u00a0(?!\d{3}(?!\d))")  # But not within a number.
# Read as UTF-8, µ leaves one U+FFFD from cp1252 and two from Shift-JIS.
_LOST_MICRO = re.compile(r"\ufffd(?:(?<=[\d(\[/_\u00a0].)|(?<=\S .))\ufffd?(?=s(?:ecs?)?\b)")
_LOST_SPACE = re.compile(r"\ufffd(?<=\d.)(?=[mn]s\b|%)")

Block = str | list[str]
"""Whole lines of a text, or the rows of a sheet."""


class Lines:
    """Lines are counted from 1. Those more than LOOK_BACK before `number` are forgotten."""

    def __init__(
        self,
        file_name: str,
        read_blocks: Callable[[ReadContext], Iterable[Block]],
        keywords: Sequence[bytes],
        context: ReadContext,
        sheet: str | None = None,
    ) -> None:
        self.file_name = file_name
        self.sheet = sheet
        self.number = 1
        self.is_truncated = False
        """Whether the file is a gzip stream that lacks its end."""
        self._read_blocks = read_blocks
        self._blocks = iter(read_blocks(context))
        self._keywords = keywords
        self._context = context
        self._held: list[str] = []
        self._first_held = 1
        self._hits: deque[int] = deque()
        self._unterminated: int | None = None
        self._cells = self._rows = 0
        self._estimate_at_row = _FIRST_ESTIMATE_ROWS
        self._estimated_with: object = None

    def get(self, number: int) -> str | None:
        while number - self._first_held >= len(self._held):
            if not self._load():
                return None
        return self._held[number - self._first_held] if number >= self._first_held else None

    def seek(self) -> str | None:
        """Move on to the first line from here that holds a keyword."""
        while True:
            while self._hits and self._hits[0] < self.number:
                self._hits.popleft()
            if self._hits:
                self.number = self._hits[0]
                return self.get(self.number)
            self.number = max(self.number, self._first_held + len(self._held))
            if not self._load():
                return None

    def is_unterminated(self, number: int) -> bool:
        """Whether the file ends inside this line, which may then be cut short."""
        return number == self._unterminated

    def count_row(self, cells: int, cells_in: Callable[[str], int]) -> None:
        """Enforce the cell limit. `cells_in` gives a line's cells if it is from such a table.

        Parsing as far as the limit takes minutes. So whenever the rows have doubled, a sample of
        all the file's lines shows whether it would be reached.
        """
        self._cells += cells
        self._rows += 1
        self._check_cells(self._cells)
        if self._rows >= self._estimate_at_row and cells_in != self._estimated_with:
            self._estimate_at_row, self._estimated_with = 2 * self._rows, cells_in
            estimate = 0
            for block in self._read_blocks(replace(self._context, progress=lambda _: None)):
                estimate += _estimate_cells(block, cells_in)
                if estimate > _MIN_ESTIMATE:
                    self._check_cells(estimate)

    def _check_cells(self, cells: int) -> None:
        limits = self._context.limits
        if cells > limits.cells:
            raise limits.exceeded("cells", self.file_name, "the table has too many cells")

    def _load(self) -> bool:
        block = next(self._blocks, None)
        if block is None:
            return False
        forgotten = min(len(self._held), max(0, self.number - LOOK_BACK - self._first_held))
        del self._held[:forgotten]
        self._first_held += forgotten
        first = self._first_held + len(self._held)
        if isinstance(block, list):
            lines = [_tidy(line) for line in block]
            text = "\n".join(line.replace("\n", " ") for line in lines)
        else:
            text = _tidy(block)
            lines = text.split("\n")  # Not splitlines(), which also breaks at other characters.
            if lines[-1]:
                self._unterminated = first + len(lines) - 1
            else:
                lines.pop()
        lowered = text.encode("utf-8", "replace").lower()  # Several times faster than str.lower().
        self._hits.extend(first + index for index in _lines_with(self._keywords, lowered))
        self._held += lines
        return True


def _estimate_cells(block: Block, cells_in: Callable[[str], int]) -> int:
    # The first line may be much longer than the rest, so it is counted apart, not sampled.
    first, *others = block.removesuffix("\n").split("\n") if isinstance(block, str) else block
    sample = others[:: len(others) // _SAMPLES_PER_BLOCK | 1]
    sampled = sum(cells_in(_tidy(line)) for line in sample)
    return cells_in(first) + sampled * len(others) // max(len(sample), 1)


def _tidy(text: str) -> str:
    """Without colour codes and invisible marks, with plain spaces, and with µ restored in times."""
    if any(character in text for character in "\x1b\ufeff\u200b\x1a\x00"):
        text = _NOISE.sub("", text)
    if "\ufffd" in text:
        if _LOST_SPACE.search(text):  # cp1252's no-break space, which then also stands before `s`.
            text = re.sub(r"(?<=\d)\ufffd(?=[mnu\ufffd]?s\b|%)", " ", text)
        text = _LOST_MICRO.sub("µ", text)
    return _NO_BREAK_SPACE.sub(" ", text) if "\u00a0" in text else text


def _lines_with(keywords: Sequence[bytes], block: bytes) -> Iterator[int]:
    line_ends: set[int] = set()
    for keyword in keywords:
        position = block.find(keyword)
        while position >= 0:
            end = block.find(b"\n", position)
            line_ends.add(len(block) if end < 0 else end)
            position = -1 if end < 0 else block.find(keyword, end)
    index = counted = 0
    for end in sorted(line_ends):
        index += block.count(b"\n", counted, end)
        counted = end
        yield index


def head_lines(head: bytes, keywords: Sequence[bytes]) -> Lines:
    """The beginning of a text, to see what the file holds without opening it again."""
    return Lines("", lambda _: [_LINE_END.sub("\n", decode(head))], keywords, ReadContext(Limits()))


def open_sheets(file: InputFile, keywords: Sequence[bytes], context: ReadContext) -> list[Lines]:
    """A text is one sheet. `keywords`, in lower case, are what `Lines.seek` looks for."""
    head = read_head(file)
    if is_workbook(head):
        return [
            Lines(file.name, partial(_sheet_blocks, rows), keywords, context, sheet)
            for sheet, rows in read_sheets(file, keywords, context.limits)
        ]
    blocks = partial(_text_blocks, file, encoding_of(head))
    lines = Lines(file.name, blocks, keywords, context)
    # Unpacking is many times faster than parsing, so a first pass makes a refusal quick.
    with file.open() as stream:
        decompressor = Decompressor(stream)
        for size in accumulate(map(len, decompressor.blocks())):
            if max(size, file.size) > context.limits.table_bytes:
                cause = "the text has too many bytes"
                raise context.limits.exceeded("table_bytes", file.name, cause)
            if not decompressor.is_gzip:
                break
    lines.is_truncated = decompressor.fault is not None
    return [lines]


def _sheet_blocks(rows: list[str], _: ReadContext) -> Iterator[Block]:
    return (rows[start : start + 1000] for start in range(0, len(rows), 1000))


def _text_blocks(file: InputFile, encoding: str, context: ReadContext) -> Iterator[Block]:
    pending, size = "", max(file.size, 1)
    with file.open() as stream:
        decompressor = Decompressor(stream)
        for chunk in codecs.iterdecode(decompressor.blocks(), encoding, "replace"):
            context.progress(min(1.0, decompressor.stored_bytes / size))
            # A \r at the end may belong to a \n in the next chunk.
            if end := max(chunk.rfind("\n"), chunk.rstrip("\r").rfind("\r")) + 1:
                block, pending = pending + chunk[:end], ""
                yield _LINE_END.sub("\n", block) if "\r" in block else block
            pending += chunk[end:]
            if len(pending) > context.limits.event_bytes:
                raise context.limits.exceeded("event_bytes", file.name, "a line has too many bytes")
    if pending:
        yield _LINE_END.sub("\n", pending)
