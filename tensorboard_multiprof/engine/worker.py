"""A worker process: `python -m tensorboard_multiprof.engine.worker`, started by the engine's pool.

It takes jobs on standard input and ends when that closes, which also happens when its parent is
killed. Its arguments are a folder of its own for temporary files, and the parent's working folder.
"""

from __future__ import annotations

import os
import queue
import shutil
import signal
import threading
import time
from collections.abc import Mapping
from typing import IO, NoReturn

import msgspec

from tensorboard_multiprof.analysis.core.view import View
from tensorboard_multiprof.common import machine
from tensorboard_multiprof.common.tuning import tune_own_process
from tensorboard_multiprof.engine import jobs
from tensorboard_multiprof.engine.process import enter_child
from tensorboard_multiprof.engine.runner import Stage
from tensorboard_multiprof.store.digests import code_digest

_MAX_BYTES = 256 << 20
_MAX_BYTES_AFTER_A_READ = 128 << 20
"""A worker that holds more after a read exits. Its successor just maps the cached columns."""
_PROGRESS_SECONDS = 0.1


class _ProgressSender:
    """Sends every change of stage, and a few fractions a second."""

    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._stage: Stage | None = None
        self._sent_at = 0.0
        self.has_read = False

    def __call__(self, stage: Stage, fraction: float | None) -> None:
        now = time.monotonic()
        if stage != self._stage or now - self._sent_at > _PROGRESS_SECONDS:
            self._stage, self._sent_at = stage, now
            self.has_read |= stage == "reading"
            jobs.send(self._replies, jobs.Progress(stage, fraction and float(fraction)))


def serve(views: Mapping[str, View]) -> NoReturn:
    code_digest()  # Now, while the code on disk is still what was imported.
    tune_own_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends us.
    scratch = enter_child()
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a library prints or reads must not get among the messages.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox, scratch), daemon=True).start()
    while _do_job(inbox.get(), views, replies):
        pass
    os._exit(0)


def _listen(requests: IO[bytes], inbox: queue.SimpleQueue[bytes], scratch: str) -> NoReturn:
    try:
        while True:
            inbox.put(jobs.receive(requests))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def _do_job(message: bytes, views: Mapping[str, View], replies: IO[bytes]) -> bool:
    """Returns whether to go on. Exiting is the one sure way to give memory back."""
    progress = _ProgressSender(replies)
    progress("opening", None)
    done = jobs.perform(msgspec.json.decode(message, type=jobs.Job), views, progress)
    held = machine.own_memory_bytes()
    bound = _MAX_BYTES_AFTER_A_READ if progress.has_read else _MAX_BYTES
    is_large = progress.has_read if held is None else held > bound
    done.exiting = is_large and (done.filled_cache or (progress.has_read and bool(done.problem)))
    jobs.send(replies, done)
    return not done.exiting


if __name__ == "__main__":
    from tensorboard_multiprof.analysis.views import VIEWS

    serve(VIEWS)
