"""What does not depend on S3, on fsspec's store in memory with the habits of other stores."""

import errno
import itertools
import logging
import shutil
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pytest
from fsspec.implementations.memory import MemoryFileSystem

from tensorboard_multiprof import readers
from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.engine.service import Service
from tensorboard_multiprof.store.discovery import Root
from tensorboard_multiprof.store.files import remote
from tests.support.command import multiprof, result_of
from tests.support.nsys_export import Export
from tests.support.traces import kernel, write_trace

WORKBOOK = Path(__file__).parents[2] / "data/odd/nsys-converted.xlsx"


@pytest.fixture
def url(monkeypatch):
    monkeypatch.setattr(MemoryFileSystem, "store", {})
    return f"memory://{uuid.uuid4().hex}"


@pytest.fixture
def put(url, tmp_path):
    def put(name):
        path = write_trace(tmp_path / "trace.json", [kernel(name, 1, 0, 5)])
        MemoryFileSystem().pipe(f"{url}/trace.json", path.read_bytes())

    return put


def kernel_name(path, *flags):
    return result_of("kernels", path, *flags)["rows"][0]["name"]


def fail(*arguments, **options):
    raise ConnectionError


@pytest.mark.slow
def test_no_failed_request_passes_for_a_damaged_workbook(url, tmp_path, monkeypatch):
    MemoryFileSystem().pipe(f"{url}/a.xlsx", WORKBOOK.read_bytes())
    expected, fetch = result_of("kernels", WORKBOOK)["rows"], MemoryFileSystem.cat_file
    for failing in itertools.count():
        count = itertools.count()

        def fetch_or_fail(*arguments, count=count, failing=failing, **options):
            return fail() if next(count) == failing else fetch(*arguments, **options)

        monkeypatch.setattr(MemoryFileSystem, "cat_file", fetch_or_fail)
        arguments = ("kernels", f"{url}/a.xlsx", "--cache-dir", tmp_path / str(failing))
        outcome = multiprof(*arguments)
        if outcome.status == 0:
            break
        assert "Check the network" in outcome.errors
        assert "damaged" not in outcome.errors
        assert result_of(*arguments)["rows"] == expected
    assert failing > 3


@pytest.mark.parametrize("time_field", [None, "mtime"])
def test_a_change_shows_where_the_time_is_text_or_missing(url, put, time_field, monkeypatch):
    def telling_less(method):
        def listing(*arguments, **options):
            found = method(*arguments, **options)
            for info in [found] if "name" in found else found.values():
                info.pop("created", None)
                info.pop("mtime", None)
                info[time_field] = time
            return found

        return listing

    for name in ("find", "info"):
        monkeypatch.setattr(MemoryFileSystem, name, telling_less(getattr(MemoryFileSystem, name)))
    for name, time in (("old", "2026-01-01T10:00:00Z"), ("new", "2026-01-01T11:00:00Z")):  # noqa: B007
        put(name)
        assert kernel_name(url) == name


def test_objects_with_one_etag_that_is_no_checksum_are_told_apart(url, put, monkeypatch):
    monkeypatch.setattr(remote, "version", lambda info: f"{0:032}-1")
    for name in ("old", "new"):
        put(name)
        MemoryFileSystem().copy(f"{url}/trace.json", f"{url}/{name}/trace.json")
        assert kernel_name(f"{url}/{name}") == name


@pytest.fixture
def fill_temporary_folder(monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    return lambda: monkeypatch.setattr(shutil, "copyfileobj", full)


def test_a_full_temporary_folder_is_named_for_an_export(url, tmp_path, fill_temporary_folder):
    export = Export()
    export.kernel("sgemm", 200, 700, export.call("cudaLaunchKernel_v7000", 100, 150))
    export.save(tmp_path / "a.sqlite")
    MemoryFileSystem().pipe(f"{url}/a.sqlite", (tmp_path / "a.sqlite").read_bytes())
    fill_temporary_folder()
    assert f"{tempfile.gettempdir()}: this folder is full" in multiprof("kernels", url).errors


def test_a_full_temporary_folder_is_named_for_cached_columns(url, put, fill_temporary_folder):
    put("gemm")
    flags = (f"{url}/trace.json", "--cache-dir", f"{url}/cache")
    result_of("overview", *flags)
    fill_temporary_folder()
    result = result_of("kernels", *flags)
    assert result["rows"][0]["name"] == "gemm"
    assert f"{tempfile.gettempdir()}: this folder is full" in result["warnings"][0]["message"]


def test_a_single_object_listed_by_name_alone_as_adlfs_does(url, put, monkeypatch):
    put("gemm")
    monkeypatch.setattr(MemoryFileSystem, "find", lambda self, path, detail: [path])
    assert kernel_name(f"{url}/trace.json") == "gemm"


def test_an_object_that_has_shrunk_since_the_listing_is_read_as_it_is(url, put):
    put("a kernel with a long name")
    with Workspace(url) as workspace:
        put("short")
        assert len(workspace.profile().events) == 1


def test_an_outage_does_not_make_a_scan_open_every_file_again(url, put, monkeypatch):
    put("gemm")
    listed = result_of("list", url)
    with monkeypatch.context() as outage:
        outage.setattr(MemoryFileSystem, "find", fail)
        assert multiprof("list", url).status == 2
    monkeypatch.setattr(readers, "recognise", None)
    assert result_of("list", url) == listed


def test_a_server_logs_once_why_it_cannot_list_a_bucket(url, caplog):
    with caplog.at_level(logging.WARNING), closing(Service([Root(url)])) as service:
        for _ in range(2):
            service.profiles(refresh=True, timeout=60)
    assert caplog.text.count("no such bucket") == 1


def test_file_urls_are_the_disk(tmp_path):
    path = write_trace(tmp_path / "a b/trace.json", [kernel("gemm", 1, 0, 5)])
    result = result_of("kernels", path.parent.as_uri(), "--cache-dir", (tmp_path / "c").as_uri())
    assert result == result_of("kernels", path)
    assert list((tmp_path / "c").rglob("profile.npy"))
