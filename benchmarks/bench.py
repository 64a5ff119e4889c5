"""What every benchmark is given, and the rows that it gives back."""

from __future__ import annotations

import functools
import hashlib
import re
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks import grow
from benchmarks.measure import POLL_SECONDS, Cost, measure, typical
from scripts.docs.pages import ROOT

MB = 10**6
GB = 10**9
SAMPLE = ROOT / "sample_logs/synthetic-resnet18-gpu/synthetic-rank0.pt.trace.json.gz"
PUBLIC_TRACES = ROOT.parent / "shared/corpus/public/torch"
"""The reference corpus is no part of the project. The benchmarks also run without it."""
_FIRST_RANK = rb'("distributedInfo":[^}]*?"rank": ?)0'


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    """The figures that the result comes from."""
    result: str
    target: str = ""
    met: bool | None = None
    headline: str = ""
    """The result in words, for the README."""

    @property
    def cells(self) -> tuple[str, ...]:
        verdict = {True: ", met", False: ", **missed**", None: ""}[self.met]
        return self.what, self.measured, self.result, self.target + verdict


def at_least(what: str, measured: str, ratio: float, target: float, word: str) -> Row:
    return Row(what, measured, f"{ratio:.3g}× {word}", f"≥ {target:g}×", ratio >= target)


def at_most(what: str, measured: str, ratio: float, target: float) -> Row:
    return Row(what, measured, f"{ratio:.3g}×", f"≤ {target:g}×", ratio <= target)


@dataclass
class Bench:
    trace: Path
    """The trace from which larger ones are grown."""
    folder: Path
    """Keeps the inputs between runs."""
    peers: Path | None = None
    """A Python that has the other tools."""
    repeats: int = 3
    scale: float = 1.0
    """Shrinks every input, for trying the benchmarks themselves."""
    poll_seconds: float = POLL_SECONDS

    def input_folder(self, name: str, make: Callable[[Path], object]) -> Path:
        """A folder that `make` has filled, now or in an earlier run."""
        folder = self.folder / f"{name}-{self._inputs_key}"
        if not folder.exists():
            draft = folder.with_name(f"{folder.name}-draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            make(draft)
            draft.rename(folder)
        return folder

    @functools.cached_property
    def _inputs_key(self) -> str:
        recipe = repr(self.scale).encode() + self.trace.read_bytes()
        return hashlib.sha256(recipe).hexdigest()[:8]

    @functools.cached_property
    def _trace_bytes(self) -> int:
        return len(grow.unpacked(self.trace))

    def grow_to(self, out: Path, size: float, rank: tuple[int, int] | None = None) -> None:
        copies = max(1, round(size * self.scale / self._trace_bytes))
        grow.grow(self.trace, out, copies, rank)

    def grown(self, size: int, suffix: str = ".json") -> Path:
        """A trace of about this many bytes, unpacked, alone in its folder."""
        name = f"synthetic.pt.trace{suffix}"
        label = f"grown-{size // MB}{suffix}"
        return (
            self.input_folder(label, lambda folder: self.grow_to(folder / name, size, (0, 1)))
            / name
        )

    def ranks(self, count: int, size: int) -> Path:
        def make(folder: Path) -> None:
            paths = [folder / f"synthetic-rank{rank}.pt.trace.json" for rank in range(count)]
            self.grow_to(paths[0], size, (0, count))
            before, key, after = re.split(_FIRST_RANK, paths[0].read_bytes(), maxsplit=1)
            for rank, path in enumerate(paths):
                path.write_bytes(b"%s%s%d%s" % (before, key, rank, after))

        return self.input_folder(f"ranks-{count}-{size // MB}", make)

    def new_cache(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory(prefix="cache-", dir=self.folder)

    def multiprof(self, *arguments: str | Path, cache: str, **variables: str) -> Cost:
        command = [sys.executable, "-m", "tensorboard_multiprof", *arguments]
        return measure(
            command, {"MULTIPROF_CACHE_DIR": cache, **variables}, self.folder, self.poll_seconds
        )

    def cold(self, *arguments: str | Path, **variables: str) -> Callable[[], Cost]:
        """Measures the command once with an empty cache, each time that it is called."""

        def once() -> Cost:
            with self.new_cache() as cache:
                return self.multiprof(*arguments, cache=cache, **variables)

        return once

    def in_turns(self, *runs: Callable[[], Cost]) -> tuple[Cost, ...]:
        """Measure them alternately, so that drift in the machine's speed affects all alike."""
        turns = [[run() for run in runs] for _ in range(self.repeats)]
        return tuple(map(typical, zip(*turns, strict=True)))
