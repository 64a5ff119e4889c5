import pytest

from tests.query.jobs import write_job


@pytest.fixture
def trace(tmp_path):
    return write_job(tmp_path / "job" / "rank0.pt.trace.json")
