"""Sorting, searching, paging and downloading the rows of a result."""

from __future__ import annotations

import functools
import re
from itertools import compress
from typing import Annotated, Any, Literal

import msgspec

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.export.ordering import sorted_rows
from tensorboard_multiprof.export.spreadsheet import for_people
from tensorboard_multiprof.export.tables import TableFormat, encode_sheet, sheet_of
from tensorboard_multiprof.knowledge.search import matcher, row_text

Row = dict[str, Any]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class TableQuery(msgspec.Struct, frozen=True):
    sort: str | None = None
    order: Literal["asc", "desc"] = "asc"
    search: str = ""
    offset: _Count = 0
    limit: _Count | None = None
    download: TableFormat | None = None
    filename: str = ""
    """Of the download, without its extension."""


class Page(msgspec.Struct, kw_only=True):
    """Where the rows of an answer lie in the whole table."""

    total: int
    matched: int
    """Rows that the search lets through."""
    offset: int
    maxima: dict[str, float]
    """The largest value of each numeric column, over all rows."""
    filled: list[str]
    """Columns that have a value in some row."""


class ResultRows:
    """A decoded result that has `rows`. Threads may share one."""

    def __init__(self, text: bytes) -> None:
        self.encoded_bytes = len(text)
        self._fields = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        # Row by row, since one long decode would keep every other thread of the server waiting.
        encoded = msgspec.json.decode(
            self._fields.get("rows", b"[]"), type=list[msgspec.Raw] | None
        )
        decode = msgspec.json.Decoder(Row).decode
        self._rows = [decode(row) for row in encoded or ()]
        self._last_selection: tuple[object, list[Row]] = None, []
        self._columns = list({name: None for row in self._rows for name in row})
        self._filled: list[str] = []
        self._maxima: dict[str, float] = {}
        for name in self._columns:
            values = [value for row in self._rows if (value := row.get(name)) is not None]
            if values:
                self._filled.append(name)
                if all(type(value) in (int, float) for value in values):
                    self._maxima[name] = max(values)

    def select(self, query: TableQuery) -> list[Row]:
        """Every row that matches, in order. Scrolling asks for the same again and again."""
        key = query.sort, query.order, query.search
        last_key, rows = self._last_selection
        if key != last_key:
            rows = self._sorted(self._matching(query.search), query)
            self._last_selection = key, rows
        return rows

    def page(self, query: TableQuery) -> bytes:
        rows = self.select(query)
        page = Page(
            total=len(self._rows),
            matched=len(rows),
            offset=query.offset,
            maxima=self._maxima,
            filled=self._filled,
        )
        end = None if query.limit is None else query.offset + query.limit
        return msgspec.json.encode({**self._fields, "rows": rows[query.offset : end], "page": page})

    def file(self, title: str, query: TableQuery, format: TableFormat) -> tuple[str, bytes]:
        """A name and content. CSV and TSV keep every column, for programs, and so does a query."""
        sheet = sheet_of(title, self.select(query))
        name = re.sub(r"[^\w.-]+", "-", query.filename).strip("-.") or title
        if self._fields.get("truncated") == msgspec.Raw(b"true"):  # A file has no warnings.
            name += f"-first-{len(self._rows)}-rows"
        keeps_all = format != "xlsx" or title == "sql"
        content = encode_sheet(sheet if keeps_all else for_people(sheet), format)
        return f"{name}.{format}", content

    @functools.cached_property
    def _texts(self) -> list[str]:
        return [row_text(row) for row in self._rows]

    def _matching(self, search: str) -> list[Row]:
        if not search.strip():
            return self._rows
        return list(compress(self._rows, map(matcher(search), self._texts)))

    def _sorted(self, rows: list[Row], query: TableQuery) -> list[Row]:
        name = query.sort
        if name is None or not self._rows:
            return rows
        if name not in self._columns:
            names = ", ".join(self._columns)
            raise UsageError(f"sort cannot be {clip(name, 80)!r}; it must be one of {names}")
        return sorted_rows(rows, name, descending=query.order == "desc")
