"""Finds a dataset's transforms and has them timed, without changing what the job holds.

An object is timed through its class's `__call__`, so it stays the very same object. Functions and
modules have no class of their own to change: a stand-in is put in for the length of one batch.
"""

from __future__ import annotations

import functools
import inspect
import operator
import os
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from torch import nn
from torch.utils.data import Dataset

from tensorboard_multiprof.record.loader.stopwatch import StandIn, Stopwatch
from tensorboard_multiprof.record.patches import Patches

_TRANSFORM_ATTRIBUTES = ("transform", "transforms", "target_transform")
# If this is set, a module calls it in place of `_call_impl`. Copies and pickles leave it out.
_MODULE_CALL = "_compiled_call_impl"
_MISSING = object()


@dataclass(frozen=True)
class _Place:
    """An entry of a list or dictionary, and what it holds while a batch is made."""

    holder: Any
    key: Any
    usual: Any
    timed: Any

    def change(self, old: Any, new: Any) -> None:
        """Unless the job has put something else there."""
        try:
            now = self.holder[self.key]
        except LookupError:
            now = _MISSING
        if now is old and new is _MISSING:
            del self.holder[self.key]
        elif now is old:
            self.holder[self.key] = new


class TimedMethods:
    """Times a method for chosen objects. Other objects of the class call straight through."""

    def __init__(self, stopwatch: Stopwatch) -> None:
        self.stopwatch = stopwatch
        self.chosen: dict[tuple[int, str], str] = {}
        """The name to time under, by an object's id and its method."""
        self._wrappers: dict[tuple[type, str], Any] = {}

    def patch(self, subject: object, method: str) -> bool:
        """False if the method is not written in Python."""
        owner = next(base for base in type(subject).__mro__ if method in vars(base))
        original = vars(owner)[method]
        if type(original) is not types.FunctionType:
            return False
        if (owner, method) in self._wrappers:
            return True
        call = self.stopwatch.call

        @functools.wraps(original)
        def timed(*arguments: Any, **keywords: Any) -> Any:
            name = self.chosen.get((id(arguments[0]), method))
            if name is None:
                return original(*arguments, **keywords)
            return call(name, original, arguments, keywords)

        self._wrappers[owner, method] = timed
        return True

    def install(self, patches: Patches) -> None:
        """For one batch at a time, since cloudpickle would save a script's class with our code."""
        for (owner, method), timed in self._wrappers.items():
            if vars(owner).get(method) is timed.__wrapped__:
                patches.replace(owner, method, timed)


