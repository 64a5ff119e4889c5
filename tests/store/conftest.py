import os
import shutil

import pytest

from tests.support import toy
from tests.support.s3 import run_s3
from tests.support.traces import kernel, launch, operator, step, write_trace


@pytest.fixture(scope="session")
def _s3_server():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "S3_", "FSSPEC_"))]:
            patch.delenv(name)
        with run_s3() as server:
            yield server


@pytest.fixture(scope="module")
def module_s3(_s3_server):
    """Every client in this module, and in what it starts, has dummy keys and the local endpoint."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in _s3_server.environment.items():
            patch.setenv(name, value)
        yield _s3_server


@pytest.fixture
def s3(module_s3):
    module_s3.relay.reset()
    yield module_s3
    module_s3.relay.reset()


@pytest.fixture
def job(shared_job, tmp_path):
    return shutil.copytree(shared_job, tmp_path / "logs")


@pytest.fixture(scope="session")
def shared_job(tmp_path_factory):
    """A logdir with one run of four synthetic ranks, each larger than one ranged read."""
    logdir = tmp_path_factory.mktemp("job")
    for rank in range(4):
        events = [step(number, 10_000 * number, 10_000 * (number + 1)) for number in range(4)]
        for number, start in enumerate(range(0, 40_000, 50), 1):
            name = "gemm" if number % 10 else "ncclDevKernel_AllReduce_Sum_f32"
            events.append(operator("aten::mm", start, start + 9))
            events.append(launch(number, start + 1, start + 5))
            events.append(kernel(name, number, start + 10, start + 30 + rank))
        info = {"backend": "nccl", "rank": rank, "world_size": 4}
        write_trace(logdir / f"run/rank{rank}.json", events, distributedInfo=info)
    return logdir


@pytest.fixture
def toy_format(tmp_path_factory):
    with toy.installed(tmp_path_factory.mktemp("toy")):
        yield
