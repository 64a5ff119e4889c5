"""A view's parameters from flags, a query string or keywords."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import msgspec

from tensorboard_multiprof.analysis.core.view import (
    BaseView,
    CombinedView,
    Parameters,
    ProfileView,
    View,
)
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.errors import UsageError


def parse_parameters(view: BaseView, values: Mapping[str, object]) -> Parameters:
    """Each value is of its field's type or is text: `"3"`, `"true"`, `"a,b"` or JSON for a list.

    None stands for the default. Raises UsageError, which lists what is allowed.
    """
    fields = {field.encode_name: field for field in msgspec.structs.fields(view.parameters)}
    # `from` is a keyword in Python, where it is `from_`.
    spelled = {field.name: name for name, field in fields.items()}
    values = {spelled.get(name, name): value for name, value in values.items()}
    if unknown := [name for name in values if name not in fields]:
        allowed = f"it takes {', '.join(fields)}" if fields else "it takes none"
        raise UsageError(f"{view.name} has no parameter {unknown[0]!r}; {allowed}")
    chosen = {}
    for name, field in fields.items():
        if values.get(name) is not None:
            chosen[field.name] = convert(name, values[name], field.type)
        elif field.required:
            raise UsageError(f"{view.name} needs {name}: {_allowed(field.type)}")
    try:
        return view.parameters(**chosen)
    except ValueError as error:
        raise UsageError(f"{view.name}: {error}") from error


def part_parameters(view: View, parameters: Parameters, is_baseline: bool = False) -> Parameters:
    """Those of the parameters that the view's work on a single profile takes.

    For one side of a pair, `baseline_<name>` or `candidate_<name>` comes before `<name>`.
    """
    kind, side = per_profile(view).parameters, "baseline" if is_baseline else "candidate"
    shared = (name for name in kind.__struct_fields__ if hasattr(parameters, name))
    own = {name: getattr(parameters, f"{side}_{name.rstrip('_')}", None) for name in shared}
    return kind(**{name: value or getattr(parameters, name) for name, value in own.items()})


def per_profile(view: View) -> ProfileView:
    return view.part if isinstance(view, CombinedView) else view


def convert(name: str, value: object, kind: Any) -> Any:
    """One value as the given type. Raises UsageError."""
    if type(value).__module__ == "numpy":
        value = value.tolist()  # type: ignore[attr-defined]
    candidates: list[Any] = [value]
    if isinstance(value, str):
        try:
            candidates.append(msgspec.json.decode(value))
        except (ValueError, RecursionError, msgspec.DecodeError):
            candidates.append(value.split(",") if value else [])
        candidates.append([value])
    # Strictly first, so that a kernel called "null" stays text.
    for candidate, strict in [(value, True), *((candidate, False) for candidate in candidates)]:
        try:
            converted = msgspec.convert(candidate, kind, strict=strict)
            msgspec.json.encode(converted)
        except (msgspec.ValidationError, UnicodeError):
            continue
        if not isinstance(converted, float) or math.isfinite(converted):
            return converted
    raise UsageError(f"{name} cannot be {clip(repr(value), 80)}; it must be {_allowed(kind)}")


def _allowed(kind: Any) -> str:
    from msgspec import inspect

    def describe(info: inspect.Type) -> str:
        if isinstance(info, inspect.Metadata):
            return describe(info.type)
        if isinstance(info, inspect.UnionType):
            options = [each for each in info.types if not isinstance(each, inspect.NoneType)]
            return " or ".join(map(describe, options))
        if isinstance(info, inspect.LiteralType):
            return f"one of {', '.join(map(str, info.values))}"
        if isinstance(info, inspect.EnumType):
            return f"one of {', '.join(str(member.value) for member in info.cls)}"
        if isinstance(info, inspect.IntType | inspect.FloatType):
            noun = "a whole number" if isinstance(info, inspect.IntType) else "a number"
            bounds = {"at least": info.ge, "above": info.gt, "at most": info.le, "below": info.lt}
            return ", ".join([noun, *(f"{k} {v}" for k, v in bounds.items() if v is not None)])
        if isinstance(info, inspect.CollectionType):
            return f"a list, each {describe(info.item_type)}"
        if isinstance(info, inspect.BoolType):
            return "true or false"
        return "text" if isinstance(info, inspect.StrType) else "JSON of the right shape"

    return describe(inspect.type_info(kind))
