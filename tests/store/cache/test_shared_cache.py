import gc
import shutil
import time
import weakref

import numpy as np
import pytest

from tensorboard_multiprof import readers
from tensorboard_multiprof.store.cache import cache as cache_module
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.files.local import DiskFile
from tests.support.command import result_of

pytestmark = pytest.mark.slow


def deny_writes(request):
    return None if request.command in ("GET", "HEAD") else "deny"


@pytest.fixture(scope="module")
def _indexed(module_s3, shared_job):
    url, cache = module_s3.upload(shared_job), f"{module_s3.new_bucket()}/cache"
    assert result_of("index", url, "--cache-dir", cache, "--jobs", 1)["indexed"] == 4
    return url, cache


@pytest.fixture
def filled(_indexed, s3):
    """A logdir and its cache, both in a bucket that may now only be read. Copy before harming."""
    s3.relay.rule = deny_writes
    return _indexed


def test_a_teammate_fetches_results_and_neither_traces_nor_columns(s3, job, filled):
    url, cache = filled
    shared = result_of("distributed", url, "--cache-dir", cache)
    assert result_of("runs", url, "--cache-dir", cache)["rows"]
    fetched = [path for method, path in s3.relay.log if method == "GET"]
    assert any("result-" in path for path in fetched)
    assert [path for path in fetched if "/logs/run/" in path or path.endswith(".npy")] == []
    assert shared == result_of("distributed", job)


def test_a_new_question_is_answered_from_the_shared_columns(s3, job, filled):
    url, cache = filled
    arguments = ("--profile", "rank2", "--group-by", "operator")
    shared = result_of("kernels", url, *arguments, "--cache-dir", cache)
    assert [path for _, path in s3.relay.log if "/logs/run/" in path] == []
    assert shared["rows"] == result_of("kernels", job, *arguments)["rows"]
    assert [warning["code"] for warning in shared["warnings"]] == ["cache-unwritable"]


def test_entries_match_a_copy_of_the_bucket_on_a_disk(job, filled, monkeypatch):
    monkeypatch.setattr(readers, "read", None)
    assert len(result_of("distributed", job, "--cache-dir", filled[1])["rows"]) == 4


def test_entries_match_a_copy_in_another_bucket_by_its_etags(s3, filled, monkeypatch):
    monkeypatch.setattr(readers, "read", None)
    assert len(result_of("distributed", s3.copy(filled[0]), "--cache-dir", filled[1])["rows"]) == 4


def test_a_disk_mounted_at_another_path_needs_no_checksum(job, tmp_path, monkeypatch):
    result_of("index", job)
    (tmp_path / "mount").symlink_to(job)
    monkeypatch.setattr(readers, "read", None)
    monkeypatch.setattr(DiskFile, "checksum", None)
    assert len(result_of("distributed", tmp_path / "mount")["rows"]) == 4


@pytest.mark.parametrize("damaged", ["", "result-", ".npy"])
def test_damaged_objects_are_not_trusted(s3, job, filled, damaged):
    url, cache = filled[0], s3.copy(filled[1])
    for key in s3.keys(cache):
        if damaged in key:
            s3.put(f"{cache.removesuffix('/cache')}/{key}", b'{"checksum":0,"value":{"rows":[]}}')
    for grouping in ("name", "operator"):
        arguments = ("--profile", "rank2", "--group-by", grouping)
        shared = result_of("kernels", url, *arguments, "--cache-dir", cache)
        assert shared["rows"] == result_of("kernels", job, *arguments)["rows"]


def test_entries_of_the_wrong_form_are_not_trusted_despite_their_checksums(job, cache_dir):
    path = job / "run/rank0.json"
    expected = result_of("kernels", path)
    (result,) = cache_dir.rglob("result-kernels-*")
    assert Cache().save(result.parent.name, result.stem, {"rows": "many"})
    assert result_of("kernels", path) == expected

    outside = shutil.copytree(result.parent, cache_dir / "outside")
    assert Cache().save("../outside", result.stem, {**expected, "rows": []})
    (pointer,) = cache_dir.rglob("key.json")
    assert Cache().save(pointer.parent.name, "key", f"../{outside.name}")
    assert result_of("kernels", path) == expected


def test_a_cache_in_a_bucket_is_shown_and_cleared(s3, filled):
    s3.relay.reset()
    cache = s3.copy(filled[1])
    usage = result_of("cache", "--cache-dir", cache)
    assert (usage["profiles"], usage["max_bytes"]) == (4, None)
    assert result_of("cache", "clear", "--cache-dir", cache)["removed_profiles"] == 4
    assert s3.keys(cache) == []


def test_a_cache_that_is_down_is_waited_for_once(s3, job):
    cache = s3.new_bucket()
    s3.relay.rule = lambda request: "drop"
    result = result_of("kernels", job / "run/rank0.json", "--cache-dir", cache)
    assert result["rows"]
    assert "Check the network" in result["warnings"][0]["message"]
    assert len({path for _, path in s3.relay.log}) == 1


def test_an_upload_that_fails_midway_leaves_nothing(s3, monkeypatch):
    url = s3.new_bucket()
    cache = Cache(url)
    monkeypatch.setattr(cache.storage._client, "default_block_size", 5 << 20)
    s3.relay.rule = lambda request: "deny" if "partNumber=2" in request.path else None
    assert not cache.save_json("key", "large", bytes(17 << 20))
    assert any("partNumber=2" in path for _, path in s3.relay.log)
    gc.collect()
    assert s3.keys(url) == []
    assert "Uploads" not in s3.client.list_multipart_uploads(Bucket=url.removeprefix("s3://"))


def test_refused_columns_are_not_held_and_a_refusal_is_not_for_ever(s3):
    cache, column = Cache(s3.new_bucket()), np.arange(9)
    held = weakref.ref(column)
    s3.relay.rule = deny_writes
    assert not cache.save("key", "first", 1)
    s3.relay.reset()
    assert not cache.save_columns("key", "second", [column])
    assert s3.relay.log == []
    del column
    gc.collect()
    assert held() is None

    cache.storage._failures.expire(time.monotonic() + 3600)
    assert cache.save("key", "third", 3)


def test_a_writer_with_no_bound_of_their_own_keeps_the_team_s(monkeypatch):
    monkeypatch.setattr(cache_module, "_DEFAULT_MAX_BYTES", 1500)
    monkeypatch.setenv("MULTIPROF_MAX_CACHE_BYTES", "9000")
    for key in "abc":
        Cache().save(key, "value", "x" * 1000)
    monkeypatch.delenv("MULTIPROF_MAX_CACHE_BYTES")
    teammate = Cache()
    teammate.save("d", "value", "x" * 1000)
    assert (teammate.usage().profiles, teammate.usage().max_bytes) == (4, 9000)
    monkeypatch.setenv("MULTIPROF_MAX_CACHE_BYTES", "1200")
    Cache().save("e", "value", "x" * 1000)
    assert (teammate.usage().profiles, teammate.usage().max_bytes) == (1, 1500)
