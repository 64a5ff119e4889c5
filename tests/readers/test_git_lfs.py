import pytest

from tests.support.command import multiprof, result_of
from tests.support.traces import operator, write_trace

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1234567\n"


@pytest.mark.parametrize(
    "name", ["w.1.pt.trace.json.gz", "report.sqlite", "report.nsys-rep", "profile.csv", "data"]
)
def test_a_pointer_is_named_as_one(tmp_path, name):
    (tmp_path / name).write_text(POINTER)
    for path in tmp_path / name, tmp_path:
        outcome = multiprof("overview", path)
        assert (outcome.status, name in outcome.errors) == (2, True)
        assert "a Git LFS pointer" in outcome.errors


def test_a_checkpoint_s_pointer_is_no_unreadable_profile(tmp_path):
    write_trace(tmp_path / "trace.json", [operator("aten::mm", 0, 9)])
    for name in "model.safetensors", "report.sqlite":
        (tmp_path / name).write_text(POINTER)
    rows = result_of("list", tmp_path)["rows"]
    assert {row["files"][0]: bool(row["error"]) for row in rows} == {
        "report.sqlite": True,
        "trace.json": False,
    }
