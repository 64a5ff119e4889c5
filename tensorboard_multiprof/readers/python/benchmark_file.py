"""The file that `benchmark` saves. Every later release must open every earlier version."""

from __future__ import annotations

import re
from typing import Annotated

import msgspec
import numpy as np

from tensorboard_multiprof.errors import EmptyError, MalformedError
from tensorboard_multiprof.model import Facts, Notice, Passes, Profile, Summaries, Timing
from tensorboard_multiprof.readers.base import Format, InputFile, Inputs, Piece, ReadContext
from tensorboard_multiprof.readers.io.compression import read_whole
from tensorboard_multiprof.readers.tables.text import decode, undecodable_notices

FORMAT = "multiprof-benchmark"
VERSION = 1
"""Raised only when an older release would misread the file. Unknown fields are passed over."""

_SIGN = re.compile(rf'"format"\s*:\s*"{FORMAT}"')
_STAMPED_NAME = re.compile(r"(.+)\.([0-9]{9,19})\.json(?:\.gz)?")
_MIN_FOR_QUARTILES = 4

Sample = Annotated[float, msgspec.Meta(gt=0, le=1e18)]


class Measurement(msgspec.Struct, kw_only=True):
    variant: str
    size: str | None = None
    device: str | None = None
    threads: Annotated[int, msgspec.Meta(gt=0, lt=2**31)] | None = None
    passes: Passes = "forward"
    calls_per_sample: int | None = None
    samples_ns: Annotated[list[Sample], msgspec.Meta(min_length=1)]
    """The time of one call, in the order of measuring."""
    trace: str | None = None


class BenchmarkFile(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    name: str
    environment: dict[str, str] = {}
    differences: list[str] = []
    """A sentence for each variant and case whose result is not that of the first variant."""
    measurements: list[Measurement]


class _Version(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(gt=0)]


def _timing(measurement: Measurement, benchmark: str) -> Timing:
    low, median, high = np.percentile(measurement.samples_ns, [25, 50, 75]).tolist()
    has_spread = len(measurement.samples_ns) >= _MIN_FOR_QUARTILES
    return Timing(
        name=measurement.variant,
        benchmark=benchmark,
        size=measurement.size,
        device=measurement.device,
        threads=measurement.threads,
        passes=measurement.passes,
        statistic="median",
        time_ns=median,
        spread_ns=high - low if has_spread else None,
        quartiles_ns=(low, high) if has_spread else None,
        samples=len(measurement.samples_ns),
        trace=measurement.trace,
    )


def to_profile(saved: BenchmarkFile) -> Profile:
    return Profile(
        source="benchmark",
        summaries=Summaries(timings=[_timing(each, saved.name) for each in saved.measurements]),
        facts=Facts(labels=saved.environment),
        warnings=[Notice("results-differ", sentence) for sentence in saved.differences],
    )


def _recognise(file: InputFile, head: bytes) -> list[Piece]:
    if b"{" not in head[:256]:
        return []
    text = decode(head).lstrip()
    if not text.startswith("{") or not _SIGN.search(text):
        return []
    piece = Piece(format=FORMAT, file_name=file.name)
    if stamped := _STAMPED_NAME.fullmatch(file.name):
        piece.worker, piece.timestamp = stamped[1], int(stamped[2])
    return [piece]


def _read(inputs: Inputs, context: ReadContext) -> Profile:
    file = inputs[0][0]
    text = decode(read_whole(file, context.limits))
    try:
        version = msgspec.json.decode(text, type=_Version).version
        if version > VERSION:
            raise MalformedError(
                f"{file.name}: this benchmark file has version {version}, and this release reads "
                f"up to version {VERSION}. Run: pip install --upgrade tensorboard-multiprof"
            )
        saved = msgspec.json.decode(text, type=BenchmarkFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MalformedError(f"{file.name}: this benchmark file is damaged: {error}") from None
    if not saved.measurements:
        raise EmptyError(f"{file.name}: the benchmark holds no measurement.")
    profile = to_profile(saved)
    names = [saved.name, *(each.variant for each in saved.measurements)]
    profile.warnings += undecodable_notices(file.name, names)
    return profile


FORMATS = (Format(name=FORMAT, source="benchmark", recognise=_recognise, read=_read),)
