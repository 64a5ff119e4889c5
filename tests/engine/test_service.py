"""The server's engine with real workers. A gate file holds a read open while a test needs it."""

import errno
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing

import psutil
import pytest

from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.engine import service as service_module
from tensorboard_multiprof.engine.process import WorkerProcess
from tensorboard_multiprof.engine.service import Loading
from tensorboard_multiprof.errors import (
    InternalError,
    MalformedError,
    NotFoundError,
    UsageError,
    WorkerDiedError,
)
from tests.support import toy
from tests.support.tensorboard import wait_for

pytestmark = pytest.mark.slow


@pytest.fixture
def gate(tmp_path_factory):
    return tmp_path_factory.mktemp("gate") / "open"


def start(service, info, view="rows", **orders):
    return service.ask(toy.VIEWS[view], toy.Orders(**orders), info.id, timeout=0)


def number(service, info, view="rows", **orders):
    return toy.answer(service, view, info.id, **orders)["rows"][0]["total_ns"]


def wait_for_reads(count):
    wait_for(lambda: len(toy.journal("read")) >= count, f"{count} reads to begin")


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_quick_jobs_pass_a_long_read_and_the_newest_read_goes_first(tmp_path, gate):
    toy.write(tmp_path / "slow", 1, gate=str(gate))
    for name in ("cached", "older", "newer"):
        toy.write(tmp_path / name, 2)
    with toy.serving(tmp_path) as service:
        found = toy.listed(service)
        assert toy.journal("read") == [], "nothing is read until it is asked for"
        number(service, found["cached"])
        start(service, found["slow"])
        wait_for(lambda: 0 < (start(service, found["slow"]).progress or 0) < 1, "progress")
        assert start(service, found["slow"]).stage == "Reading slow"
        start(service, found["slow"], scale=3)
        start(service, found["older"])
        start(service, found["newer"])
        assert number(service, found["cached"], "window", scale=5) == 10
        assert toy.journal("read") == ["cached", "slow"]

        gate.touch()
        assert (number(service, found["slow"], scale=3), number(service, found["older"])) == (3, 2)
    assert toy.journal("read") == ["cached", "slow", "newer", "older"]
    assert os.getpid() not in {pid for _, pid in toy.journal_with_processes("recognise")}


@pytest.mark.parametrize(("memory_bytes", "at_once"), [(1 << 40, 2), (1, 1)])
def test_reads_are_bounded_by_cores_and_memory(tmp_path, gate, memory_bytes, at_once):
    for rank in range(4):
        toy.write(tmp_path / f"run/{rank}", rank, gate=str(gate))
    toy.write(tmp_path / "quick")
    with toy.serving(tmp_path, readers=2, memory_bytes=memory_bytes) as service:
        found = toy.listed(service)
        number(service, found["quick"])
        assert start(service, found["run/0"], "run").stage == "Read 0 of 4 profiles"
        wait_for_reads(1 + at_once)
        number(service, found["quick"], "window")
        assert len(toy.journal("read")) == 1 + at_once
        gate.touch()
        parts = toy.answer(service, "run", found["run/0"].id)["parts"]
        assert [part["total_ns"] for part in parts] == [0, 1, 2, 3]


def test_one_answer_serves_every_rank_of_a_job_but_not_rivals_for_a_rank(tmp_path):
    for name, rank in {"job/a": 0, "job/b": 1, "rivals/a": 0, "rivals/b": 0}.items():
        toy.write(tmp_path / name, rank=rank)
    with toy.serving(tmp_path) as service:
        found = toy.listed(service)
        first = toy.answer(service, "run", found["job/a"].id)
        rivals = toy.answer(service, "run", found["rivals/b"].id)["parts"]
        assert [part["chosen"] for part in rivals] == [False, True]
        service.close()  # From here on, only what is remembered can be answered.
        assert toy.answer(service, "run", found["job/b"].id) == first


