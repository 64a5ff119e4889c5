"""Atomic writes: a reader sees the old file or the whole new one."""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PARTIAL_SUFFIX = ".part"


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """An empty hidden file to write, which replaces `path` unless the block fails.

    It keeps the permissions of the file that it replaces. A symbolic link is replaced too.
    """
    # Not named after `path`, whose name may already be as long as the system allows.
    partial = path.with_name(f".multiprof-{os.urandom(8).hex()}{PARTIAL_SUFFIX}")
    before = None
    with suppress(OSError):
        before = path.stat()
    try:
        partial.touch(0o600 if before else 0o666, exist_ok=False)
        yield partial
        if before and sys.platform != "win32":
            with suppress(OSError):
                partial.chmod(stat.S_IMODE(before.st_mode))
                os.chown(partial, -1, before.st_gid)
                os.chown(partial, before.st_uid, -1)  # Only root may do this.
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
