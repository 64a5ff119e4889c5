"""Numbers and units."""

from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.errors import MalformedError
from tensorboard_multiprof.readers.tables.quantities import (
    SIZE_UNITS,
    TIME_UNITS,
    split_quantity,
    to_number,
)
from tensorboard_multiprof.readers.tables.table import Cells, TextTable


def cells_of(*texts):
    table = TextTable("t.csv", None, ["Avg"], 1)
    for line, text in enumerate(texts, 2):
        table.add([text], line)
    return Cells(table, [0])


@pytest.mark.parametrize(
    ("text", "nanoseconds"),
    [
        ("280.184 \u03bcs", 280_184),
        ("280,184 \u00b5s", 280_184),
        ("280.184us", 280_184),
        ("280.184 Î¼s", 280_184),
        ("3.546 S", 3_546_000_000),
        ("1,234 ns", 1234),
        ("1,234.5 ms", 1_234_500_000),
        ("1.234,5 ms", 1_234_500_000),
        ("2,10,23,800 nsec", 21_023_800),
        ("21\u2019023\u2019800 ns", 21_023_800),
        ("21\u202f023\u202f800,0 ns", 21_023_800),
        ("1.2345679e+07 ns", 12_345_679),
        ("１２ ms", 12_000_000),
        ("9007199254.740993 ms", 9_007_199_254_740_993),
    ],
)
def test_a_time_is_read_exactly(text, nanoseconds):
    assert cells_of(text).values(0, TIME_UNITS, None) == [nanoseconds]


@pytest.mark.parametrize("text", ["1.8x4 s", "-3 ms", "1,2,3 ms", "1e400 s", "3 MB", "12", "inf"])
def test_a_cell_that_is_no_time_is_named(text):
    cells = cells_of("1 ms", text)
    assert cells.values(0, TIME_UNITS, None) == [1_000_000, None]
    (notice,) = cells.notices()
    assert notice.code == "bad-cell"
    assert f"t.csv, line 3, column 'Avg': {text!r}" in notice.message


def test_other_cells_show_what_a_comma_means():
    assert cells_of("1,234", "0,5").values(0, TIME_UNITS, "us") == [1234, 500]
    assert cells_of("1,234", "0.5").values(0, TIME_UNITS, "us") == [1_234_000, 500]
    assert cells_of("1.234", "1.234.567").values(0, TIME_UNITS, "us")[0] == 1_234_000
    assert cells_of("536,871").values(0, SIZE_UNITS, "mb") == [536_871_000]


def test_a_comma_that_nothing_explains_is_refused():
    with pytest.raises(MalformedError, match=r"line 2, column 'Avg'.*thousands or decimals"):
        cells_of("1,234", "12").values(0, TIME_UNITS, "ms")


def test_counts_are_whole():
    cells = cells_of("3.654", "3,654", "72.0", "1.5", "n/a")
    assert cells.counts(0) == [3654, 3654, 72, None, None]
    assert len(cells.notices()) == 1


def test_many_bad_cells_make_few_warnings():
    cells = cells_of(*["x"] * 100)
    cells.counts(0)
    assert "95 more" in cells.notices()[-1].message


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.integers(0, 10**15),
    st.integers(0, 6),
    st.sampled_from([("", "."), (",", "."), (".", ","), ("\u202f", ","), ("\u2019", ".")]),
)
def test_any_locale_gives_the_number_back(digits, places, locale):
    group, mark = locale
    number = Decimal(digits).scaleb(-places)
    text = f"{number:,f}".translate({ord(","): group, ord("."): mark})
    assert to_number(split_quantity(text).digits, mark) == number