class Transforms:
    """Those of one loader. Finding them runs none of the job's code."""

    def __init__(self, methods: TimedMethods, dataset: object, collate: object) -> None:
        self.notes: set[str] = set()
        self._methods = methods
        self._chosen: dict[tuple[int, str], str] = {}
        self._places: list[_Place] = []
        self._seen: dict[int, object] = {}
        """Holding them keeps their ids from being used again."""
        self._search_dataset(dataset)
        self._search(collate)

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._methods.chosen, patches = self._chosen, Patches()
        try:
            self._methods.install(patches)
            for place in self._places:
                place.change(place.usual, place.timed)
            yield
        finally:
            patches.undo()
            self._methods.chosen = {}
            for place in self._places:
                place.change(place.timed, place.usual)

    def _search_dataset(self, dataset: object) -> None:
        if not self._search(dataset):
            return
        for name, value in list(_attributes(dataset).items()):
            if name == "dataset" or issubclass(type(value), Dataset):
                self._search_dataset(value)
            elif name == "datasets" and type(value) in (list, tuple, dict):
                for member in value.values() if isinstance(value, dict) else value:
                    self._search_dataset(member)

    def _search(self, owner: object) -> bool:
        """Look at the attributes that hold transforms. False if that has been done."""
        if id(owner) in self._seen:
            return False
        self._seen[id(owner)] = owner
        attributes = _attributes(owner)
        if isinstance(owner, nn.Module):
            is_container = isinstance(owner, nn.Sequential | nn.ModuleList | nn.ModuleDict)
            for name, child in owner._modules.items():
                if is_container or name in _TRANSFORM_ATTRIBUTES:
                    self._add(child, None, name)
        for name in _TRANSFORM_ATTRIBUTES:
            if name in attributes:
                self._add(attributes[name], attributes, name)
            else:
                self._add_from_class(owner, name)
        return True

    def _add_from_class(self, owner: object, name: str) -> None:
        value = inspect.getattr_static(type(owner), name, None)
        if isinstance(value, types.FunctionType):
            # torchvision's own transforms do their work in a method of that name.
            if not callable(owner) and self._methods.patch(owner, name):
                self._chosen[id(owner), name] = f"{type(owner).__name__}.{name}"
        elif isinstance(value, types.MemberDescriptorType):
            self._add(getattr(owner, name, None), None, name)
        elif isinstance(value, property | functools.cached_property):
            self._cannot_time(f"{type(owner).__name__}.{name}", "it is a property")
        else:
            self._add(value, None, name)

    def _add(self, value: Any, holder: Any, key: Any) -> None:
        """`holder[key]` is where the value lies, if it can be replaced there."""
        if type(value) in (list, dict):
            for inner_key, member in list(
                value.items() if type(value) is dict else enumerate(value)
            ):
                self._add(member, value, inner_key)
        elif type(value) is tuple:
            self._add_tuple(value, holder, key)
        elif callable(value):
            stand_in = self._time(value)
            if stand_in is not None and holder is not None:
                self._places.append(_Place(holder, key, value, stand_in))
            elif stand_in is not None:
                self._cannot_time(_name_of(value), "it is held where it cannot be replaced")

    def _add_tuple(self, members: tuple[Any, ...], holder: Any, key: Any) -> None:
        if holder is None:
            for member in members:
                self._add(member, None, key)
            return
        timed = tuple((callable(member) and self._time(member)) or member for member in members)
        if any(map(operator.is_not, members, timed)):
            self._places.append(_Place(holder, key, members, timed))

    def _time(self, transform: Callable[..., Any]) -> StandIn | None:
        """Gives a stand-in where the transform can be timed in no other way."""
        if type(transform) is StandIn:
            return None
        name, stopwatch = _name_of(transform), self._methods.stopwatch
        is_new = self._search(transform)
        if isinstance(transform, nn.Module) and type(transform).__call__ is nn.Module.__call__:
            if is_new:
                usual = vars(transform).get(_MODULE_CALL, _MISSING)
                call = usual if callable(usual) else transform._call_impl
                stand_in = StandIn(stopwatch, name, call)
                self._places.append(_Place(vars(transform), _MODULE_CALL, usual, stand_in))
        elif self._methods.patch(transform, "__call__"):
            self._chosen[id(transform), "__call__"] = name
        elif isinstance(transform, type):
            self._cannot_time(name, "it is a class")
        else:
            return StandIn(stopwatch, name, transform)
        return None

    def _cannot_time(self, name: str, cause: str) -> None:
        self.notes.add(f"{name} was not timed on its own: {cause}.")


def _attributes(owner: object) -> dict[str, Any]:
    if type(owner) is functools.partial:
        return {}  # Asking would give it a dictionary, and so another pickle.
    try:
        attributes = object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return {}
    return attributes if isinstance(attributes, dict) else {}


def _name_of(transform: object) -> str:
    if isinstance(transform, functools.partial):
        return _name_of(transform.func)
    if isinstance(transform, types.FunctionType) and transform.__name__ == "<lambda>":
        code = transform.__code__
        file = os.path.basename(code.co_filename).encode(errors="replace").decode()
        return f"<lambda> ({file}:{code.co_firstlineno})"
    if inspect.isroutine(transform) or isinstance(transform, type):
        return str(getattr(transform, "__name__", type(transform).__name__))
    return type(transform).__name__
