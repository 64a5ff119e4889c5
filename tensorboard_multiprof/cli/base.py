"""What a command is. Light to import, since `run` must not keep the user's job waiting."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from typing import NamedTuple

DONE, GATE_FAILED, BAD_INPUT = 0, 1, 2


class Command(NamedTuple):
    name: str
    summary: str
    add_arguments: Callable[[argparse.ArgumentParser], None]
    execute: Callable[[argparse.Namespace], int | None]
    """Returns the exit status, or None for DONE."""
