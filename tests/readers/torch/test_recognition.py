"""Which files are traces, and whose."""

import gzip
import json

import pytest

from tensorboard_multiprof.readers.base import HEAD_BYTES
from tensorboard_multiprof.readers.io.compression import read_head
from tests.readers.torch.helpers import FORMAT, MemoryFile, odd, read, recorded, trace
from tests.support.traces import operator

EVENTS = [operator("a", 0, 1)]


def recognise(content, name="data.bin"):
    file = MemoryFile(content, name)
    return FORMAT.recognise(file, read_head(file))


@pytest.mark.parametrize(
    "content",
    [
        recorded("torch181-legacy"),
        recorded("torch213-cnn-workers0"),
        odd("byte-order-mark.json"),
        odd("cut-short.json.gz"),
        odd("clean.json").decode().encode("utf-16"),
        gzip.compress(b" ") + gzip.compress(odd("clean.json")),
        b'{"schemaVersion": 1, "deviceProperties": [{"id": 0, "na',
    ],
    ids=range(7),
)
def test_traces_are_known_under_any_name(content):
    assert len(recognise(content)) == 1


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"[]",
        b"\x1f\x8b not gzip",
        b'{"schemaVersion": 1, "learning_rate": 0.1}',
        b'{"schemaVersion": 1, "deviceProperties": []}',
        b'[{"Time (%)": 50.0, "Total Time (ns)": 7, "Name": "gemm"}]',
        b'[{"sample": "water", "ph": 7.0, "ts": 1}]',
        b'loading {"traceEvents": []}',
        json.dumps({"config": '{"traceEvents": []}'}).encode(),
        json.dumps({"schemaVersion": 2, "layers": ["x" * HEAD_BYTES]}).encode(),
    ],
    ids=range(10),
)
def test_other_files_are_passed_over(content):
    assert recognise(content, "config.json") == []


def test_a_long_list_of_process_groups_before_the_events():
    info = {"backend": "nccl", "rank": 70, "pg_config": [{"ranks": list(range(4096))}] * 20}
    content = gzip.compress(trace(EVENTS, schemaVersion=1, distributedInfo=info))
    assert recognise(content)[0].rank == 70
    assert read(content).facts.rank == 70


def test_a_rank_after_the_events():
    content = trace(EVENTS * 2000)[:-1] + b', "distributedInfo": {"rank": 5}}'
    assert recognise(content, "rank1.json")[0].rank == 5


@pytest.mark.parametrize(
    ("name", "worker", "timestamp", "rank"),
    [
        ("node.a_12.1798186147199758465.pt.trace.json.gz", "node.a_12", 1798186147199758465, None),
        ("rank-3.1102.pt.trace.json", "rank-3", 1102, 3),
        ("worker0.pt.trace.json", "worker0", None, None),
        ("rank12_trace.json.gz", "rank12_trace", None, 12),
        ("1760000000.25-TP-1-DP-0.trace.json.gz", "TP-1-DP-0", 1760000000, None),
        ("trace.1.json", "trace.1", None, None),
        ("crank5.JSON", "crank5", None, None),
        (".json", ".json", None, None),
    ],
)
def test_file_names(name, worker, timestamp, rank):
    (piece,) = recognise(trace(EVENTS), name)
    assert (piece.worker, piece.timestamp, piece.rank) == (worker, timestamp, rank)


def test_an_empty_file_with_the_handlers_name_is_listed():
    assert recognise(b"", "worker0.1.pt.trace.json")[0].worker == "worker0"


def test_the_head_of_a_highly_packed_file_is_bounded():
    assert read_head(MemoryFile(gzip.compress(b"x" * 10_000_000))) == b"x" * HEAD_BYTES
