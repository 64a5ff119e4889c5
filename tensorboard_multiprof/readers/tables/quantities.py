"""Numbers in any locale, and the units of time and size."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import NamedTuple

from tensorboard_multiprof.common.patterns import compile_on_use


def _spelled(*scales: tuple[int, str]) -> dict[str, int]:
    return {name: scale for scale, names in scales for name in names.split()}


TIME_UNITS: Mapping[str, int] = _spelled(
    (1, "ns nsec nsecs nsecond nanosecond nanoseconds"),
    (10**3, "us usec usecs usecond microsecond microseconds"),
    (10**6, "ms msec msecs msecond millisecond milliseconds"),
    (10**9, "s sec secs second seconds"),
    (60 * 10**9, "min mins minute minutes"),
    (3600 * 10**9, "h hr hour hours"),
)
"""Nanoseconds in each."""
SIZE_UNITS: Mapping[str, int] = _spelled(
    (1, "b byte bytes"),
    *((1000**power, f"{letter}b") for power, letter in enumerate("kmgt", 1)),
    *((1024**power, f"{letter}ib") for power, letter in enumerate("kmgt", 1)),
)
"""Bytes in each."""

# What may set off thousands. U+FFFD is cp1252's no-break space or apostrophe, read as UTF-8.
_THOUSANDS_SEPARATORS = " \u00a0\u202f\u2009'\u2019_\ufffd"
_QUANTITY = compile_on_use(
    rf"'?\+?(?P<digits>[.,]?[0-9](?:[0-9.,]|[{_THOUSANDS_SEPARATORS}](?=[0-9])){{0,60}}(?:[eE][-+]?[0-9]{{1,3}})?)"
    r"\s{0,4}(?P<unit>%|[^\W\d_]{0,12}|[ÂÎ][µ¼]s)"
)
_AMBIGUOUS = compile_on_use(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
# Groups of two are India's: 2,10,23,800.
_GROUPED = compile_on_use(
    rf"[1-9][0-9]{{0,2}}([.,{_THOUSANDS_SEPARATORS}])(?:[0-9]{{2,3}}\1)*[0-9]{{3}}"
)
OTHER_MARK = {".": ",", ",": "."}
# Both mu signs, and each as it looks after a program has taken UTF-8 for cp1252.
_MU = compile_on_use("âµ|î¼|[µμ]")
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: ord(" ")}


class Quantity(NamedTuple):
    digits: str
    unit: str
    """In lower case and with `u` for mu. Empty for a bare number."""


def half_width(text: str) -> str:
    """Full-width digits, letters and brackets, as a Japanese keyboard types them, in ASCII."""
    return text if text.isascii() else text.translate(_FULL_WIDTH)


def unit_name(text: str) -> str:
    return _MU.sub("u", text.strip().lower())


def is_unit(text: str) -> bool:
    name = unit_name(text)
    return name == "%" or name in TIME_UNITS or name in SIZE_UNITS


def split_quantity(text: str) -> Quantity | None:
    """`280,184 μs` as its digits and its unit. None for other text and negative numbers."""
    match = _QUANTITY.fullmatch(half_width(text))
    if match is None:
        return None
    return Quantity(match["digits"], match["unit"] and unit_name(match["unit"]))


def unambiguous(number: float | str) -> str:
    """A number from a workbook or JSON as text that no locale can read in another way."""
    text = str(number)
    return text + "e0" if _AMBIGUOUS.fullmatch(text) else text


def ambiguous_mark(digits: str) -> str | None:
    """The mark in `1,234` or `1.234`, which may set off thousands or decimals."""
    match = _AMBIGUOUS.fullmatch(digits)
    return match[1] if match else None


def _own_decimal_mark(digits: str) -> str | None:
    """The decimal mark of the locale that wrote this, if the digits alone show it."""
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0 or _AMBIGUOUS.fullmatch(digits):
        return None
    mark = digits[last]
    return OTHER_MARK[mark] if digits.count(mark) > 1 else mark


def decimal_mark(numbers: Iterable[str]) -> str | None:
    """The decimal mark that most of these numbers show, if any does."""
    votes = Counter(_own_decimal_mark(digits) for digits in numbers if not digits.endswith("e0"))
    if votes["."] == votes[","]:
        return None
    return "." if votes["."] > votes[","] else ","


def to_number(digits: str, mark: str = ".") -> Decimal | None:
    """The value of `Quantity.digits`. `mark` is the decimal mark unless they show another."""
    mantissa, _, exponent = digits.lower().partition("e")
    whole, _, fraction = mantissa.partition(_own_decimal_mark(digits) or mark)
    if whole and not whole.isdigit():
        grouped = _GROUPED.fullmatch(whole)
        if grouped is None:
            return None
        whole = whole.replace(grouped[1], "")
    if fraction and not fraction.isdigit():
        return None
    return Decimal(f"{whole or 0}.{fraction}e{exponent or 0}")
