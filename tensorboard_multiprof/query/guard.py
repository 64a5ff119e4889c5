"""Which queries are run at all: one SELECT that calls no table function with an effect.

The locked database refuses files, extensions and settings too. But a table function can switch on
logging, run a further statement or follow a pointer, and those are refused only here.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import duckdb
import msgspec

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.query.database import literal

NO_FILES = "queries cannot read files, write them or use the network"
_TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "unnest")
_NO_SETTINGS = "queries cannot change settings"
_NO_EXTENSIONS = "queries cannot install or load extensions"
_READ_ONLY = "queries are read-only: only SELECT is run"
_REFUSALS = {
    **dict.fromkeys(("COPY", "COPY_DATABASE", "ATTACH", "EXPORT"), NO_FILES),
    **dict.fromkeys(("SET", "VARIABLE_SET", "PRAGMA"), _NO_SETTINGS),
    **dict.fromkeys(("LOAD", "EXTENSION"), _NO_EXTENSIONS),
}
_LIKE_A_PATH = re.compile(r"[./\\]")


def _nodes(tree: Any) -> Iterator[dict[str, Any]]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        if isinstance(node, dict):
            yield node
            waiting += node.values()
        elif isinstance(node, list):
            waiting += node


def _why_no_select(database: duckdb.DuckDBPyConnection, query: str) -> str:
    """Raises DuckDB's own error for bad syntax, since that points to the place."""
    kinds = [statement.type.name for statement in database.extract_statements(query)]
    refusal = next((_REFUSALS[kind] for kind in kinds if kind in _REFUSALS), _READ_ONLY)
    if refusal == _READ_ONLY and re.search(r"\bpivot\b", query, re.IGNORECASE):
        return f"{refusal}, so a PIVOT must list its values with IN (…)"
    return refusal


def check(database: duckdb.DuckDBPyConnection, query: str) -> set[str]:
    """The names of the tables in the query. Raises UsageError or duckdb.Error."""
    if "\0" in query:
        raise UsageError("the query holds a NUL character")
    [(text,)] = database.execute(f"SELECT json_serialize_sql({literal(query)})").fetchall()
    tree = msgspec.json.decode(text)
    if tree["error"]:
        raise UsageError(_why_no_select(database, query))
    if (count := len(tree["statements"])) != 1:
        raise UsageError(
            f"a query is one statement, not {count}" if count else "the query is empty"
        )
    tables = set()
    for node in _nodes(tree):
        if node.get("type") == "BASE_TABLE":
            if _LIKE_A_PATH.search(node["table_name"]):
                raise UsageError(f"{NO_FILES}: {clip(node['table_name'])!r} is no table")
            tables.add(node["table_name"].lower())
        elif node.get("type") == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "")
            if name.lower() not in _TABLE_FUNCTIONS:
                raise UsageError(
                    f"queries cannot read files, use the network or change settings, so "
                    f"{clip(name)}() is refused; FROM may call {', '.join(_TABLE_FUNCTIONS)}"
                )
    return tables
