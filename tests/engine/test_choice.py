"""Which of several profiles a command uses."""

import shutil
from pathlib import Path

import pytest

from tensorboard_multiprof.engine import probe
from tests.support.command import multiprof, result_of
from tests.support.traces import kernel, launch, operator, write_trace

RECORDED = Path(__file__).parents[1] / "data" / "recorded"
HOST = [operator("aten::mm", 0, 9)]


@pytest.fixture
def logdir(tmp_path):
    logs = tmp_path / "logs"
    write_trace(logs / "cpu" / "trace.json", HOST)
    write_trace(logs / "gpu" / "trace.json", [*HOST, launch(1, 1, 5), kernel("gemm", 1, 9, 20)])
    shutil.copy(RECORDED / "timeit" / "session.txt", logs)
    return logs


@pytest.mark.parametrize(
    ("command", "file"), [("kernels", "gpu/trace.json"), ("benchmarks", "session.txt")]
)
def test_the_only_profile_that_can_answer_is_used(logdir, command, file):
    result = result_of(command, logdir)
    assert result["rows"] == result_of(command, logdir / file)["rows"] != []
    (notice,) = (each for each in result["warnings"] if each["code"] == "profile-chosen")
    assert file in notice["message"]


@pytest.mark.parametrize("command", ["operators", "functions"], ids=["two can", "none can"])
def test_otherwise_the_user_chooses(logdir, command):
    assert "holds 3 profiles; choose one" in multiprof(command, logdir).errors


def test_a_damaged_profile_might_have_answered(logdir):
    (logdir / "broken.1.pt.trace.json").write_text("{")
    assert "choose one" in multiprof("kernels", logdir).errors


def test_large_profiles_are_not_read_just_to_choose(logdir, monkeypatch):
    monkeypatch.setattr(probe, "BUDGET_BYTES", 0)
    assert "choose one" in multiprof("kernels", logdir).errors


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("timeit/session.txt", "benchmark"),
        ("cprofile/pstats.txt", "cprofile"),
        ("torch181-cnn-workers0/table_by_shape.txt", "torch"),
        ("bottleneck181/bottleneck.txt", "bottleneck"),
    ],
)
def test_a_saved_text_is_listed_under_the_tool_that_printed_it(file, source):
    assert [row["source"] for row in result_of("list", RECORDED / file)["rows"]] == [source]
