import errno
import itertools
import json
import os
import pickle
import shutil
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import xxhash
from numpy.typing import NDArray

import tensorboard_multiprof as multiprof
from tensorboard_multiprof.analysis.core.view import ProfileView
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Notice, Profile, derived
from tensorboard_multiprof.store import digests
from tensorboard_multiprof.store.cache import columns
from tensorboard_multiprof.store.cache import storage as storage_module
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.cache.storage import DiskStorage
from tensorboard_multiprof.store.files import local
from tensorboard_multiprof.store.files.local import DiskFile
from tensorboard_multiprof.store.files.profile_files import stored_file
from tests.support import toy, traces
from tests.support.command import result_of

pytestmark = pytest.mark.usefixtures("toy_format")


LARGE = 6 << 20


def dots(path, cache_dir=None, **orders):
    """The toy profile's one number, which depends on every byte of its padding."""
    with Workspace(path, cache_dir) as workspace:
        result = json.loads(workspace.answer(toy.ROWS, toy.Orders(**orders), None))
    return result["rows"][0]["total_ns"]


def overwrite(path, content):
    """Changes one byte, and puts the modification time back."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(50_000)
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def trace(tmp_path):
    events = [
        traces.step(1, 0, 100),
        traces.operator("aten::mm", 10, 50, shapes=[[2, 3]]),
        traces.launch(1, 20, 30),
        traces.kernel("gemm", 1, 40, 70),
    ]
    return traces.write_trace(tmp_path / "synthetic.pt.trace.json", events)


def every_answer(path):
    views = [view for view in VIEWS.values() if view.command and isinstance(view, ProfileView)]
    views.append(VIEWS["critical-path"])
    with Workspace(path) as workspace:
        return [workspace.answer(view, view.parameters(), None) for view in views]


def test_a_cached_result_needs_no_columns_and_other_parameters_need_no_read(tmp_path, cache_dir):
    path = toy.write(tmp_path / "trace", 5)
    assert [dots(path), dots(path, scale=2), dots(path)] == [5, 10, 5]
    for file in cache_dir.rglob("*.npy"):
        file.unlink()
    assert dots(path) == 5
    assert (len(toy.journal("read")), len(toy.journal("analyse"))) == (1, 2)


def test_cached_columns_give_the_same_results(trace, cache_dir, monkeypatch):
    fresh = every_answer(trace)
    for file in cache_dir.rglob("result-*"):
        file.unlink()
    # Neither the reader nor a derived function may be needed again.
    monkeypatch.setattr(Cache, "save_columns", None)
    assert every_answer(trace) == fresh


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["flip", "halve", "empty", "remove", "swap"])
def test_damage_to_any_file_is_mended_unseen(trace, cache_dir, damage):
    expected = every_answer(trace)
    files = sorted(file for file in cache_dir.rglob("*.*") if file.stat().st_size)
    assert {file.suffix for file in files} == {".json", ".npy"}
    contents = {file: file.read_bytes() for file in files}
    for index, file in enumerate(files):
        for result in cache_dir.rglob("result-*"):
            result.unlink()
        content = bytearray(contents[file])
        content[len(content) // 2] ^= 1
        damaged = {"flip": content, "halve": content[: len(content) // 2], "empty": b""}
        file.write_bytes(damaged.get(damage, contents[files[index - 1]]))
        if damage == "remove":
            file.unlink()
        assert every_answer(trace) == expected, file.name
        if file.name.startswith(("profile", "derived", "result")):
            assert file.read_bytes() == contents[file]


def test_a_copy_is_not_read_again_and_is_not_even_opened_a_second_time(tmp_path, monkeypatch):
    assert dots(toy.write(tmp_path / "a/trace", LARGE)) == LARGE
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    renamed = shutil.copy(tmp_path / "a/trace", tmp_path / "renamed")
    for _ in range(2):
        assert dots(tmp_path / "b") == dots(renamed) == dots(tmp_path / "a/trace") == LARGE
        monkeypatch.setattr(DiskFile, "open", None)
    assert toy.journal("read") == ["trace"]
    assert len(toy.journal("analyse")) == 1


def test_a_new_trace_is_read_only_once(tmp_path, monkeypatch):
    events = [traces.operator("aten::mm", n, n + 1) for n in range(40_000)]
    path, sizes = traces.write_trace(tmp_path / "synthetic.pt.trace.json", events), []
    add = local.RunningChecksum.add
    monkeypatch.setattr(
        local.RunningChecksum, "add", lambda *each: (add(*each), sizes.append(len(each[2])))
    )
    assert result_of("operators", path)["rows"][0]["calls"] == len(events)
    assert 1 <= sum(sizes) / path.stat().st_size < 1.1


@pytest.mark.parametrize("reads", [[], [(0, 99)], [(50, 9), (0, 20), (10, 60), (0, 5), (71, 9)]])
def test_a_checksum_does_not_depend_on_what_a_reader_read_before(tmp_path, reads):
    path = toy.write(tmp_path / "trace", 1 << 20)
    [folder] = local.walk(str(path))
    file = stored_file(folder.files[0])
    with file.open() as stream:
        for start, size in reads:
            stream.seek(start)
            stream.read(size)
        stream.readline()
    assert file.checksum() == xxhash.xxh3_128_hexdigest(path.read_bytes())


def test_an_open_profile_can_be_sent_to_another_process(trace):
    copy = pickle.loads(pickle.dumps(multiprof.load(trace)))
    assert copy.kernels()["name"].tolist() == ["gemm"]


def test_a_lock_is_waited_for_but_not_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr(storage_module, "_ABANDONED_SECONDS", 0.2)
    naps, sleep, storage = [], storage_module.time.sleep, DiskStorage(str(tmp_path))
    monkeypatch.setattr(storage_module.time, "sleep", lambda time: naps.append(sleep(time)))
    with storage.lock("key"):
        assert not naps
        with storage.lock("key"):
            assert naps


def test_what_tells_a_copy_is_evicted_no_sooner_than_its_profile(tmp_path, cache_dir):
    dots(path := toy.write(tmp_path / "trace"))
    [seen] = cache_dir.glob("*/*/seen.json")
    os.utime(seen.parent, (0, 0))
    dots(path)
    assert seen.parent.stat().st_mtime > 0


def test_a_lock_that_is_a_link_is_not_followed(tmp_path):
    storage = DiskStorage(str(tmp_path))
    storage.write("key", "other", [b""])
    (tmp_path / "multiprof-entries/key/lock").symlink_to(tmp_path / "elsewhere")
    with storage.lock("key"):
        assert not (tmp_path / "elsewhere").exists()


def test_a_renamed_copy_speaks_of_its_own_name(tmp_path):
    shutil.copy(toy.write(tmp_path / "first", warning=True), tmp_path / "second")
    for name in ("first", "second"):
        result = json.loads(Workspace(tmp_path / name).answer(toy.ROWS, toy.Orders(), None))
        assert [w["message"] for w in result["warnings"]] == [f"{name}: mended", "from the view"]


def test_an_edit_of_one_byte_is_noticed_and_a_touch_costs_no_read(tmp_path):
    path = toy.write(tmp_path / "a/trace", LARGE)
    assert dots(path) == LARGE
    overwrite(path, b".")
    assert (dots(path), len(toy.journal("read"))) == (LARGE, 1)
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert dots(tmp_path / "b") == LARGE
    overwrite(tmp_path / "b/trace", b"x")
    assert (dots(tmp_path / "b"), dots(tmp_path / "a")) == (LARGE - 1, LARGE)


@pytest.fixture
def large_trace(tmp_path):
    """The text of 2,700 kernels of 7 µs each, padded to several MB."""
    events = [traces.kernel("gemm" * 500, n + 1, 10 * n, 10 * n + 7) for n in range(2700)]
    return traces.write_trace(tmp_path / "synthetic.json", events).read_bytes()


def kernel_totals(folder, content):
    folder.mkdir()
    (folder / "trace.json").write_bytes(content)
    (row,) = result_of("kernels", folder)["rows"]
    return row["calls"], row["total_ns"]


def test_a_good_download_is_not_taken_for_the_damaged_one(tmp_path, large_trace):
    start = large_trace.index(b"gemm", 50_000)
    damaged = large_trace[:start] + bytes(8192) + large_trace[start + 8192 :]
    assert kernel_totals(tmp_path / "damaged", damaged)[0] < 2700
    assert kernel_totals(tmp_path / "good", large_trace) == (2700, 2700 * 7000)


def test_a_copy_with_one_duration_changed_has_its_own_total(tmp_path, large_trace):
    changed = large_trace[:50_000] + large_trace[50_000:].replace(b'"dur": 7', b'"dur": 9', 1)
    assert kernel_totals(tmp_path / "first", large_trace) == (2700, 2700 * 7000)
    assert kernel_totals(tmp_path / "second", changed) == (2700, 2700 * 7000 + 2000)


@pytest.fixture
def coarse_disk(monkeypatch):
    """A mount whose files all have one inode number and one timestamp, in whole seconds."""
    stat, written_ns = os.stat, 1_700_000_000 * 10**9
    clock = SimpleNamespace(time_ns=itertools.count(written_ns).__next__, written_ns=written_ns)

    def coarse_stat(path, **options):
        status = stat(path, **options)
        if os.path.basename(os.fsdecode(path)) != "trace":
            return status
        times = dict.fromkeys(("st_atime_ns", "st_mtime_ns", "st_ctime_ns"), written_ns)
        return os.stat_result((status[0], 7, *status[2:]), times)

    monkeypatch.setattr(os, "stat", coarse_stat)
    monkeypatch.setattr(Path, "stat", coarse_stat)
    monkeypatch.setattr(local, "time", clock)
    return clock


def test_a_rewrite_within_the_same_timestamp_is_noticed(tmp_path, coarse_disk):
    path = toy.write(tmp_path / "trace", 60_000)
    assert dots(path) == 60_000
    overwrite(path, b"x")
    assert dots(path) == 59_999


def test_files_alike_in_inode_size_and_coarse_time_are_told_apart(tmp_path, coarse_disk):
    coarse_disk.time_ns = lambda: coarse_disk.written_ns + 60 * 10**9
    first, second = (toy.write(tmp_path / run / "trace", 60_000) for run in "ab")
    overwrite(second, b"x")
    assert [dots(first), dots(second), dots(first)] == [60_000, 59_999, 60_000]
    assert len(toy.journal("read")) == 2


def test_other_code_or_other_limits_use_other_entries(tmp_path, monkeypatch):
    path = toy.write(tmp_path / "trace")
    dots(path)
    monkeypatch.setattr(digests, "code_digest", lambda: "edited")
    dots(path)
    monkeypatch.setenv("MULTIPROF_MAX_NESTING", "5")
    dots(path)
    assert len(toy.journal("read")) == 3


def test_the_code_digest_follows_the_source(tmp_path, monkeypatch):
    (tmp_path / "analysis").mkdir()
    monkeypatch.setattr(digests, "__file__", str(tmp_path / "store/digests.py"))
    found = set()
    for text in ("x = 1", "x = 2"):
        (tmp_path / "analysis/steps.py").write_text(text)
        found.add(digests.code_digest.__wrapped__())
    assert len(found) == 2


def test_a_cache_that_cannot_be_made_gives_a_warning(tmp_path):
    (tmp_path / "file").touch()
    workspace = Workspace(toy.write(tmp_path / "trace", LARGE), tmp_path / "file/cache")
    for scale in (1, 2):
        result = json.loads(workspace.answer(toy.ROWS, toy.Orders(scale=scale), None))
        assert result["rows"][0]["total_ns"] == LARGE * scale
    assert [warning.code for warning in workspace.warnings] == ["cache-unwritable"]
    assert toy.journal("read") == ["trace"]


def test_a_full_disk_still_serves_what_it_holds(tmp_path, monkeypatch):
    dots(toy.write(tmp_path / "old", LARGE))

    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(DiskStorage, "write", full)
    assert dots(tmp_path / "old", scale=2) == 2 * LARGE
    workspace = Workspace(toy.write(tmp_path / "new"))
    workspace.answer(toy.ROWS, toy.Orders(), None)
    assert "No space left" in workspace.warnings[0].message
    assert toy.journal("read") == ["old", "new"]


def test_the_least_recently_used_go_first(cache_dir, monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CACHE_BYTES", "3500")
    cache = Cache()
    for age, key in enumerate(("c", "b", "a")):
        cache.save(key, "value", "x" * 1000)
        os.utime(next(cache_dir.glob(f"*/{key}")), (1000 - age, 1000 - age))
    assert cache.load("a", "value", str)
    cache.save("d", "value", "x" * 1000)
    assert [key for key in "abcd" if cache.has(key, "value")] == ["a", "c", "d"]
    assert cache.usage().size_bytes <= 3500
    assert not cache.save("e", "value", "x" * 4000)
    assert "MULTIPROF_MAX_CACHE_BYTES" in cache.warning.message


def test_a_bound_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv("MULTIPROF_MAX_CACHE_BYTES", "lots")
    with pytest.raises(UsageError, match="MULTIPROF_MAX_CACHE_BYTES"):
        Cache()


def test_clearing_removes_only_our_own(tmp_path, cache_dir):
    (cache_dir / "thesis.tex").write_text("mine")
    dots(toy.write(tmp_path / "trace"))
    before = Cache().usage()
    assert before.profiles == 1 and before.size_bytes > 0
    assert Cache().clear() == before
    assert [file.name for file in cache_dir.rglob("*") if file.is_file()] == ["thesis.tex"]


@dataclass(frozen=True)
class Inner:
    flags: NDArray[np.bool_]


@dataclass(frozen=True)
class Outer:
    grid: NDArray[np.float32]
    nothing: NDArray[np.int64]
    inner: Inner | None
    notes: list[Notice]
    count: int


def test_derived_columns_come_back_mapped_and_read_only(tmp_path):
    calls = []

    @derived
    def outer(profile: Profile) -> Outer:
        calls.append(profile)
        grid = np.arange(12, dtype=np.float32).reshape(3, 4).T
        inner = Inner(np.array([True, False]))
        return Outer(grid, np.empty(0, np.int64), inner, [Notice("repaired", "b")], np.int64(3))

    path = toy.write(tmp_path / "trace")
    fresh, kept = outer(Workspace(path).profile()), outer(Workspace(path).profile())
    assert len(calls) == 1
    np.testing.assert_array_equal(kept.grid, fresh.grid, strict=True)
    np.testing.assert_array_equal(kept.nothing, fresh.nothing, strict=True)
    assert (kept.inner.flags.tolist(), kept.notes, kept.count) == ([True, False], fresh.notes, 3)
    assert not kept.grid.flags.writeable


def test_objects_never_enter_or_leave_the_cache():
    with pytest.raises(TypeError):
        columns.encode(Inner(np.array([object()])))
    text, chunks = columns.encode(Inner(np.zeros(8, np.int64)))
    with pytest.raises(ValueError, match="plain"):
        columns.decode(text.replace(b"<i8", b"|O"), memoryview(b"".join(chunks)), Inner)


def test_columns_that_contradict_each_other_are_not_trusted(trace, cache_dir):
    profile = Workspace(trace).profile()
    names = list(profile.events.names)
    profile.events.names.clear()
    stored = {key: value for key, value in vars(profile).items() if key not in ("memo", "original")}
    assert Cache().save_columns(next(cache_dir.rglob("profile.npy")).parent.name, "profile", stored)
    assert Workspace(trace).profile().events.names == names
