import contextlib
import csv
import io
import json
import shutil
import subprocess
import sys

import pytest
from rich.cells import cell_len

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import main
from tests.support.command import multiprof, result_of
from tests.support.traces import kernel, write_trace

READING = [
    name for name, view in VIEWS.items() if view.command and getattr(view, "scope", "run") == "run"
]


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown"])
@pytest.mark.parametrize("name", ["list", *READING])
def test_every_command_answers_in_every_format(trace, name, format):
    outcome = multiprof(name, trace, "--format", format)
    assert outcome.status == 0, outcome.errors
    assert (outcome.output + outcome.errors).strip()


def test_json_and_csv_hold_every_row_with_plain_numbers(trace):
    rows = result_of("kernels", trace, "--limit", 1)["rows"]
    text = multiprof("kernels", trace, "--format", "csv", "--limit", 1).output
    saved = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == len(saved) == 9
    assert (rows[0]["total_ns"], saved[0]["total_ns"]) == (77_250, "77250")
    assert saved[1]["name"] == "'=1+1"


def test_a_table_says_what_it_leaves_out(trace):
    output = multiprof("kernels", trace, "--limit", 2).output
    assert "77.2 µs" in output
    assert "7 more" in output


def test_names_steer_neither_a_terminal_nor_markdown(trace):
    assert "red\\x1b[31m" in multiprof("kernels", trace).output
    assert r"| \<script\>\|\*b\* |" in multiprof("kernels", trace, "--format", "markdown").output


def test_a_narrow_terminal_cuts_no_number(trace, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    assert "77.2 µs" in multiprof("kernels", trace).output


def printed(*arguments, encoding="utf-8", is_terminal=False):
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    stream.isatty = lambda: is_terminal
    with contextlib.redirect_stdout(stream):
        assert main([str(argument) for argument in arguments]) == 0
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("format", ["csv", "json"])
def test_data_is_escaped_for_a_terminal_only(tmp_path, format):
    name = "red\x1b[31m\x9b2J\rover"
    trace = write_trace(tmp_path / "synthetic.json", [kernel(name, 1, 0, 5)])
    shown = printed("kernels", trace, "--format", format, is_terminal=True)
    assert not set(shown.replace("\r\n", "")) & set("\x1b\x9b\r")
    piped = printed("kernels", trace, "--format", format)
    if format == "csv":
        assert next(csv.DictReader(io.StringIO(piped, newline="")))["name"] == name
    else:
        assert json.loads(piped) == json.loads(shown)


def test_microseconds_are_readable_in_cp932(trace):
    assert "77.2 us" in printed("kernels", trace, encoding="cp932")


@pytest.mark.parametrize("columns", [20, 150])
def test_a_table_has_aligned_rows_of_plain_text(tmp_path, monkeypatch, columns):
    names = ["[bold]:smile:[/]", "行列の積", "two\nlines", "", "word " * 80]
    events = [kernel(name, n, 100 * n, 100 * n + 50 - n) for n, name in enumerate(names, 1)]
    monkeypatch.setenv("COLUMNS", str(columns))
    output = printed("kernels", write_trace(tmp_path / "synthetic.json", events))
    _, rule, *rows = output.split("\n\n")[0].splitlines()
    assert len(rows) == len(names)
    assert rows[0].startswith("[bold]:smile:[/]")
    assert "…" in rows[-1]
    assert len({cell_len(row[: row.index("µs")]) for row in rows}) == 1
    assert columns == 20 or len(rule) == columns


def test_several_profiles_ask_for_a_choice(trace):
    second = shutil.copy(trace, trace.with_name("worker1.100.pt.trace.json"))
    first_id, second_id = (row["id"] for row in result_of("list", trace.parent)["rows"])

    refused = multiprof("kernels", trace.parent)
    assert refused.status == 2
    assert all(text in refused.errors for text in ("--profile", first_id, second_id))
    for choice in (second_id, "worker1", second.name):
        assert result_of("kernels", trace.parent, "--profile", choice)["rows"]
    assert "no profile 'nobody'" in multiprof("kernels", trace.parent, "--profile", "nobody").errors


def test_the_findings_of_a_run_say_whose_they_are(trace):
    shutil.copy(trace, trace.with_name("worker1.100.pt.trace.json"))
    assert "worker0" in result_of("findings", trace.parent)["warnings"][-1]["message"]
    chosen = result_of("findings", trace.parent, "--profile", "worker1")
    assert "first-worker" not in [warning["code"] for warning in chosen["warnings"]]


@pytest.mark.parametrize("content", [None, b"", b'{"accuracy": 0.9}', b"\x00\x01\x02"])
def test_bad_input_is_named_and_exits_2(tmp_path, content):
    path = tmp_path / "thing.json"
    if content is not None:
        path.write_bytes(content)
    outcome = multiprof("overview", path)
    assert (outcome.status, outcome.output) == (2, "")
    assert "thing.json" in outcome.errors


@pytest.mark.parametrize("format", ["table", "json", "csv", "markdown"])
def test_no_format_hides_a_warning(trace, format):
    trace.write_bytes(trace.read_bytes()[:-40])
    outcome = multiprof("kernels", trace, "--format", format)
    assert outcome.status == 0
    assert "truncated" in outcome.output + outcome.errors


def test_the_cache_is_shown_and_cleared(trace):
    result_of("kernels", trace)
    assert result_of("cache")["profiles"] == 1
    cleared = result_of("cache", "clear")
    assert (cleared["removed_profiles"], cleared["profiles"]) == (1, 0)


@pytest.mark.slow
def test_the_module_runs_without_the_slow_libraries(trace):
    command = [sys.executable, "-X", "importtime", "-m", "tensorboard_multiprof", "overview", trace]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "A step takes 1 ms" in done.stdout
    assert "msgspec" in imported
    assert not imported & {"pandas", "torch", "tensorboard", "openpyxl"}


def test_a_run_s_findings_come_from_the_trace_not_from_a_table_beside_it(trace):
    (trace.parent / "a.csv").write_text("Time (%),Total Time (ns),Instances,Name\n100,5,1,gemm\n")
    assert len(result_of("list", trace.parent)["rows"]) == 2
    assert "worker0" in result_of("findings", trace.parent)["warnings"][-1]["message"]


def test_two_devices_of_one_number_are_told_apart(tmp_path):
    events = [{**kernel("k", node, 0, 10), "pid": f"node{node} GPU 0"} for node in (1, 2)]
    lines = multiprof("overview", write_trace(tmp_path / "merged.json", events)).output.splitlines()
    assert [line.split()[0] for line in lines if " GPU 0 " in line] == ["node1", "node2"]
