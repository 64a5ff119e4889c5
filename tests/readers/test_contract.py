"""What every reader promises, checked on every sample.

A new format needs a file under `tests/data` or `sample_logs`, or a writer in SYNTHETIC.
"""

import shutil
from pathlib import Path

import msgspec
import pytest

from tensorboard_multiprof import readers
from tensorboard_multiprof.errors import MalformedError, MultiprofError
from tensorboard_multiprof.model import Events, Facts, Summaries
from tensorboard_multiprof.model.notices import WARNINGS
from tensorboard_multiprof.readers import each_format
from tensorboard_multiprof.readers.base import LocalFile, ReadContext
from tensorboard_multiprof.store.cache.cache import Cache
from tests.model.helpers import plain
from tests.support.links import Export

ROOT = Path(__file__).parents[2]


def nsys_export(path):
    export = Export()
    export.gpu()
    export.range("forward", 0, 900)
    export.kernel("sgemm", 200, 700, export.call("cudaLaunchKernel", 100, 150))
    export.synchronise(export.call("cudaStreamSynchronize", 160, 710), stream=7)
    export.system_call("poll", 0, 50)
    export.save(path)


def nsys_gpu_trace(path):
    path.write_text(
        "Start (ns),Duration (ns),CorrId,GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Reg/Trd,Device,Strm,Name\n"
        "1000,500,1,4,1,1,128,1,1,32,Synthetic GPU (0),7,sgemm\n"
    )


SYNTHETIC = {"report.sqlite": nsys_export, "report_cuda_gpu_trace.csv": nsys_gpu_trace}


def is_sample(path):
    return path.is_file() and bool(readers.recognise(LocalFile(path)))


FILES = filter(is_sample, sorted([*ROOT.glob("tests/data/**/*"), *ROOT.glob("sample_logs/**/*")]))
SAMPLES = [
    pytest.param(
        path.relative_to(ROOT).as_posix(),
        marks=pytest.mark.slow if path.stat().st_size > 20_000 else (),
    )
    for path in FILES
] + [pytest.param(name) for name in SYNTHETIC]


def path_of(sample, folder):
    if sample not in SYNTHETIC:
        return ROOT / sample
    SYNTHETIC[sample](folder / sample)
    return folder / sample


def profiles_in(path):
    file = LocalFile(path)
    pieces = readers.recognise(file)
    if problem := next((piece.problem for piece in pieces if piece.problem), None):
        raise MalformedError(problem)
    return [(piece, readers.read([(file, piece)], ReadContext())) for piece in pieces]


def test_every_format_has_a_sample(tmp_path):
    files = [LocalFile(path_of(sample.values[0], tmp_path)) for sample in SAMPLES]
    found = {piece.format for file in files for piece in readers.recognise(file)}
    assert sorted(found) == sorted(format.name for format in each_format())


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_keeps_the_contract(sample, tmp_path):
    path = path_of(sample, tmp_path)
    try:
        found = profiles_in(path)
    except MultiprofError as error:
        assert path.parent.name == "odd", "only a damaged sample may be refused"
        assert str(error).startswith(path.name)
        return
    nameless = profiles_in(Path(shutil.copy(path, tmp_path / "file")))
    assert found
    for (piece, profile), (nameless_piece, nameless_profile) in zip(found, nameless, strict=True):
        profile.validate()
        assert profile.events is not None or profile.summaries != Summaries()
        assert profile.source == piece.source
        assert {notice.code for notice in profile.warnings} <= set(WARNINGS)
        assert str(path.parent) not in repr([piece, profile.facts, profile.warnings])

        content = profile.events, profile.summaries, profile.facts
        assert Cache().save_columns("0" * 32, "sample", content)
        stored = Cache().load_columns("0" * 32, "sample", tuple[Events | None, Summaries, Facts])
        assert list(map(plain, stored)) == list(map(plain, content))

        # A file's name may tell its rank, and nothing else about its content.
        facts = msgspec.structs.replace(nameless_profile.facts, rank=profile.facts.rank)
        same = nameless_profile.events, nameless_profile.summaries, facts
        assert nameless_piece.format == piece.format
        assert list(map(plain, same)) == list(map(plain, content))


@pytest.mark.parametrize("sample", SAMPLES)
def test_half_a_sample_is_read_or_refused_by_name(sample, tmp_path):
    content = path_of(sample, tmp_path).read_bytes()
    (tmp_path / "half").write_bytes(content[: len(content) // 2])
    try:
        for _, profile in profiles_in(tmp_path / "half"):
            profile.validate()
    except MultiprofError as error:
        assert str(error).startswith("half")
