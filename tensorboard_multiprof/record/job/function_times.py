"""Python function times from cProfile, which gives way to any other profiler."""

from __future__ import annotations

import cProfile
import marshal
import os
import sys
import threading
from collections import Counter, defaultdict
from pathlib import Path
from types import ModuleType
from typing import Any

from tensorboard_multiprof.common.atomic import atomic_write
from tensorboard_multiprof.record.logdir import new_path

_Label = tuple[str, int, str]

# From 3.12 on cProfile is a monitoring tool: there can be one, and it sees every thread.
_MONITORS = sys.version_info >= (3, 12)
_TAKEN = "Python functions were not timed throughout: another Python profiler was running."
_MIXED = (
    "Other threads were running. From Python 3.12 on their calls are mixed into the function "
    "times, so cumulative times and callers can be wrong."
)


class FunctionTimer:
    def __init__(self) -> None:
        self.notes: list[str] = []
        self._profile = cProfile.Profile()
        self._running = False
        self._had_threads = False

    def start(self) -> None:
        try:
            if sys.getprofile() is not None:
                raise ValueError
            self._profile.enable()
        except ValueError:
            self.notes.append(_TAKEN)
            return
        self._running = True
        self._had_threads = threading.active_count() > 1
        cProfile.Profile.enable = self._yielding_enable()  # type: ignore[method-assign]

    def _yielding_enable(self) -> Any:
        def enable(profile: cProfile.Profile, *arguments: Any, **keywords: Any) -> None:
            self.stop()
            self.notes.append(_TAKEN)
            profile.enable(*arguments, **keywords)

        return enable

    def stop(self) -> None:
        if not self._running:
            return
        self._running = False
        hook: object = sys.getprofile()
        if _MONITORS or hook is self._profile:
            self._profile.disable()
        else:
            self.notes.append(_TAKEN)
        del cProfile.Profile.enable
        if _MONITORS and (self._had_threads or self._saw_a_thread_start()):
            self.notes.append(_MIXED)

    def _saw_a_thread_start(self) -> bool:
        start = threading.Thread.start.__code__
        return any(entry.code is start for entry in self._profile.getstats())

    def save(self, logdir: Path, name: str) -> Path | None:
        """As a `.prof` file, for a job that has no trace."""
        self._profile.snapshot_stats()
        if not self._profile.stats:
            return None
        path = new_path(logdir, name, ".prof")
        with atomic_write(path) as partial:
            partial.write_bytes(marshal.dumps(self._profile.stats))
        return path

    def rows(self) -> list[dict[str, Any]]:
        """The `functions` of readers/torch/additions.py."""
        entries = self._profile.getstats()
        # Code that was compiled twice, as dataclasses' methods are, has several entries.
        totals: dict[_Label, Counter[str]] = defaultdict(Counter)
        callers: dict[_Label, dict[_Label, Counter[str]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        for entry in entries:
            label = cProfile.label(entry.code)
            totals[label].update(
                _times(entry), primitive_calls=entry.callcount - entry.reccallcount
            )
            for call in entry.calls or ():
                callers[cProfile.label(call.code)][label].update(_times(call))
        positions = {label: position for position, label in enumerate(totals)}
        roots = _import_roots()
        return [
            {
                "name": name,
                # cProfile gives built-ins the file "~".
                "file": None if file == "~" else _from_import_root(file, roots),
                "line": None if file == "~" else line,
                **times,
                "callers": [
                    {"function": positions[caller], **part}
                    for caller, part in callers[file, line, name].items()
                ],
            }
            for (file, line, name), times in totals.items()
        ]


def _times(entry: Any) -> dict[str, int]:
    return {
        "calls": entry.callcount,
        "self_ns": max(round(entry.inlinetime * 1e9), 0),
        "total_ns": max(round(entry.totaltime * 1e9), 0),
    }


def _import_roots() -> list[str]:
    """Shortest first. A package that is installed as editable need not lie on `sys.path`."""
    roots = {os.path.abspath(root) for root in sys.path}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if type(module) is ModuleType else None
        if "." not in name and isinstance(file, str) and file.endswith("__init__.py"):
            roots.add(os.path.dirname(os.path.dirname(file)))
    return sorted((os.path.join(root, "") for root in roots), key=len)


def _from_import_root(file: str, roots: list[str]) -> str:
    """The part before the import root is long, and often names the user."""
    root = next((root for root in reversed(roots) if file.startswith(root)), "")
    return file.removeprefix(root).encode(errors="replace").decode()
