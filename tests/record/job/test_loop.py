"""Which steps `recording` keeps, and that the job never suffers for it."""

import cProfile
import errno
import shutil
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
import torch
from torch import nn
from torch.profiler import record_function

from tensorboard_multiprof import recording
from tensorboard_multiprof.record.job import machine, torch_state
from tests.support.command import result_of
from tests.support.jobs import calls, notes, step_numbers

pytestmark = pytest.mark.slow


class Job:
    def __init__(self):
        self.model = nn.Linear(2, 2)
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.1)
        # It binds the optimizer's step method before any recording begins.
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimizer, 1)

    def loss(self):
        return self.model(torch.ones(2)).sum()

    def train(self, steps):
        for _ in range(steps):
            self.loss().backward()
            self.optimizer.step()


@pytest.mark.parametrize(("wait", "warmup"), [(0, 0), (1, 0), (0, 1), (2, 3)])
def test_the_chosen_steps_are_recorded_with_their_python_functions(tmp_path, wait, warmup):
    job = Job()
    with recording(tmp_path, wait=wait, warmup=warmup, active=3, quiet=True) as recorded:
        with record_function("epoch"):
            job.train(10)
        assert [recorded.path] == list(tmp_path.iterdir())
    assert step_numbers(tmp_path) == [wait + warmup + n for n in range(3)]
    assert calls(tmp_path)["aten::linear"] == calls(tmp_path, "functions")["loss"] == 3
    assert notes(tmp_path) == ""


def test_an_error_keeps_the_whole_steps_and_restores_torch(tmp_path, capsys):
    job = Job()
    patched = (record_function, torch.utils.data.DataLoader, torch.utils.data._utils.worker)
    before = [dict(vars(each)) for each in (*patched, cProfile.Profile)]
    with pytest.raises(ZeroDivisionError), recording(tmp_path):
        job.train(4)
        job.loss().item() // 0
    assert step_numbers(tmp_path) == [2, 3]
    assert "Note: Recorded 2 of 5 steps, then the job ended." in capsys.readouterr().err
    assert [dict(vars(each)) for each in (*patched, cProfile.Profile)] == before


@pytest.mark.parametrize("steps", [1, 2])
def test_a_job_that_ends_before_the_chosen_steps_gives_its_beginning(tmp_path, steps):
    with recording(tmp_path, quiet=True):
        Job().train(steps)
    assert f"took only {steps} step" in notes(tmp_path)
    assert calls(tmp_path)["aten::linear"] == 1


def test_several_optimizers_make_one_step(tmp_path):
    first, second, rare = Job(), Job(), Job()
    with recording(tmp_path, active=4, quiet=True):
        for number in range(9):
            rare.train(number % 4 == 3)
            first.train(1)
            second.train(1)
    assert step_numbers(tmp_path) == [2, 3, 4, 5]
    assert calls(tmp_path)["Optimizer.step#SGD.step"] == 4 + 4 + 1
    assert "they hold from 2 to 3 calls of step()" in notes(tmp_path)


def test_an_optimizer_that_is_made_anew_carries_on(tmp_path):
    job = Job()
    optimizers = [torch.optim.SGD(job.model.parameters()) for _ in range(7)]
    optimizers[4] = torch.optim.LBFGS(job.model.parameters(), max_iter=1)
    with recording(tmp_path, quiet=True):
        for optimizer in optimizers:
            optimizer.step(job.loss)
    assert step_numbers(tmp_path) == [2, 3, 4, 5, 6]
    assert (calls(tmp_path)["aten::linear"], notes(tmp_path)) == (5, "")


def test_the_next_models_optimizer_takes_over(tmp_path):
    with recording(tmp_path, active=3, quiet=True):
        for job in (Job(), Job()):
            job.train(3)
    assert step_numbers(tmp_path) == [2, 3, 4]
    assert "they hold from 1 to 2 calls of step()" in notes(tmp_path)


def test_function_times_alone_come_with_their_cause_and_their_limit(tmp_path, capsys):
    with recording(tmp_path, max_seconds=0.01, quiet=True) as recorded:
        while torch.autograd._profiler_enabled():
            time.sleep(0.01)
    assert recorded.path.suffix == ".prof"
    errors = capsys.readouterr().err
    assert "so there is no trace" in errors
    assert "The job ran on after the recording" in errors


