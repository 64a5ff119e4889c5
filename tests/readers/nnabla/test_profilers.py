"""nnabla's three profilers, against what nnabla itself reported while recording."""

import csv
import io
import json

import pytest

from tensorboard_multiprof.errors import EmptyError, MalformedError, MultiprofError
from tests.readers.tables.helpers import DATA, codes, delimited, profiles_of, read, workbook

RECORDED = DATA / "recorded"
LENET = (RECORDED / "nnabla-lenet/profile.csv").read_bytes().decode()
ROWS = list(csv.reader(io.StringIO(LENET, newline="")))
CLI = (RECORDED / "nnabla-cli-profile/profile.csv").read_text()


def oracle(folder):
    return json.loads((RECORDED / folder / "oracle.json").read_text())


@pytest.mark.parametrize("folder", ["nnabla-lenet", "nnabla-lenet-windows", "nnabla-resnet"])
def test_the_graph_profiler_agrees_with_its_own_result(folder):
    content = (RECORDED / folder / "profile.csv").read_bytes()
    scale = {"m": 1e6, "u": 1e3}[oracle(folder)["time_scale"]]
    profile, result = read(content), oracle(folder)["result"]
    graph = profile.summaries.graph
    assert [f.name for f in graph.functions] == [f["function_name"] for f in result["forward"]]
    for direction in ("forward", "backward"):
        times = [getattr(function, f"{direction}_ns") for function in graph.functions]
        own = [float(function["mean_time"]) * scale for function in result[direction]]
        assert times == pytest.approx(own, abs=0.5)
        whole = float(result[f"{direction}_all"]) * scale
        assert getattr(graph, f"{direction}_ns") == pytest.approx(whole, abs=0.5)
    assert (graph.training_ns is None) == (folder == "nnabla-resnet")
    assert profile.warnings == []


def test_times_in_nanoseconds_have_exponents():
    text = LENET.replace("time scale,m", "time scale,n").replace("2.4796209", "1.2345679e+07")
    assert read(text).summaries.graph.training_ns == 12_345_679


def test_a_function_keeps_what_tells_it_apart():
    profile = read(LENET)
    first, second = profile.summaries.graph.functions[:2]
    assert (first.scope, second.scope) == ("conv1/conv", None)
    assert first.shapes == "[[8, 1, 28, 28], [16, 1, 5, 5], [16]]"
    assert (first.forward_runs, first.backward_runs) == (452, 829)
    assert profile.facts.labels["nnabla version"] == "1.39.0"


def typed(cell):
    try:
        return float(cell) if "." in cell else int(cell)
    except ValueError:
        return cell or None


PADDED = [row + [""] * (8 - len(row)) for row in ROWS]
SAVED = {
    "padded": delimited(PADDED).encode("utf-8-sig"),
    "decimal commas": delimited(
        ([c.replace(".", ",") if isinstance(typed(c), float) else c for c in r] for r in PADDED),
        ";",
    ),
    "unicode text": delimited(PADDED, "\t", "\r\n").encode("utf-16"),
    "workbook": workbook({"Notes": [["x"]], "profile": [list(map(typed, row)) for row in ROWS]}),
    "title and sum": "My run\n"
    + LENET.replace("\r\n\r\nforward all", "\r\nTotal,,,,1,2\r\nforward all"),
    "no last line end": LENET.rstrip(),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_trip_through_excel_changes_nothing(form):
    profile = read(SAVED[form])
    assert profile.summaries == read(LENET).summaries
    assert profile.warnings == []


def test_decimal_points_lost_in_excel_are_pointed_out():
    assert codes(read(LENET.replace("1.4661119", "14.661.119"))) == ["bad-cell"]


@pytest.mark.slow
def test_a_cut_at_any_byte_gives_true_times_and_says_so():
    whole = read(LENET).summaries.graph
    for end in range(0, len(LENET), 3):
        try:
            profile = read(LENET[:end])
        except MultiprofError:
            assert end < LENET.index(",MaxPooling")
            continue
        graph = profile.summaries.graph
        assert graph.functions == whole.functions[: len(graph.functions)]
        for name in ("forward_ns", "backward_ns", "training_ns"):
            assert getattr(graph, name) in (None, getattr(whole, name))
        if graph.backward_ns is None:
            assert "truncated" in codes(profile)


def test_a_writer_that_never_wrote_is_an_error():
    with pytest.raises(EmptyError, match=r"table\.csv: .*write\(\)"):
        read(delimited(ROWS[:5]))


def test_times_without_a_scale_are_refused():
    with pytest.raises(MalformedError, match="time scale"):
        read(delimited(ROWS[4:]))


def test_results_appended_to_one_file_stay_apart():
    profiles = profiles_of({"p.csv": LENET + LENET.replace("time scale,m", "time scale,u")})
    assert [profile.summaries.graph.forward_ns for profile in profiles] == [1_517_281, 1517]


def test_the_command_line_profiler_says_that_it_overwrites_layers():
    profile = read(CLI)
    graph = profile.summaries.graph
    first = graph.functions[0]
    assert (first.name, first.forward_ns, first.backward_ns) == ("Convolution", 872_291, 323_549)
    assert (graph.forward_ns, graph.backward_ns, graph.training_ns) == (1_129_710, 1_847_213, None)
    assert {stage.name: stage.mean_ns for stage in graph.stages}["update (Sgd)"] == 16_875
    assert codes(profile) == ["partial-table"]
    assert "truncated" in codes(read(CLI[:400]))


def test_each_optimizer_is_a_profile():
    text = (
        "time in ms,optimizer 'G' with network 'g',optimizer 'D' with network 'd'\n"
        "forward_function (act : ReLU : in_place),1.000000\n"
        "update (Adam),0.100000,0.200000\n"
        "forward_function (fc : Affine),,2.000000\n"
    )
    profiles = profiles_of({"profile.csv": text})
    assert [
        [(f.label, f.name, f.forward_ns) for f in profile.summaries.graph.functions]
        for profile in profiles
    ] == [[("act", "ReLU", 1_000_000)], [("fc", "Affine", 2_000_000)]]
    assert [profile.warnings for profile in profiles] == [[], []]


def test_the_time_profilers_two_files_make_one_profile():
    folder = RECORDED / "nnabla-timeprofiler"
    (profile,) = profiles_of({path.name: path.read_bytes() for path in folder.glob("*.csv")})
    graph, result = profile.summaries.graph, oracle(folder.name)
    assert [graph.forward_ns, graph.backward_ns] == [
        round(scope["time"] * 1e6) for scope in result["summary"]
    ]
    for direction, functions in (("forward", graph.functions), ("backward", graph.functions[::-1])):
        assert [(f.name, getattr(f, f"{direction}_ns")) for f in functions] == [
            (row["key"], round(row["time"] * 1e6)) for row in result[direction]
        ]


def test_a_scope_that_is_neither_pass_is_not_called_one():
    profile = read("scope,original_key,time_infer,num_infer,scale_infer\nReLU_0,ReLU,0.5,5,ms\n")
    (row,) = profile.summaries.operators
    assert (row.name, row.host_total_ns) == ("ReLU", 500_000)
    assert profile.summaries.graph is None
