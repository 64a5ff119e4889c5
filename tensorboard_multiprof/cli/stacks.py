"""`stacks`: folded stacks on standard output, for other flame graph tools."""

from __future__ import annotations

import argparse
import sys

from tensorboard_multiprof.analysis.stacks.folded import stack_rows
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import options
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.errors import EmptyError
from tensorboard_multiprof.export.blocks import DisplayTable
from tensorboard_multiprof.export.printing import print_remarks, print_result, warning_lines

_VIEW = VIEWS["stacks"]


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser)
    options.add_parameters(parser, _VIEW.parameters)
    options.add_format(parser)


def _stacks(arguments: argparse.Namespace) -> None:
    with options.open_profile(arguments, view=_VIEW) as (target, _):
        result = target.ask(_VIEW, options.given_parameters(_VIEW, arguments))
    text = result.pop("text")
    title = f"Stacks of {result['over']}, by {result['weight']} time"
    if arguments.format != "table":
        rows = stack_rows(text)
        print_result({**result, "rows": rows}, arguments.format, [DisplayTable(title, rows)])
    elif absent := result["absent"]:
        # Not an empty success: the output usually goes to a program that would draw nothing.
        hint = f" To record it:\n{absent['how_to_record']}" if absent["how_to_record"] else ""
        raise EmptyError(f"{arguments.path}: {absent['reason']}{hint}")
    else:
        sys.stdout.writelines(text.splitlines(keepends=True))
        # The folded format has no place for a title.
        print_remarks([f"{title} in ns", *warning_lines(result)])


COMMAND = Command(_VIEW.name, _VIEW.summary, _add_arguments, _stacks)
