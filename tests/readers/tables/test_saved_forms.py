"""A table reads alike however it was saved, and damage gives a warning or a clear error."""

import gzip
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof import readers
from tensorboard_multiprof.errors import LimitError, MalformedError, MultiprofError
from tests.readers.tables.helpers import (
    FORMS,
    HEADER,
    KERNELS,
    MemoryFile,
    codes,
    columns,
    delimited,
    expected,
    figures,
    pieces_of,
    profiles_of,
    read,
    workbook,
)

TABLE = [HEADER, *KERNELS]
CSV = delimited(TABLE)
LINES = CSV.splitlines(keepends=True)


def localised(group, mark):
    marks = {ord(","): group, ord("."): mark}
    return [HEADER, *([f"{n:,}".translate(marks) for n in row[:-1]] + row[-1:] for row in KERNELS)]


def prefixed(text, prefix):
    return "".join(prefix.format(n) + line for n, line in enumerate(text.splitlines(True), 10))


SAVED = {
    **{name: write(TABLE) for name, write in FORMS.items()},
    "gzip": gzip.compress(CSV.encode()),
    "windows": delimited(TABLE, line_end="\r\r\n"),
    "windows JSON": FORMS["json"](TABLE).replace("\n", "\r\n").replace("[", "[\r\n", 1),
    "old mac": delimited(TABLE, line_end="\r"),
    "no last line end": CSV.rstrip(),
    "upper case": LINES[0].upper() + "".join(LINES[1:]),
    "title and empty rows": "Run 7,,\n,,\n" + LINES[0] + "\n" + ",,,,\n".join(LINES[1:]),
    "reversed columns": delimited(row[::-1] for row in TABLE),
    "extra columns": delimited([n, *row, "note"] for n, row in enumerate(TABLE)),
    "unquoted commas in names": CSV.replace('"', ""),
    "single spaces": "".join(" ".join(map(str, row)) + "\n" for row in TABLE),
    "no-break spaces": columns(TABLE).replace(" ", "\u00a0"),
    "colours": prefixed(columns(TABLE), "\x1b[32m"),
    "rank before each line": prefixed(columns(TABLE), "0: "),
    "clock before each line": prefixed(CSV, "2025-01-02T03:04:{}Z "),
    "markdown": "".join(f"|{'|'.join(map(str, r))}|\n" for r in [HEADER, ["-:"] * 9, *KERNELS]),
    "header on each page": "".join([*LINES[:2], LINES[0], *LINES[2:]]),
    "sum row": CSV + f"100,{sum(row[1] for row in KERNELS)},134121,,,,,,Total\n",
    "unnamed sum row": CSV + f"100,{sum(row[1] for row in KERNELS)},134121,1,1,1,1,1,\n",
    "German": columns(localised(".", ",")),
    "French": columns(localised("\u202f", ",")),
    "German Excel": delimited(localised("", ","), ";").encode("cp1252"),
    "quoted thousands": delimited(localised(",", ".")),
    "workbook": workbook({"Notes": [["batch 32"]], "Run": [["Title"], [], *TABLE]}),
    "workbook, indented": workbook({"Run": [[None, *row] for row in TABLE]}),
    "workbook, never split": workbook({"Run": [[line.rstrip()] for line in LINES]}),
}


@pytest.mark.parametrize("form", SAVED)
def test_each_saved_form_gives_the_clean_result(form):
    profile = read(SAVED[form])
    assert figures(profile.summaries.kernels) == expected()
    assert profile.warnings == []


def test_output_between_the_rows_is_named_and_costs_no_row():
    profile = read("".join([*LINES[:2], "epoch 3 done\n", *LINES[2:], "bye\n"]))
    assert figures(profile.summaries.kernels) == expected()
    assert ["line 3" in notice.message for notice in profile.warnings] == [True]


def test_decimal_commas_between_commas_are_refused():
    with pytest.raises(MalformedError, match="line 2: the rows do not fit"):
        read(CSV.replace(".", ","))


def test_a_gzip_stream_cut_short_says_so():
    assert codes(read(gzip.compress(CSV.encode())[:-6])) == ["truncated"]


def test_a_workbook_cut_short_says_so():
    with pytest.raises(MalformedError, match=r"k\.xlsx: the workbook is damaged"):
        read(SAVED["workbook"][:-200], "k.xlsx")


@pytest.mark.parametrize("form", ["csv", "gzip", "json", "html", "workbook"])
@pytest.mark.parametrize("limit", ["MULTIPROF_MAX_CELLS", "MULTIPROF_MAX_TABLE_BYTES"])
def test_a_limit_is_named(form, limit, monkeypatch):
    monkeypatch.setenv(limit, "20")
    with pytest.raises(LimitError, match=limit):
        read(SAVED[form])


def test_a_checkpoint_is_not_opened_again_after_its_head():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("archive/data.pkl", bytes(range(256)) * 4000)

    class Counting(MemoryFile):
        opened = 0

        def open(self):
            self.opened += 1
            return super().open()

    file = Counting("model.pt", stream.getvalue())
    assert readers.recognise(file) == []
    assert file.opened == 1


@pytest.mark.parametrize(
    "content",
    [
        "Name,Time,Total Time\nAda,12.5,50.1\n",
        "Total time: 0:01:02 for 5 instances, stddev 3\n",
        '[{"name": "a", "instances": 3, "stddev": {"x": 1}}]',
        workbook({"Budget": [["Name", "Total (EUR)"], ["GPU", 3]]}),
        '{"name": "a", "instances": 3, "total time": 5}\n' * 2,
        "",
    ],
    ids=range(6),
)
def test_other_peoples_tables_are_passed_over(content):
    assert pieces_of(content) == []


NAMES = st.from_regex(r"[a-z]{3}_[\w<>(),:*&|\"' ]{0,30}[a-z)]", fullmatch=True)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=120)
@given(
    st.lists(
        st.tuples(NAMES, st.integers(1, 10**6), st.integers(1, 10**9)), min_size=1, max_size=5
    ),
    st.sampled_from(["csv", "tsv", "semicolons", "quoted", "column", "json", "html"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
    st.permutations(range(1, 9)),
)
def test_any_table_reads_back(kernels, form, encoding, line_end, order):
    rows = [[0, n * t, n, t, t, t, t, 0, name] for name, n, t in kernels]
    text = FORMS[form]([[row[column] for column in order] for row in [HEADER, *rows]])
    profile = read(text.replace("\n", line_end).encode(encoding))
    assert figures(profile.summaries.kernels) == expected(rows)
    assert profile.warnings == []


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "column", "table", "json", "html"])
def test_a_cut_at_any_byte_changes_no_figure(form):
    for end in range(len(SAVED[form])):
        try:
            kernels = read(SAVED[form][:end]).summaries.kernels or []
        except MultiprofError:
            continue
        assert [row[:-1] for row in figures(kernels)] == [
            r[:-1] for r in expected()[: len(kernels)]
        ]


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from([*FORMS, "German"]),
    st.lists(st.tuples(st.integers(0, 900), st.integers(0, 9), st.binary(max_size=4)), max_size=6),
)
def test_damage_gives_a_result_or_an_error_that_names_the_file(form, edits):
    content = bytearray(SAVED[form].encode())
    for position, length, replacement in edits:
        position %= len(content)
        content[position : position + length] = replacement
    try:
        profiles = profiles_of({"damaged.txt": bytes(content)})
    except MultiprofError as error:
        assert "damaged.txt" in str(error)
    else:
        assert all(row.name for each in profiles for row in each.summaries.kernels or [])
