"""Which kinds of data a profile holds, told without working out any of them."""

from __future__ import annotations

from typing import Literal

from tensorboard_multiprof.analysis.core.selection import HOST_CALLS, with_role
from tensorboard_multiprof.analysis.core.view import Parameters, Result, view
from tensorboard_multiprof.analysis.modules.table import has_scopes
from tensorboard_multiprof.analysis.timeline.layout import drawable_events
from tensorboard_multiprof.knowledge.roles import COLLECTIVES
from tensorboard_multiprof.model import DEVICE_WORK, Kind, Profile

Content = Literal[
    "operators",
    "device",
    "timeline",
    "stacks",
    "memory",
    "communication",
    "functions",
    "benchmarks",
]


class Contents(Result, kw_only=True):
    held: list[Content]


@view("contents", "The kinds of data that a profile holds", command=False)
def contents(profile: Profile, parameters: Parameters) -> Contents:
    events, tables = profile.events, profile.summaries

    def has(*kinds: Kind) -> bool:
        return events is not None and bool(events.of_kind(*kinds).any())

    is_scoped = tables.graph is not None and has_scopes(tables.graph)
    device_tables = (
        *(tables.kernels, tables.kernels_by_launch, tables.kernels_by_operator),
        *(tables.runtime, tables.transfers, tables.system_calls),
    )
    holds: dict[Content, object] = {
        "operators": has(Kind.OPERATOR) or tables.operators or tables.graph,
        "device": has(Kind.RUNTIME, *DEVICE_WORK) or any(device_tables),
        "timeline": drawable_events(profile) is not None,
        "stacks": has(Kind.PYTHON, *HOST_CALLS, *DEVICE_WORK) or is_scoped,
        "memory": events is not None and events.memory is not None and len(events.memory.time),
        "communication": events is not None and with_role(profile, *COLLECTIVES).any(),
        "functions": tables.functions,
        "benchmarks": tables.timings,
    }
    return Contents(held=[content for content, is_held in holds.items() if is_held])
