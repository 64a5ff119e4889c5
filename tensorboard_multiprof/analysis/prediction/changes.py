"""The changes that a replay can make: how each is written, and what it applies to."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import msgspec

from tensorboard_multiprof.common.units import clip, format_number
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge import kernel_families as families
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name

PathKind = Literal["host", "dataloader", "kernel", "transfer", "communication"]
PATH_KINDS: tuple[PathKind, ...] = get_args(PathKind)
LARGEST_FACTOR = 1000
_NO_TIME = 1e-9


class Label(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What some pieces of work are."""

    kind: PathKind
    name: str = ""
    tags: tuple[str, ...] = ()
    """The targets that cover it, of those that its kind and name do not tell."""


def _kernels(test: Callable[[str], object]) -> Callable[[Label], bool]:
    return lambda label: label.kind == "kernel" and bool(test(label.name))


_SETS: dict[str, tuple[str, Callable[[Label], bool] | None]] = {
    "kernels": ("all kernels but communication", _kernels(lambda name: True)),
    "host": ("host work outside data loading", lambda label: label.kind == "host"),
    "dataloading": ("data loading", lambda label: label.kind == "dataloader"),
    "communication": ("the transfer of collectives", lambda label: label.kind == "communication"),
    "copies": ("copies and memsets", lambda label: label.kind == "transfer"),
    "pageable-copies": ("copies of pageable memory", None),
    "between-operators": ("host work between operators", None),
    "pauses": ("the host's pauses of 1 ms or more between operators", None),
    "stalls": ("host work outside data loading while the device idles for 1 ms or more", None),
    "compilation": ("compiling", None),
    "graph-breaks": ("entering compiled code again after graph breaks", None),
    "no-tensor-cores": (
        "matrix work without Tensor Cores",
        _kernels(families.could_use_tensor_cores),
    ),
    "unfused-kernels": ("unfused elementwise kernels", _kernels(families.is_unfused_elementwise)),
    "layout-transposes": ("layout transposes", _kernels(families.is_layout_transpose)),
}
"""Words for each, and its test. Those without a test are tags."""
_NAMED = {
    "kernels": "kernels whose name holds `{}`",
    "kernel": "the kernel `{}`",
    "family": "the {} kernels",
    "operator": "`{}`, with the device work that it launches",
    "module": "the module `{}`, forward and backward",
}
SWITCHES = {
    "no-syncs": "Reading a device value no longer blocks the host",
    "async-uploads": "Copies to the device no longer block the host",
    "no-straggler": "The slow rank takes as long as the others",
    "even-ranks": "In each step, every rank has the mean rank's work",
    "no-outliers": "Slow steps have no more work than the usual step",
    "no-slowdown": "No step has more work than the first",
}
_FORM = re.compile(r"(?s)(.+)=((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?:@(\d{1,9}))?")


@dataclass(frozen=True)
class Change:
    text: str
    target: str
    """What stands before `=`, or the whole of a switch."""
    factor: float | None = None
    """None for a switch."""
    rank: int | None = None

    @property
    def needs_events(self) -> bool:
        """Whether only the profile can tell what it covers."""
        return self.target.startswith(("operator:", "module:"))

    @property
    def subject(self) -> str:
        if self.target in SWITCHES:
            return SWITCHES[self.target]
        kind, _, name = self.target.partition(":")
        name = short_kernel_name(name) if kind == "kernel" else name
        words = _NAMED[kind].format(clip(name.replace("`", "'"), 90)) if name else _SETS[kind][0]
        where = "" if self.rank is None else f", on rank {self.rank}"
        return words[0].upper() + words[1:] + where

    def __str__(self) -> str:
        if self.factor is None:
            return f"{self.subject}."
        if self.factor < _NO_TIME:
            return f"{self.subject}: no time at all."
        if self.factor == 1:
            return f"{self.subject}: unchanged."
        if self.factor > 1:
            return f"{self.subject}: {format_number(self.factor)}× as long."
        return f"{self.subject}: {format_number(1 / self.factor)}× as fast."

    def covers(self, labels: Sequence[Label]) -> list[bool]:
        kind, _, name = self.target.partition(":")
        if self.needs_events or not name:
            test = None if name else _SETS[kind][1]
            return [test(label) if test else self.target in label.tags for label in labels]
        if self.target == "family:communication":
            return [label.kind == "communication" for label in labels]
        tests: dict[str, Callable[[str], bool]] = {
            "kernels": lambda whole: name in whole,
            "kernel": lambda whole: name == whole,
            "family": lambda whole: name == families.family_of(whole),
        }
        found = [_kernels(tests[kind])(label) for label in labels]
        if any(found) or kind == "family":
            return found
        # A collective or a copy is changed by its name only where no other kernel is meant.
        others = ("communication", "transfer")
        return [label.kind in others and tests[kind](label.name) for label in labels]


def parse_change(text: str) -> Change:
    if text in SWITCHES:
        return Change(text, text)
    if found := _FORM.fullmatch(text):
        kind, _, name = found[1].partition(":")
        if (kind in _NAMED and name) or found[1] in _SETS:
            if float(found[2]) > LARGEST_FACTOR:
                raise UsageError(f"in {clip(text, 200)!r}, the factor is above {LARGEST_FACTOR}")
            return Change(text, found[1], float(found[2]), int(found[3]) if found[3] else None)
    forms = [*(f"{name}=F" for name in _SETS), *(f"{kind}:NAME=F" for kind in _NAMED), *SWITCHES]
    raise UsageError(
        f"{clip(text, 200)!r} is no change. Write one of {', '.join(forms)}. F multiplies the "
        "time: 0.5 is twice as fast. With @N after it, only on rank N."
    )
