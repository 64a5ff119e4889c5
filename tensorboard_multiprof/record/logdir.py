"""Where recordings go, under names that tell workers and recordings apart."""

from __future__ import annotations

import os
import re
import tempfile
import time
from pathlib import Path

from tensorboard_multiprof.errors import UsageError

DEFAULT_LOGDIR = "multiprof_logs"


def writable_logdir(logdir: str | os.PathLike[str]) -> Path:
    """Made now, so that a mistake shows before the job has run; absolute, as jobs change folder."""
    if "://" in os.fspath(logdir):
        raise UsageError(f"{logdir}: record into a local folder, then copy the files there")
    folder = Path(logdir).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder, prefix=".").close()
    except OSError as error:
        cause = "it is not a folder" if folder.is_file() else error.strerror
        raise UsageError(f"{logdir}: cannot record there: {cause}") from None
    return folder


def new_path(logdir: Path, name: str, suffix: str, rank: int | None = None) -> Path:
    logdir.mkdir(parents=True, exist_ok=True)  # Jobs often clear their output folder.
    if rank is None and os.environ.get("RANK", "").isdecimal():
        rank = int(os.environ["RANK"])
    worker = re.sub(r"[^\w-]+", "_", name)[:100] or "job"
    if rank is not None:
        worker += f"-rank{rank}"
    return logdir / f"{worker}.{time.time_ns()}{suffix}"
