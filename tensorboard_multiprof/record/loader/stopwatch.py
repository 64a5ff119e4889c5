"""Times nested calls while one batch is being made."""

from __future__ import annotations

import operator
from collections.abc import Callable
from threading import get_ident
from time import perf_counter_ns
from typing import Any

Times = dict[tuple[str, str | None], list[int]]
"""Calls and nanoseconds, by a call's name and the name of the call around it."""


def add_times(total: Times, more: Times) -> None:
    for key, (calls, nanoseconds) in more.items():
        row = total.setdefault(key, [0, 0])
        row[0] += calls
        row[1] += nanoseconds


class Stopwatch:
    def __init__(self) -> None:
        self.times: Times = {}
        self.thread: int | None = None
        """The thread that is making a batch. Calls on any other are not timed."""
        self._inside: str | None = None

    def call(
        self,
        name: str,
        function: Callable[..., Any],
        arguments: tuple[Any, ...],
        keywords: dict[str, Any],
        count: int = 1,
    ) -> Any:
        """A call inside one of its name, as in a nested Compose or by `super()`, is part of it."""
        inside = self._inside
        if name == inside or self.thread != get_ident():
            return function(*arguments, **keywords)
        self._inside = name
        start = perf_counter_ns()
        try:
            return function(*arguments, **keywords) if keywords else function(*arguments)
        except StopIteration:
            count = 0
            raise
        finally:
            elapsed = perf_counter_ns() - start
            self._inside = inside
            row = self.times.get((name, inside))
            if row is None:
                self.times[name, inside] = [count, elapsed]
            else:
                row[0] += count
                row[1] += elapsed


class StandIn:
    """Takes the place of a function while a batch is made, and passes for it."""

    __slots__ = ("_stand_in",)
    _stand_in: tuple[Stopwatch, str, Callable[..., Any]]

    def __init__(self, stopwatch: Stopwatch, name: str, function: Callable[..., Any]) -> None:
        object.__setattr__(self, "_stand_in", (stopwatch, name, function))

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        stopwatch, name, function = self._stand_in
        return stopwatch.call(name, function, arguments, keywords)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._stand_in[2])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stand_in[2], name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._stand_in[2], name, value)

    def __eq__(self, other: object) -> bool:
        return self is other or self._stand_in[2] == other

    def __hash__(self) -> int:
        return hash(self._stand_in[2])

    def __repr__(self) -> str:
        return repr(self._stand_in[2])

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        """A copy or a pickle is the function itself."""
        return operator.getitem, ((self._stand_in[2],), 0)
