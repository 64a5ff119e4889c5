"""An export as a file: how it is recognised, what stays untouched, and what damage gives."""

import gzip
import os
import random
import sqlite3
from contextlib import closing

import pytest

from tensorboard_multiprof import readers
from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.errors import EmptyError, LimitError, MalformedError, MultiprofError
from tensorboard_multiprof.readers.base import HEAD_BYTES, LocalFile, Piece, ReadContext
from tests.support.nsys_export import Export, global_id

KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"


def job():
    export = Export()
    export.gpu()
    for start in range(0, 20_000, 100):
        export.range("step", start, start + 90)
        export.kernel("sgemm", start + 30, start + 80, export.call("launch", start + 5, start + 20))
        export.system_call("poll", start, start + 7)
    return export


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")
    return path


@pytest.fixture
def path(tmp_path):
    return job().save(tmp_path / "run.7.sqlite")


def test_the_capture_is_the_files_stem(path):
    assert readers.recognise(LocalFile(path)) == [
        Piece(
            format="nsys-export",
            file_name="run.7.sqlite",
            source="nsys",
            capture="run.7",
            is_recording=True,
        )
    ]


def test_an_export_is_recognised_though_its_schema_lies_past_the_head(tmp_path, read):
    columns = ", ".join(f"a_long_name_for_column_{index}" for index in range(40))
    script = "".join(f"CREATE TABLE other{index} ({columns});" for index in range(80))
    path = job().save(execute(tmp_path / "data.bin", script))
    assert b"StringIds" not in path.read_bytes()[:HEAD_BYTES]
    assert len(read(path).events) == 600


def test_another_database_is_passed_over_unread(tmp_path):
    script = "CREATE TABLE notes (text); INSERT INTO notes VALUES ('StringIds'), (zeroblob(5e6))"
    path = execute(tmp_path / "study.sqlite", script)
    bytes_read = []

    class Counted(LocalFile):
        def open(self):
            stream = super().open()
            read = stream.read
            stream.read = lambda size: bytes_read.append(size) or read(size)
            return stream

        def local_path(self):
            raise AssertionError("a remote file would have been downloaded")

    assert readers.nsys.export.FORMATS[0].recognise(Counted(path), path.read_bytes()[:999]) == []
    assert 0 < sum(bytes_read) < 10_000
    assert readers.recognise(LocalFile(path)) == []


def test_an_nvprof_database_is_named_as_such(tmp_path, read):
    script = "CREATE TABLE CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL (start, end, name)"
    with pytest.raises(MalformedError, match=r"old\.nvvp: .*nvprof.*nsys profile"):
        read(execute(tmp_path / "old.nvvp", script))


@pytest.mark.parametrize("journal_mode", ["DELETE", "WAL"])
def test_reading_leaves_the_folder_as_it_was(tmp_path, read, journal_mode):
    odd = "a b%20c#d&計測" + ("" if os.name == "nt" else "?mode=rwc")
    folder = tmp_path / odd
    folder.mkdir()
    path = execute(job().save(folder / f"{odd}.sqlite"), f"PRAGMA journal_mode = {journal_mode}")
    before = path.read_bytes()
    listings = []
    profile = read(path, ReadContext(progress=lambda _: listings.append(list(tmp_path.rglob("*")))))
    assert len(profile.events) == 600
    assert listings
    assert all(listing == [folder, path] for listing in listings)
    assert path.read_bytes() == before


def test_nothing_of_the_jobs_environment_is_read(read):
    export = job()
    export.string("API_TOKEN=private")
    export.add("TARGET_INFO_SYSTEM_ENV", name="Hostname", value="private-host")
    export.add("META_DATA_EXPORT", name="EXPORT_PARAM_INPUT_FILE", value="/home/private/a.nsys-rep")
    export.add("PROCESSES", globalPid=global_id(100), pid=100, name="private.py")
    export.add("ThreadNames", nameId=export.string("private.py"), globalTid=global_id(100, 1))
    text = repr(read(export))
    assert "sgemm" in text
    assert "private" not in text


def test_a_compressed_export_reads_like_the_plain_one(path, read):
    packed = path.with_name("run.7.sqlite.gz")
    packed.write_bytes(gzip.compress(path.read_bytes()))
    assert repr(read(packed)) == repr(read(path))
    with pytest.raises(LimitError, match="MULTIPROF_MAX_UNPACKED_BYTES"):
        read(packed, ReadContext(Limits(unpacked_bytes=20_000)))
    packed.write_bytes(packed.read_bytes()[:-200])
    with pytest.raises(MalformedError, match=r"run\.7\.sqlite\.gz: the gzip stream is cut short"):
        read(packed)


def test_an_export_without_events_says_how_to_record_some(read):
    with pytest.raises(EmptyError, match=r"report\.sqlite: .*--trace=cuda,nvtx"):
        read(Export())


@pytest.mark.parametrize("lost_bytes", [1, 4096, 20_000])
def test_a_cut_export_is_refused(path, read, lost_bytes):
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    with pytest.raises(
        MalformedError, match=r"run\.7\.sqlite: the export is cut short.*nsys export"
    ):
        read(path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (f"UPDATE {KERNELS} SET start = 'soon' WHERE rowid = 9", f"{KERNELS}.start"),
        (f"UPDATE {KERNELS} SET end = 1.5 WHERE rowid = 200", f"{KERNELS}.end"),
        (f"UPDATE {KERNELS} SET gridX = '1,2' WHERE rowid = 1", f"{KERNELS}.gridX"),
        (f"UPDATE {KERNELS} SET start = NULL WHERE rowid = 3", f"{KERNELS}.start"),
        (f"ALTER TABLE {KERNELS} RENAME demangledName TO x", "no column demangledName"),
        ("UPDATE NVTX_EVENTS SET end = 'never'", "NVTX_EVENTS holds a time"),
        ("DELETE FROM StringIds WHERE value = 'sgemm'", "StringIds lacks"),
    ],
)
@pytest.mark.filterwarnings("ignore:string or file could not be read")
def test_a_bad_cell_is_named(path, read, change, cause):
    with pytest.raises(MalformedError, match=rf"run\.7\.sqlite: the export is damaged .*{cause}"):
        read(execute(path, change))


@pytest.mark.slow
def test_far_apart_row_ids_and_endless_views_do_not_hang(path, read):
    script = (
        f"UPDATE {KERNELS} SET rowid = {2**63 - 1} WHERE rowid = 1;"
        f"UPDATE {KERNELS} SET rowid = {-(2**63)} WHERE rowid = 2;"
        "CREATE VIEW CUPTI_ACTIVITY_KIND_MEMSET AS WITH RECURSIVE n(start) AS "
        "(SELECT 1 UNION ALL SELECT start FROM n) SELECT * FROM n"
    )
    assert len(read(execute(path, script)).events) == 600


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:string or file could not be read")
def test_overwritten_bytes_give_a_profile_or_a_clear_error(path, read):
    clean, chance, messages = path.read_bytes(), random.Random(0), []
    for _ in range(100):
        damaged = bytearray(clean)
        for _ in range(chance.choice([1, 5, 40])):
            damaged[chance.randrange(16, len(damaged))] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            if readers.recognise(LocalFile(path)):
                read(path)
        except MultiprofError as error:
            messages.append(str(error))
    assert messages
    assert all(message.startswith("run.7.sqlite: ") for message in messages)