def test_a_loop_without_an_optimizer_marks_its_own_steps(tmp_path):
    job = Job()
    with recording(tmp_path, active=2, stacks=True, quiet=True) as recorded:
        for _ in range(6):
            job.loss()
            recorded.step()
    assert step_numbers(tmp_path) == [2, 3]
    assert calls(tmp_path, "modules") == {"Linear_0": 2}


def test_the_recording_ends_when_the_steps_stop_coming(tmp_path):
    job = Job()
    with recording(tmp_path, wait=0, warmup=0, max_seconds=0.5, quiet=True) as recorded:
        job.train(2)
        wait_for(lambda: recorded.path)
    assert "Recorded 2 of 5 steps, then the next took too long" in notes(tmp_path)


def test_a_loop_on_another_thread_is_recorded(tmp_path):
    def work():
        with recording(tmp_path, active=2, quiet=True):
            Job().train(5)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    assert step_numbers(tmp_path) == [2, 3]


def test_compiled_code_runs_without_a_graph_break(tmp_path):
    job = Job()

    @torch.compile(backend="eager", fullgraph=True)
    def loss():
        with record_function("forward"):
            return job.loss()

    with recording(tmp_path, active=2, python=False, quiet=True):
        for _ in range(5):
            loss().backward()
            job.optimizer.step()
    assert step_numbers(tmp_path) == [2, 3]


def test_the_compiler_does_not_trace_the_recorder(tmp_path):
    from torch._dynamo.convert_frame import input_codes

    @torch.compiler.disable(recursive=False)
    def pause():
        with record_function("Optimizer.step#Toy.step"):
            time.sleep(0.2)

    @torch.compile(backend="eager")
    def work(tensor):
        pause()
        return tensor + 1

    with recording(tmp_path, python=False, quiet=True):
        work(torch.ones(1))
    files = {code().co_filename for code in input_codes.seen if code()}
    assert __file__ in files
    assert not [file for file in files if "tensorboard_multiprof" in file]


@pytest.mark.filterwarnings("ignore:.*jit.script")
def test_ranges_can_still_be_scripted_and_a_disabled_annotator_is_no_profiler(tmp_path):
    def work(tensor: torch.Tensor):
        with record_function("scripted"):
            return tensor + 1

    with recording(tmp_path, python=False, quiet=True), torch.autograd.profiler.emit_nvtx(False):
        assert torch.jit.script(work)(torch.ones(1)).item() == 2
    assert calls(tmp_path)["scripted"] == 1


@pytest.fixture
def alarm():
    def ring(*_):
        raise TimeoutError

    usual = signal.signal(signal.SIGUSR1, ring)
    yield
    signal.signal(signal.SIGUSR1, usual)


@pytest.mark.parametrize(
    ("during", "number", "error"),
    [
        ("export_chrome_trace", signal.SIGINT, KeyboardInterrupt),
        ("export_chrome_trace", signal.SIGUSR1, TimeoutError),
        ("prepare_trace", signal.SIGUSR1, TimeoutError),
    ],
)
def test_a_signal_in_the_recorders_own_work_reaches_the_job_and_costs_no_profile(
    tmp_path, monkeypatch, alarm, during, number, error
):
    job, original = Job(), getattr(torch.profiler.profile, during)

    def interrupted(*arguments):
        signal.raise_signal(number)
        original(*arguments)

    with pytest.raises(error), recording(tmp_path, active=1, quiet=True):
        monkeypatch.setattr(torch.profiler.profile, during, interrupted)
        job.train(9)
    assert calls(tmp_path)["aten::linear"] == 1


def test_the_jobs_own_profiler_wins(tmp_path, capsys):
    job, schedule = Job(), torch.profiler.schedule(wait=8, warmup=1, active=8)
    with recording(tmp_path), torch.profiler.profile(schedule=schedule) as theirs:
        for _ in range(17):
            job.train(1)
            theirs.step()
    assert "the job runs a profiler of its own" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
    assert [row.count for row in theirs.key_averages() if row.key == "aten::linear"] == [8]


