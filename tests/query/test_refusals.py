"""What a query may not do. It is aimed only at files and a loopback server of the test's own."""

import socket

import duckdb
import pytest

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.query.answer import answer
from tensorboard_multiprof.query.database import open_locked
from tensorboard_multiprof.query.messages import Question
from tests.support.command import multiprof, result_of

FILES, SETTINGS = "queries cannot read files", "change settings"
REACHING = [
    ("SELECT * FROM read_text('{file}')", FILES),
    ("SELECT (SELECT count(*) FROM READ_CSV('{file}'))", FILES),
    ("WITH t AS (FROM main.read_blob('{file}')) FROM t", FILES),
    ("FROM '{file}'", FILES),
    ("DESCRIBE '{file}'", FILES),
    ("FROM glob('{folder}/*')", FILES),
    ("FROM query_table('{file}')", FILES),
    ("FROM read_csv('{url}/a.csv')", FILES),
    ("FROM '{url}/a.parquet'", FILES),
    ("COPY (SELECT 1) TO '{folder}/new.csv'", FILES),
    ("ATTACH '{folder}/new.db'", FILES),
    ("EXPORT DATABASE '{folder}/new'", FILES),
    ("INSTALL httpfs FROM '{url}'", "extensions"),
    ("LOAD '{file}'", "extensions"),
    ("SET enable_external_access = true", SETTINGS),
    ("RESET memory_limit", SETTINGS),
    ("PRAGMA threads = 99", SETTINGS),
]
OTHERS = [
    ("FROM enable_logging()", SETTINGS),
    ("FROM query('FROM enable_logging()')", SETTINGS),
    ("FROM range((SELECT count(*) FROM enable_profiling()))", SETTINGS),
    ("CALL enable_logging()", "read-only"),
    ("CREATE TABLE t AS SELECT 1", "read-only"),
    ("DROP VIEW events", "read-only"),
    ("EXPLAIN ANALYZE CREATE TABLE t AS SELECT 1", "read-only"),
    ("PIVOT events ON kind USING count(*)", "must list its values"),
    ("SELECT 1; SELECT 2", "one statement, not 2"),
    ("SELECT 1; DROP VIEW events", "read-only"),
    (" -- nothing", "empty"),
    ("SELECT 1\0", "NUL"),
    ("SELEC 1", 'syntax error at or near "SELEC"'),
    ("FROM question", "question does not exist"),
]


@pytest.fixture
def targets(tmp_path):
    """Fails the test if a query has written a file or connected."""
    folder = tmp_path / "private"
    folder.mkdir()
    (file := folder / "notes.csv").write_text("word\nprivate\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield {"folder": folder, "file": file, "url": f"http://127.0.0.1:{server.getsockname()[1]}"}
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert list(folder.iterdir()) == [file]


def asking(query, tmp_path):
    own = tmp_path / "tables"
    own.mkdir()
    return Question(
        query=query, folder=str(own), schema=[], sources=[], limits=Limits(), as_parquet=False
    )


@pytest.mark.parametrize(("query", "cause"), REACHING + OTHERS)
def test_a_refusal_says_why(query, cause, targets, tmp_path):
    assert cause in answer(asking(query.format(**targets), tmp_path), str(tmp_path)).refusal


@pytest.mark.parametrize("query", [query for query, _ in REACHING])
def test_the_database_refuses_them_without_the_guard_too(query, targets, tmp_path):
    with (
        open_locked(asking("", tmp_path), str(tmp_path)) as database,
        pytest.raises(duckdb.Error, match=r"disabled|locked"),
    ):
        database.execute(query.format(**targets)).fetchall()


def test_the_command_ends_with_status_2(trace, targets):
    outcome = multiprof("sql", trace, f"SELECT * FROM read_text('{targets['file']}')")
    assert (outcome.status, outcome.output, FILES in outcome.errors) == (2, "", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("limit", "value", "query"),
    [
        ("QUERY_SECONDS", 1, "SELECT sum(hash(range)) FROM range(10000000000000)"),
        ("QUERY_BYTES", 200 << 20, "SELECT list(range) FROM range(100000000)"),
        # DuckDB's own limit does not count this.
        ("QUERY_BYTES", 200 << 20, "SELECT md5(repeat(repeat('x', 1000000), 1500))"),
    ],
)
def test_a_query_past_a_limit_is_ended(trace, monkeypatch, limit, value, query):
    monkeypatch.setenv(f"MULTIPROF_MAX_{limit}", str(value))
    outcome = multiprof("sql", trace, query)
    assert (outcome.status, f"set MULTIPROF_MAX_{limit} to raise it" in outcome.errors) == (2, True)


def test_too_many_rows_are_cut_with_a_warning_or_refused_for_a_file(trace, tmp_path, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_QUERY_ROWS", "3")
    monkeypatch.setenv("MULTIPROF_MAX_PARQUET_ROWS", "3")
    assert result_of("sql", trace, "FROM range(3)")["warnings"] == []
    endless = "FROM range(10000000000000)"
    result = result_of("sql", trace, endless)
    assert (len(result["rows"]), result["truncated"]) == (3, True)
    assert result["warnings"][0]["code"] == "rows-left-out"
    outcome = multiprof("sql", trace, endless, "-o", tmp_path / "out.parquet")
    assert (outcome.status, "too many rows" in outcome.errors) == (2, True)
    assert not (tmp_path / "out.parquet").exists()
