"""Wall time and peak memory of a command and everything that it starts."""

from __future__ import annotations

import contextlib
import os
import platform
import re
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import psutil

POLL_SECONDS = 0.2
"""Each look takes some milliseconds from a core that the measured command may need."""


class CommandFailedError(Exception):
    pass


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float
    spread: tuple[float, float] | None = None
    """The seconds of the fastest and the slowest of several runs."""

    def __str__(self) -> str:
        spread = " ({:.3g} to {:.3g})".format(*self.spread) if self.spread else ""
        return f"{self.seconds:.3g} s{spread}, {self.megabytes:,.0f} MB"


def machine() -> str:
    """This machine's hardware in a few words, to publish beside a figure."""
    model = re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text())
    cores = f"{psutil.cpu_count()} {model[1] if model else platform.machine()} cores"
    memory = psutil.virtual_memory().total / 2**30
    return f"{cores} with {memory:.0f} GiB and Python {platform.python_version()}"


def typical(costs: Sequence[Cost]) -> Cost:
    seconds = [cost.seconds for cost in costs]
    return Cost(median(seconds), max(c.megabytes for c in costs), (min(seconds), max(seconds)))


class TreeMemory:
    """While open, watches the summed resident memory of a process and its descendants."""

    def __init__(
        self, pid: int, *, with_root: bool = True, poll_seconds: float = POLL_SECONDS
    ) -> None:
        self._poll_seconds = poll_seconds
        self.peak_bytes = 0
        self._with_root = with_root
        self._pid = pid
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch)

    def __enter__(self) -> TreeMemory:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._done.set()
        self._thread.join()

    def _watch(self) -> None:
        while not self._done.wait(self._poll_seconds):
            with contextlib.suppress(psutil.Error):
                root = psutil.Process(self._pid)
                tree = root.children(recursive=True) + ([root] if self._with_root else [])
                self.peak_bytes = max(self.peak_bytes, sum(p.memory_info().rss for p in tree))


# Linux hands a parent's peak memory down to what it starts, so a small process does the starting.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - started, usage.ru_maxrss, file=report)
sys.exit(status != 0)
"""


def _read_ahead(command: Sequence[str | Path]) -> None:
    """Every tool finds its input in the system's cache, so that none is timed with the disk."""
    for path in (argument for argument in command if isinstance(argument, Path)):
        for file in filter(Path.is_file, [path, *path.glob("*")]):
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass


def measure(
    command: Sequence[str | Path],
    env: Mapping[str, str] | None = None,
    folder: Path | None = None,
    poll_seconds: float = POLL_SECONDS,
) -> Cost:
    """Memory is the larger of the sampled sum and the exact peak of the largest process."""
    _read_ahead(command)
    with tempfile.TemporaryDirectory() as scratch:
        report, log = Path(scratch, "report"), Path(scratch, "log")
        with log.open("wb") as errors:
            launcher = subprocess.Popen(
                [sys.executable, "-S", "-c", _LAUNCHER, report, *command],
                stdout=subprocess.DEVNULL,
                stderr=errors,
                env={**os.environ, **(env or {})},
                cwd=folder,
            )
        with TreeMemory(launcher.pid, with_root=False, poll_seconds=poll_seconds) as memory:
            launcher.wait()
        if launcher.returncode:
            last_line = log.read_text(errors="replace").strip().splitlines()[-1:]
            raise CommandFailedError(f"{Path(command[0]).name} failed: {''.join(last_line)}")
        seconds, largest = report.read_text().split()
    return Cost(float(seconds), max(memory.peak_bytes, int(largest) * 1024) / 1e6)


class Stopwatch:
    def __init__(self) -> None:
        self._started = time.perf_counter()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started