def test_inside_another_profiler_nothing_is_recorded(tmp_path, capsys):
    with torch.profiler.profile(), recording(tmp_path) as recorded:
        Job().train(8)
    assert recorded.path is None
    assert "a profiler is running already" in capsys.readouterr().err


def test_the_jobs_own_cprofile_wins(tmp_path):
    job, theirs = Job(), cProfile.Profile()
    with recording(tmp_path, quiet=True):
        job.train(3)
        theirs.runcall(job.train, 6)
    counts = {entry.code: entry.callcount for entry in theirs.getstats()}
    assert counts[nn.Linear.forward.__code__] == 6
    # Later, cProfile loses an outer call for each thread that ends and each pybind11 method.
    if sys.version_info < (3, 12):
        assert (counts[Job.train.__code__], counts[Job.loss.__code__]) == (1, 6)
    assert "another Python profiler was running" in notes(tmp_path)


def test_a_logdir_that_cannot_be_written_does_not_stop_the_job(tmp_path, capsys):
    logdir = tmp_path / "logs"
    with recording(logdir) as recorded:
        shutil.rmtree(logdir)
        logdir.touch()
        Job().train(10)
    assert recorded.path is None
    assert "the job goes on without it" in capsys.readouterr().err
    assert not torch.autograd._profiler_enabled()


def wait_for(condition):
    give_up = time.monotonic() + 120
    while not condition() and time.monotonic() < give_up:
        time.sleep(0.01)


@pytest.fixture(params=["this stream", "another stream"])
def graph_capture(request, monkeypatch):
    """Stands in for CUDA: the functions that begin and end a capture."""
    streams = []
    if request.param == "this stream":
        monkeypatch.setattr(torch_state, "uses_gpu", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: bool(streams))
        return lambda: streams.append(1), streams.clear
    graph = type("Graph", (), {"capture_begin": lambda _: None, "capture_end": lambda _: None})
    monkeypatch.setattr(torch.cuda, "CUDAGraph", graph)
    captured = graph()
    return lambda: captured.capture_begin(), lambda: captured.capture_end()


def test_the_profiler_is_not_stopped_during_a_graph_capture(tmp_path, graph_capture):
    job, (begin_capture, end_capture) = Job(), graph_capture
    with recording(tmp_path, wait=0, warmup=0, active=2, max_seconds=0.5, quiet=True) as recorded:
        job.train(1)
        begin_capture()
        job.train(3)
        time.sleep(1)
    assert torch.autograd._profiler_enabled()
    end_capture()
    wait_for(lambda: recorded.path)
    assert not torch.autograd._profiler_enabled()
    assert step_numbers(tmp_path) == [0]


def test_a_label_that_raises_costs_only_itself(tmp_path, monkeypatch):
    def incompatible():
        raise RuntimeError("cuDNN version incompatibility")

    monkeypatch.setattr(machine, "uses_gpu", lambda: True)
    monkeypatch.setattr(torch.backends.cudnn, "version", incompatible)
    with recording(tmp_path, quiet=True):
        Job().train(8)
    labels = result_of("overview", tmp_path)["facts"]["labels"]
    assert {"PyTorch", "cuDNN", "Python"} & set(labels) == {"PyTorch", "Python"}


def test_the_bare_list_of_a_torch_without_kineto_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.autograd.profiler, "kineto_available", lambda: False)
    with recording(tmp_path, quiet=True):
        Job().train(8)
    assert step_numbers(tmp_path) == [2, 3, 4, 5, 6]
    assert calls(tmp_path)["aten::linear"] == calls(tmp_path, "functions")["loss"] == 5


@pytest.mark.parametrize("raises", [False, True])
def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch, capsys, raises):
    def export(_, path):
        Path(path).write_text('{"traceEvents": [{"na')
        if raises:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(torch.profiler.profile, "export_chrome_trace", export)
    with recording(tmp_path):
        Job().train(8)
    errors = capsys.readouterr().err
    assert f"{tempfile.gettempdir()}: " in errors
    assert "choose another with TMPDIR" in errors
    assert not list(tmp_path.iterdir())
