"""Names as Nsight Systems writes them, shared by the readers of its exports and its reports."""

from __future__ import annotations

import json
import re

MEMSET_NAME = "[CUDA memset]"

# CUPTI's copyKind, with the long name of nsys 2024 and later and the short one of older versions.
_COPY_KINDS = {
    1: ("Host-to-Device", "HtoD"),
    2: ("Device-to-Host", "DtoH"),
    3: ("Host-to-Array", "HtoA"),
    4: ("Array-to-Host", "AtoH"),
    5: ("Array-to-Array", "AtoA"),
    6: ("Array-to-Device", "AtoD"),
    7: ("Device-to-Array", "DtoA"),
    8: ("Device-to-Device", "DtoD"),
    9: ("Host-to-Host", "HtoH"),
    10: ("Peer-to-Peer", "PtoP"),
    11: ("Unified Host-to-Device", "UHtoD"),
    12: ("Unified Device-to-Host", "UDtoH"),
    13: ("Unified Device-to-Device", "UDtoD"),
}
_LONG_DIRECTIONS = {short: long for long, short in _COPY_KINDS.values()}
_SHORT_COPY = re.compile(r"\[CUDA (Unified Memory )?memcpy (\wto\w)\]")

_SUFFIX = re.compile(r", (?:seq|op_id|stashed seq) = -?\d|, sizes = \[")
_SIZES = re.compile(r", sizes = (\[[\[\]\d, -]*\])")


def copy_name(copy_kind: int | None) -> str:
    """The name that `nsys stats` gives to a copy of this CUPTI kind."""
    direction = _COPY_KINDS[copy_kind][0] if copy_kind in _COPY_KINDS else "Unknown"
    return f"[CUDA memcpy {direction}]"


def current_transfer_name(name: str) -> str:
    """`[CUDA memcpy HtoD]` as current versions spell it, to match the tables of two versions."""
    match = _SHORT_COPY.fullmatch(name)
    direction = match and _LONG_DIRECTIONS.get(("U" if match[1] else "") + match[2])
    return f"[CUDA memcpy {direction}]" if direction else name


def is_transfer(name: str) -> bool:
    return name.startswith(("[CUDA memcpy", "[CUDA memset", "[CUDA Unified Memory"))


def split_range_name(text: str) -> tuple[str, str | None]:
    """An NVTX range's name without PyTorch's suffix, and the input shapes in it as JSON text.

    `emit_nvtx` writes `aten::add, seq = 7, op_id = 12, sizes = [[4, 8], []], input_op_ids = ...`,
    which makes nearly every range unique.
    """
    suffix = _SUFFIX.search(text)
    if suffix is None:
        return text, None
    name = text[: suffix.start()]
    sizes = _SIZES.search(text, suffix.start())
    try:
        return name, json.dumps(json.loads(sizes[1])) if sizes else None
    except (ValueError, RecursionError):
        return name, None  # The console cuts long names, often inside the sizes.
