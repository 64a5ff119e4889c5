"""What our recorder adds to a torch trace. A stored format: see docs/formats/pytorch.md.

Fields may be added. Any other change needs a new VERSION, and the old ones must stay readable.
"""

from __future__ import annotations

from typing import Annotated

import msgspec

KEY = "multiprof"
VERSION = 1

Count = Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]


class LoaderCall(msgspec.Struct, kw_only=True):
    name: str
    inside: str | None = None
    calls: Count
    total_ns: Count


class FunctionCaller(msgspec.Struct, kw_only=True):
    function: Count
    calls: Count
    self_ns: Count
    total_ns: Count


class Function(msgspec.Struct, kw_only=True):
    name: str
    file: str | None = None
    line: Count | None = None
    calls: Count
    primitive_calls: Count
    self_ns: Count
    total_ns: Count
    callers: list[FunctionCaller] = []


class Additions(msgspec.Struct, kw_only=True):
    version: int
    labels: dict[str, str] = {}
    notes: list[str] = []
    loader_calls: list[LoaderCall] | None = None
    functions: list[Function] | None = None
