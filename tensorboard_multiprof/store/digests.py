"""What cache keys are made of."""

from __future__ import annotations

import functools
import hashlib
import os

import msgspec
import xxhash

from tensorboard_multiprof.common.limits import Limits
from tensorboard_multiprof.version import VERSION

_FOLDERS_WITHOUT_ANALYSIS = frozenset({"__pycache__", "cli", "export", "record", "static", "web"})


def digest(*values: object) -> str:
    """A digest of anything that msgspec encodes."""
    return hashlib.sha256(msgspec.json.encode(values)).hexdigest()[:32]


@functools.cache
def code_digest() -> str:
    """A digest of the code that results depend on, which can change under one version number."""
    hasher = xxhash.xxh3_128(VERSION.encode())
    for folder, subfolders, names in os.walk(os.path.dirname(os.path.dirname(__file__))):
        subfolders[:] = sorted(set(subfolders) - _FOLDERS_WITHOUT_ANALYSIS)
        for name in sorted(names):
            if name.endswith((".py", ".pyc", ".json")) and not name.startswith("."):
                with open(f"{folder}/{name}", "rb", buffering=0) as file:
                    hasher.update(name.encode() + b"\0" + file.read().replace(b"\r", b""))
    return hasher.hexdigest()


def build_digest() -> str:
    """Two processes share cache entries only if this is equal."""
    return digest(code_digest(), Limits.from_environment())