@pytest.mark.parametrize("killed", [True, False])
def test_a_worker_s_temporary_files_go_with_it(tmp_path, monkeypatch, killed):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with closing(WorkerProcess()) as worker:
        (scratch,) = tmp_path.iterdir()
        (scratch / "copy").touch()
        if not killed:
            worker._process.stdin.close()  # As when its parent dies.
            wait_for(lambda: not scratch.exists(), "the worker to tidy up")
    assert list(tmp_path.iterdir()) == []


def test_two_servers_share_one_read(tmp_path, gate):
    toy.write(tmp_path / "trace", 4, gate=str(gate))
    with toy.serving(tmp_path) as first, toy.serving(tmp_path) as second:
        info = toy.listed(first)["trace"]
        toy.listed(second)
        for service in (first, second):
            wait_for(lambda s=service: start(s, info).stage == "Reading trace", "both to begin")
        gate.touch()
        assert number(first, info) == number(second, info) == 4
    assert toy.journal("read") == ["trace"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_a_dead_worker_fails_only_its_own_profile(tmp_path):
    toy.write(tmp_path / "fatal", on_read="die")
    toy.write(tmp_path / "good", 3, on_read="print")
    with toy.serving(tmp_path) as service:
        found = toy.listed(service)
        for view in ("rows", "window"):
            with pytest.raises(WorkerDiedError, match=r"^fatal: .*SIGKILL.*memory"):
                number(service, found["fatal"], view)
        assert "SIGKILL" in service.profiles(timeout=0).rows[0].error
        parts = toy.answer(service, "run", found["good"].id)["parts"]
        assert [part["total_ns"] for part in parts] == [None, 3]
        assert toy.journal("read") == ["fatal", "good"]

        idle = toy.journal_with_processes("read")[-1][1]
        os.kill(idle, signal.SIGKILL)
        wait_for(lambda: has_ended(psutil.Process(idle)), "its end")
        assert number(service, found["good"], scale=2) == 6
        assert toy.listed(service)["fatal"].error is None, "a refresh allows another try"


def test_a_busy_worker_ends_with_its_killed_parent_and_leaves_no_lock(tmp_path, gate):
    toy.write(tmp_path / "trace", 3, gate=str(gate))
    script = """
import pathlib, sys
from tests.support import toy
with toy.installed(pathlib.Path(sys.argv[1])), toy.serving(sys.argv[2]) as service:
    toy.answer(service, "rows", toy.listed(service)["trace"].id)
"""
    journal_folder = os.path.dirname(os.environ["TOY_JOURNAL"])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", script, journal_folder, tmp_path]
    with subprocess.Popen(command, env=environment) as parent:
        try:
            wait_for_reads(1)
            worker = psutil.Process(toy.journal_with_processes("read")[0][1])
        finally:
            parent.kill()
    wait_for(lambda: has_ended(worker), "the worker to end")
    gate.touch()
    assert Workspace(tmp_path).profile().summaries.kernels[0].total_ns == 3


def test_views_that_wait_for_a_profile_share_its_failure(tmp_path, gate):
    toy.write(tmp_path / "bad", gate=str(gate), on_read="refuse", stamp=10**30)
    with toy.serving(tmp_path) as service:
        info = toy.listed(service)["bad"]
        for view in ("rows", "window"):
            start(service, info, view)
        gate.touch()
        for view in ("rows", "window"):
            with pytest.raises(MalformedError, match="bad: refused"):
                number(service, info, view)
    assert toy.journal("read") == ["bad"]


def test_a_file_that_kills_the_scan_costs_only_itself(tmp_path):
    toy.write(tmp_path / "fatal", on_recognise="exit")
    toy.write(tmp_path / "good")
    with toy.serving(tmp_path) as service:
        errors = {name: info.error for name, info in toy.listed(service).items()}
    assert errors["good"] is None and "fatal: the process working on it ended" in errors["fatal"]


def test_a_failed_view_does_not_fail_its_profile(tmp_path):
    toy.write(tmp_path / "trace", 1)
    with toy.serving(tmp_path) as service:
        info = toy.listed(service)["trace"]
        with pytest.raises(InternalError, match=r"^trace: .*KeyError"):
            number(service, info, on_analyse="crash")
        for view in ("rows", "run"):
            with pytest.raises(UsageError, match="no such step"):
                number(service, info, view, on_analyse="misuse")
        assert number(service, info) == 1
        assert toy.listed(service)["trace"].error is None


def test_changes_count_at_once_without_a_scan(tmp_path):
    path = toy.write(tmp_path / "trace", on_read="refuse")
    with toy.serving(tmp_path) as service:
        info = toy.listed(service)["trace"]
        with pytest.raises(MalformedError):
            number(service, info)
        assert toy.listed(service)["trace"].error == "trace: refused"
        for size in (1, 2):
            toy.write(path, size)
            assert number(service, info) == size
        path.unlink()
        with pytest.raises(NotFoundError):
            number(service, info)


def test_a_growing_file_is_shown_and_then_read_again(tmp_path, gate, monkeypatch):
    monkeypatch.setattr(service_module, "_POLL_SECONDS", 600)
    path = toy.write(tmp_path / "trace", 1, gate=str(gate))
    with toy.serving(tmp_path) as service:
        info = toy.listed(service)["trace"]
        start(service, info)
        wait_for_reads(1)
        toy.write(path, 5, gate=str(gate))
        assert isinstance(start(service, info), Loading)
        gate.touch()
        assert [number(service, info), number(service, info)] == [1, 5]


def test_a_request_that_nobody_waits_for_is_dropped(tmp_path, gate, monkeypatch):
    toy.write(tmp_path / "slow", gate=str(gate))
    for name in ("first", "abandoned", "last"):
        toy.write(tmp_path / name)
    with toy.serving(tmp_path) as service:
        found = toy.listed(service)
        start(service, found["slow"])
        wait_for_reads(1)
        start(service, found["abandoned"])
        with monkeypatch.context() as patch:
            patch.setattr(service_module, "_ABANDONED_SECONDS", -1)
            start(service, found["first"])
        gate.touch()
        number(service, found["first"])
        number(service, found["last"])
    assert toy.journal("read") == ["slow", "first", "last"]


def test_a_worker_stays_warm_unless_it_holds_much_memory(tmp_path):
    toy.write(tmp_path / "small")
    toy.write(tmp_path / "large", on_read="hoard")
    with toy.serving(tmp_path) as service:
        found = toy.listed(service)
        for name in ("small", "large"):
            number(service, found[name])
        number(service, found["large"], "window")
        small, large, again = (pid for _, pid in toy.journal_with_processes("analyse"))
        assert small == large != again
        assert not psutil.pid_exists(large)
    assert not psutil.pid_exists(again)
    assert toy.journal("read") == ["small", "large"]


def test_without_a_cache_the_worker_keeps_the_profile_and_the_list_warns(tmp_path):
    toy.write(tmp_path / "trace", 1)
    with toy.serving(tmp_path, cache_dir=str(tmp_path / "trace/cache")) as service:
        info = toy.listed(service)["trace"]
        assert [number(service, info, scale=scale) for scale in (1, 2)] == [1, 2]
        assert [w.code for w in service.profiles(timeout=0).warnings] == ["cache-unwritable"]
    assert toy.journal("read") == ["trace"]


def test_a_result_over_the_servers_bound_on_memory_is_still_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(service_module, "_RESULT_BYTES", 10)
    toy.write(tmp_path / "trace", 1)
    with toy.serving(tmp_path) as service:
        info = toy.listed(service)["trace"]
        scales = (1, 1, 2, 1)
        assert [number(service, info, "window", scale=scale) for scale in scales] == [*scales]
    assert len(toy.journal("analyse")) == 3


def test_a_full_temporary_folder_is_named_when_no_worker_can_start(tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    toy.write(tmp_path / "trace")
    monkeypatch.setattr(tempfile, "mkdtemp", full)
    with toy.serving(tmp_path) as service:
        (warning,) = service.profiles(refresh=True, timeout=120).warnings
    assert warning.code == "no-space"
    assert warning.message.startswith(f"{tempfile.gettempdir()}: this folder is full")
