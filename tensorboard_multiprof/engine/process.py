"""A process that runs one of our modules, as its parent sees it."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import msgspec

from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.engine import jobs

WORKER_MODULE = "tensorboard_multiprof.engine.worker"


class ChildProcess:
    """A plain subprocess: a fork would copy TensorBoard's threads, a spawn would import it."""

    def __init__(self, module: str) -> None:
        # A killed worker cannot remove its copy of an export, which may be gigabytes.
        with translate_disk_full():
            self._scratch = tempfile.TemporaryDirectory(
                prefix="multiprof-", ignore_cleanup_errors=True
            )
        environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
            # We do no linear algebra, and its threads are slow to start on a large machine.
            "OPENBLAS_NUM_THREADS": "1",
        }
        try:
            self._process = subprocess.Popen(
                [sys.executable, "-m", module, self._scratch.name, _working_folder()],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=environment,
                # `-m` imports from the working folder, where a user's `random.py` may lie.
                cwd=os.path.dirname(os.__file__),
            )
        except OSError:
            self._scratch.cleanup()
            raise
        # Kept in memory, since the error to report may be that the temporary folder is full.
        self._last_error: deque[bytes] = deque([b""], maxlen=1)
        self._error_reader = threading.Thread(target=self._read_errors, daemon=True)
        self._error_reader.start()

    def _read_errors(self) -> None:
        assert self._process.stderr
        with self._process.stderr as lines:
            self._last_error.extend(line for line in lines if line.strip())

    def last_error_line(self) -> str:
        self._error_reader.join(5)
        return self._last_error[0].decode(errors="replace").strip()

    def cause_of_death(self) -> str:
        try:
            status = self._process.wait(5)
        except subprocess.TimeoutExpired:
            return "gave an answer that made no sense"
        if status == -9:
            return "was killed (SIGKILL), most likely for lack of memory"
        cause = f"ended with status {status}"
        with suppress(ValueError):
            cause = f"was ended by {signal.Signals(-status).name}"
        return ": ".join(filter(None, [cause, clip(self.last_error_line(), 2000)]))

    def kill(self) -> None:
        """Any thread may call this. A `run` under way then returns."""
        self._process.kill()

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._process.stdin, self._process.stdout):
            with suppress(OSError):
                if stream:
                    stream.close()
        self._scratch.cleanup()


class WorkerProcess(ChildProcess):
    def __init__(self) -> None:
        super().__init__(WORKER_MODULE)

    def run(
        self, job: jobs.Job, on_progress: Callable[[jobs.Progress], None]
    ) -> jobs.JobResult | None:
        """None if the process ended without an answer."""
        assert self._process.stdin and self._process.stdout
        try:
            jobs.send(self._process.stdin, job)
            while True:
                message = jobs.receive(self._process.stdout)
                reply: jobs.Reply = msgspec.json.decode(message, type=jobs.Reply)
                if isinstance(reply, jobs.JobResult):
                    return reply
                on_progress(reply)
        except (OSError, EOFError, OverflowError, MemoryError, msgspec.DecodeError):
            return None


def enter_child() -> str:
    """What the module of a ChildProcess calls first. Returns its folder for temporary files."""
    scratch, working_folder = sys.argv[1:]
    tempfile.tempdir = scratch
    with suppress(OSError):
        os.chdir(working_folder)  # A file of credentials may be named relative to it.
    return scratch


def _working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return os.curdir
