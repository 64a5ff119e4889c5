"""Runs one query and encodes its rows."""

from __future__ import annotations

import os

import duckdb
import msgspec

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import LimitError, MultiprofError
from tensorboard_multiprof.query import guard
from tensorboard_multiprof.query.database import identifier, open_locked, writing_temporary_file
from tensorboard_multiprof.query.messages import (
    ROWS_FILE,
    Question,
    Reply,
    ResultColumn,
    out_of_memory,
)

_MAX_REPLY_BYTES = 64 << 20
_INTEGERS = ("tinyint", "smallint", "integer", "bigint", "hugeint")
_PLAIN_TYPES = {*_INTEGERS, *(f"u{name}" for name in _INTEGERS), "boolean", "float", "double"}


def _output_type(kind: duckdb.sqltypes.DuckDBPyType, as_parquet: bool) -> str:
    """JSON has only numbers, text and lists."""
    if kind.id == "decimal":
        return "DOUBLE"
    if kind.id == "list":
        return f"{_output_type(kind.child, as_parquet)}[]"
    if as_parquet:
        # A sum is a HUGEINT, which Parquet would round to a float.
        return "BIGINT" if kind.id == "hugeint" else str(kind)
    return str(kind) if kind.id in _PLAIN_TYPES else "VARCHAR"


def _for_output(rows: duckdb.DuckDBPyRelation, as_parquet: bool) -> duckdb.DuckDBPyRelation:
    """A name that repeats, as in a join of a table with itself, gets a number."""
    taken: set[str] = set()
    columns = []
    for place, (wanted, kind) in enumerate(zip(rows.columns, rows.types, strict=True), 1):
        name, number = wanted, 1
        while name.lower() in taken:
            number += 1
            name = f"{wanted}_{number}"
        taken.add(name.lower())
        columns.append(f"#{place}::{_output_type(kind, as_parquet)} AS {identifier(name)}")
    return rows.project(", ".join(columns))


def _encode(rows: duckdb.DuckDBPyRelation, most_rows: int, reply: Reply) -> None:
    encoded: list[bytes] = []
    names, size = rows.columns, 0
    for row in rows.limit(most_rows + 1).fetchall():
        text = msgspec.json.encode(dict(zip(names, row, strict=True)))
        size += len(text)
        if size > _MAX_REPLY_BYTES or len(encoded) == most_rows:
            reply.truncated = True
            break
        encoded.append(text)
    reply.rows, reply.count = msgspec.Raw(b"[%s]" % b",".join(encoded)), len(encoded)


def _without_last_semicolon(query: str) -> str:
    """DuckDB builds on a query by putting its text in brackets, where a semicolon is an error."""
    text = query.encode()
    for start, kind in reversed(duckdb.tokenize(query)):
        if text[start : start + 1] == b";":
            text = text[:start]
        elif kind != duckdb.token_type.comment:
            break
    return text.decode()


def _run(database: duckdb.DuckDBPyConnection, question: Question) -> Reply:
    limits, query = question.limits, _without_last_semicolon(question.query)
    tables = guard.check(database, query)
    rows = _for_output(database.sql(query), question.as_parquet)
    columns = list(map(ResultColumn, rows.columns, map(str, rows.types)))
    reply = Reply(columns=columns, tables=sorted(tables))
    if not question.as_parquet:
        _encode(rows, limits.query_rows, reply)
        return reply
    path = os.path.join(question.folder, ROWS_FILE)
    with writing_temporary_file():
        rows.limit(limits.parquet_rows + 1).write_parquet(path, compression="zstd")
    [(reply.count,)] = database.read_parquet(path).count("*").fetchall()
    if reply.count > limits.parquet_rows:
        raise limits.exceeded("parquet_rows", "The query is refused", "it gives too many rows")
    return reply


def answer(question: Question, scratch: str) -> Reply:
    try:
        with open_locked(question, scratch) as database:
            return _run(database, question)
    except duckdb.PermissionException:
        return Reply(refusal=guard.NO_FILES)
    except (duckdb.OutOfMemoryException, MemoryError):
        return Reply(refusal=str(out_of_memory(question.limits)), is_past_limit=True)
    except duckdb.Error as error:
        return Reply(refusal=clip(str(error), 4000))
    except RecursionError:
        return Reply(refusal="the query is nested too deeply")
    except MultiprofError as error:
        return Reply(refusal=str(error), is_past_limit=isinstance(error, LimitError))
