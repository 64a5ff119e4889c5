"""Long columns, a slice at a time: temporary arrays then stay small and in the CPU's cache."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from itertools import starmap
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.common.working_ahead import WorkingAhead, usable_threads

T = TypeVar("T")

SLICE_ROWS = 1 << 16
_BYTE_ROWS = 1 << 18
"""For columns of single bytes."""
_FEW_SLICES = 4
"""Up to so many, a second thread saves less than it costs to start."""


def slices_of(column: NDArray[Any], least_rows: int = 0) -> Iterator[NDArray[Any]]:
    """At least one, even if it is empty."""
    rows = max(SLICE_ROWS, least_rows)
    return (column[at : at + rows] for at in range(0, max(len(column), 1), rows))


def map_slices(function: Callable[..., T], *columns: NDArray[Any]) -> Iterator[T]:
    """What the function gives for each slice, in order. Two threads share long columns."""
    slices = zip(*map(slices_of, columns), strict=True)
    if len(columns[0]) <= _FEW_SLICES * SLICE_ROWS or usable_threads() < 2:
        yield from starmap(function, slices)
    else:
        with closing(WorkingAhead(lambda parts: function(*parts), slices, 2)) as outcomes:
            yield from outcomes


def by_slices(function: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """`function(*columns)`, for a function that treats each row on its own."""
    if len(columns[0]) <= SLICE_ROWS:
        return function(*columns)
    dtype = function(*(column[:1] for column in columns)).dtype
    return _filled(np.empty(len(columns[0]), dtype), function, *columns)


def gather(
    column: NDArray[Any], rows: NDArray[Any], out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """`column[rows]`. It is quicker for 32-bit rows, which `take` would copy whole."""
    return _filled(np.empty(len(rows), column.dtype) if out is None else out, column.take, rows)


def _filled(
    out: NDArray[Any], function: Callable[..., NDArray[Any]], *columns: NDArray[Any]
) -> NDArray[Any]:
    list(map_slices(lambda into, *parts: np.copyto(into, function(*parts)), out, *columns))
    return out


def is_any_of(column: NDArray[Any], values: Collection[int]) -> NDArray[np.bool_]:
    """`np.isin`, for a few values."""
    mask = np.zeros(len(column), bool)
    for part, into in zip(slices_of(column, _BYTE_ROWS), slices_of(mask, _BYTE_ROWS), strict=True):
        for value in values:
            into |= part == int(value)
    return mask


def rows_where(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """`np.flatnonzero`, in half its memory."""
    rows = np.empty(np.count_nonzero(mask), np.int32)
    filled = 0
    for number, found in enumerate(part.nonzero()[0] for part in slices_of(mask)):
        rows[filled : (filled := filled + len(found))] = found + number * SLICE_ROWS
    return rows
