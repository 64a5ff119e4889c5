"""timeit transcripts and torch.utils.benchmark's output. Times written here are synthetic."""

import json
import re

import pytest
from torch.utils.benchmark import Compare, Measurement, TaskSpec

from tensorboard_multiprof.errors import MalformedError
from tests.readers.tables.helpers import DATA, codes, read

RECORDED = DATA / "recorded"
SESSION = (RECORDED / "timeit" / "session.txt").read_text(encoding="utf-8")


def oracle(folder):
    return json.loads((RECORDED / folder / "oracle.json").read_bytes())["results"]


def times_of(text):
    return [(timing.name, timing.time_ns) for timing in read(text).summaries.timings]


def result(time):
    return f"{time} ± 1 ns per loop (mean ± std. dev. of 7 runs, 1,000 loops each)\n"


@pytest.mark.parametrize(
    "content",
    [
        SESSION,
        SESSION.replace("μ", "µ").replace(",000", "000").encode("cp1252"),
        SESSION.encode("cp932"),
        SESSION.replace("μ", "u").replace("±", "+-"),
        SESSION.encode().decode("cp1252"),
    ],
    ids=["as recorded", "old", "shift-jis", "ascii", "garbled"],
)
def test_a_session_gives_ipythons_figures(content):
    for timing, known in zip(read(content).summaries.timings, oracle("timeit"), strict=True):
        statement = re.sub(r"-[nr] \d ", "", known["stmt"])
        assert (timing.name, timing.samples) == (statement, known["repeat"])
        assert timing.time_ns == pytest.approx(known["average"] * 1e9, rel=5e-3)
        spread = pytest.approx(known["stdev"] * 1e9, rel=5e-3) if known["repeat"] > 1 else None
        assert timing.spread_ns == spread


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"%timeit f()\n%timeit -n10 g()\n{result('1 ns')}{result('2 ns')}", ["f()", "g()"]),
        (f"In [1]: %timeit oops\nNameError\nIn [2]: %timeit g()\n{result('1 ns')}", ["g()"]),
        (f"In [1]: %%timeit y = 1\n   ...: f()\n   ...: g()\n\n{result('1 ns')}", ["f(); g()"]),
        (
            f"In [1]: %timeit -o f()\n{result('1 ns')}Out[1]: <TimeitResult : {result('1 ns')}",
            ["f()"],
        ),
        (f"In [1]: %timeit -qo f()\nOut[1]: <TimeitResult : {result('1 ns')[:-1]}>\n", ["f()"]),
        (f"bmm: {result('1 ns')}", ["bmm"]),
        (f"%timeit f(n)\n{result('1 ns') * 2}", ["f(n) (result 1)", "f(n) (result 2)"]),
        (
            "$ python -m timeit -s 'x = 1' 'x + x'\n500 loops, best of 5: 9.5 nsec per loop\n",
            ["x + x"],
        ),
    ],
)
def test_results_find_their_statements(text, expected):
    assert [name for name, _ in times_of(text)] == expected


def test_results_are_numbered_rather_than_guessed():
    profile = read(f"%timeit f()\n%timeit g()\n{result('1 ns')}")
    assert (profile.summaries.timings[0].name, codes(profile)) == ("result 1", ["unnamed-timings"])


@pytest.mark.parametrize(
    ("time", "ns"),
    [("1min 3s", 63e9), ("1e+03 µs", 1e6), ("12.4 ns", 12.4), ("1h 2min 3s", 3723e9)],
)
def test_every_way_to_write_a_time(time, ns):
    assert times_of(f"%timeit f()\n{result(time)}") == [("f()", ns)]


def test_a_statement_timed_again_begins_a_round():
    timings = read(
        f"%timeit f()\n{result('1 ns')}%timeit g()\n{result('2 ns')}" * 2
    ).summaries.timings
    assert [timing.benchmark for timing in timings] == ["Round 1"] * 2 + ["Round 2"] * 2


@pytest.mark.parametrize(
    ("name", "error"),
    [("compare.txt", 0.01), ("compare_color.txt", 0.16), ("measurements.txt", 2e-3)],
)
def test_recorded_output_gives_torchs_medians(name, error):
    timings = read((RECORDED / "benchmark" / name).read_bytes()).summaries.timings
    assert {(t.benchmark, t.size, t.name, t.threads): t.time_ns for t in timings} == {
        (m["label"], m["sub_label"], m["description"], m["num_threads"]): pytest.approx(
            m["median"] * 1e9, rel=error
        )
        for m in oracle("benchmark")
    }


