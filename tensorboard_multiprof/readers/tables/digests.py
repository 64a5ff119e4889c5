"""Digests of tables, which show that two files hold the same table even in different units."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence

_COMPARED_ROWS = 32
_MIN_PRECISION = 100
"""A table whose largest total has under three significant digits could be a copy of many."""


def short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def digest_of(rows: Sequence[tuple[int, int, int]]) -> str:
    """Each row is its calls, its total and what the total's last digit is worth.

    Names are left out, since one form of a table may clip them.
    """
    calls = short_hash(sorted(row[0] for row in rows))
    exact = short_hash(sorted(row[:2] for row in rows))
    largest = sorted((row[1:] for row in rows), reverse=True)[:_COMPARED_ROWS]
    return " ".join([calls, exact, *(f"{total}/{unit}" for total, unit in largest)])


def outline(digest: str) -> str:
    """What every copy of the table has in common, whatever its unit."""
    return digest.partition(" ")[0]


def is_same_table(digest: str, other: str) -> bool:
    """Also true if one was rounded to a coarser unit, or copied from a window that rounds."""
    if digest.split()[:2] == other.split()[:2]:
        return True
    if outline(digest) != outline(other):
        return False
    pairs = list(zip(_totals(digest), _totals(other), strict=False))
    if all(unit == other_unit for (_, unit), (_, other_unit) in pairs):
        return False
    if any(total < _MIN_PRECISION * unit for total, unit in pairs[0]):
        return False
    return all(
        2 * abs(total - other_total) <= (0 if unit == other_unit else unit + other_unit)
        for (total, unit), (other_total, other_unit) in pairs
    )


def _totals(digest: str) -> list[tuple[int, int]]:
    pairs = (word.split("/") for word in digest.split()[2:])
    return [(int(total), int(unit)) for total, unit in pairs]
