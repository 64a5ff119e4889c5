"""Changes to other people's classes and modules, which can all be taken back."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable
from typing import Any


class Patches:
    def __init__(self) -> None:
        self._made: list[tuple[Any, str, Any, Any]] = []

    def __bool__(self) -> bool:
        return bool(self._made)

    def replace(self, owner: Any, name: str, value: Any) -> None:
        """`owner` must define `name` itself."""
        original = vars(owner)[name]
        setattr(owner, name, value)
        self._made.append((owner, name, original, value))

    def around(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        """Have a method call `wrapper`, with the original before its arguments."""
        original = vars(owner)[name]

        @functools.wraps(original)
        def wrapped(*arguments: Any, **keywords: Any) -> Any:
            return wrapper(original, *arguments, **keywords)

        self.replace(owner, name, wrapped)

    def before(self, owner: Any, name: str, action: Callable[..., None]) -> None:
        """Have a method first call `action`, with its object."""

        def wrapper(original: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
            action(*arguments[:1])
            return original(*arguments, **keywords)

        self.around(owner, name, wrapper)

    def before_abrupt_exit(self, action: Callable[[], None]) -> None:
        """Have `action` called before the process ends in a way that skips `finally` and atexit."""
        for name in ("_exit", "execv", "execve"):
            self.before(os, name, lambda *_: action())

    def undo(self) -> None:
        """What someone else has patched since is left alone, so ours must be harmless there."""
        while self._made:
            owner, name, original, value = self._made.pop()
            if vars(owner).get(name) is value:
                setattr(owner, name, original)
