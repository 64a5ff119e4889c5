"""`index`: fill the cache ahead of viewing."""

from __future__ import annotations

import argparse
import sys
from collections import Counter

import msgspec

from tensorboard_multiprof.cli import options
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.errors import MultiprofError, UsageError
from tensorboard_multiprof.export.blocks import Paragraph
from tensorboard_multiprof.export.printing import print_result
from tensorboard_multiprof.model import Notice


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser, one_profile=False)
    parser.add_argument(
        "--jobs", type=int, metavar="N", help="local processes (default: one for each core)"
    )
    parser.add_argument("--scheduler", metavar="ADDRESS", help="use this Dask cluster instead")
    options.add_format(parser)


def _say_waiting() -> None:
    print("multiprof: the cluster has no worker yet; waiting for one", file=sys.stderr, flush=True)


def _execute(arguments: argparse.Namespace) -> None:
    from tensorboard_multiprof.engine import cluster, indexing

    if arguments.jobs is not None and (arguments.jobs < 1 or arguments.scheduler):
        raise UsageError("--jobs must be at least 1, and does not go with --scheduler")
    execute = indexing.on_processes(arguments.jobs)
    if arguments.scheduler:
        execute = cluster.on_cluster(arguments.scheduler, _say_waiting)
    with (
        Workspace(arguments.path, arguments.cache_dir) as workspace,
        options.progress_bar("Indexing") as progress,
    ):
        rows = indexing.index(workspace, execute, progress)
    failures = [Notice("not-indexed", row.error) for row in rows if row.error]
    if len(failures) == len(rows):
        raise MultiprofError("\n".join(failure.message for failure in failures))
    counts = Counter(row.status for row in rows)
    result = {
        "cache": workspace.cache.storage.location,
        **{status: counts[status] for status in ("indexed", "cached", "failed")},
        "rows": rows,
        "warnings": [*workspace.warnings, *failures],
    }
    summary = "{cache}: {indexed:,} indexed, {cached:,} there already, {failed:,} failed."
    blocks = [Paragraph(summary.format_map(result))]
    print_result(msgspec.to_builtins(result), arguments.format, blocks)


COMMAND = Command("index", "Fill the cache ahead of viewing", _add_arguments, _execute)
