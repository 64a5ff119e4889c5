"""`run`: hands this process over to a fresh Python, which runs the script and records it."""

from __future__ import annotations

import argparse
import dataclasses
import json
import os
import signal
import subprocess
import sys

from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.record.imports import python_arguments
from tensorboard_multiprof.record.logdir import DEFAULT_LOGDIR, writable_logdir
from tensorboard_multiprof.record.options import RecordingOptions

_LAUNCHERS = ("torchrun", "torch.distributed.run", "torch.distributed.launch")


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    defaults = RecordingOptions()
    parser.usage = "%(prog)s [options] SCRIPT|-m MODULE [arguments]"
    parser.add_argument(
        "--logdir", default=DEFAULT_LOGDIR, metavar="DIR", help=f"default: {DEFAULT_LOGDIR}"
    )
    for name, meaning in (
        ("wait", "steps to let pass first"),
        ("warmup", "steps in which the profiler then warms up"),
        ("active", "steps to record"),
    ):
        default = getattr(defaults, name)
        parser.add_argument(
            f"--{name}", type=int, default=default, metavar="N", help=f"{meaning} ({default})"
        )
    parser.add_argument(
        "--max-seconds",
        type=float,
        default=defaults.max_seconds,
        metavar="S",
        help=f"how long to record a script that takes no steps ({defaults.max_seconds:g})",
    )
    for name, meaning in (
        ("shapes", "record the shapes of operators' inputs"),
        ("memory", "record allocations"),
        ("stacks", "record Python stacks and modules, in place of Python function times"),
    ):
        parser.add_argument(f"--{name}", action="store_true", help=meaning)
    for name, meaning in (
        ("python", "do not time Python functions, which slows Python code"),
        ("transforms", "do not time dataset transforms"),
    ):
        parser.add_argument(f"--no-{name}", dest=name, action="store_false", help=meaning)
    # -m takes no value, or argparse would read the module's own flags as ours.
    parser.add_argument(
        "-m", dest="is_module", action="store_true", help="run a module, as `python -m` does"
    )
    parser.add_argument(
        "script", nargs=argparse.REMAINDER, metavar="SCRIPT", help="all after it is the script's"
    )


def _target(arguments: argparse.Namespace) -> list[str]:
    """The script or module, and its arguments."""
    words: list[str] = list(arguments.script)
    if words[:1] == ["--"]:
        del words[0]
    if not words:
        raise UsageError("name a script, or a module with -m: multiprof run train.py")
    if os.path.basename(words[0]) in _LAUNCHERS:
        raise UsageError(
            "the launcher comes first: "
            "torchrun --nproc-per-node 2 -m tensorboard_multiprof run train.py"
        )
    if not arguments.is_module and not os.path.exists(words[0]):
        hint = "; leave out `python`" if words[0].startswith("python") else ""
        raise UsageError(f"{words[0]}: no such script{hint}")
    return words


def _interpreter() -> list[str]:
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    unbuffered = ["-u"] if getattr(sys.__stdout__, "write_through", False) else []
    return [sys.executable, *flags, *unbuffered]


def _execute(arguments: argparse.Namespace) -> int:
    words = _target(arguments)
    names = [field.name for field in dataclasses.fields(RecordingOptions)]
    options = RecordingOptions(**{name: getattr(arguments, name) for name in names})
    request = {
        "logdir": str(writable_logdir(arguments.logdir)),
        "options": dataclasses.asdict(options),
        "is_module": arguments.is_module,
    }
    # A fresh Python has loaded neither NumPy nor torch, so the script's own settings for them hold.
    command = [*_interpreter(), *python_arguments("tensorboard_multiprof.record.job.launch")]
    command += [json.dumps(request), *words]
    if sys.platform != "win32":
        os.execv(sys.executable, command)
    # Windows has no real exec. Ctrl-C reaches the job too, which needs time to save.
    signal.signal(signal.SIGINT, lambda *_: None)
    return subprocess.call(command)


COMMAND = Command("run", "Profile an unchanged PyTorch script", _add_arguments, _execute)
