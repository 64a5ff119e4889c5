"""`sql`: one query over the profiles under a path."""

from __future__ import annotations

import argparse
from typing import cast

import msgspec

from tensorboard_multiprof.analysis.query.sql import SQL, SqlParameters
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.cli import options, output_file
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.engine import Workspace, parse_parameters
from tensorboard_multiprof.engine.choice import choose_profile
from tensorboard_multiprof.export.blocks import DisplayTable, Paragraph
from tensorboard_multiprof.export.printing import print_result

_DEFAULT_ROWS = 30


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser)
    parser.add_argument("query", metavar="QUERY", help="one SELECT; SHOW TABLES lists the tables")
    options.add_parameters(parser, StepParameters)
    output_file.add_output(parser, ".parquet", required=False)
    options.add_format(parser)
    options.add_limit(parser, _DEFAULT_ROWS)


def _query(arguments: argparse.Namespace) -> None:
    values = {n: getattr(arguments, n) for n in ("query", *StepParameters.__struct_fields__)}
    parameters = cast(SqlParameters, parse_parameters(SQL, values))
    path, output, profile_id = arguments.path, arguments.output, arguments.profile
    with Workspace(path, arguments.cache_dir) as workspace:
        infos = [each.info for each in workspace.listed()]
        if profile_id is not None:
            profile_id = choose_profile(infos, path, profile_id, how="--profile ID")[0].id
        if output:
            output_file.check_output(arguments, path, (f for info in infos for f in info.files))
        with (
            options.progress_bar("Reading") as progress,
            workspace.query(parameters, profile_id, as_parquet=bool(output), progress=progress) as (
                text,
                rows_file,
            ),
        ):
            if output:
                output_file.copy_file(rows_file, output)
        result = msgspec.json.decode(text)
        result["warnings"] = options.warnings_of(*result["warnings"], *workspace.warnings)
    if output:
        output_file.print_written(arguments, result["warnings"])
        return
    rows = result["rows"]
    block = DisplayTable(None, rows, is_verbatim=True) if rows else Paragraph("No rows.")
    print_result(result, arguments.format, [block], limit=arguments.limit)


COMMAND = Command(SQL.name, SQL.summary, _add_arguments, _query)
