"""Bounds on what one input may cost. `MULTIPROF_MAX_<FIELD>` in the environment changes one."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields

from tensorboard_multiprof.errors import LimitError, UsageError


def _variable(field_name: str) -> str:
    return f"MULTIPROF_MAX_{field_name.upper()}"


def limit_from_environment(variable: str) -> int | None:
    if (text := os.environ.get(variable)) is None:
        return None
    if not text.isdecimal() or int(text) < 1:
        raise UsageError(f"{variable} must be a whole number above 0: {text!r}")
    return int(text)


@dataclass(frozen=True)
class Limits:
    nesting: int = 100
    """Levels of brackets in JSON."""
    event_bytes: int = 64 << 20
    """One event of a trace, or one line of a table."""
    cells: int = 20_000_000
    """Cells in one text table or workbook."""
    table_bytes: int = 1 << 30
    """A text table, log or workbook, unpacked."""
    unpacked_bytes: int = 200 << 30
    """A trace, unpacked."""
    query_seconds: int = 30
    """An SQL query, once its profiles have been read."""
    query_bytes: int = 2 << 30
    """The memory of a query's process. It may spill four times as much to the disk."""
    query_rows: int = 100_000
    """Rows of a query, or of the route `events`, in one answer. More are cut, with a warning."""
    parquet_rows: int = 20_000_000
    """Rows of a query that goes to a Parquet file or a DataFrame."""

    @classmethod
    def from_environment(cls) -> Limits:
        chosen = {each.name: limit_from_environment(_variable(each.name)) for each in fields(cls)}
        return cls(**{name: limit for name, limit in chosen.items() if limit})

    def exceeded(self, field_name: str, file_name: str, cause: str) -> LimitError:
        """The error for a file past a limit, with the way to raise that limit."""
        return LimitError(
            f"{file_name}: {cause} (the limit is {getattr(self, field_name):,}; "
            f"set {_variable(field_name)} to raise it)"
        )
