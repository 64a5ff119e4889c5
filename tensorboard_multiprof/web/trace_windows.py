"""The windows of several ranks in one request, since a request costs more than a rank's lanes."""

from __future__ import annotations

import time
from typing import Annotated, Any

import msgspec

from tensorboard_multiprof.analysis.core.view import View
from tensorboard_multiprof.engine.parameters import convert, parse_parameters
from tensorboard_multiprof.engine.service import Loading, Service

ROUTE = "trace_windows"
_Windows = Annotated[list[dict[str, Any]], msgspec.Meta(min_length=1, max_length=128)]


def ask(service: Service, view: View, windows: str, timeout: float) -> bytes | Loading:
    """`windows` is a JSON list of the view's parameters, each with its `profile`."""
    asked = []
    for values in convert("windows", windows, _Windows):
        profile = convert("profile", values.pop("profile", None), str)
        asked.append((parse_parameters(view, values), profile))
    deadline = time.monotonic() + timeout
    # All are begun before any is waited for, so that the workers share them.
    begun = [service.ask(view, *each, timeout=0) for each in asked]
    texts = []
    for each, early in zip(asked, begun, strict=True):
        left = max(deadline - time.monotonic(), 0)
        answer = service.ask(view, *each, timeout=left) if isinstance(early, Loading) else early
        if isinstance(answer, Loading):
            return answer
        texts.append(msgspec.Raw(answer.text))
    return msgspec.json.encode({"windows": texts})
