"""The tables as Parquet files, and a locked database over them."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb

from tensorboard_multiprof.common.machine import usable_cores
from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.query.messages import (
    ID_STRIDE,
    PROFILES_FILE,
    Question,
    SqlColumn,
    SqlTable,
    table_file,
)

if TYPE_CHECKING:
    import pandas as pd

_MAX_THREADS = 8
_SPILLED_PER_BYTE = 4
_OFFLINE: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


def literal(value: str | int | None) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    return "NULL" if value is None else str(value)


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _list(values: Iterable[str | int | None]) -> str:
    return f"[{', '.join(map(literal, values))}]"


def _connect(**settings: str | int) -> duckdb.DuckDBPyConnection:
    threads = min(usable_cores(), _MAX_THREADS)
    database = duckdb.connect(config={**_OFFLINE, "threads": threads, **settings})
    # In a notebook without ipywidgets the bar is off already, and DuckDB refuses to set it.
    with suppress(duckdb.InvalidInputException):
        database.execute("SET enable_progress_bar = false")
    return database


@contextmanager
def writing_temporary_file() -> Iterator[None]:
    """Raises NoSpaceError or OSError. DuckDB gives the system's message without its number."""
    try:
        yield
    except duckdb.IOException as error:
        code = next((code for code in errno.errorcode if str(error).endswith(os.strerror(code))), 0)
        with translate_disk_full():
            raise OSError(code, os.strerror(code) if code else str(error)) from error


def write_parquet(frame: pd.DataFrame, table: SqlTable, path: Path, *, version: int) -> None:
    """Those of the table's columns that the frame has. Version 2 is half the size of version 1,
    which more programs read."""
    columns = ", ".join(
        f"{identifier(each.name)}::{each.type} AS {identifier(each.name)}"
        for each in table.columns
        if each.name in frame
    )
    # By default DuckDB tells the type of a column of objects from a sample of it, and several
    # threads would hold most of the table in memory to keep its order.
    database = _connect(pandas_analyze_sample=len(frame) + 1, threads=1, temp_directory="")
    with database, writing_temporary_file():
        database.register("frame", frame)
        database.execute(
            f"COPY (SELECT {columns} FROM frame) TO {literal(os.fspath(path))} "
            f"(FORMAT parquet, COMPRESSION zstd, PARQUET_VERSION v{version})"
        )


def read_parquet(path: Path) -> pd.DataFrame:
    with _connect(temp_directory="") as database:
        frame: pd.DataFrame = database.read_parquet(os.fspath(path)).df()
    return frame


def _select(table: SqlTable, question: Question) -> str:
    """The table's rows in every source."""
    if table.name == "profiles":
        types = ", ".join(f"{literal(each.name)}: {literal(each.type)}" for each in table.columns)
        path = literal(os.path.join(question.folder, PROFILES_FILE))
        return f"FROM read_json({path}, format = 'array', columns = {{{types}}})"
    sources = {at: each for at, each in enumerate(question.sources) if table.name in each.tables}

    def of_source(values: Iterable[str | int | None]) -> str:
        return f"{_list(values)}[file_index::BIGINT + 1]"

    def expression(column: SqlColumn) -> str:
        if not sources:
            return "NULL"
        if column.name in ("profile", "rank"):
            return of_source(getattr(each, column.name) for each in sources.values())
        if column.is_event and list(sources) != [0]:
            return f"{identifier(column.name)} + {of_source(at * ID_STRIDE for at in sources)}"
        return identifier(column.name)

    columns = (f"({expression(c)})::{c.type} AS {identifier(c.name)}" for c in table.columns)
    files = _list(os.path.join(question.folder, table_file(at, table.name)) for at in sources)
    rows = f"FROM read_parquet({files}, hive_partitioning = false)" if sources else "LIMIT 0"
    return f"SELECT {', '.join(columns)} {rows}"


def open_locked(question: Question, scratch: str) -> duckdb.DuckDBPyConnection:
    """It reaches only the question's folder, and spills into `scratch`. No setting can change."""
    most_bytes = question.limits.query_bytes
    database = _connect(
        # DuckDB counts only its buffers. The rest is left for the values that pass through.
        memory_limit=f"{most_bytes // 2}B",
        temp_directory=os.path.join(scratch, "spilled"),
        max_temp_directory_size=f"{most_bytes * _SPILLED_PER_BYTE}B",
    )
    database.execute(f"SET allowed_directories = {_list([question.folder])}")
    # It would keep every profile's file in memory.
    database.execute("SET enable_external_file_cache = false")
    database.execute("SET enable_external_access = false")
    database.execute("SET lock_configuration = true")
    for table in question.schema:
        database.execute(f"CREATE VIEW {identifier(table.name)} AS {_select(table, question)}")
    return database
