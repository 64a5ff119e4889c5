"""What the process of a query is told and what it answers."""

from __future__ import annotations

from typing import Literal

import msgspec

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.errors import LimitError

SqlType = Literal["BIGINT", "DOUBLE", "BOOLEAN", "VARCHAR"]
ID_STRIDE = 10**10
"""The ids of a query's nth profile start at n times this, which no profile's events reach."""
PROFILES_FILE = "profiles.json"
ROWS_FILE = "rows.parquet"
OUT_OF_MEMORY_STATUS = 3


class SqlColumn(msgspec.Struct, frozen=True):
    name: str
    type: SqlType
    description: str = ""
    is_event: bool = False
    """It holds ids of events."""


class SqlTable(msgspec.Struct, frozen=True):
    name: str
    description: str
    columns: list[SqlColumn]


class Source(msgspec.Struct):
    """A profile, whose rows are in a file for each of the tables in which it has any."""

    profile: str
    rank: int | None
    tables: list[str]


class Question(msgspec.Struct, kw_only=True):
    query: str
    folder: str
    """Holds the sources' files and PROFILES_FILE."""
    schema: list[SqlTable]
    sources: list[Source]
    limits: Limits
    as_parquet: bool
    """The rows go to ROWS_FILE in the folder, and not into the reply."""


class ResultColumn(msgspec.Struct):
    name: str
    type: str
    """As DuckDB spells it."""


class Reply(msgspec.Struct, kw_only=True):
    refusal: str | None = None
    is_past_limit: bool = False
    columns: list[ResultColumn] = []
    rows: msgspec.Raw = msgspec.field(default_factory=lambda: msgspec.Raw(b"[]"))
    count: int = 0
    truncated: bool = False
    tables: list[str] = []
    """Those that the query names."""


def table_file(source: int, table: str) -> str:
    return f"{source}-{table}.parquet"


def out_of_memory(limits: Limits) -> LimitError:
    return limits.exceeded(
        "query_bytes", "The query was ended", "it needs too many bytes of memory"
    )
