"""The plugin inside a real TensorBoard."""

import argparse
import subprocess
import sys

import psutil
import pytest
from tensorboard.plugins.base_plugin import FlagsError

from tensorboard_multiprof.plugin import MultiprofLoader, split_spec
from tests.support import traces
from tests.support.tensorboard import run_tensorboard, wait_for


def write(path, *names):
    return traces.write_trace(
        path, [traces.operator(n, 10 * i, 10 * i + 5) for i, n in enumerate(names)]
    )


def operators(board, row):
    return [r["name"] for r in board.api("operators", profile=row["id"], sort="name")["rows"]]


def is_active(board):
    return board.get("data/plugins_listing").json()["multiprof"]["enabled"]


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.stat().st_size)
        for path in [folder, *folder.rglob("*")]
    }


@pytest.mark.slow
def test_named_logdirs_under_a_prefix_stay_untouched_and_workers_die_with_the_server(
    tmp_path, tmp_path_factory, cache_dir
):
    write(tmp_path / "x/run/trace.json", "aten::add")
    write(tmp_path / "y/trace.json", "aten::mul")
    traces.write_trace(tmp_path / "y/nothing.json", [])
    before, own_cache = snapshot(tmp_path), tmp_path_factory.mktemp("own-cache")
    with run_tensorboard(
        f"--logdir_spec=old:{tmp_path / 'x'},{tmp_path / 'y'},gone:{tmp_path / 'gone'}",
        "--path_prefix=/a/b",
        f"--multiprof_cache_dir={own_cache}",
        "--multiprof_workers=1",
    ) as board:
        assert board.url.endswith("/a/b/")
        old, empty, new = board.profiles(at_least=3)
        assert (old["run"], new["run"]) == ("old/run", "y")
        assert (operators(board, old), operators(board, new)) == (["aten::add"], ["aten::mul"])
        with pytest.raises(AssertionError, match=r"422 .*nothing\.json"):
            operators(board, empty)
        assert "gone: no such file" in board.api("list")["warnings"][0]["message"]
        assert is_active(board)

        children = psutil.Process(board.process.pid).children(recursive=True)
        workers = [child for child in children if is_worker(child)]
        assert workers
        board.process.kill()
        wait_for(lambda: not any(map(is_worker, workers)), "the workers to end")
    assert snapshot(tmp_path) == before
    assert list(own_cache.rglob("profile.npy")) and not list(cache_dir.iterdir())


def is_worker(process):
    try:
        return "tensorboard_multiprof.engine.worker" in process.cmdline()
    except psutil.Error:
        return False


@pytest.mark.slow
def test_it_is_active_in_an_empty_logdir_until_other_files_arrive(tmp_path):
    (tmp_path / ".gitkeep").touch()
    (tmp_path / "run").mkdir()
    with run_tensorboard("--logdir", tmp_path) as board:
        wait_for(lambda: not board.api("list")["scanning"], "the first scan")
        assert is_active(board)
        (tmp_path / "run" / "events.out.tfevents.1.host").touch()
        wait_for(lambda: not is_active(board), "the tab to step aside")


@pytest.mark.slow
def test_new_changed_and_removed_files_are_picked_up(tmp_path):
    logdir = tmp_path / "not-yet"
    with run_tensorboard("--logdir", "not-yet", cwd=tmp_path) as board:
        wait_for(lambda: not is_active(board), "the first scan")
        path = write(logdir / "run/trace.json", "aten::add", "aten::mul")
        whole = path.read_bytes()
        path.write_bytes(whole[: whole.index(b"aten::mul")])
        wait_for(lambda: is_active(board), "the tab to become active")
        (row,) = board.profiles()
        cut_short = board.api("operators", profile=row["id"])
        assert [r["name"] for r in cut_short["rows"]] == ["aten::add"]
        assert "truncated" in [warning["code"] for warning in cut_short["warnings"]]

        path.write_bytes(whole)
        assert operators(board, row) == ["aten::add", "aten::mul"]
        path.unlink()
        wait_for(lambda: not board.api("list")["rows"], "the profile to go")
        assert "Traceback" not in board.log()


def test_a_cache_of_no_use_is_refused_with_the_flags(monkeypatch):
    monkeypatch.setitem(sys.modules, "gcsfs", None)
    flags = argparse.Namespace(multiprof_workers=None, multiprof_cache_dir="gs://team/cache")
    with pytest.raises(FlagsError, match=r"multiprof\[gcs\]"):
        MultiprofLoader().fix_flags(flags)


def test_the_loader_imports_nothing_else_of_the_package():
    code = "import sys, tensorboard_multiprof.plugin; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "tensorboard_multiprof.plugin" in modules
    assert not {"msgspec", "tensorboard_multiprof.model"} & set(modules)


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("a:/x,b:y:z", [("/x", "a"), ("y:z", "b")]),
        ("/x:y,relative,", [("/x:y", None), ("relative", None)]),
        ("s3://bucket/x,n:gs://bucket", [("s3://bucket/x", None), ("gs://bucket", "n")]),
        ("", []),
    ],
)
def test_logdir_spec(spec, expected):
    assert split_spec(spec) == expected
