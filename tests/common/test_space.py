import errno
import os
import tempfile

import pytest

from tensorboard_multiprof.common.space import translate_disk_full
from tensorboard_multiprof.errors import NoSpaceError


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT])
def test_a_full_temporary_folder_is_named(number):
    with pytest.raises(NoSpaceError, match="TMPDIR") as raised, translate_disk_full():
        raise OSError(number, os.strerror(number))
    assert str(raised.value).startswith(tempfile.gettempdir())


def test_other_errors_pass_through(tmp_path):
    with pytest.raises(FileNotFoundError), translate_disk_full(tmp_path, "--cache-dir"):
        (tmp_path / "missing").read_bytes()
