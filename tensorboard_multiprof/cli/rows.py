"""`--search`, `--sort` and `--order`, which act on every table of a result."""

from __future__ import annotations

import argparse
import re
from typing import Any

from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.export.blocks import Result, heading, is_link
from tensorboard_multiprof.export.ordering import sorted_rows
from tensorboard_multiprof.export.printing import print_remarks
from tensorboard_multiprof.export.tables import flatten
from tensorboard_multiprof.knowledge.search import matcher, row_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--search", metavar="WORDS", help="only rows that hold every word")
    parser.add_argument(
        "--sort", metavar="COLUMN", help="a heading or a JSON field: host-self, host_self_ns"
    )
    parser.add_argument(
        "--order",
        choices=("asc", "desc"),
        help="with --sort (default: desc for numbers, asc for text)",
    )


def tables_of(result: Result) -> dict[str, list[Result]]:
    """The fields that hold rows."""
    return {
        name: value
        for name, value in result.items()
        if name != "warnings" and isinstance(value, list) and value and isinstance(value[0], dict)
    }


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]+", "-", name.strip().lower())


def _filled_columns(rows: list[Result]) -> list[str]:
    cells = (cell for row in rows for cell in flatten(row).items())
    filled = dict.fromkeys(column for column, value in cells if value is not None)
    return [column for column in filled if not is_link(column)]


def _sorted(tables: dict[str, list[Result]], wanted: str, order: str | None) -> Result:
    """The tables that have the column."""
    columns = {name: _filled_columns(rows) for name, rows in tables.items()}
    result = {}
    for name, rows in tables.items():
        by_field = [each for each in columns[name] if _plain(each) == _plain(wanted)]
        by_heading = [each for each in columns[name] if _plain(heading(each)) == _plain(wanted)]
        if column := next(iter(by_field + by_heading), None):
            is_text = any(isinstance(row.get(column), str) for row in rows)
            descending = order == "desc" if order else not is_text
            result[name] = sorted_rows(rows, column, descending=descending)
    if tables and not result:
        known = dict.fromkeys(_plain(heading(each)) for names in columns.values() for each in names)
        raise UsageError(
            f"--sort cannot be {clip(wanted, 80)!r}; these tables have {', '.join(known)}"
        )
    return result


def arranged(result: Result, arguments: argparse.Namespace) -> dict[str, Any]:
    """Figures beside the tables, such as totals, stay those of all rows."""
    if arguments.order and not arguments.sort:
        raise UsageError("--order needs --sort COLUMN")
    tables = tables_of(result)
    if arguments.sort:
        tables.update(_sorted(tables, arguments.sort, arguments.order))
    if arguments.search and tables:
        matches = matcher(arguments.search)
        found = {n: [row for row in rows if matches(row_text(row))] for n, rows in tables.items()}
        # Steps beside `rows` stay, since they tell whether its times are those of a step.
        if "rows" in found:
            found.pop("steps", None)
        tables.update(found)
        if not any(found.values()):
            print_remarks([f"No row matches {arguments.search!r}."])
    return {**result, **tables}
