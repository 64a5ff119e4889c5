"""Writes torch's trace into the logdir with our additions, a block at a time."""

from __future__ import annotations

import gzip
import json
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tensorboard_multiprof.common.atomic import atomic_write
from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.errors import NoSpaceError
from tensorboard_multiprof.record.job import machine
from tensorboard_multiprof.record.job.capture import Capture
from tensorboard_multiprof.record.logdir import new_path

_BLOCK_BYTES = 1 << 20
_TAIL_BYTES = 256
# A torch without Kineto exports a bare list of operators, which have no category.
_WORK = re.compile(
    rb'"cat":\s*"(?:cpu_op|user_annotation|python_function|kernel)"|"pid": "CPU functions"'
)
_WATCHDOG_FRAME = re.compile(rb'\{[^{}]*watchdog\.py\(\d+\): _watch"[^{}]*\{[^{}]*\}\s*\},')
_UNFINISHED_STEP = b'"After the last whole step"'


def save_trace(capture: Capture, notes: list[str], logdir: Path, name: str) -> Path | None:
    """Saves Python's times alone if no operator ran, and nothing if there are not even those."""
    with translate_disk_full(), tempfile.TemporaryDirectory(prefix="multiprof-") as folder:
        exported = Path(folder, "trace.json")
        capture.export(exported)
        opening = _reopen_object(exported)
        with translate_disk_full(logdir, "--logdir"):
            if not any(map(_WORK.search, _blocks(exported))):
                return capture.functions.save(logdir, name) if capture.functions else None
            path = new_path(logdir, name, ".pt.trace.json.gz", capture.rank)
            # Opened by name, gzip would store the partial file's name as the one to unpack to.
            with (
                atomic_write(path) as partial,
                partial.open("wb") as file,
                gzip.GzipFile("", "wb", 1, file) as out,
            ):
                out.write(opening)
                for block in _blocks(exported):
                    out.write(_corrected(block, capture))
                out.write(
                    b',\n"multiprof": %s\n}\n' % json.dumps(_additions(capture, notes)).encode()
                )
            return path


def _reopen_object(exported: Path) -> bytes:
    """Make room for another key. Returns what must precede the file for it to be an open object."""
    with exported.open("a+b") as file:
        file.seek(0)
        is_list = file.read(1) == b"["
        tail_start = file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        tail = file.read().rstrip()
        if not tail.endswith(b"]" if is_list else b"}"):
            # Kineto raises no error when it cannot write.
            raise NoSpaceError(
                f"{tempfile.gettempdir()}: torch could not finish its trace, so this folder is "
                "probably full; free some space, or choose another with TMPDIR"
            )
        if is_list:
            return b'{"traceEvents": '
        file.truncate(tail_start + len(tail) - 1)
        return b""


def _blocks(path: Path) -> Iterator[bytes]:
    """Each ends where an event ends."""
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            lines = [block]
            for line in file:
                lines.append(line)
                if line.rstrip().endswith(b"},"):
                    break
            yield b"".join(lines)


def _corrected(block: bytes, capture: Capture) -> bytes:
    if capture.open_step:  # Under its own name it would count as a whole step.
        block = block.replace(f'"{capture.open_step}"'.encode(), _UNFINISHED_STEP)
    # With stacks, torch records our waiting thread as one of the job's.
    return _WATCHDOG_FRAME.sub(b"", block) if b"): _watch" in block else block


def _additions(capture: Capture, notes: list[str]) -> dict[str, Any]:
    """The format of readers/torch/additions.py, whose imports must stay out of the job."""
    batches, functions = capture.batches, capture.functions
    labels = machine.labels()
    if functions is not None:
        labels["Python timing"] = "on, which slows Python code"
    loader_calls = [
        {"name": name, "inside": inside, "calls": calls, "total_ns": total_ns}
        for (name, inside), (calls, total_ns) in batches.times.items()
    ]
    return {
        "version": 1,
        "labels": labels,
        "notes": [*notes, *sorted(batches.notes), *(functions.notes if functions else [])],
        "loader_calls": loader_calls or None,
        "functions": (functions.rows() or None) if functions else None,
    }
