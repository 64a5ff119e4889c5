"""Folded stacks, the text that flamegraph.pl, speedscope and others read."""

from __future__ import annotations

import re
from operator import itemgetter
from typing import Any

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.view import view
from tensorboard_multiprof.analysis.stacks.selection import (
    StackParameters,
    StackResult,
    WeightedTree,
    choose,
)
from tensorboard_multiprof.analysis.structure.nesting import nearest
from tensorboard_multiprof.common.units import format_share
from tensorboard_multiprof.model import NONE, Flags, Notice, Profile

MAX_CHARACTERS = 32_000_000

_OTHERS = "(smaller stacks)"
_ROOM_FOR_NUMBER = 20
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class FoldedStacks(StackResult, kw_only=True):
    text: str = ""
    """A line for each stack: its names from the root, joined by `;`, and its self time in ns."""


class StackRow(msgspec.Struct):
    stack: str
    self_ns: int


def stack_rows(text: str) -> list[dict[str, Any]]:
    """The lines of folded text with the fields of StackRow, the longest first."""
    lines = (line.rpartition(" ") for line in text.splitlines())
    rows = [{"stack": stack, "self_ns": int(time)} for stack, _, time in lines]
    return sorted(rows, key=itemgetter("self_ns"), reverse=True)


def _within_budget(stacks: WeightedTree, names: list[str]) -> Flags:
    """The largest nodes whose lines fit."""
    paths = stacks.tree.paths
    length = np.array([len(name) + 1 for name in names], np.int64)[paths.label]
    for level in paths.below_roots():
        length[level] += length[paths.parent[level]]
    total = paths.totals(stacks.own)
    order = np.argsort(-total, kind="stable")
    kept = np.zeros(len(paths), bool)
    kept[order[np.cumsum(length[order] + _ROOM_FOR_NUMBER) <= MAX_CHARACTERS]] = True
    return kept & (total > 0)


@view("stacks", "Folded stacks, for flamegraph.pl or speedscope", command=False, stored=False)
def folded_stacks(profile: Profile, parameters: StackParameters) -> FoldedStacks:
    result = FoldedStacks()
    if (stacks := choose(profile, parameters, result)) is None:
        return result
    paths = stacks.tree.paths
    names = [_CONTROL.sub(" ", name).replace(";", ",") or "(no name)" for name in stacks.tree.names]
    kept = _within_budget(stacks, names)
    nearest_kept = nearest(paths.parent, np.arange(len(paths), dtype=np.int32), kept)
    # The last entry, which NONE points to, takes what has no ancestor left.
    own = sum_by(nearest_kept, stacks.own, len(paths) + 1).tolist()
    texts: dict[int, str] = {}
    for node in np.flatnonzero(kept).tolist():
        name, parent = names[paths.label[node]], int(paths.parent[node])
        texts[node] = name if parent == NONE else f"{texts[parent]};{name}"
    texts[NONE] = _OTHERS
    result.text = "".join(sorted(f"{text} {own[at]}\n" for at, text in texts.items() if own[at]))
    if moved := int(stacks.own[~kept].sum()):
        message = (
            f"To keep the text within {MAX_CHARACTERS:,} characters, the smallest stacks were "
            f"added to their callers. They hold {format_share(moved / sum(own))} of the time."
        )
        result.warnings.append(Notice("stacks-folded", message))
    return result
