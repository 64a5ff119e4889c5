"""Queries from the command and from Python, and the worked examples."""

import shutil
import tempfile

import duckdb
import pytest

import tensorboard_multiprof as api
from tensorboard_multiprof.analysis.query.examples import sql_schema
from tests.query.jobs import SAMPLES, write_job
from tests.support.command import multiprof, result_of

EXAMPLES = {each.title: each.query for each in sql_schema().examples}
NNABLA, NSYS = SAMPLES / "nnabla-lenet", SAMPLES / "nsys-ampere"
ON_THE_JOB = {
    "The longest kernels, and their operators": [
        (3, "gemm", "aten::mm", "[[2, 3]]", 85_000, 0),
        (5, "late", "aten::mm", "[[2, 3]]", 10_000, 0),
    ],
    "Kernels that ran in a later step than launched them": [(5, "late", 0, 1, 10_000)],
    "Device time by operator and input shapes": [
        ("aten::mm", "[[2, 3]]", 1, 95_000, 1),
        ("aten::copy_", None, 1, 2000, 7),
    ],
    "Device time by step and phase": [(0, None, 2, 95_000), (1, None, 1, 2000)],
    "The longest gaps on a stream": [
        (9, "Memcpy HtoD", 0, 7, 1, 20_000),
        (5, "late", 0, 7, 0, 5000),
    ],
    "How long kernels wait after their launch": [
        ("late", 1, 80_000, 80_000, 5),
        ("gemm", 1, 8000, 8000, 3),
    ],
    "Operators that make the host wait for the device": [
        ("aten::copy_", "cudaStreamSynchronize", 1, 20_000, 10)
    ],
    "Copies, with their size and bandwidth": [(9, "Memcpy HtoD", 1, 2000, 4000, 2.0)],
    "The largest allocations": [(1, "aten::mm", "cuda:0", 512, 0, None)],
    "Step times of each run and rank": [(".", "rank0", 0, None, 2, 100_000, 120_000)],
}
ON_SUMMARIES = {
    "Kernels in tables that a tool added up": (NSYS, "kernels", ["calls", "total_ns"]),
    "The functions of a graph, by kind": (NNABLA, "operators", ["forward_ns", "backward_ns"]),
}


def rows(path, query, *flags):
    return [tuple(row.values()) for row in result_of("sql", path, query, *flags)["rows"]]


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


@pytest.mark.parametrize("title", EXAMPLES)
def test_each_example_gives_the_right_answer(trace, title):
    if title in ON_THE_JOB:
        assert rows(trace, EXAMPLES[title]) == ON_THE_JOB[title]
        return
    path, command, columns = ON_SUMMARIES[title]
    found, expected = (
        {row["name"]: [row[column] for column in columns] for row in result["rows"]}
        for result in (result_of("sql", path, EXAMPLES[title]), result_of(command, path))
    )
    assert found == expected != {}


def test_the_manuals_query_finds_the_kernel_that_ran_a_step_late(trace):
    page = (SAMPLES.parent / "docs/guide/querying.md").read_text(encoding="utf-8")
    query = page.partition("```sql")[2].partition("```")[0]
    assert rows(trace, query) == [(5, "late", 0, 1)]


def test_the_table_events_is_that_of_the_command(trace):
    expected = result_of("events", trace, "--shapes", "--arguments")["rows"]
    assert result_of("sql", trace, "FROM events")["rows"] == expected


def test_ids_are_unique_and_join_within_their_own_profile(trace, tmp_path):
    write_job(trace.with_name("rank1.pt.trace.json"), rank=1, gemm="other")
    shutil.copytree(trace.parent, tmp_path / "copy")
    shutil.copytree(NNABLA, tmp_path / "a-summary")
    query = """
        SELECT count(*), count(DISTINCT e.id), count(DISTINCT e.profile), count(l.id),
          bool_and(l.profile = e.profile),
          (SELECT count(*) FROM memory JOIN events USING (id, profile))
        FROM events e LEFT JOIN events l ON l.id = e.launch"""
    result = result_of("sql", tmp_path, query)
    assert tuple(result["rows"][0].values()) == (60, 60, 4, 12, True, 8)
    assert "no rows for 1 of 5 profiles" in result["warnings"][0]["message"]
    query = "SELECT run, e.rank FROM events e JOIN profiles USING (profile) WHERE name = 'other'"
    assert sorted(rows(tmp_path, query)) == [("copy", 1), ("job", 1)]
    assert rows(trace.parent, "SELECT DISTINCT rank FROM steps", "--profile", "rank1") == [(1,)]


def test_python_functions_and_benchmarks_are_tables_too():
    for folder, table, command, column in [
        ("python-cprofile", "python_functions", "functions", "self_ns"),
        ("torch-dot-product/benchmark.*.json", "benchmarks", "benchmarks", "time_ns"),
    ]:
        [path] = SAMPLES.glob(folder)
        expected = sorted(row[column] for row in result_of(command, path)["rows"])
        found = [time for (time,) in rows(path, f"SELECT {column} FROM {table} ORDER BY 1")]
        assert found == pytest.approx(expected, abs=0.5)


