"""Files to profiles. A new format is one reader and one line in MODULES."""

from __future__ import annotations

import importlib
from collections.abc import Iterator

from tensorboard_multiprof.model import Original, Profile
from tensorboard_multiprof.readers import git_lfs
from tensorboard_multiprof.readers.base import (
    UNKNOWN,
    Format,
    InputFile,
    Inputs,
    Piece,
    ReadContext,
)
from tensorboard_multiprof.readers.durations import cut_impossible_durations
from tensorboard_multiprof.readers.io.compression import read_head

# A file goes to the first format that recognises it, so the surest signatures come first.
# A reader is imported only when a file gets as far as it.
MODULES = [
    "tensorboard_multiprof.readers.nsys.export",
    "tensorboard_multiprof.readers.python.cprofile",
    "tensorboard_multiprof.readers.torch",
    "tensorboard_multiprof.readers.python.benchmark_file",
    "tensorboard_multiprof.readers.nnabla",
    "tensorboard_multiprof.readers.nsys.stats",
    "tensorboard_multiprof.readers.python.printed",
]


def each_format() -> Iterator[Format]:
    for module in MODULES:
        yield from importlib.import_module(module).FORMATS


def format_named(name: str) -> Format:
    return next(format for format in each_format() if format.name == name)


def recognise(file: InputFile) -> list[Piece]:
    """What the file holds, judged by content. An unrelated file holds nothing."""
    head = read_head(file)
    if pointer := git_lfs.recognise(file, head):
        return pointer
    for format in each_format():
        if pieces := format.recognise(file, head):
            for piece in pieces:
                piece.source = format.source if piece.source == UNKNOWN else piece.source
                piece.main_tables = format.main_tables
            return pieces
    return []


def read(inputs: Inputs, context: ReadContext) -> Profile:
    """Read the pieces that `grouping.group` put together."""
    profile = format_named(inputs[0][1].format).read(inputs, context)
    profile.validate()
    if profile.events:
        profile.warnings += cut_impossible_durations(profile.events, inputs[0][0].name)
    profile.original = original(inputs)
    return profile


def original(inputs: Inputs) -> Original | None:
    file, piece = inputs[0]
    access = format_named(piece.format).original
    return access(file) if access else None
