from pathlib import Path

import pytest

from tests.support.command import multiprof, result_of
from tests.support.report import (
    HOSTILE,
    answer_in,
    embedded,
    write_private_run,
    write_report,
    write_wide_trace,
)
from tests.support.traces import operator, step, write_trace

SAMPLES = Path(__file__).parents[2] / "sample_logs"


def small_trace(path, name="aten::mm"):
    return write_trace(path, [step(1, 0, 100), operator(name, 10, 90)])


def test_it_holds_the_numbers_of_the_commands_and_only_the_tabs_that_apply(tmp_path):
    result, text = write_report(tmp_path / "r.html", SAMPLES / "nsys-ampere")
    assert result["tabs"] == ["overview", "operator", "kernel"]
    assert (
        answer_in(text, "kernels")["rows"] == result_of("kernels", SAMPLES / "nsys-ampere")["rows"]
    )
    assert [row["left_out"] for row in result["rows"]] == embedded(text)["left_out"]


@pytest.mark.slow
def test_no_host_or_home_is_left_in_a_run_or_its_baseline(tmp_path):
    after = write_private_run(tmp_path / "Dec25_10-05-03_eagle")
    before = write_private_run(tmp_path / "home" / "carol")
    result, text = write_report(tmp_path / "r.html", after, "--baseline", before)
    assert {"distributed", "compare", "module"} <= set(result["tabs"])
    ids = [row["id"] for row in result_of("list", after)["rows"]]
    for private in ("falcon", "corp.example", "eagle", "alice", "/bob", "carol", "/home/", *ids):
        assert private not in text
    assert [row["worker"] for row in answer_in(text, "distributed")["rows"]] == ["rank0", "rank1"]
    assert any("rank1" in w["message"] for w in answer_in(text, "distributed")["warnings"])


@pytest.mark.parametrize("name", ["prof_eagle7_78.nsys-rep", "my run on eagle7.qdrep"])
def test_the_name_of_an_unexported_capture_is_not_passed_on(tmp_path, name):
    small_trace(tmp_path / "run/t.json", "/raid/alice/miniconda3/bin/accelerate(8): <module>")
    (tmp_path / "run" / name).write_bytes(b"NVIDIA Tegra Profiler Report 2024" + bytes(40))
    _, text = write_report(tmp_path / "r.html", tmp_path / "run", "--baseline", tmp_path / "run")
    assert "only nsys can open" in text and "/accelerate" in text
    assert "eagle7" not in text and "alice" not in text


def test_a_name_cannot_end_the_script_that_holds_it(tmp_path):
    _, text = write_report(tmp_path / "r.html", small_trace(tmp_path / "t.json", HOSTILE))
    assert text.count("</script") == 2
    assert "<!--" not in text and "\u2028" not in text
    assert HOSTILE in [row["name"] for row in answer_in(text, "operators")["rows"]]


def test_a_host_named_like_one_of_our_words_changes_none_of_them(tmp_path):
    path = small_trace(tmp_path / "kernel_4242.1700000000000.pt.trace.json", "my kernel")
    _, text = write_report(tmp_path / "r.html", path)
    assert "kernel_4242" not in text
    assert "my kernel" in [row["name"] for row in answer_in(text, "operators")["rows"]]


@pytest.mark.slow
def test_very_many_names_are_cut_to_the_largest_and_it_says_so(tmp_path):
    count = 5000
    output = tmp_path / "r.html"
    result, text = write_report(output, write_wide_trace(tmp_path / "t.json", count))
    assert output.stat().st_size == result["size_bytes"] < 5_000_000
    table = answer_in(text, "kernels")
    assert 100 < len(table["rows"]) < table["cut_from"] == count
    assert table["rows"][0]["name"].startswith(f"kernel_{count - 1:05}")
    said = table["warnings"][0]["message"]
    assert f"top {len(table['rows']):,} of 5,000 rows" in said
    assert {"left_out": said} in result["rows"]


@pytest.mark.slow
def test_of_many_ranks_some_have_tabs_and_all_are_in_distributed(tmp_path):
    result, text = write_report(tmp_path / "r.html", write_private_run(tmp_path / "run", ranks=10))
    assert len(embedded(text)["profiles"]) == 8
    assert len(answer_in(text, "distributed")["rows"]) == 10
    assert any("2 of the 10 profiles" in row["left_out"] for row in result["rows"])


def test_a_step_mark_applies_to_every_answer(tmp_path):
    events = [operator("turn", 0, 100), operator("aten::mm", 10, 20), operator("turn", 100, 300)]
    path = write_trace(tmp_path / "t.json", events)
    _, text = write_report(tmp_path / "r.html", path, "--step-mark", "turn")
    assert [each["duration_ns"] for each in answer_in(text, "overview")["steps"]] == [1e5, 2e5]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["logs", "-o", "r.html"], "choose one with --profile"),
        (["logs/a", "--baseline", "logs", "-o", "r.html"], "choose one with --baseline-profile"),
        (["logs/a", "--baseline", "gone", "-o", "r.html"], "gone: no such file"),
        (["logs/a", "-o", "r.pdf"], "must end in .html"),
        (["logs/a", "-o", "kept.html"], "add --force"),
        (["broken", "-o", "r.html"], "w.1.pt.trace.json"),
    ],
)
def test_bad_usage_names_the_cause_and_writes_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for run in "ab":
        small_trace(tmp_path / "logs" / run / "t.json")
    small_trace(tmp_path / "broken" / "w.1.pt.trace.json").write_text("no trace")
    Path("kept.html").write_text("kept")
    outcome = multiprof("report", *arguments)
    assert outcome.status == 2
    assert cause in outcome.errors
    assert {path.name: path.read_text() for path in tmp_path.glob("*.*")} == {"kept.html": "kept"}


def test_it_opens_on_the_newest_recording_of_a_folder(tmp_path):
    for stamp, name in [(1700000001000, "old"), (1700000002000, "new")]:
        small_trace(tmp_path / "run" / f"train.{stamp}.pt.trace.json", name)
    _, text = write_report(tmp_path / "r.html", tmp_path / "run")
    assert "new" in [row["name"] for row in answer_in(text, "operators")["rows"]]
    assert [row["span"] for row in embedded(text)["profiles"]] == [1, 2]


def test_a_job_with_a_folder_for_each_node_is_one_run_without_their_names(tmp_path):
    for rank in range(2):
        events = [step(1, 0, 100), operator("gloo:all_reduce", 10, 90)]
        header = {"distributedInfo": {"rank": rank, "world_size": 2}}
        write_trace(tmp_path / "job" / f"falcon{rank}" / "trace.json", events, **header)
    _, text = write_report(tmp_path / "r.html", tmp_path / "job")
    listed = [(row["run"], row["worker"]) for row in embedded(text)["profiles"]]
    assert listed == [("job", "rank0"), ("job", "rank1")]
    assert len(answer_in(text, "distributed")["rows"]) == 2
    assert "falcon" not in text
