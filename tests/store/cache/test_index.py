import shutil
import sys
from contextlib import suppress

import psutil
import pytest
from distributed import Client, LocalCluster

from tensorboard_multiprof import readers
from tensorboard_multiprof.engine import cluster as cluster_module
from tests.support.command import multiprof, result_of

pytestmark = pytest.mark.slow
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


def statuses(result):
    return {row["file"].removeprefix("run/"): row["status"] for row in result["rows"]}


@pytest.fixture(scope="module")
def cluster(module_s3):
    """A scheduler and two worker processes, which see the same S3."""
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **LOOPBACK) as started,
        Client(started) as client,
    ):
        yield client


def child_on_port(port):
    for child in psutil.Process().children():
        with suppress(psutil.NoSuchProcess):
            if any(each.laddr.port == port for each in child.net_connections()):
                return child
    raise AssertionError("the request is from no child of this process")


def index_while_killing(s3, url, *flags):
    """Kills the process that is in the middle of fetching rank 2."""
    result_of("list", url, *flags[-2:])
    killed = []

    def kill(request):
        is_past_the_head = not (request.headers["Range"] or "bytes=0-").startswith("bytes=0-")
        if request.path.endswith("rank2.json") and is_past_the_head and not killed:
            killed.append(child_on_port(request.client_address[1]))
            killed[0].kill()

    s3.relay.rule = kill
    result = result_of("index", url, *flags)
    assert killed
    return result


def assert_complete(url, job, cache, monkeypatch):
    expected = result_of("distributed", job)
    monkeypatch.setattr(readers, "read", None)
    assert result_of("distributed", url, "--cache-dir", cache) == expected


def test_it_reports_a_bad_file_and_carries_on_where_it_stopped(job):
    (job / "run/empty.json").write_text('{"schemaVersion": 1, "traceEvents": []}')
    result_of("index", job / "run/rank0.json")
    result = result_of("index", job, "--jobs", 2)
    assert statuses(result) == {
        "empty.json": "failed",
        "rank0.json": "cached",
        **{f"rank{rank}.json": "indexed" for rank in (1, 2, 3)},
    }
    assert "empty.json" in result["warnings"][0]["message"]
    assert multiprof("index", job / "run/empty.json").status == 2


def test_a_copy_of_an_indexed_logdir_is_there_already(job, tmp_path):
    assert result_of("index", job, "--jobs", 1)["indexed"] == 4
    assert result_of("index", shutil.copytree(job, tmp_path / "copy"), "--jobs", 1)["cached"] == 4


def test_columns_that_failed_to_upload_are_made_up_for(s3, job):
    cache = s3.new_bucket()
    flags = (job / "run/rank0.json", "--cache-dir", cache)
    assert result_of("index", *flags)["indexed"] == 1
    (columns,) = [key for key in s3.keys(cache) if key.endswith("profile.npy")]
    s3.client.delete_object(Bucket=cache.removeprefix("s3://"), Key=columns)
    assert result_of("index", *flags)["indexed"] == 1
    assert columns in s3.keys(cache)


def test_a_cache_too_small_for_the_logdir_is_said(job, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CACHE_BYTES", "400000")
    result = result_of("index", job, "--jobs", 1)
    assert 0 < result["failed"] < 4
    assert "MULTIPROF_MAX_CACHE_BYTES" in result["warnings"][0]["message"]


def test_a_cache_that_cannot_be_written_is_refused_at_once(s3, job):
    cache = s3.new_bucket()
    s3.relay.rule = lambda request: "deny" if request.command == "PUT" else None
    outcome = multiprof("index", job, "--cache-dir", cache)
    assert outcome.status == 2
    assert "cannot be written" in outcome.errors


def test_a_local_worker_killed_midway_loses_nothing(s3, job, tmp_path, monkeypatch):
    url, cache = s3.upload(job), tmp_path / "shared"
    assert index_while_killing(s3, url, "--jobs", 1, "--cache-dir", cache)["indexed"] == 4
    assert_complete(url, job, cache, monkeypatch)


def test_a_worker_of_another_version_is_refused(job, cluster, cache_dir):
    def pretend(version):
        from tensorboard_multiprof.engine import cluster

        cluster.VERSION = version

    cluster.wait_for_workers(2)
    worker = next(iter(cluster.nthreads()))
    cluster.run(pretend, "0.0.1", workers=[worker])
    try:
        outcome = multiprof("index", job, "--scheduler", cluster.scheduler.address)
        # One that joins after that check is caught by its first job.
        wanted = cluster_module.build()
        late = cluster.submit(cluster_module.index_one, b"", wanted, workers=[worker]).result()
    finally:
        cluster.run(pretend, cluster_module.VERSION, workers=[worker])
    assert outcome.status == 2
    assert f"{worker} has version 0.0.1" in outcome.errors
    assert list(cache_dir.rglob("profile.npy")) == []
    assert late.startswith("0.0.1")


def test_a_cluster_s_worker_killed_midway_loses_nothing(s3, job, cluster, monkeypatch):
    url, cache = s3.upload(job), s3.new_bucket()
    flags = ("--scheduler", cluster.scheduler.address, "--cache-dir", cache)
    assert index_while_killing(s3, url, *flags)["indexed"] == 4
    assert_complete(url, job, cache, monkeypatch)


def test_waiting_for_a_first_worker_is_said(job, monkeypatch):
    def interrupt(client, count):
        raise KeyboardInterrupt

    monkeypatch.setattr(Client, "wait_for_workers", interrupt)
    with LocalCluster(n_workers=0, **LOOPBACK) as empty:
        outcome = multiprof("index", job, "--scheduler", empty.scheduler_address)
    assert outcome.status == 130
    assert "no worker yet" in outcome.errors


def test_a_lost_scheduler_is_a_failure_of_the_command(job, monkeypatch):
    submit = Client.map

    def submit_and_lose_the_scheduler(*arguments, **options):
        futures = submit(*arguments, **options)
        doomed.close()
        return futures

    monkeypatch.setattr(Client, "map", submit_and_lose_the_scheduler)
    monkeypatch.setattr(Client, "wait_for_workers", lambda client, count: None)
    with LocalCluster(n_workers=0, **LOOPBACK) as doomed:
        outcome = multiprof("index", job, "--scheduler", doomed.scheduler_address)
    assert outcome.status == 2
    assert "scheduler was lost" in outcome.errors


def test_the_missing_extra_is_named(job, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "[cluster]" in multiprof("index", job, "--scheduler", "tcp://127.0.0.1:1").errors
