"""What the recorder tells the user. It goes to standard error, apart from the job's output."""

from __future__ import annotations

import contextlib
import os
import shlex
import subprocess
import sys
from pathlib import Path

from tensorboard_multiprof.common.terminal import encodable
from tensorboard_multiprof.record.imports import python_arguments, standard_modules

_VERDICT_TIMEOUT_SECONDS = 300
# The job may have closed a stream, or have been interrupted while it wrote to one.
_STREAM_ERRORS = (OSError, ValueError, AttributeError, RuntimeError)
_stream_name = "stderr"


def use_original_stderr() -> None:
    """A script may point `sys.stderr` at its own log file. A notebook shows no other stream."""
    global _stream_name
    _stream_name = "__stderr__"


def _write(text: str) -> None:
    with contextlib.suppress(*_STREAM_ERRORS):
        sys.stdout.flush()
    with contextlib.suppress(*_STREAM_ERRORS):
        stream = getattr(sys, _stream_name)
        stream.write(encodable(f"{text}\n", stream))
        stream.flush()


def say(message: str) -> None:
    _write(f"multiprof: {message}")


def dashboard_hint(logdir: Path) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"See it all: {join(['tensorboard', '--logdir', str(logdir)])}"


def _verdict(path: Path) -> str:
    try:
        done = subprocess.run(
            [sys.executable, *python_arguments("tensorboard_multiprof.record.verdict"), path],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_VERDICT_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        cause = "that took too long"
    except OSError as error:
        cause = str(error)
    else:
        if done.stdout:
            return done.stdout
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
    return f"The profile could not be summed up: {cause}"


def print_verdict(path: Path) -> None:
    """Of the ranks on one machine, only the first prints it."""
    if os.environ.get("LOCAL_RANK", "0") == "0":
        with standard_modules():  # On Python 3.10, starting a process imports `subprocess` again.
            verdict = _verdict(path)
        _write(f"\n{verdict}\n\n{dashboard_hint(path.parent)}")
