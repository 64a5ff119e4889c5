"""How profiles and results look in a notebook. All text is escaped, since it comes from files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from typing import Any

import pandas as pd

from tensorboard_multiprof.export.printing import escape_controls

Json = Mapping[str, Any]

# Text keeps the page's colour and lines are translucent, so that any theme suits them.
_MUTED = "opacity:0.8"
_RULED = "border-left:3px solid rgba(245,124,0,0.7);padding-left:0.7em;margin:0.7em 0"


def _line(text: str, style: str = "") -> str:
    """Backticks mark code."""
    parts = escape(text).split("`")
    marked = (f"<code>{part}</code>" if at % 2 else part for at, part in enumerate(parts))
    return f'<div style="margin:0.2em 0;{style}">{"".join(marked)}</div>'


def _box(lines: Iterable[str]) -> str:
    # Without these classes, a name with two dollar signs would be set as a formula.
    opening = '<div class="tex2jax_ignore mathjax_ignore" style="overflow-wrap:anywhere">'
    return f"{opening}{''.join(lines)}</div>"


def _finding(row: Json) -> Iterator[str]:
    yield f'<div style="{_RULED}">'
    yield _line(row["message"], "font-weight:600")
    yield _line(" ".join(row["evidence"]), _MUTED)
    yield _line(f"Try: {row['change']}")
    if prediction := row["prediction"]:
        yield _line(f"Expect: {prediction['message']} Assumed: {prediction['assumed']}")
    yield "</div>"


def profile_html(title: str, overview: Json, findings: Json, warnings: Iterable[Json]) -> str:
    lines = [_line(title, _MUTED), _line(overview["headline"], "font-size:1.25em;font-weight:600")]
    lines += map(_line, _sentences(findings))
    lines += (line for row in findings["rows"] for line in _finding(row))
    lines += (_line(text, _MUTED) for text in findings["assumptions"])
    messages = dict.fromkeys(warning["message"] for warning in warnings)
    return _box([*lines, *(_line(f"Warning: {message}") for message in messages)])


def _sentences(result: Mapping[Any, Any]) -> list[str]:
    """A result's answer, or why it has none."""
    absent, mfu = result.get("absent") or {}, result.get("mfu_basis") or {}
    ways = (absent.get("how_to_record") or "").splitlines()
    found = [result.get("headline"), mfu.get("headline"), absent.get("reason")]
    return [*filter(None, found), *(f"Record it: `{way}`" for way in ways)]


class ResultFrame(pd.DataFrame):
    """Shows its result's answer above the rows. What is derived from it is a plain DataFrame."""

    def __repr__(self) -> str:
        return "\n".join([*map(escape_controls, _sentences(self.attrs)), super().__repr__()])

    def _repr_html_(self) -> str | None:
        table: str | None = super()._repr_html_()  # type: ignore[misc]
        return table and _box([*map(_line, _sentences(self.attrs)), table])
