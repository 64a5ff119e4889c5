"""Generated sections of a page. Each lies between `<!-- begin NAME -->` and `<!-- end NAME -->`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[2]


def _split(page: Path, name: str) -> tuple[str, str, str]:
    before, begin, rest = page.read_text(encoding="utf-8").partition(f"<!-- begin {name} -->\n")
    section, end, after = rest.partition(f"<!-- end {name} -->\n")
    if not end:
        raise ValueError(f"{page} has no generated section named {name}")
    return before + begin, section, end + after


def read_section(page: Path, name: str) -> str:
    return _split(page, name)[1].strip()


def write_section(page: Path, name: str, text: str) -> None:
    before, _, after = _split(page, name)
    page.write_text(f"{before}\n{text.strip()}\n\n{after}", encoding="utf-8")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])
