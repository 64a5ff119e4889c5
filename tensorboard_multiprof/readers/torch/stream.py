"""A trace's text as UTF-8 blocks, within the limits."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from itertools import chain
from typing import BinaryIO

import numpy as np

from tensorboard_multiprof.errors import LimitError
from tensorboard_multiprof.readers.base import InputFile, ReadContext
from tensorboard_multiprof.readers.io.compression import BLOCK_BYTES, GZIP_MAGIC, Decompressor

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_CHANGE = np.zeros(256, np.int8)
_DEPTH_CHANGE[list(b"[{")] = 1
_DEPTH_CHANGE[list(b"]}")] = -1
_SLICE_BYTES = 1 << 20

SECTION_BYTES = 4 << 20
"""The events of a chunk start in one section. Warnings and the index of chunks name the first event
of a section, so they do not depend on which code read it. With smaller ones, the scanner's threads
wait for each other more often."""


def section_end(offset: int) -> int:
    return (offset // SECTION_BYTES + 1) * SECTION_BYTES


def _is_utf8(head: bytes) -> bool:
    """PowerShell's `>` writes UTF-16."""
    return json.detect_encoding(head).startswith("utf-8")


class TraceStream:
    def __init__(
        self, file: InputFile, stream: BinaryIO, context: ReadContext, for_scanner: bool = False
    ) -> None:
        self.name = file.name
        self.limits = context.limits
        self.decompressor = Decompressor(stream, SECTION_BYTES if for_scanner else BLOCK_BYTES)
        self._stream = stream
        self._size = max(file.size, 1)
        self._progress = context.progress

    def blocks(self) -> Iterator[bytes]:
        blocks = self._unpacked()
        first = next(blocks, b"")
        blocks = chain([first], blocks)
        if _is_utf8(first):
            return blocks
        return map(str.encode, codecs.iterdecode(blocks, json.detect_encoding(first), "replace"))

    def _unpacked(self) -> Iterator[bytes]:
        if self._size > self.limits.unpacked_bytes:
            raise self.limits.exceeded("unpacked_bytes", self.name, "the trace has too many bytes")
        return self.decompressor.blocks_within(self.limits, "unpacked_bytes", self.name)

    def with_progress(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Reports it on the caller's thread, whichever thread has read the blocks."""
        for block in blocks:
            self._progress(min(self.decompressor.stored_bytes / self._size, 1.0))
            yield block

    def read_range(self, start: int, end: int) -> bytes:
        """Part of what `blocks` yields. Only a plain file can skip what comes before."""
        head = self._stream.read(4)
        if _is_utf8(head) and not head.startswith(GZIP_MAGIC):
            self._stream.seek(start)
            return self._stream.read(end - start)
        self._stream.seek(0)
        parts = []
        offset = 0
        for block in self.blocks():
            if offset + len(block) > start:
                parts.append(block[max(start - offset, 0) : end - offset])
            offset += len(block)
            if offset >= end:
                break
        return b"".join(parts)

    def nests_too_deeply(self, text: bytes) -> bool:
        brackets = len(text) - len(text.translate(None, b"[{"))
        return brackets > self.limits.nesting < nesting_of(text)

    def check_nesting(self, text: bytes, place: str) -> None:
        if self.nests_too_deeply(text):
            raise self.too_deep(place)

    def too_deep(self, place: str) -> LimitError:
        return self.limits.exceeded("nesting", self.name, f"brackets nest too deeply {place}")

    def too_long(self, what: str) -> LimitError:
        return self.limits.exceeded("event_bytes", self.name, f"{what} has too many bytes")


def nesting_of(text: bytes) -> int:
    """The most levels of brackets outside strings."""
    unescaped = text.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in text else text
    signs = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    deepest = level = quotes = 0
    for start in range(0, len(signs), _SLICE_BYTES):
        part = signs[start : start + _SLICE_BYTES]
        quoted = (np.cumsum(part == ord('"'), dtype=np.int32) + quotes) & 1
        levels = np.cumsum(_DEPTH_CHANGE[part] * (quoted == 0), dtype=np.int32) + level
        deepest, level, quotes = max(deepest, int(levels.max())), int(levels[-1]), int(quoted[-1])
    return deepest
