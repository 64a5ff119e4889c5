"""Tells an export from other SQLite files by the names of its tables.

SQLite itself is not asked: it needs the whole file on the local disk, and refuses a damaged one.
"""

from __future__ import annotations

import itertools
import re
import struct
from collections import deque
from collections.abc import Iterator
from typing import BinaryIO

from tensorboard_multiprof.readers.base import InputFile, Piece

FORMAT_NAME = "nsys-export"
SQLITE_MAGIC = b"SQLite format 3\0"
HEADER_BYTES = 100

_INTERIOR_PAGE = 5
_MAX_SCHEMA_PAGES = 200
# A row of the schema holds its type, its name and its table's name with nothing between them.
_EXPORT_TABLE = b"tableStringIdsStringIds"
_NVPROF_TABLE = re.compile(rb"table(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)\1")
_NVPROF_PROBLEM = (
    "this is a recording of nvprof, which is not read; record the job with `nsys profile` "
    "and export it with `nsys export --type sqlite`"
)


def recognise(file: InputFile, head: bytes) -> list[Piece]:
    if not head.startswith(SQLITE_MAGIC):
        return []
    with file.open() as stream:
        # The head usually holds the schema. Of a gzip file, only the head is searched.
        for text in itertools.chain([head], _schema_pages(stream)):
            if _EXPORT_TABLE in text:
                name, capture = file.name, _stem(file.name)
                return [
                    Piece(format=FORMAT_NAME, file_name=name, capture=capture, is_recording=True)
                ]
            if _NVPROF_TABLE.search(text):
                return [Piece(format=FORMAT_NAME, file_name=file.name, problem=_NVPROF_PROBLEM)]
    return []


def page_bytes(header: bytes) -> int:
    size = int.from_bytes(header[16:18], "big")
    return 1 << 16 if size == 1 else size


def _stem(name: str) -> str:
    name = name.removesuffix(".gz")
    return name.rpartition(".")[0] or name


def _schema_pages(stream: BinaryIO) -> Iterator[bytes]:
    """The pages of the B-tree rooted in page 1. See https://sqlite.org/fileformat.html."""
    header = stream.read(HEADER_BYTES)
    if not header.startswith(SQLITE_MAGIC):
        return
    size = page_bytes(header)
    waiting = deque([1])
    for _ in range(_MAX_SCHEMA_PAGES):
        if not waiting:
            return
        number = waiting.popleft()
        stream.seek((number - 1) * size)
        page = stream.read(size)
        yield page
        waiting.extend(filter(None, _children(page, HEADER_BYTES if number == 1 else 0)))


def _children(page: bytes, offset: int) -> list[int]:
    try:
        kind, cell_count, last_child = struct.unpack_from(">B2xH3xI", page, offset)
        if kind != _INTERIOR_PAGE:
            return []
        cells = struct.unpack_from(f">{cell_count}H", page, offset + 12)
        return [*(struct.unpack_from(">I", page, cell)[0] for cell in cells), last_child]
    except struct.error:
        return []
