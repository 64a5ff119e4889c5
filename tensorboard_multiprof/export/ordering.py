"""The order of a table's rows, for the routes and the commands."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from tensorboard_multiprof.errors import UsageError

Row = TypeVar("Row", bound=Mapping[str, Any])


def sorted_rows(rows: Sequence[Row], column: str, *, descending: bool) -> list[Row]:
    """Rows without a value come last, case is ignored, and ties keep their order.

    Unless a field has that name, the column `a.b` is the field `b` inside the field `a`.
    """
    cells: list[Any] = list(rows)
    for field in [column] if rows and column in rows[0] else column.split("."):
        cells = [cell.get(field) if isinstance(cell, dict) else None for cell in cells]
    keys = [cell.casefold() if isinstance(cell, str) else cell for cell in cells]
    known = [at for at, key in enumerate(keys) if key is not None]
    try:
        known.sort(key=keys.__getitem__, reverse=descending)
    except TypeError:
        raise UsageError(f"The column {column} has no order to sort by") from None
    return [rows[at] for at in known] + [rows[at] for at, key in enumerate(keys) if key is None]
