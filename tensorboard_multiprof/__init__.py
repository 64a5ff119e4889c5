"""Why is the job slow? PyTorch, nnabla and Nsight Systems profiles, read into one model."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING

from tensorboard_multiprof.errors import MultiprofError, ProfileWarning
from tensorboard_multiprof.version import VERSION as __version__

if TYPE_CHECKING:
    from tensorboard_multiprof.api import LoadedProfile, compare, list_profiles, load, runs
    from tensorboard_multiprof.api.queries import sql
    from tensorboard_multiprof.record.benchmark.benchmarking import benchmark
    from tensorboard_multiprof.record.job.loop import recording
    from tensorboard_multiprof.record.nnabla_graph import record_nnabla

__all__ = [
    "LoadedProfile",
    "MultiprofError",
    "ProfileWarning",
    "__version__",
    "benchmark",
    "compare",
    "list_profiles",
    "load",
    "record_nnabla",
    "recording",
    "runs",
    "sql",
]

# TensorBoard imports this package whenever it starts, so the rest is imported on first use.
_MODULES = {
    "LoadedProfile": "api",
    "benchmark": "record.benchmark.benchmarking",
    "compare": "api",
    "list_profiles": "api",
    "load": "api",
    "record_nnabla": "record.nnabla_graph",
    "recording": "record.job.loop",
    "runs": "api",
    "sql": "api.queries",
}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would otherwise accept any name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
