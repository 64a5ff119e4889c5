"""The process of one query. It reads a Question from standard input and writes a Reply.

It ends when its input closes, which also happens when its parent is killed. The parent keeps the
time. Its first argument is a folder of its own for temporary files.
"""

from __future__ import annotations

import os
import shutil
import signal
import sys
import threading
import time
from typing import NoReturn

import msgspec

from tensorboard_multiprof.common.machine import own_memory_bytes
from tensorboard_multiprof.query.answer import answer
from tensorboard_multiprof.query.messages import OUT_OF_MEMORY_STATUS, Question

_WATCH_SECONDS = 0.01


def _end_with_parent(*folders: str) -> NoReturn:
    os.read(0, 1)  # Unbuffered, or Python could not shut down after an error.
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def _end_above(most_bytes: int) -> NoReturn:
    """DuckDB's own limit does not count single values, such as a string of gigabytes."""
    while (own_memory_bytes() or 0) <= most_bytes:
        time.sleep(_WATCH_SECONDS)
    os._exit(OUT_OF_MEMORY_STATUS)


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends us.
    scratch = sys.argv[1]
    os.chdir(scratch)
    question = msgspec.json.decode(sys.stdin.buffer.readline(), type=Question)
    threading.Thread(target=_end_with_parent, args=(scratch, question.folder), daemon=True).start()
    threading.Thread(target=_end_above, args=(question.limits.query_bytes,), daemon=True).start()
    sys.stdout.buffer.write(msgspec.json.encode(answer(question, scratch)))
    sys.stdout.buffer.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
