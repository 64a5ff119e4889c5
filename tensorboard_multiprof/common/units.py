"""Values as people read them. Quantities have three significant digits and a fitting unit."""

from __future__ import annotations

import re
from decimal import Decimal

NS_PER_UNIT = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}

_DURATIONS = [("ns", 1), ("µs", 10**3), ("ms", 10**6), ("s", 10**9)]
_BANDWIDTHS = [("B/s", 1), ("kB/s", 10**3), ("MB/s", 10**6), ("GB/s", 10**9)]
_SIZES = [("B", 1), ("KiB", 2**10), ("MiB", 2**20), ("GiB", 2**30), ("TiB", 2**40)]


def format_number(value: float) -> str:
    if abs(value) >= 999.5:
        return f"{value:,.0f}"
    return f"{value:.3g}"


def _in_fitting_unit(value: float, units: list[tuple[str, int]]) -> str:
    unit, size = next((u for u in units if abs(value) < 999.5 * u[1]), units[-1])
    return f"{format_number(value / size)} {unit}"


def format_duration(nanoseconds: float) -> str:
    return _in_fitting_unit(nanoseconds, _DURATIONS)


def parse_duration(text: str) -> int:
    """Nanoseconds, from such as `1.5s` or `200 ms`. Raises ValueError."""
    units = {**NS_PER_UNIT, "µs": 10**3, "μs": 10**3, "min": 60 * 10**9}
    found = re.fullmatch(r"\s*(\d{1,18}\.?\d{0,18}|\.\d{1,18})\s*(\w*)\s*", text)
    if not found or (found[2] not in units and (found[2] or Decimal(found[1]))):
        raise ValueError(
            f"{clip(text)!r} is no time; write a number and a unit, as in 1.5s or 200ms"
        )
    return round(Decimal(found[1]) * units.get(found[2], 0))


def format_bytes(size: float) -> str:
    return _in_fitting_unit(size, _SIZES)


def format_bandwidth(bytes_per_second: float) -> str:
    return _in_fitting_unit(bytes_per_second, _BANDWIDTHS)


def format_share(share: float) -> str:
    """A fraction as a percentage, never rounded to 0% or up to 100%. The page does the same."""
    percent = 100 * share
    if 0 < abs(percent) < 0.1:
        return "<0.1%" if percent > 0 else ">-0.1%"
    is_nearly_all = 99.5 <= percent < 100
    digits = 1 if is_nearly_all or 0 < abs(percent) < 9.95 else 0
    # The factor makes a half round up, on which Python and JavaScript would otherwise differ.
    return f"{(min(percent, 99.9) if is_nearly_all else percent) * (1 + 1e-12):.{digits}f}%"


def indefinite(noun: str) -> str:
    return f"{'an' if noun.startswith(tuple('aeiou')) else 'a'} {noun}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def clip(text: str, length: int = 60) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"
