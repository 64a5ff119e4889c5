"""Recording a nnabla graph."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tensorboard_multiprof.common.atomic import atomic_write
from tensorboard_multiprof.record.logdir import DEFAULT_LOGDIR, new_path, writable_logdir
from tensorboard_multiprof.record.messages import print_verdict, say


def record_nnabla(
    graph: Any,
    logdir: str | os.PathLike[str] = DEFAULT_LOGDIR,
    *,
    solver: Any = None,
    quiet: bool = False,
    **options: Any,
) -> Path:
    """Time each function behind the variable `graph`, and give the path of the saved CSV.

    With a `solver`, whole training steps are timed too, and these update its parameters. `options`
    go to nnabla's GraphProfiler; the device is by default that of the current context.
    """
    import nnabla
    from nnabla.utils.profiler import GraphProfiler, GraphProfilerCsvWriter

    folder = writable_logdir(logdir)
    context = nnabla.get_current_context()
    # A backend reads like "cudnn:float".
    options.setdefault("ext_name", context.backend[0].partition(":")[0] or "cpu")
    options.setdefault("device_id", context.device_id or 0)
    profiler = GraphProfiler(graph, solver=solver, **options)
    profiler.run()
    path = new_path(folder, "nnabla", ".csv")
    with atomic_write(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        GraphProfilerCsvWriter(profiler, file).write()
    if not quiet:
        say(f"saved {path}")
        print_verdict(path)
    return path
