import pytest

from tensorboard_multiprof import readers
from tensorboard_multiprof.readers.base import LocalFile, ReadContext
from tests.support.nsys_export import Export


@pytest.fixture
def read(tmp_path):
    """Reads a file, or an Export once it is saved."""

    def read(source, context=None):
        path = source.save(tmp_path / "report.sqlite") if isinstance(source, Export) else source
        file = LocalFile(path)
        [piece] = readers.recognise(file)
        return readers.read([(file, piece)], context or ReadContext())

    return read
