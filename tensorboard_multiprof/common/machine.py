"""How many cores and how much memory there are for us, also inside a container or a batch job."""

from __future__ import annotations

import math
import os
import re
import sys
from pathlib import Path

_ASSUMED_MEMORY_BYTES = 4 << 30
_CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    quotas = [_numbers(folder / "cpu.max") for folder in _cgroup_folders()]
    return min([cores, *(math.ceil(quota[0] / quota[1]) for quota in quotas if len(quota) == 2)])


def usable_memory_bytes() -> int:
    if found := re.search(r"MemAvailable:\s*(\d+) kB", _text(Path("/proc/meminfo"))):
        limit_files = [folder / "memory.max" for folder in _cgroup_folders()]
        limit_files.append(_CGROUPS / "memory" / "memory.limit_in_bytes")
        return min([int(found[1]) << 10, *(n for file in limit_files for n in _numbers(file))])
    if sys.platform != "win32":
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2
    return _ASSUMED_MEMORY_BYTES


def own_memory_bytes() -> int | None:
    """This process's resident memory without mapped files. Off Linux, its peak."""
    if sys.platform == "win32":
        return None
    if pages := _numbers(Path("/proc/self/statm")):
        return (pages[1] - pages[2]) * os.sysconf("SC_PAGE_SIZE")
    import resource

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak << 10


def _cgroup_folders() -> list[Path]:
    found = re.search(r"^0::/(.*)$", _text(Path("/proc/self/cgroup")), re.MULTILINE)
    own = Path(found[1] if found else "")
    return [_CGROUPS / folder for folder in (own, *own.parents)]


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in _text(path).split() if word.isdecimal()]


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="ascii", errors="replace")
    except OSError:
        return ""
