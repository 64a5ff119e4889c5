"""Unpacking to the temporary folder."""

import gzip
import re
import tempfile

import pytest

from tensorboard_multiprof import readers
from tensorboard_multiprof.errors import NoSpaceError
from tensorboard_multiprof.readers.base import LocalFile, ReadContext
from tests.support.nsys_export import Export


def test_a_full_temporary_folder_is_named_and_left_empty(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    packed = tmp_path / "run.sqlite.gz"
    packed.write_bytes(gzip.compress(Export().save(tmp_path / "run.sqlite").read_bytes()))
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    file = LocalFile(packed)
    [piece] = readers.recognise(file)

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(NoSpaceError, match=re.escape(f"{scratch}: this folder is full")):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, before[1]))
        try:
            readers.read([(file, piece)], ReadContext())
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert list(scratch.iterdir()) == []
