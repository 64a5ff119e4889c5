"""Records of arrays as two files: the arrays end to end in one `.npy`, the rest as JSON.

One file for all the arrays keeps a profile at a few open maps rather than a hundred.
"""

from __future__ import annotations

import io
import math
from typing import Any

import msgspec
import numpy as np
from isal import isal_zlib

from tensorboard_multiprof.common.units import clip

_ALIGNMENT = 64
_PLAIN_KINDS = "biufSU"


class _Column(msgspec.Struct):
    dtype: str
    shape: tuple[int, ...]
    offset: int


class _Description(msgspec.Struct):
    header_bytes: int
    checksum: int
    value: msgspec.Raw


def encode(value: object) -> tuple[bytes, list[bytes | memoryview]]:
    """The JSON, and the `.npy` in chunks that share the arrays' memory. Raises TypeError."""
    chunks: list[bytes | memoryview] = []
    size = 0

    def place(array: object) -> object:
        nonlocal size
        if isinstance(array, np.generic):
            return array.item()
        if not isinstance(array, np.ndarray) or array.dtype.kind not in _PLAIN_KINDS:
            raise TypeError(f"the cache cannot keep {clip(repr(array))}")
        column = _Column(array.dtype.str, array.shape, size)
        padding = bytes(-array.nbytes % _ALIGNMENT)
        chunks.extend((np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, padding))
        size += array.nbytes + len(padding)
        return column

    text = msgspec.json.encode(value, enc_hook=place)
    header = io.BytesIO()
    layout = {"descr": "|u1", "fortran_order": False, "shape": (size,)}
    np.lib.format.write_array_header_1_0(header, layout)
    chunks.insert(0, header.getvalue())
    checksum = 0
    for chunk in chunks:
        checksum = isal_zlib.crc32(chunk, checksum)
    return msgspec.json.encode(_Description(header.tell(), checksum, msgspec.Raw(text))), chunks


def decode(text: bytes, data: memoryview, kind: Any) -> Any:
    """A value of the given type whose arrays are read-only views of `data`. Raises ValueError."""

    def find(_: object, fields: object) -> object:
        column = msgspec.convert(fields, _Column)
        dtype = np.dtype(column.dtype)
        if dtype.kind not in _PLAIN_KINDS or min(column.offset, *column.shape, 0) < 0:
            raise ValueError("not a plain array")
        start = description.header_bytes + column.offset
        return np.frombuffer(data, dtype, math.prod(column.shape), start).reshape(column.shape)

    try:
        description = msgspec.json.decode(text, type=_Description)
        if isal_zlib.crc32(data) != description.checksum:
            raise ValueError("the columns are damaged")
        return msgspec.json.decode(description.value, type=kind, dec_hook=find)
    except (msgspec.MsgspecError, OverflowError) as error:
        raise ValueError(str(error)) from error
