"""Records with the real nnabla, and reads the result through the TensorBoard beside it.

That environment is also our oldest: Python 3.10, NumPy 1.26 and TensorBoard 2.20.
"""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.support.command import result_of
from tests.support.tensorboard import run_tensorboard, wait_for

CHECKOUT = Path(__file__).parents[2]
PYTHON = CHECKOUT / ".venv-nnabla" / "bin" / "python"
NS_PER_UNIT = {"m": 10**6, "u": 10**3, "n": 1}
RECORD = """
import json, pathlib, sys
from scripts.samples.record_nnabla import lenet, record

logdir, results = map(pathlib.Path, sys.argv[1:])
for scale in "mun":
    (logdir / scale).mkdir()
    path = logdir / scale / "profile.csv"
    result = record(lenet, (4, 1, 28, 28), path, with_solver=scale != "u", time_scale=scale, runs=3)
    for direction in ("forward", "backward"):
        result[direction] = [(row.function_name, row.mean_time) for row in result[direction]]
    (results / scale).write_text(json.dumps(result))
"""

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not PYTHON.exists() and not os.environ.get("REQUIRE_NNABLA"),
        reason="nnabla needs Python 3.10, from which `make test` makes .venv-nnabla",
    ),
]


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    return tmp_path_factory.mktemp("nnabla")


@pytest.fixture(scope="module")
def results(logdir, tmp_path_factory):
    """What get_result() gave, for each time scale."""
    folder = tmp_path_factory.mktemp("results")
    subprocess.run([PYTHON, "-c", RECORD, logdir, folder], cwd=CHECKOUT, check=True)
    return {scale: json.loads((folder / scale).read_text()) for scale in NS_PER_UNIT}


@pytest.fixture(scope="module")
def board(logdir, results):
    spec = f"{logdir},samples:{CHECKOUT / 'sample_logs'}"
    with run_tensorboard("--logdir_spec", spec, python=PYTHON) as board:
        yield board


def profile_id(board, run, rank=None):
    def find():
        rows = [row for row in board.profiles() if row["run"].split("/")[-1] == run]
        return [row["id"] for row in rows if row["rank"] == rank]

    [found] = wait_for(find, f"{run} to be listed")
    return found


def test_nnabla_brings_the_tensorboard_that_is_meant(board):
    assert board.get("data/environment").json()["version"].startswith("2.20.")


@pytest.mark.parametrize("scale", NS_PER_UNIT)
def test_graph_times_equal_get_result(board, results, scale):
    graph = board.api("overview", profile=profile_id(board, scale))["graph"]
    keys = {"forward_ns": "forward_all", "backward_ns": "backward_all", "training_ns": "training"}
    assert ("training" in results[scale]) == (scale != "u")
    for ours, theirs in keys.items():
        if theirs in results[scale]:
            time = float(results[scale][theirs]) * NS_PER_UNIT[scale]
            assert graph[ours] == pytest.approx(time, abs=1)
        else:
            assert graph[ours] is None


@pytest.mark.parametrize("scale", NS_PER_UNIT)
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_function_times_equal_get_result(board, results, scale, direction):
    calls, times = Counter(), Counter()
    for name, time in results[scale][direction]:
        calls[name] += 1
        times[name] += float(time) * NS_PER_UNIT[scale]
    rows = board.api("operators", profile=profile_id(board, scale))["rows"]
    assert calls["Convolution"] == 2
    assert {row["name"]: row["calls"] for row in rows} == calls
    assert {row["name"]: row[f"{direction}_ns"] for row in rows} == pytest.approx(times, abs=3)


def test_a_gpu_trace_gives_the_same_numbers_there_as_here(board):
    run = "synthetic-resnet18-gpu"
    there = board.api("overview", profile=profile_id(board, run, rank=0))
    path = CHECKOUT / "sample_logs" / run / "synthetic-rank0.pt.trace.json.gz"
    assert there["steps"] == result_of("overview", path)["steps"]
