"""nnabla's files after work in a spreadsheet."""

import csv
import io
import re

import pytest

from tensorboard_multiprof.errors import MalformedError
from tests.readers.tables.helpers import DATA, codes, delimited, read

RECORDED = DATA / "recorded"
LENET = (RECORDED / "nnabla-lenet/profile.csv").read_text()
ROWS = [row + [""] * (8 - len(row)) for row in csv.reader(io.StringIO(LENET)) if row]
FIRST, END = 6, next(index for index, row in enumerate(ROWS) if row[0] == "forward all")
DETAIL = list(csv.reader((RECORDED / "nnabla-timeprofiler/profile_detail.csv").read_text().split()))


def summary(profile):
    graph = profile.summaries.graph
    functions = sorted((f.name, f.forward_ns, f.backward_ns) for f in graph.functions)
    return functions, graph.forward_ns, graph.backward_ns, graph.training_ns, profile.warnings


@pytest.mark.parametrize("label", ["Total", "Sum"])
@pytest.mark.parametrize("place", [END, len(ROWS)])
def test_a_row_of_sums_is_no_function(label, place):
    rows = [*ROWS[:place], ["all", label, "", "", 1.36, 1.77, "", ""], *ROWS[place:]]
    assert summary(read(delimited(rows))) == summary(read(LENET))


def test_a_function_called_sum_is_one():
    graph = read(LENET.replace(",ReLU,", ",Sum,")).summaries.graph
    assert [function.name for function in graph.functions].count("Sum") == 3


@pytest.mark.parametrize("column", [0, 1, 4])
@pytest.mark.parametrize("reverse", [False, True])
def test_sorting_scatters_the_whole_graphs_rows_among_the_functions(column, reverse):
    rows = ROWS[:FIRST] + sorted(ROWS[FIRST:], key=lambda row: row[column], reverse=reverse)
    assert summary(read(delimited(rows))) == summary(read(LENET))


@pytest.mark.parametrize(
    "path",
    [
        "nnabla-lenet/profile.csv",
        "nnabla-resnet/profile.csv",
        "nnabla-cli-profile/profile.csv",
        "nnabla-timeprofiler/profile_summary.csv",
    ],
)
def test_lost_decimal_points_are_refused(path):
    text = (RECORDED / path).read_text()
    spoilt = re.sub(r"(?<=,)([1-9]\d*)\.(\d{1,7})\d*(?=[,\n])", r"\1\2", text)
    with pytest.raises(MalformedError, match=r"line \d+, column .* lost its decimal point"):
        read(spoilt)


def test_an_emptied_backward_time_gives_a_warning():
    assert codes(read(LENET.replace("0.24112948", ""))) == ["bad-cell"]


@pytest.mark.parametrize(
    ("rows", "column"),
    [
        (ROWS, "function_name"),
        (ROWS[FIRST - 1 :], "function_name"),
        (ROWS, "forward"),
        (DETAIL, "original_key"),
        (DETAIL, "scope"),
    ],
)
def test_a_deleted_column_is_named(rows, column):
    index = next(row.index(column) for row in rows if column in row)
    with pytest.raises(MalformedError, match=rf"line \d+: .* has no column '{column}'"):
        read(delimited([row[:index] + row[index + 1 :] for row in rows]))
