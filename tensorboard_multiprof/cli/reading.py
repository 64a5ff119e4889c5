"""`list`, and a command for each view of a profile, a run or the logdir."""

from __future__ import annotations

import argparse
from collections.abc import Iterator

import msgspec

from tensorboard_multiprof.analysis.core.view import CombinedView, ProfileView, View
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.cli import layouts, options, rows
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.export.blocks import Paragraph, Result
from tensorboard_multiprof.export.printing import print_result
from tensorboard_multiprof.model import Notice

_DEFAULT_ROWS = 30


def _add_list_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_path(parser, one_profile=False)
    rows.add_arguments(parser)
    options.add_format(parser)


def _list(arguments: argparse.Namespace) -> None:
    with Workspace(arguments.path, arguments.cache_dir) as workspace:
        result = msgspec.to_builtins({"rows": workspace.profiles(), "warnings": workspace.warnings})
    blocks = [] if result["rows"] else [Paragraph("No profiles were found.")]
    result = rows.arranged(result, arguments)
    print_result(result, arguments.format, [*layouts.profile_list(result), *blocks])


def _ask_logdir(view: View, arguments: argparse.Namespace) -> Result:
    with Workspace(arguments.path, arguments.cache_dir) as workspace:
        return options.Target(workspace).ask(view, options.given_parameters(view, arguments))


def _ask_profile(view: View, arguments: argparse.Namespace) -> Result:
    any_worker = isinstance(view, CombinedView)
    with options.open_profile(arguments, any_worker=any_worker, view=view) as (target, info):
        result = target.ask(view, options.given_parameters(view, arguments))
        is_among_several = arguments.profile is None and len(target.workspace.profiles()) > 1
    if isinstance(view, CombinedView) and view.about_one and is_among_several:
        message = f"This is the view from {info.files[0]}; --profile chooses another."
        result["warnings"] += options.warnings_of(Notice("first-worker", message))
    return result


def _view_command(view: View) -> Command:
    of_logdir = isinstance(view, CombinedView) and view.scope == "logdir"

    def add_arguments(parser: argparse.ArgumentParser) -> None:
        options.add_path(parser, one_profile=not of_logdir)
        options.add_parameters(parser, view.parameters)
        rows.add_arguments(parser)
        options.add_format(parser)
        options.add_limit(parser, _DEFAULT_ROWS)

    def execute(arguments: argparse.Namespace) -> None:
        result = (_ask_logdir if of_logdir else _ask_profile)(view, arguments)
        result = rows.arranged(result, arguments)
        blocks = layouts.for_view(view.name, result)
        print_result(result, arguments.format, blocks, table=view.table, limit=arguments.limit)

    return Command(view.name, view.summary, add_arguments, execute)


def commands() -> Iterator[Command]:
    yield Command("list", "The profiles in a file or folder", _add_list_arguments, _list)
    for view in VIEWS.values():
        if view.command and (isinstance(view, ProfileView) or view.scope != "pair"):
            yield _view_command(view)
