"""Long columns, a slice at a time: temporary arrays then stay small and in the CPU's cache."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

SLICE_ROWS = 1 << 16


def slices_of(column: NDArray[Any], least_rows: int = 0) -> Iterator[NDArray[Any]]:
    """At least one, even if it is empty."""
    rows = max(SLICE_ROWS, least_rows)
    return (column[at : at + rows] for at in range(0, max(len(column), 1), rows))


def by_slices(function: Callable[..., NDArray[Any]], *columns: NDArray[Any]) -> NDArray[Any]:
    """`function(*columns)`, for a function that treats each row on its own."""
    parts = list(map(function, *map(slices_of, columns)))
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def gather(
    column: NDArray[Any], rows: NDArray[Any], out: NDArray[Any] | None = None
) -> NDArray[Any]:
    """`column[rows]`. It is quicker for 32-bit rows, which `take` would copy whole."""
    found = np.empty(len(rows), column.dtype) if out is None else out
    for part, into in zip(slices_of(rows), slices_of(found), strict=True):
        into[:] = column.take(part)
    return found


def rows_where(mask: NDArray[np.bool_]) -> NDArray[np.int32]:
    """`np.flatnonzero`, in half its memory."""
    if len(mask) <= SLICE_ROWS:
        return np.flatnonzero(mask).astype(np.int32)
    rows = np.empty(np.count_nonzero(mask), np.int32)
    filled = 0
    for start in range(0, len(mask), SLICE_ROWS):
        found = mask[start : start + SLICE_ROWS].nonzero()[0]
        rows[filled : filled + len(found)] = found + start
        filled += len(found)
    return rows
