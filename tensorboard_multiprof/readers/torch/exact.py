"""Turns a chunk's times and ids into integer columns, without the rounding of a float."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw
from numpy.lib.stride_tricks import sliding_window_view

from tensorboard_multiprof.model import Int64s, Times
from tensorboard_multiprof.readers.torch.records import whole_number

INVALID = int(np.iinfo(np.int64).min)

# Until the year 2096. The distance between any two times, or a time plus a length, fits 63 bits.
_LATEST_NS = 4 * 10**18
_WHOLE_DIGITS = 16
_COLUMNS = np.arange(-_WHOLE_DIGITS, 5, dtype=np.int8)
"""Places around the decimal point, which is column 0, down to a tenth of a nanosecond."""
_WEIGHTS = np.array([10**power for power in range(18, 2, -1)] + [0, 100, 10, 1, 0], np.uint64)
_COMMA, _POINT, _ZERO = b",.0"
_FLOATS = msgspec.json.Decoder(list[float])
_EXACT = Context(prec=60, traps=[])


def start_times(texts: Sequence[Raw]) -> Times:
    """Nanoseconds from microseconds as JSON numbers or strings; INVALID for anything else."""
    joined = b",".join(texts) + b","
    if b'"' in joined:
        joined = joined.replace(b'"', b"")
    times = None
    if len(texts) > 4 and not joined.translate(None, b"0123456789.,"):
        times = _from_digits(joined, len(texts))
    if times is None:
        return np.array([start_time(text) for text in texts], np.int64)
    return times


def start_time(text: Raw) -> int:
    digits = bytes(text).strip(b'" ')
    if len(digits) > 60:
        return INVALID
    value = _EXACT.create_decimal(digits.decode("latin-1")).scaleb(3, _EXACT)
    if not value.is_finite() or value.copy_abs() > Decimal(_LATEST_NS):
        return INVALID
    return int(value.to_integral_value(ROUND_HALF_UP))


def _from_digits(joined: bytes, count: int) -> Times | None:
    """Multiply the matrix of digits by powers of ten. None where the numbers do not fit it."""
    digits = _aligned_digits(joined, count)
    if digits is None:
        if (small := _from_floats(joined, count)) is not None:
            return small
        digits = _ragged_digits(joined, count)
    if digits is None:
        return None
    times = digits.dot(_WEIGHTS) + (digits[:, -1] >= 5)  # `@` is slower for mixed types.
    return times.view(np.int64) if times.max() <= _LATEST_NS else None


def _from_floats(joined: bytes, count: int) -> Times | None:
    """Quicker than ragged digits, and exact for small times that lie near a whole nanosecond."""
    try:
        times = np.fromiter(_FLOATS.decode(b"[%b]" % joined[:-1]), np.float64) * 1000
    except msgspec.DecodeError:
        return None
    # Below 10**15 a float's error is under 0.2, so the true time rounds the same way.
    is_exact = (
        len(times) == count and times.max() < 1e15 and abs(times - np.rint(times)).max() < 0.25
    )
    return np.rint(times).astype(np.int64) if is_exact else None


def _aligned_digits(joined: bytes, count: int) -> Any:
    """The matrix of digits for numbers as torch writes them: equally long, the points aligned."""
    width = joined.index(b",") + 1
    if width * count != len(joined) or joined[width - 1 :: width] != b"," * count:
        return None
    point = joined.find(b".", 0, width)
    if point >= 0 and joined[point::width] != b"." * count:
        return None
    whole, marks = (width - 1, count) if point < 0 else (point, 2 * count)
    text = np.frombuffer(joined, np.uint8).reshape(count, width)
    if not 0 < whole <= _WHOLE_DIGITS or np.count_nonzero(text < _ZERO) != marks:
        return None
    kept = min(width - 1, whole + 5)
    digits = np.zeros((count, len(_COLUMNS)), np.uint8)
    digits[:, _WHOLE_DIGITS - whole :][:, :kept] = text[:, :kept] - _ZERO
    return digits


def _ragged_digits(joined: bytes, count: int) -> Any:
    """The matrix of digits for numbers of different lengths."""
    text = np.frombuffer(b"0" * _WHOLE_DIGITS + joined + b"0000", np.uint8)
    ends = np.flatnonzero(text == _COMMA)
    dots = np.flatnonzero(text == _POINT)
    dotted = np.searchsorted(ends, dots)
    if len(ends) != count or (dotted[1:] == dotted[:-1]).any():
        return None
    points = ends.copy()
    points[dotted] = dots
    whole = points - np.concatenate(([_WHOLE_DIGITS], ends[:-1] + 1))
    if whole.min() < 1 or whole.max() > _WHOLE_DIGITS:
        return None
    first = (-whole).astype(np.int8)[:, None]
    beyond = np.minimum(ends - points, 5).astype(np.int8)[:, None]
    digits = sliding_window_view(text, len(_COLUMNS))[points - _WHOLE_DIGITS] - _ZERO
    return digits * ((first <= _COLUMNS) & (beyond > _COLUMNS))


def durations(values: Sequence[float | str | None]) -> Times:
    """Nanoseconds from microseconds, exact up to ten days; INVALID for what is no number."""
    try:
        lengths = np.frombuffer(struct.pack(f"{len(values)}d", *values))
    except struct.error:
        lengths = np.array([_real_number(value) for value in values])
    usable = np.abs(lengths) <= _LATEST_NS / 1000
    if usable.all():
        return np.rint(lengths * 1000).astype(np.int64)
    return np.where(usable, np.rint(np.where(usable, lengths, 0) * 1000).astype(np.int64), INVALID)


def _real_number(value: float | str | None) -> float:
    try:
        return np.nan if value is None else float(value)
    except ValueError:
        return np.nan


def integers(values: list[Any], otherwise: int) -> Int64s:
    try:
        return np.frombuffer(struct.pack(f"{len(values)}q", *values), np.int64)
    except struct.error:
        # Packing takes `true` for 1, and an odd value must not change what its neighbours mean.
        numbers = (value if isinstance(value, bool) else whole_number(value) for value in values)
        return np.array([otherwise if number is None else number for number in numbers], np.int64)
