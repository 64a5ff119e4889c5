"""Forks, threads and tracers work as they do without the recorder."""

import sys

import pytest

from tests.support.jobs import calls, execute, run, step_numbers, write_script

pytestmark = pytest.mark.slow

OWN_PROFILER = """
    import multiprocessing, threading, torch

    def work():
        with torch.profiler.profile() as profiler:
            torch.ones(3).add(1)
        print("aten::add" in [event.name for event in profiler.events()])

    torch.ones(2)
"""


def assert_unchanged(folder, *parts, options=()):
    path = write_script(folder, *parts)
    plain, done = execute(sys.executable, path), run(folder / "logs", *options, path)
    assert plain.returncode == 0, plain.stderr
    assert (done.returncode, done.stdout) == (0, plain.stdout), done.stderr
    return done


def test_a_forked_child_exits_with_its_status_and_its_c_output(tmp_path):
    script = """
        import ctypes, os, signal, sys, torch
        torch.ones(2)
        if (child := os.fork()) == 0:
            signal.alarm(120)
            ctypes.CDLL(None).puts(b"from C")
            sys.exit(3)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert assert_unchanged(tmp_path, script).stdout == "from C\n3\n"


@pytest.mark.parametrize(
    "kind", ["threading.Thread", "multiprocessing.get_context('fork').Process"]
)
def test_the_jobs_own_profiler_works_elsewhere(tmp_path, kind):
    start = f"other = {kind}(target=work); other.start(); other.join()"
    assert assert_unchanged(tmp_path, OWN_PROFILER, start).stdout == "True\n"


def test_a_forked_child_can_be_recorded_on_its_own(tmp_path):
    script = """
        import multiprocessing, torch
        from tensorboard_multiprof import recording

        def work():
            with recording("child", quiet=True):
                torch.ones(2).cos()

        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
        child.join()
    """
    run(tmp_path / "logs", write_script(tmp_path, script), cwd=tmp_path)
    assert calls(tmp_path / "child")["aten::cos"] == 1


def test_torch_may_be_imported_on_a_thread(tmp_path):
    script = """
        import threading
        thread = threading.Thread(target=lambda: __import__("torch").ones(2))
        thread.start()
        thread.join()
    """
    assert "first imported on another thread" in assert_unchanged(tmp_path, script).stderr


@pytest.mark.parametrize(
    "graph", ["torch.jit.trace(model, x).inlined_graph", "torch.export.export(model, (x,)).graph"]
)
def test_a_time_limit_that_ends_during_tracing_leaves_the_graph_alone(tmp_path, graph):
    script = f"""
        import time, torch
        from tensorboard_multiprof.record.job.session import Session

        class Model(torch.nn.Linear):
            is_traced = False

            def forward(self, x):
                if self.is_traced and Session.running:
                    Session.running._schedule._deadline = Session.running._watchdog.deadline = 0
                    time.sleep(0.5)
                return super().forward(x)

        model, x = Model(2, 2), torch.ones(2)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for _ in range(4):
            model(x).sum().backward()
            optimizer.step()
        model.is_traced = True
        print("profiler" in str({graph}))
    """
    assert assert_unchanged(tmp_path, script, options=["--max-seconds=600"]).stdout == "False\n"
    assert step_numbers(tmp_path / "logs") == [2, 3]


def test_a_transforms_class_is_itself_between_batches(tmp_path):
    script = """
        import torch

        class Scale:
            def __call__(self, x):
                return 2 * x

        class Data(list):
            transform = Scale()

            def __getitem__(self, index):
                return self.transform(torch.ones(2))

        method = Scale.__call__
        print([Scale.__call__ is method for _ in torch.utils.data.DataLoader(Data(range(3)))])
    """
    assert_unchanged(tmp_path, script)
    assert calls(tmp_path / "logs", "dataloading")["Scale"] == 3
