"""Every release must open what earlier ones recorded. Never record the fixture again."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support.command import result_of

FORMAT_1 = Path(__file__).parents[2] / "data" / "multiprof" / "format-1.pt.trace.json.gz"


@pytest.fixture
def trace():
    return json.loads(gzip.decompress(FORMAT_1.read_bytes()))


def saved(tmp_path, trace, **options):
    path = tmp_path / "trace.json"
    path.write_text(json.dumps(trace, **options))
    return path


def assert_whole(path):
    overview = result_of("overview", path)
    assert overview["warnings"] == []
    assert overview["facts"]["labels"]["PyTorch"] == "2.13.0+cpu"
    loading = {row["name"]: row for row in result_of("dataloading", path)["rows"]}
    nap = loading["Nap"]
    assert (nap["calls"], nap["total_ns"], nap["caller"]) == (2, 42_950_353, "Compose")
    [forward] = [row for row in result_of("functions", path)["rows"] if row["name"] == "forward"]
    assert (forward["file"], forward["calls"]) == ("torch/nn/modules/linear.py", 1)
    assert (forward["self_ns"], forward["total_ns"]) == (10_747, 140_190)


def test_format_1_opens():
    assert_whole(FORMAT_1)


def test_it_survives_another_tools_rewriting_and_fields_from_later_releases(tmp_path, trace):
    trace["multiprof"]["later"] = trace["multiprof"]["loader_calls"][0]["later"] = [1]
    assert_whole(saved(tmp_path, trace, sort_keys=True, indent=1))


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"version": 2, "functions": "in a new form"}, "newer-format"),
        ({"version": "one"}, "additions-dropped"),
        ({"labels": {"CPU": "\ud800"}}, "additions-dropped"),
        ({"loader_calls": [{"name": "a", "calls": 1, "total_ns": -1}]}, "additions-dropped"),
        ({"loader_calls": [{"name": "a", "calls": 1, "total_ns": 10**30}]}, "additions-dropped"),
        ({"functions": slice(3)}, "additions-dropped"),
    ],
)
def test_additions_that_cannot_be_used_cost_only_themselves(tmp_path, trace, change, code):
    for key, value in change.items():
        is_part = isinstance(value, slice)
        trace["multiprof"][key] = trace["multiprof"][key][value] if is_part else value
    overview = result_of("overview", saved(tmp_path, trace))
    assert [warning["code"] for warning in overview["warnings"]] == [code]
    assert "PyTorch" not in overview["facts"]["labels"]
    assert overview["steps"] == result_of("overview", FORMAT_1)["steps"]
