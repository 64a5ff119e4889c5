"""A full disk is blamed on the folder that is full, not on the file that was being read."""

from __future__ import annotations

import errno
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from tensorboard_multiprof.errors import NoSpaceError


@contextmanager
def translate_disk_full(folder: object = None, setting: str = "TMPDIR") -> Iterator[None]:
    """Wrap writes to `folder`, by default the temporary one. `setting` is what chooses another."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise NoSpaceError(
            f"{folder or tempfile.gettempdir()}: this folder is full ({error.strerror}); "
            f"free some space, or choose another with {setting}"
        ) from error
