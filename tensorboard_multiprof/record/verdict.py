"""A program that prints what a new recording shows.

It runs apart from the job, whose imports, memory and shutdown it must not touch.
"""

from __future__ import annotations

import os
import sys
import time
from pathlib import Path
from typing import Any

import msgspec

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine import Workspace, parse_parameters
from tensorboard_multiprof.export.printing import escape_controls
from tensorboard_multiprof.record.imports import standard_modules

_TOP_FINDINGS = 3
_MAX_RANKS = 8
_SECONDS_FOR_RANKS = 5


def _with_other_ranks(path: Path) -> Path:
    """The logdir, in which a straggler can be found, if the job's ranks are few; else the file."""
    ranks = os.environ.get("WORLD_SIZE", "")
    name, is_ranked, _ = path.name.rpartition("-rank")
    if not (is_ranked and ranks.isdecimal() and 1 < int(ranks) <= _MAX_RANKS):
        return path
    deadline = time.monotonic() + _SECONDS_FOR_RANKS
    while len(list(path.parent.glob(f"{name}-rank*.gz"))) % int(ranks):
        if time.monotonic() > deadline:
            return path
        time.sleep(0.1)
    return path.parent


def _verdict(path: Path) -> list[str]:
    with Workspace(_with_other_ranks(path), None) as workspace:
        profile = next(each for each in workspace.profiles() if path.name in each.files)

        def ask(name: str) -> Any:
            parameters = parse_parameters(VIEWS[name], {})
            return msgspec.json.decode(workspace.answer(VIEWS[name], parameters, profile.id))

        overview, findings = ask("overview"), ask("findings")
    lines = [overview["headline"]]
    for number, finding in enumerate(findings["rows"][:_TOP_FINDINGS], 1):
        lines.append(f"{number}. {finding['message']}")
        lines += [f"   {text}" for text in (*finding["evidence"], finding["change"])]
        if prediction := finding["prediction"]:
            lines.append(f"   Expect: {prediction['message']} Assumed: {prediction['assumed']}")
    for warning in overview["warnings"]:
        lines.append(f"Note: {warning['message'].removeprefix(f'{path.name}: ')}")
    return [escape_controls(line) for line in lines]


def main(_preloaded: object) -> None:
    with standard_modules():
        sys.stdout.buffer.write("\n".join(_verdict(Path(sys.argv[1]))).encode(errors="replace"))
