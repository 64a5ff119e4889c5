"""The ONNX Runtime reader of examples/, installed by pip, on a profile that ONNX Runtime wrote."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support.command import multiprof, result_of
from tests.support.plugins import install_example

pytestmark = pytest.mark.slow

PROFILE = Path(__file__).parents[1] / "data/recorded/onnxruntime/profile.json"
EVENTS = json.loads(PROFILE.read_bytes())


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return install_example(tmp_path_factory.mktemp("example"))


@pytest.fixture
def installed(site, monkeypatch):
    monkeypatch.syspath_prepend(site)


def saved(folder, events):
    (folder / "synthetic.json").write_text(json.dumps(events))
    return folder


def steps(path):
    return [step["duration_ns"] // 1000 for step in result_of("overview", path)["steps"]]


def test_it_takes_over_from_the_timeline_and_gives_way_again(site, monkeypatch):
    assert steps(PROFILE) == []
    with monkeypatch.context() as patch:
        patch.syspath_prepend(site)
        assert steps(PROFILE) == [222, 43, 16, 14, 14]
        assert result_of("overview", PROFILE)["warnings"] == []
    assert [w["code"] for w in result_of("overview", PROFILE)["warnings"]] == ["other-producer"]


def test_nodes_are_operators_inside_their_run(installed):
    rows = result_of("operators", PROFILE, "--group-by", "shape")["rows"]
    assert [(r["name"], r["shapes"], r["calls"], r["host_self_ns"]) for r in rows] == [
        ("Sigmoid", "[[3, 4, 5]]", 5, 200_000),
        ("model_run", None, 5, 57_000),
        ("SequentialExecutor::Execute", None, 5, 52_000),
    ]


def test_fences_and_gpu_kernels_are_not_counted_as_calls(installed, tmp_path):
    fence = EVENTS[2] | {"name": "Sigmoid_0_fence_before", "dur": 0}
    kernel = EVENTS[2] | {"cat": "Kernel", "name": "sigmoid_kernel", "pid": -1, "tid": -1}
    result = result_of("operators", saved(tmp_path, [*EVENTS, fence, kernel]))
    assert [row["calls"] for row in result["rows"]] == [5, 5, 5]
    assert "only on the timeline" in result["warnings"][0]["message"]


def test_concurrent_runs_do_not_shorten_steps(installed, tmp_path):
    others = [event | {"tid": 1, "ts": event["ts"] + 5} for event in EVENTS[2:]]
    assert steps(saved(tmp_path, EVENTS + others)) == [222, 43, 16, 14, 14]
    assert "at once" in result_of("overview", tmp_path)["warnings"][0]["message"]


def test_a_file_that_was_saved_again_and_packed(installed, tmp_path):
    (tmp_path / "profile.gz").write_bytes(gzip.compress(PROFILE.read_text().encode("utf-16")))
    assert steps(tmp_path) == [222, 43, 16, 14, 14]


def test_a_file_that_is_cut_short_is_refused(installed, tmp_path):
    (tmp_path / "cut.json").write_bytes(PROFILE.read_bytes()[:3000])
    outcome = multiprof("overview", tmp_path)
    assert outcome.status == 2
    assert "cut.json: Input data was truncated" in outcome.errors
