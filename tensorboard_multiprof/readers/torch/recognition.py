"""Tells a trace from other JSON, and finds the worker and rank that recorded it."""

from __future__ import annotations

import re

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.readers.base import HEAD_BYTES, InputFile, Piece, rank_in_name
from tensorboard_multiprof.readers.io.compression import GZIP_MAGIC
from tensorboard_multiprof.readers.tables.text import decode
from tensorboard_multiprof.readers.torch.chunks import EVENT_LIST
from tensorboard_multiprof.readers.torch.metadata import find_rank
from tensorboard_multiprof.readers.torch.producers import (
    PRODUCERS,
    TORCH,
    UNNAMED,
    XLA,
    producer_of,
)

FORMAT_NAME = "torch-trace"

_LIST_OF_EVENTS = compile_on_use(rb'\[\s*\{.*?"ph"\s*:\s*"[A-Za-z]"', re.DOTALL)
_EVENT_PLACE = compile_on_use(rb'"(?:ts|pid)"\s*:')
_KINETO_KEY = compile_on_use(
    rb'"(schemaVersion|deviceProperties|distributedInfo|baseTimeNanoseconds|pg_config'
    rb'|totalGlobalMem|displayTimeUnit)"\s*:'
)
# JAX and TensorFlow put these into logdirs for XProf, which is their own TensorBoard plugin.
_XPROF_TRACE = compile_on_use(rb'"highres-ticks"\s*:')

_HANDLER_NAME = compile_on_use(r".+\.pt\.trace\.json(?:\.gz)?", re.IGNORECASE)
_TRACE_NAME = compile_on_use(r"trace\.json(?:\.\w{2,4}){0,2}$", re.IGNORECASE)
_PACKERS = {
    b"PK\x03\x04": "zip",
    b"\xfd7zXZ": "xz",
    b"BZh": "bzip2",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"7z\xbc\xaf": "7-Zip",
    GZIP_MAGIC: "gzip twice",
}
_EXTENSIONS = compile_on_use(r"(?:\.pt)?(?:\.trace)?(?:\.json)?(?:\.gz)?$", re.IGNORECASE)
_STAMPED_NAMES = (
    compile_on_use(r"(?P<worker>.+)\.(?P<timestamp>[0-9]{1,19})"),
    compile_on_use(r"(?P<timestamp>[0-9]{9,19})(?:\.[0-9]+)?-(?P<worker>TP-.+)"),  # SGLang
)


def recognise(file: InputFile, head: bytes) -> list[Piece]:
    if problem := _packaging_problem(file.name, head):
        return [Piece(format=FORMAT_NAME, file_name=file.name, problem=f"{file.name}: {problem}")]
    text = decode(head).encode().lstrip()
    # A file named by tensorboard_trace_handler is listed even when broken, to show the cause.
    is_from_handler = _HANDLER_NAME.fullmatch(file.name)
    if not _is_trace(text) and not is_from_handler:
        return []
    source = producer_of(text)
    if source == UNNAMED and is_from_handler:
        source = TORCH
    worker, timestamp = _worker_and_stamp(file.name)
    rank = find_rank(text)
    if rank is None and len(head) >= HEAD_BYTES:
        rank = find_rank(_tail(file))
    if rank is None:
        rank = rank_in_name(worker)
    piece = Piece(format=FORMAT_NAME, file_name=file.name, source=source)
    piece.worker, piece.rank, piece.timestamp = worker, rank, timestamp
    if source == XLA and _XPROF_TRACE.search(text):
        piece.skipped_as = f"a trace of {PRODUCERS[XLA]}, which opens if you give its own path"
    return [piece]


def _packaging_problem(file_name: str, head: bytes) -> str | None:
    """Advice for a file that is named like a trace, but is an archive."""
    if not _TRACE_NAME.search(file_name):
        return None
    packer = next((name for magic, name in _PACKERS.items() if head.startswith(magic)), None)
    return packer and f"the trace is packed with {packer}. Unpack it; plain JSON and gzip are read."


def _is_trace(text: bytes) -> bool:
    if text.startswith(b"["):
        return bool(_LIST_OF_EVENTS.match(text) and _EVENT_PLACE.search(text))
    if not text.startswith(b"{"):
        return False
    if EVENT_LIST.search(text):
        return True
    # The events begin after the head, or have not been written yet.
    is_whole = len(text) < HEAD_BYTES // 4 and text.count(b"{") == text.count(b"}")
    return not is_whole and len(set(_KINETO_KEY.findall(text))) >= 2


def _worker_and_stamp(file_name: str) -> tuple[str, int | None]:
    stem = _EXTENSIONS.sub("", file_name, count=1) or file_name
    for pattern in _STAMPED_NAMES:
        found = pattern.fullmatch(stem)
        # The short number in `trace.1.json` could be a rank, so it is no timestamp.
        if found and (_HANDLER_NAME.fullmatch(file_name) or len(found["timestamp"]) >= 9):
            return found["worker"], int(found["timestamp"])
    return stem, None


def _tail(file: InputFile) -> bytes:
    """Some writers put the metadata last. The end of a gzip file is too costly to reach."""
    if file.size <= HEAD_BYTES or file.name.lower().endswith(".gz"):
        return b""
    with file.open() as stream:
        if stream.read(len(GZIP_MAGIC)) == GZIP_MAGIC:
            return b""
        stream.seek(file.size - HEAD_BYTES // 4)
        return stream.read(HEAD_BYTES // 4)
