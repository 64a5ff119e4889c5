"""The cost that a headline names, and that the findings must therefore speak of."""

from __future__ import annotations

from typing import Literal

from tensorboard_multiprof.analysis.structure.breakdown import Breakdown

Cost = Literal["dataloader", "idle", "communication", "copies", "outside", "runtime"]

# Below this share, a cost is not worth the first sentence.
_NOTABLE = 0.1


def leading_cost(parts: Breakdown, has_device: bool) -> tuple[Cost, int] | None:
    """The largest part of a step that is not compute, with its time. None if all are small."""
    costs: dict[Cost, int] = {"dataloader": parts.dataloader}
    if has_device:
        costs["idle"] = parts.runtime + parts.host + parts.other
        costs |= {"communication": parts.communication, "copies": parts.memcpy + parts.memset}
    else:
        costs |= {"communication": parts.communication, "outside": parts.other}
        costs["runtime"] = parts.runtime
    whole = sum(costs.values()) + (parts.kernel if has_device else parts.host)
    cost, time = max(costs.items(), key=lambda each: each[1])
    return (cost, time) if time and time >= _NOTABLE * whole else None
