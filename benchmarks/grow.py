"""Makes a large synthetic trace by laying copies of a small one end to end."""

from __future__ import annotations

import gzip
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import msgspec
import numpy as np
from isal import igzip

# Times are microseconds and ids are counters, so one stride beyond both keeps the copies apart.
_TIME = re.compile(rb'"ts":\s*(\d+)')
_COUNTERS = rb'"(?:correlation|[Ee]xternal id|id|Python id|Python parent id)":\s*|"ProfilerStep#'
_SHIFTED = re.compile(rb'("ts":\s*|' + _COUNTERS + rb")([1-9]\d*)")


def unpacked(path: Path) -> bytes:
    content = path.read_bytes()
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content


def grow(source: Path, out: Path, copies: int, rank: tuple[int, int] | None = None) -> None:
    """`rank` is a rank and the world's size."""
    header = msgspec.json.decode(unpacked(source), type=dict[str, msgspec.Raw])
    events = bytes(header.pop("traceEvents")).strip()[1:-1]
    if rank is not None:
        info = {"backend": "nccl", "rank": rank[0], "world_size": rank[1]}
        header["distributedInfo"] = msgspec.Raw(msgspec.json.encode(info))

    times = [time for time in map(int, _TIME.findall(events)) if time]
    time_stride = 2 * (max(times) - min(times)) + 1000
    pieces = _SHIFTED.split(events)
    is_time = np.array([key.startswith(b'"ts"') for key in pieces[1::3]])
    numbers = np.array(list(map(int, pieces[2::3])))
    strides = np.where(is_time, time_stride, numbers[~is_time].max(initial=0))

    # One formatting call for each copy is several times faster than joining its pieces.
    pieces = [piece.replace(b"%", b"%%") for piece in pieces]
    pieces[2::3] = [b"%d"] * len(numbers)
    template = b"".join(pieces)

    opener: Callable[..., BinaryIO] = igzip.open if out.suffix == ".gz" else open
    with opener(out, "wb") as file:
        file.write(msgspec.json.encode({"synthetic": True, **header})[:-1] + b',"traceEvents":[')
        for copy in range(copies):
            shifted = (numbers + copy * strides).tolist()
            file.write(b"," * bool(copy) + template % tuple(shifted))
        file.write(b"]}")
