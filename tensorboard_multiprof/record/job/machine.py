"""Versions and hardware. Never a host, user, path or environment variable."""

from __future__ import annotations

import contextlib
import os
import platform
import sys
from collections.abc import Callable
from pathlib import Path

import torch

from tensorboard_multiprof.common.units import format_bytes
from tensorboard_multiprof.record.job.torch_state import uses_gpu
from tensorboard_multiprof.version import VERSION


def _processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text(errors="replace").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def _cores() -> int | None:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


_LABELS: dict[str, Callable[[], object]] = {
    "PyTorch": lambda: torch.__version__,
    "CUDA": lambda: torch.version.cuda,
    "HIP": lambda: torch.version.hip,
    "cuDNN": lambda: uses_gpu() and torch.backends.cudnn.version(),  # type: ignore[no-untyped-call]
    "NumPy": lambda: sys.modules["numpy"].__version__,
    "torchvision": lambda: sys.modules["torchvision"].__version__,
    "Triton": lambda: sys.modules["triton"].__version__,
    "Python": platform.python_version,
    "System": lambda: f"{platform.system()} {platform.machine()}",
    "CPU": _processor,
    "CPU cores": _cores,
    "PyTorch threads": torch.get_num_threads,
    "Host memory": lambda: format_bytes(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")),
    "Recorded with": lambda: f"multiprof {VERSION}",
}


def labels() -> dict[str, str]:
    """GPUs are left out: torch lists them in the trace."""
    found = {}
    for label, ask in _LABELS.items():
        # No label is worth the recording. cuDNN's, for one, raises if the wrong library is loaded.
        with contextlib.suppress(Exception):
            if value := ask():
                found[label] = str(value)
    return found
