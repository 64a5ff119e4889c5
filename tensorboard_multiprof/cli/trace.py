"""`trace`: a profile's timeline as valid JSON, for Perfetto."""

from __future__ import annotations

import argparse

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import options, output_file
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.export.chrome_trace import write_trace


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser)
    output_file.add_output(parser, ".json", ".json.gz")
    options.add_format(parser)


def _write(arguments: argparse.Namespace) -> None:
    output = arguments.output
    with options.open_profile(arguments, view=VIEWS["trace_outline"]) as (target, info):
        output_file.check_output(arguments, arguments.path, info.files)
        with options.progress_bar("Reading") as progress:
            profile = target.workspace.profile(info.id, progress)
        with output_file.open_output(output) as out:
            write_trace(profile, arguments.path, out, gzip=output.suffix.lower() == ".gz")
    output_file.print_written(arguments, target.warnings(*profile.warnings))


COMMAND = Command(
    "trace", "Write a profile's timeline as JSON for Perfetto", _add_arguments, _write
)
