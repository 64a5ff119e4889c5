"""What to record. The command and the job share this, so it imports nothing that is slow."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tensorboard_multiprof.errors import UsageError


@dataclass(frozen=True, kw_only=True)
class RecordingOptions:
    wait: int = 1
    warmup: int = 1
    active: int = 5
    max_seconds: float = 5.0
    shapes: bool = False
    memory: bool = False
    stacks: bool = False
    python: bool = True
    transforms: bool = True

    def __post_init__(self) -> None:
        for name, least in (("wait", 0), ("warmup", 0), ("active", 1)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise UsageError(f"{name} must be a whole number, {least} or more: {value!r}")
        if not 0 < self.max_seconds < math.inf:
            raise UsageError(f"the most seconds to record must be above 0: {self.max_seconds!r}")
