"""Which readers other packages have installed, found without importing them.

Every command asks, also one that the cache answers. `importlib.metadata` would add a tenth to its
time, so the packages' metadata is read directly.
"""

from __future__ import annotations

import hashlib
import importlib.util
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from tensorboard_multiprof.common.patterns import compile_on_use

GROUP = "tensorboard_multiprof.formats"

_SECTION = compile_on_use(rf"(?m)^\[{re.escape(GROUP)}\]([^\n]*(?:\n(?!\[)[^\n]*)*)")
_ENTRY = compile_on_use(r"(?m)^[^#;\n=]+=[ \t]*([^\n\[]*)")


class Plugin(msgspec.Struct, frozen=True):
    package: str
    version: str
    target: str
    """As `module:attribute`."""
    source_digest: str
    """A reader that is being written changes under one version number."""

    def __str__(self) -> str:
        return f"the plug-in {self.package} {self.version}"

    @property
    def key(self) -> str:
        """Equal wherever the same reader is installed."""
        return f"{self.package} {self.version} ({self.target}, build {self.source_digest})"


def _text(path: str | Path) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace").replace("\r", "")
    except OSError:
        return ""


def _source_files(module: str) -> list[Path]:
    """The module, with the others of its package."""
    top, *below = module.split(".")
    spec = importlib.util.find_spec(top)
    if spec is None or not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec and spec.origin else []
    path = Path(next(iter(spec.submodule_search_locations)), *below)
    return sorted((path if path.is_dir() else path.parent).glob("*.py"))


def _source_digest(target: str) -> str:
    hasher = hashlib.sha256()
    with suppress(ImportError, ValueError):  # Importing it will report the cause.
        for path in _source_files(target.partition(":")[0].strip()):
            hasher.update(_text(path).encode() + b"\0")
    return hasher.hexdigest()[:12]


def _plugins_in(info: str) -> Iterator[Plugin]:
    entry_points = _text(f"{info}/entry_points.txt")
    for section in _SECTION.findall(entry_points) if GROUP in entry_points else ():
        metadata = _text(f"{info}/METADATA") or _text(f"{info}/PKG-INFO")
        fields = dict(reversed(re.findall(r"^(Name|Version): *(\S+)", metadata, re.MULTILINE)))
        for target in map(str.strip, _ENTRY.findall(section)):
            package = fields.get("Name", Path(info).stem)
            yield Plugin(package, fields.get("Version", "?"), target, _source_digest(target))


def _metadata_folders(folder: str) -> list[str]:
    try:
        names = os.listdir(folder or os.curdir)
    except OSError:
        return []
    return sorted(name for name in names if name.endswith((".dist-info", ".egg-info")))


def installed_plugins() -> list[Plugin]:
    """In order of name. Of two copies of a package, the one that Python would import counts."""
    by_package: dict[str, list[Plugin]] = {}
    for folder in sys.path:
        for name in _metadata_folders(folder):
            if plugins := list(_plugins_in(os.path.join(folder, name))):
                by_package.setdefault(re.sub(r"[-_.]+", "-", plugins[0].package).lower(), plugins)
    return [plugin for package in sorted(by_package) for plugin in by_package[package]]
