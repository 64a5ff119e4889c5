"""What the name and file of a timed Python function tell about it."""

from __future__ import annotations

import re
import sys

from tensorboard_multiprof.knowledge.frames import Frame

# Those that write and read checkpoints run no operator.
_FRAMEWORK_BUILT_IN = re.compile(r"^(?!.*(PyTorchFile|_record>|_end_of_file>)).*\btorch[._]")
_CALLS_OPERATORS = re.compile(
    r"torch[/\\](_compile|_dynamo|_functorch|_inductor|_ops|autograd|optim)\b|torchinductor_"
    r"|tensorboard_multiprof[/\\]record"
)
_DEVICE_WAIT = re.compile(r"_(cuda|xpu|mps|accelerator)_\w*[sS]ynchronize")
_LOADER_FILE = re.compile(r"utils[/\\]data[/\\]dataloader\.py$")


def waits_for_device(frame: Frame) -> bool:
    return bool(_DEVICE_WAIT.search(frame.function))


def loads_data(frame: Frame) -> bool:
    return bool(_LOADER_FILE.search(frame.file or ""))


def runs_operators(frame: Frame) -> bool:
    """cProfile misses compiled kernels and `a @ b`, so code that is known to have them counts."""
    if frame.file is None:
        return bool(_FRAMEWORK_BUILT_IN.search(frame.function))
    is_known = frame.function == "forward" or _CALLS_OPERATORS.search(frame.file)
    return bool(is_known) or loads_data(frame)


def _package(frame: Frame) -> str:
    """Or the file, if it lies in none. Files are recorded from their import root."""
    return re.split(r"[/\\]", frame.file or "")[0]


def entries(chain: list[Frame]) -> list[int]:
    """Where a chain of calls first enters each package that is not known to be a library."""
    first: dict[str, int] = {}
    for at, frame in enumerate(chain):
        package = _package(frame)
        if frame.is_user_code and package.removesuffix(".py") not in sys.stdlib_module_names:
            first.setdefault(package, at)
    return list(first.values())


def most_telling(chain: list[Frame]) -> int:
    """Which of a chain of calls to name: a script's innermost, else the last package's first."""
    own = {_package(chain[at]) for at in entries(chain)}
    in_scripts = [at for at, frame in enumerate(chain) if frame.file in own]
    return max(in_scripts or entries(chain), default=0)
