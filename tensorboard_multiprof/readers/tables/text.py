"""Bytes as text, and quick tests of whether a file is worth scanning for tables."""

from __future__ import annotations

import codecs
import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.readers.base import HEAD_BYTES, InputFile
from tensorboard_multiprof.readers.io.compression import GZIP_MAGIC, Decompressor
from tensorboard_multiprof.readers.tables.quantities import split_quantity

_SAMPLE_BYTES = 4096
_OVERLAP = 512
_CONTROL = compile_on_use(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
_LOG_NAME = compile_on_use(
    r"(?:(?:^|\.|std)(?:log|out|err|output|txt)|\.[oe]\d+)(?:\.\d+|\.gz)*$", re.I
)
_JSON_STRING = compile_on_use(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*(?:"|\\?\Z)')
_JSON_WORD = compile_on_use(r"true|false|null|NaN|Infinity|[A-Za-z]{1,8}\Z")
_NOT_JSON = compile_on_use(r"[^\s\[\]{},:0-9.eE+-]")
_HEADING = compile_on_use(r"(?:[^\W\d][^:=]{0,80}|Unnamed: \d+)?")
_MIN_ROWS = 3


def encoding_of(head: bytes) -> str:
    # A log that was emptied while its job ran begins with NULs, which would pass for UTF-32.
    return "utf-8" if head.startswith(bytes(4)) else json.detect_encoding(head)


def decode(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32. What is none of them becomes U+FFFD."""
    return data.decode(encoding_of(data), "replace")


def distinct_name(name: str, seen: set[str]) -> str:
    """Adds it to `seen`. Undecodable names only look alike, so a repeat of one gets a prime."""
    while "\ufffd" in name and name in seen:
        name += "'"
    seen.add(name)
    return name


def undecodable_notices(file_name: str, names: Iterable[str | None]) -> list[Notice]:
    name = next((name for name in names if name and "\ufffd" in name), None)
    if name is None:
        return []
    message = (
        f"{file_name}: names such as {clip(name)!r} cannot be decoded, and different ones may "
        "look alike. Save the file as UTF-8."
    )
    return [Notice("undecodable-text", message)]


def is_text(head: bytes) -> bool:
    """A log holds few control characters. Binary data holds many, or as UTF-16 hardly any ASCII."""
    sample = decode(head[:_SAMPLE_BYTES])
    if len(_CONTROL.findall(sample)) * 50 > len(sample):
        return False
    return "utf-8" in encoding_of(head) or len(sample) <= len(sample.encode("ascii", "ignore")) * 20


def matches_past_head(
    file: InputFile, head: bytes, patterns: Sequence[re.Pattern[str]], reach: int
) -> bool:
    """Whether a long log matches within `reach` bytes of its start or, unless gzip, its end.

    Patterns that begin with a literal are searched at the speed of the disk.
    """
    if len(head) < HEAD_BYTES or _is_data_set(file.name, decode(head)):
        return False
    with file.open() as stream:
        starts = [0]
        if stream.read(len(GZIP_MAGIC)) != GZIP_MAGIC and file.size > reach:
            starts.insert(0, max(reach - _OVERLAP, file.size - reach) // 4 * 4)
        for start in starts:
            stream.seek(start)
            # The decoder needs the byte order mark, wherever it starts.
            blocks = chain([head[:4]], Decompressor(stream).blocks())
            searched, text = 0, ""
            for chunk in codecs.iterdecode(blocks, encoding_of(head), "replace"):
                text = text[-_OVERLAP:] + chunk
                if any(pattern.search(text) for pattern in patterns):
                    return True
                searched += len(chunk)
                if searched > reach:
                    break
    return False


def _is_data_set(file_name: str, head: str) -> bool:
    """Whether the file begins as JSON, JSON Lines or one regular table, and is not named as a log.

    The name counts because a job may print its metrics in these forms.
    """
    if _LOG_NAME.search(file_name):
        return False
    return _is_json(head) or any(_is_table(head, separator) for separator in ",\t;|")


def _is_json(text: str) -> bool:
    if not text.lstrip().startswith(("{", "[")):
        return False
    return _NOT_JSON.search(_JSON_WORD.sub("", _JSON_STRING.sub("", text))) is None


def _is_table(text: str, separator: str) -> bool:
    if separator not in text.partition("\n")[0]:
        return False
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator)
    try:
        rows = [row for row in reader if row][:-1]  # The head ends inside the last row.
    except csv.Error:
        return False
    if len(rows) < _MIN_ROWS or any(len(row) != len(rows[0]) for row in rows):
        return False
    # A logger's lines can be as regular, but their first line is neither all names nor all numbers.
    first = [cell.strip() for cell in rows[0]]
    is_numbers = all(split_quantity(cell.removeprefix("-")) for cell in first)
    return len(first) > 1 and (is_numbers or all(map(_HEADING.fullmatch, first)))
