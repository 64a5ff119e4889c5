"""A job ends as it would have, and its whole steps are saved or said to be lost."""

import signal
import sys

import pytest

from tests.support.jobs import execute, notes, run, step_numbers, write_script

pytestmark = pytest.mark.slow

PRELUDE = """
    import os, posix, signal, sys, threading, time
    import torch

    model = torch.nn.Linear(2, 2)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def train(steps):
        for _ in range(steps):
            model(torch.ones(2)).sum().backward()
            optimizer.step()

    def terminate():
        posix.kill(os.getpid(), signal.SIGTERM)  # As from outside: the recorder sees os.kill.
"""


def run_job(folder, body):
    # No time limit may end the recording before the job's ending does.
    return run(folder / "logs", "--max-seconds=600", write_script(folder, PRELUDE, body))


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("terminate(); time.sleep(300)", -signal.SIGTERM),
        ("terminate()\n    while True: model(torch.ones(2)).sum().backward()", -signal.SIGTERM),
        ("os.kill(os.getpid(), signal.SIGTERM); print('next line')", -signal.SIGTERM),
        (
            "signal.signal(signal.SIGTERM, signal.signal(signal.SIGTERM, print))\n"
            "    terminate(); time.sleep(300)",
            -signal.SIGTERM,
        ),
        ("os._exit(3)", 3),
        ("os.execl(sys.executable, sys.executable, '-c', 'exit(4)')", 4),
    ],
)
def test_whole_steps_are_saved_and_no_more_of_the_job_runs(tmp_path, ending, status):
    done = run_job(tmp_path, f"train(4)\ntry:\n    {ending}\nfinally:\n    print('unwound')")
    assert (done.returncode, done.stdout) == (status, ""), done.stderr
    [path] = (tmp_path / "logs").iterdir()
    assert f"saved {path}" in done.stderr
    assert step_numbers(path) == [2, 3]
    assert "Recorded 2 of 5 steps, then the job ended" in notes(path)


def test_a_cuda_error_costs_neither_the_steps_nor_the_exit_status(tmp_path):
    """With stand-ins: the job has used the second of two GPUs, and every call to it now fails."""
    body = """
        from tensorboard_multiprof.record.job.session import Session
        train(4)

        def synchronize(device=None):
            print("synchronised", device)
            raise RuntimeError("CUDA error: device-side assert triggered")

        profiler = Session.running._schedule.current._profiler
        getattr(profiler, "profiler", profiler).use_device = "cuda"
        torch.cuda.synchronize, torch.cuda.device_count = synchronize, lambda: 2
        torch.cuda.is_initialized, torch.cuda.is_current_stream_capturing = lambda: 1, lambda: 0
        torch._C._cuda_hasPrimaryContext = lambda index: index == 1
        sys.exit(1)
    """
    done = run_job(tmp_path, body)
    assert (done.returncode, done.stdout) == (1, "synchronised 1\n"), done.stderr
    assert step_numbers(tmp_path / "logs") == [2, 3]


def test_a_signal_during_the_save_reaches_the_job_once(tmp_path):
    body = """
        import socket
        from tensorboard_multiprof.record.job import machine

        reader, writer = socket.socketpair()
        writer.setblocking(False)
        signal.set_wakeup_fd(writer.fileno())
        signal.signal(signal.SIGTERM, lambda *_: print("handled"))
        machine._LABELS["Signal"] = terminate
        train(8)
        print(reader.recv(99).count(signal.SIGTERM))
    """
    assert run_job(tmp_path, body).stdout == "handled\n1\n"


def test_our_lines_stay_out_of_the_jobs_log(tmp_path):
    done = run_job(tmp_path, f"sys.stderr = open({str(tmp_path / 'log')!r}, 'w')\ntrain(8)")
    assert "multiprof: saved" in done.stderr
    assert "multiprof:" not in (tmp_path / "log").read_text()


def test_sigterm_inside_a_recording_block_saves_too(tmp_path):
    body = """
        from tensorboard_multiprof import recording
        with recording("logs", max_seconds=600):
            train(5)
            terminate()
            time.sleep(300)
    """
    done = execute(sys.executable, write_script(tmp_path, PRELUDE, body), cwd=tmp_path)
    assert done.returncode == -signal.SIGTERM, done.stderr
    assert step_numbers(tmp_path / "logs") == [2, 3, 4]


def test_sigterm_ends_a_job_that_hangs_in_c(tmp_path):
    body = """
        import ctypes
        train(4)
        libc, mutex = ctypes.CDLL(None), ctypes.create_string_buffer(64)
        libc.pthread_mutex_lock(mutex)
        threading.Timer(2, terminate).start()
        libc.pthread_mutex_lock(mutex)
    """
    done = run_job(tmp_path, body)
    assert done.returncode == -signal.SIGTERM
    assert "nothing was saved" in done.stderr


def test_an_exit_from_another_thread_says_that_nothing_was_saved(tmp_path):
    body = "train(4)\nthreading.Timer(1, os._exit, [5]).start()\ntime.sleep(300)"
    done = run_job(tmp_path, body)
    assert done.returncode == 5
    assert "nothing was saved" in done.stderr


def test_the_job_finds_no_handler_and_its_own_works_during_and_after_the_recording(tmp_path):
    body = """
        train(3)
        print(signal.signal(signal.SIGTERM, lambda *_: print("checkpoint")) == signal.SIG_DFL)
        print(threading.active_count())
        terminate()
        train(6)
        terminate()
        print(signal.getsignal(signal.SIGURG) == signal.SIG_DFL)
    """
    done = run_job(tmp_path, body)
    expected = ["True", "1", "checkpoint", "checkpoint", "True"]
    assert (done.returncode, done.stdout.split()) == (0, expected), done.stderr
    assert step_numbers(tmp_path / "logs") == [2, 3, 4, 5, 6]


@pytest.mark.parametrize("is_early", [True, False])
def test_the_jobs_faulthandler_is_left_alone(tmp_path, is_early):
    register = "import faulthandler, signal; faulthandler.register(signal.SIGTERM)"
    parts = [register, PRELUDE] if is_early else [PRELUDE, register]
    script = write_script(tmp_path, *parts, "train(3); terminate(); train(6); terminate()")
    done = run(tmp_path / "logs", "--max-seconds=600", script)
    assert (done.returncode, done.stderr.count("in terminate")) == (0, 2), done.stderr


def test_sigterm_for_a_child_that_was_just_forked_ends_the_child_alone(tmp_path):
    body = """
        train(3)
        statuses = set()
        for _ in range(20):
            if (child := os.fork()) == 0:
                time.sleep(300)
            os.kill(child, signal.SIGTERM)
            statuses.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
        train(6)
        print(statuses)
    """
    done = run_job(tmp_path, body)
    assert (done.returncode, done.stdout) == (0, "{-15}\n"), done.stderr
    assert step_numbers(tmp_path / "logs") == [2, 3, 4, 5, 6]


def test_a_script_without_torch_keeps_its_function_times_after_os_exit(tmp_path):
    done = run(tmp_path / "logs", write_script(tmp_path, "import os\nsorted([])\nos._exit(0)"))
    assert done.returncode == 0
    assert [path.suffix for path in (tmp_path / "logs").iterdir()] == [".prof"]