def measured(microseconds, stmt="f()", noise=0.0, **task):
    times = [microseconds * 1e-6 * (1 + step * noise) for step in (-2, -1, 0, 1, 2)]
    return Measurement(1, times, TaskSpec(stmt, "x = 1", **{"label": "dot", **task}))


def test_variants_in_rows_with_gaps_warnings_and_two_tables():
    table = Compare(
        [
            measured(10, "a | b", description="n=1"),
            measured(20, "a | b", description="n=64", noise=0.2),
            measured(30, "g(a, 1, 2)", description="n=64"),
            measured(5000, label="other", sub_label="128", description="h"),
        ]
    )
    table.highlight_warnings()
    assert [
        (t.name, t.size, t.time_ns, t.spread_ns) for t in read(str(table)).summaries.timings
    ] == [
        ("a | b", "n=1", 10e3, None),
        ("a | b", "n=64", 20e3, 8e3),
        ("g(a, 1, 2)", "n=64", 30e3, None),
        ("h", "128", 5e6, None),
    ]


def test_environments_are_rivals():
    results = [
        measured(10, sub_label=size, description="bmm", env=env)
        for env in ("main", "patch")
        for size in ("(8, 8)", "(9, 9)")
    ]
    assert [(t.name, t.size) for t in read(str(Compare(results))).summaries.timings] == [
        (f"bmm ({each.env})", each.sub_label) for each in results
    ]


def test_single_measurements_of_any_form():
    once = Measurement(100, [1e-3], TaskSpec("f(x)\ng(x)", "import a\nimport b"))
    text = f"{measured(10, 'x[1: 2]', label=None)}\n{once}\n"
    assert times_of(text) == [("x[1: 2]", 10e3), ("f(x); g(x)", 10e3)]


def test_measurements_printed_both_ways_count_once():
    text = b"".join(
        (RECORDED / "benchmark" / n).read_bytes() for n in ("measurements.txt", "compare.txt")
    )
    assert [timing.samples is None for timing in read(text).summaries.timings] == [False] * 8


def test_a_table_without_its_unit_is_refused():
    text = (RECORDED / "benchmark" / "compare.txt").read_text(encoding="utf-8")
    with pytest.raises(MalformedError, match=r"t\.txt: .*Times are in"):
        read(text.partition("Times")[0], "t.txt")


@pytest.mark.parametrize(
    ("arguments", "statement"),
    [
        ("-n 10 -s 'import os' os.getpid", "os.getpid"),
        ("--setup='x = 1' 'for i in y:' '  i + x' 2>&1 | tee log", "for i in y: i + x"),
        (r'"\"-\".join(x)"  # again', '"-".join(x)'),
        ("-s 'x = 1'", "pass"),
        ("-s 'x = 1' \\", "result 2"),
    ],
)
def test_a_command_line_is_split_as_a_shell_would(arguments, statement):
    text = (
        "me@box:~$ python3 -m timeit 'a > 1'\n5 loops, best of 5: 1 usec per loop\n"
        f"me@box:~$ python3 -O -m timeit {arguments}\n5 loops, best of 5: 2 usec per loop\n"
    )
    assert times_of(text) == [("a > 1", 1000), (statement, 2000)]


@pytest.mark.parametrize("labels", [("小", "大", "掛け算"), ("é [64]", "è [64]", "à")])
def test_undecodable_labels_change_no_case(labels):
    small, large, variant = labels
    text = (
        f"[---- dot ----]\n        |  {variant}  |  bmm\n1 threads: ----\n"
        f"  {small}  |  1.0  |  2.0\n  {large}  |  30.0  |  40.0\n\n"
        "Times are in microseconds (us).\n"
    )
    profile = read(text.encode("cp932" if "小" in text else "cp1252"))
    timings = profile.summaries.timings
    assert [timing.time_ns for timing in timings] == [1000, 2000, 30_000, 40_000]
    assert len({(timing.name, timing.size) for timing in timings}) == 4
    assert [warning.code for warning in profile.warnings] == ["undecodable-text"]
