"""Recording one loop, from the job's own code."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tensorboard_multiprof.record.imports import standard_modules
from tensorboard_multiprof.record.logdir import DEFAULT_LOGDIR, writable_logdir
from tensorboard_multiprof.record.messages import print_verdict
from tensorboard_multiprof.record.options import RecordingOptions

if TYPE_CHECKING:
    from tensorboard_multiprof.record.job.session import Session


class Recording:
    def __init__(self, session: Session) -> None:
        self._session = session

    def step(self) -> None:
        """End a step. Needed only in a loop that has no optimizer."""
        self._session.step(self)

    @property
    def path(self) -> Path | None:
        """The profile, once it has been saved."""
        return self._session.path


@contextmanager
def recording(
    logdir: str | os.PathLike[str] = DEFAULT_LOGDIR,
    *,
    wait: int = RecordingOptions.wait,
    warmup: int = RecordingOptions.warmup,
    active: int = RecordingOptions.active,
    max_seconds: float = RecordingOptions.max_seconds,
    shapes: bool = RecordingOptions.shapes,
    memory: bool = RecordingOptions.memory,
    stacks: bool = RecordingOptions.stacks,
    python: bool = RecordingOptions.python,
    transforms: bool = RecordingOptions.transforms,
    quiet: bool = False,
) -> Iterator[Recording]:
    """Profile the loop inside, as `multiprof run` profiles a script, and with the same options.

    With `quiet`, the verdict is neither worked out nor printed.
    """
    options = RecordingOptions(
        wait=wait,
        warmup=warmup,
        active=active,
        max_seconds=max_seconds,
        shapes=shapes,
        memory=memory,
        stacks=stacks,
        python=python,
        transforms=transforms,
    )
    # Here, so that this function's help can be read without torch.
    import torch  # noqa: F401

    with standard_modules():
        from tensorboard_multiprof.record.job.session import Session

    script = getattr(sys.modules.get("__main__"), "__file__", None)
    name = Path(script).stem if script else "job"
    session = Session(options, writable_logdir(logdir), name, quiet=quiet)
    session.start(at_import=False)
    try:
        yield Recording(session)
    finally:
        session.finish()
        if session.path is not None and not quiet:
            print_verdict(session.path)
