"""`cache`: show or clear it."""

from __future__ import annotations

import argparse

import msgspec

from tensorboard_multiprof.cli import options
from tensorboard_multiprof.cli.base import Command
from tensorboard_multiprof.common.units import counted, format_bytes
from tensorboard_multiprof.export.blocks import Paragraph
from tensorboard_multiprof.export.printing import print_result
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.problems import explain


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show")
    options.add_cache_dir(parser)
    options.add_format(parser)


def _execute(arguments: argparse.Namespace) -> None:
    cache = Cache(arguments.cache_dir)
    try:
        removed = cache.clear().profiles if arguments.action == "clear" else None
        usage = cache.usage()
    except OSError as error:
        raise explain(error, cache.storage.location) from None
    lines = [] if removed is None else [f"Removed {counted(removed, 'profile')}."]
    bound = f", of at most {format_bytes(usage.max_bytes)}" if usage.max_bytes else ""
    held = f"{counted(usage.profiles, 'profile')} in {format_bytes(usage.size_bytes)}"
    lines.append(f"{usage.location} holds {held}{bound}.")
    result = {**msgspec.structs.asdict(usage), "removed_profiles": removed, "warnings": []}
    print_result(result, arguments.format, map(Paragraph, lines))


COMMAND = Command("cache", "Show or clear the cache", _add_arguments, _execute)
