"""Keeps our imports apart from the job's.

A job may have a file such as `statistics.py` or `random.py`. We must never run it, and the job must
get it in place of the standard module, even if we imported that first.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib.machinery import FrozenImporter, ModuleSpec, PathFinder

# `python -c` puts the current folder on the path. Our package may be on the caller's path alone.
_BOOTSTRAP = """\
import sys
preloaded = set(sys.modules)
if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
    del sys.path[0]
sys.path.append(sys.argv.pop(1))
from tensorboard_multiprof.record.imports import standard_modules
sys.path.pop()
with standard_modules():
    import {module} as module
module.main(preloaded)
"""


def python_arguments(module: str) -> list[str]:
    """Arguments for a new Python, which calls `module.main(the modules loaded at start-up)`."""
    root = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    return ["-c", f"exec({_BOOTSTRAP.format(module=module)!r}, {{}})", root]


class _StandardFinder:
    """An entry of `sys.meta_path` that finds the standard modules which the job's files shadow."""

    def __init__(self) -> None:
        library = os.path.dirname(os.__file__)
        split = sys.path.index(library) if library in sys.path else 0
        ahead, self._path = sys.path[:split], sys.path[split:]
        self.shadowing: dict[str, str] = {}
        """The job's file for each shadowed name."""
        for name in sys.stdlib_module_names.difference(sys.builtin_module_names):
            spec = PathFinder.find_spec(name, ahead)
            if spec and spec.origin and not FrozenImporter.find_spec(name):
                self.shadowing[name] = spec.origin

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        if name not in self.shadowing:
            return None
        if spec := PathFinder.find_spec(name, self._path):
            return spec
        # Such as `msvcrt` on Linux. The next finder would hand over the job's file.
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _loaded(packages: Collection[str]) -> list[str]:
    return [name for name in list(sys.modules) if name.partition(".")[0] in packages]


def forget_shadowed(keep: Collection[str]) -> None:
    """Unload the standard modules that the job has files for. Our references to them stay valid."""
    for name in set(_loaded(_StandardFinder().shadowing)).difference(keep):
        del sys.modules[name]


@contextmanager
def standard_modules() -> Iterator[None]:
    """Imports inside the block, torch's too, get the standard module for each standard name."""
    finder = _StandardFinder()
    if not finder.shadowing:
        yield
        return
    imported_by_job = [
        name
        for name, file in finder.shadowing.items()
        if getattr(sys.modules.get(name), "__file__", None) == file
    ]
    hidden = {name: sys.modules.pop(name) for name in _loaded(imported_by_job)}
    before = set(sys.modules)
    sys.meta_path.insert(0, finder)
    try:
        yield
    finally:
        sys.meta_path.remove(finder)
        forget_shadowed(keep=before)
        sys.modules.update(hidden)
