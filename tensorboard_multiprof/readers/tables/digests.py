"""Digests of tables, which show that two files hold the same table even in different units."""

from __future__ import annotations

import hashlib
import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

_TOTAL = re.compile(r" (-?\d+)/(\d+)")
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
    return [(int(total), int(unit)) for total, unit in _TOTAL.findall(digest)]


class Locus(msgspec.Struct, frozen=True):
    """The same table has the same outline, and a centre no further off than both radii."""

    outline: str
    centre: int
    radius: int

    @classmethod
    def of(cls, digest: str) -> Locus:
        # The weights tell apart tables whose totals add up to the same.
        rows = list(enumerate(_totals(digest), 1))
        centre = sum(weight * total for weight, (total, _) in rows)
        radius = sum(weight * unit for weight, (_, unit) in rows if unit > 1)
        return cls(outline(digest), centre, radius)


class TableIndex:
    """Numbered tables, of which it finds the few that may be the same as another."""

    def __init__(self) -> None:
        # By outline, and by a bound on the radius, so that one coarse table widens no other search.
        self._sorted: dict[str, dict[int, list[tuple[int, int]]]] = defaultdict(dict)

    def add(self, locus: Locus, number: int) -> None:
        bound = (1 << locus.radius.bit_length()) - 1
        entries, entry = self._sorted[locus.outline].setdefault(bound, []), (locus.centre, number)
        at = bisect_left(entries, entry)
        if entries[at : at + 1] != [entry]:
            entries.insert(at, entry)

    def count_near(self, locus: Locus) -> int:
        return sum(len(places) for _, places in self._places(locus))

    def near(self, locus: Locus) -> Iterator[int]:
        return (entries[at][1] for entries, places in self._places(locus) for at in places)

    def _places(self, locus: Locus) -> Iterator[tuple[list[tuple[int, int]], range]]:
        for bound, entries in self._sorted[locus.outline].items():
            low, high = locus.centre - locus.radius - bound, locus.centre + locus.radius + bound
            yield entries, range(bisect_left(entries, (low,)), bisect_left(entries, (high + 1,)))
