"""Writing a command's output file without harming anything that exists."""

from __future__ import annotations

import argparse
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from tensorboard_multiprof.common.atomic import atomic_write
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.export.blocks import Paragraph, Result
from tensorboard_multiprof.export.printing import print_result
from tensorboard_multiprof.store.files.buckets import disk_path


def add_output(parser: argparse.ArgumentParser, *suffixes: str, required: bool = True) -> None:
    def output(text: str) -> Path:
        if "://" in text:
            raise argparse.ArgumentTypeError("must be a path on a disk, not a URL")
        if not text.lower().endswith(suffixes):
            raise argparse.ArgumentTypeError(f"{text}: must end in {' or '.join(suffixes)}")
        return Path(text)

    metavar = "|".join(f"OUT{suffix}" for suffix in suffixes)
    parser.add_argument("-o", "--output", required=required, type=output, metavar=metavar)
    parser.add_argument("--force", action="store_true", help="overwrite the output if it exists")


def check_output(arguments: argparse.Namespace, path: str, files: Iterable[str]) -> None:
    """The inputs are `path` and the `files` under it, as a profile lists them."""
    output: Path = arguments.output
    if not output.exists():
        return
    given = Path(disk_path(path))
    inputs = [given, *(given / file for file in files)]
    if any(each.is_file() and output.samefile(each) for each in inputs):
        raise UsageError(f"{output}: is an input, and inputs are never changed")
    if not arguments.force:
        raise UsageError(f"{output}: exists; add --force to overwrite it")


@contextmanager
def open_output(output: Path) -> Iterator[BinaryIO]:
    """Writes through a symbolic link. A failure leaves what was there."""
    target = Path(os.path.realpath(output))
    try:
        # A pipe or a device such as /dev/null must not be replaced by a file.
        is_special = output.exists() and not output.is_file()
        writing = nullcontext(output) if is_special else atomic_write(target)
        with writing as path, path.open("wb") as stream:
            yield stream
    except OSError as error:
        raise UsageError(f"{output}: cannot be written: {error.strerror}") from error


def copy_file(source: Path, output: Path) -> None:
    with source.open("rb") as stream, open_output(output) as out:
        shutil.copyfileobj(stream, out)


def print_written(arguments: argparse.Namespace, warnings: list[Result]) -> None:
    output = arguments.output
    rows = [{"output": str(output), "size_bytes": output.stat().st_size}]
    result = {"rows": rows, "warnings": warnings}
    print_result(result, arguments.format, [Paragraph(f"Wrote {output}")])