def test_an_unreadable_profile_is_a_warning_unless_it_is_the_only_one(trace):
    broken = trace.with_name("broken.pt.trace.json")
    broken.write_text('{"schemaVersion": 1, "traceEvents": []}')
    result = result_of("sql", trace.parent, "SELECT file FROM profiles WHERE error IS NOT NULL")
    assert (result["rows"], codes(result)) == ([{"file": broken.name}], ["unreadable-file"])
    outcome = multiprof("sql", broken, "SELECT 1")
    assert (outcome.status, broken.name in outcome.errors) == (2, True)


def test_a_profiles_own_warnings_come_with_the_answer(trace):
    trace.write_bytes(trace.read_bytes()[:-30])
    for _ in ("read", "cached"):
        assert "truncated" in codes(result_of("sql", trace, "SELECT count(*) FROM events"))


def test_a_step_mark_makes_other_steps(trace):
    assert rows(trace, "SELECT count(*) FROM steps") == [(2,)]
    assert rows(trace, "SELECT name FROM steps", "--step-mark", "aten::mm") == [("aten::mm",)]


def test_a_window_limits_the_tables_as_it_does_the_command(trace):
    for flags in (["--from", "100us"], ["--within", "aten::mm"]):
        expected = result_of("events", trace, "--shapes", "--arguments", *flags)["rows"]
        result = result_of("sql", trace, "FROM events", *flags)
        assert (result["rows"], codes(result)) == (expected, ["window"])
    assert [row["id"] for row in expected] == [1, 2, 3, 4, 5, 13]
    query = "SELECT step, size_bytes FROM steps LEFT JOIN memory USING (step)"
    assert rows(trace, query, "--within", "aten::mm") == [(0, 512)]


def test_steps_have_the_classes_and_tokens_of_the_command():
    path = SAMPLES / "synthetic-llm-serving"
    query = "SELECT class, count(*), sum(tokens) FROM steps GROUP BY class"
    expected = {(r["name"], r["calls"], r["tokens"]) for r in result_of("steps", path)["rows"]}
    assert set(rows(path, query)) == expected
    assert rows(path, "SELECT DISTINCT class FROM steps", "--step-class", "decode") == [("decode",)]


def test_values_keep_their_digits_order_and_every_column(trace):
    query = """SELECT 9007199254740993::HUGEINT AS a, 1.5 AS a, [0.5] AS list, NULL AS nothing,
        DATE '2020-01-02' AS day, 'nan'::DOUBLE AS "not.a.number"; -- the end"""
    assert result_of("sql", trace, query)["rows"] == [
        {"a": 2**53 + 1, "a_2": 1.5, "list": [0.5], "nothing": None, "day": "2020-01-02"}
        | {"not.a.number": None}
    ]
    query = "SELECT range AS event FROM range(300000) WHERE range % 4 = 0 ORDER BY -range"
    assert rows(trace, query) == [(number,) for number in range(299_996, -1, -4)]
    shown = multiprof("sql", trace, "SELECT 1234567 AS event, chr(27) AS text").output
    assert shown.split() == ["event", "text", "-------", "----", "1234567", "\\x1b"]


def test_python_gives_a_typed_frame_with_every_row(trace, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_QUERY_ROWS", "1")
    frame = api.sql(trace, "SELECT kind, sum(duration_ns) AS ns FROM events GROUP BY 1 ORDER BY 1")
    assert frame.set_index("kind")["ns"]["kernel"] == 95_000
    assert (len(frame), str(frame["ns"].dtype)) == (6, "Int64")
    with pytest.warns(api.ProfileWarning, match="There are rows in: .*graph_functions"):
        assert api.sql(NNABLA, "FROM events").empty
    with pytest.raises(api.MultiprofError, match='"nme" not found'):
        api.sql(trace, "SELECT nme FROM events")


def test_a_result_is_written_as_parquet(trace, tmp_path):
    output = tmp_path / "steps.parquet"
    assert multiprof("sql", trace, "SELECT step FROM steps", "-o", output).status == 0
    assert "add --force" in multiprof("sql", trace, "SELECT 1", "-o", output).errors
    assert multiprof("sql", trace, "SELECT nme", "-o", output, "--force").status == 2
    assert duckdb.read_parquet(str(output)).fetchall() == [(0,), (1,)]


def test_a_damaged_or_unwritable_cache_changes_no_answer(trace, cache_dir, tmp_path, monkeypatch):
    scratch = tmp_path / "it's a=b [temporary]"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    query = "SELECT count(*) FROM events"
    assert rows(trace, query) == [(15,)]
    [tables] = cache_dir.rglob("tables-*.npy")
    tables.write_bytes(tables.read_bytes()[:-1] + b"x")
    assert rows(trace, query) == [(15,)]
    result = result_of("sql", trace, query, "--cache-dir", trace / "below-a-file")
    assert (result["rows"][0], codes(result)) == ({"count_star()": 15}, ["cache-unwritable"])
    assert list(scratch.iterdir()) == []
