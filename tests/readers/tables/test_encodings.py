"""Unicode reads as written. Other encodings give the same numbers, and a warning for lost names."""

import random

import pytest

from tensorboard_multiprof.readers.tables.text import is_text
from tests.readers.tables.helpers import (
    DATA,
    FORMS,
    HEADER,
    KERNELS,
    codes,
    columns,
    delimited,
    expected,
    figures,
    read,
)

WINDOW = (DATA / "odd/nsys-paste.tsv").read_text("utf-8").replace("µ", "μ")
MICRO = {"cp932": "μ", "cp1252": "µ"}


def named(name):
    return [[*KERNELS[0][:-1], name], *KERNELS[1:]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_unicode_keeps_its_names(encoding):
    rows = named("畳み込み_é")
    profile = read(delimited([HEADER, *rows]).encode(encoding))
    assert (figures(profile.summaries.kernels), profile.warnings) == (expected(rows), [])


@pytest.mark.parametrize("encoding", MICRO)
@pytest.mark.parametrize("space", [" ", ""])
@pytest.mark.parametrize("form", ["tsv", "column", "html"])
def test_a_lost_micro_sign_in_cells_costs_nothing(encoding, space, form):
    rows = [line.split("\t") for line in WINDOW.splitlines()]
    text = FORMS[form](rows).replace(" μs", f"{space}{MICRO[encoding]}s")
    profile, clean = read(text.encode(encoding)), read(WINDOW)
    assert (profile.summaries, codes(profile)) == (clean.summaries, codes(clean))


@pytest.mark.parametrize("encoding", MICRO)
def test_a_lost_micro_sign_in_the_header_costs_nothing(encoding):
    text = delimited([HEADER, *KERNELS]).replace("(ns)", f"({MICRO[encoding]}s)")
    profile = read(text.encode(encoding))
    assert (profile.summaries.kernels[0].total_ns, profile.warnings) == (KERNELS[0][1] * 1000, [])


def test_a_no_break_space_before_seconds_is_not_taken_for_micro():
    text = WINDOW.replace("μ", "µ")
    for unit in ("s", "ms", "µs"):
        text = text.replace(f" {unit}\t", f"\u00a0{unit}\t")
    assert read(text.encode("cp1252")).summaries == read(WINDOW).summaries


@pytest.mark.parametrize("group", ["\u00a0", "’"])
def test_cp1252_marks_between_thousands_cost_nothing(group):
    rows = [[f"{n:,}".replace(",", group) for n in row[:-1]] + row[-1:] for row in KERNELS]
    profile = read(delimited([HEADER, *rows], ";").encode("cp1252"))
    assert (figures(profile.summaries.kernels), profile.warnings) == (expected(), [])


def test_a_shift_jis_row_of_sums_is_left_out():
    total = [100, sum(row[1] for row in KERNELS), sum(row[2] for row in KERNELS), *[1] * 5, "合計"]
    profile = read(delimited([HEADER, *KERNELS, total]).encode("cp932"))
    assert (figures(profile.summaries.kernels), profile.warnings) == (expected(), [])


@pytest.mark.parametrize(
    ("name", "encoding", "warnings"),
    [
        ("畳み込み", "cp932", []),
        ("行", "cp932", []),
        ("durée_kernel", "cp1252", []),
        ("kernel’s", "cp1252", []),
        ("void f<…", "cp932", ["names-clipped"]),
        ("void f<…", "cp1252", ["names-clipped"]),
    ],
)
def test_a_lost_name_keeps_its_numbers(name, encoding, warnings):
    profile = read(columns([HEADER, *named(name)]).encode(encoding), "k.txt")
    assert [row[:-1] for row in figures(profile.summaries.kernels)] == [r[1:-1] for r in KERNELS]
    assert codes(profile) == [*warnings, "undecodable-text"]
    assert profile.warnings[-1].message.startswith("k.txt: ")
    assert "Save the file as UTF-8" in profile.warnings[-1].message


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("recorded/nnabla-lenet/profile.csv", "conv1"),
        ("recorded/nnabla-cli-profile/profile.csv", "load_data"),
        ("recorded/nnabla-timeprofiler/profile_detail.csv", "Convolution"),
        ("recorded/cprofile/pstats.txt", "conv2d"),
        ("recorded/torch181-cnn-workers0/table_by_shape.txt", "aten::"),
        ("recorded/benchmark/compare.txt", "bmm"),
    ],
)
def test_every_reader_warns_of_a_lost_name(path, name):
    text = (DATA / path).read_text("utf-8").replace(name, f"é{name}")
    assert "undecodable-text" not in codes(read(text))
    assert "undecodable-text" in codes(read(text.encode("cp1252")))


@pytest.mark.parametrize("start", [b"", b"\x08\0", b"\x08\0\0\0", b"\0\0\0\x20", b"\xff\xfe"])
def test_binary_data_is_not_text_in_any_encoding(start):
    assert not is_text(start + random.Random(0).randbytes(5000))


def test_a_no_break_space_before_a_percent_sign_keeps_the_shares():
    clean = read(WINDOW).summaries.kernels
    saved = WINDOW.replace("μ", "µ").replace("%", "\u00a0%").encode("cp1252")
    assert read(saved).summaries.kernels == clean


@pytest.mark.parametrize(
    "before", ["学習を開始します。\n" * 400, "\0" * 8], ids=["Japanese", "NULs"]
)
def test_a_logs_beginning_does_not_hide_its_table(before):
    profile = read(f"{before}\n{columns([HEADER, *KERNELS])}", "job.log")
    assert figures(profile.summaries.kernels) == expected()
