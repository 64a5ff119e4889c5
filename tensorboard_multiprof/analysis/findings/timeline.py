"""What the rules on a profile's events have in common."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import with_role
from tensorboard_multiprof.analysis.findings.finding import Finding
from tensorboard_multiprof.analysis.structure import device_gaps
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import (
    CATEGORIES,
    break_down,
    measured_windows,
    span_name,
)
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.device_gaps import DeviceGaps
from tensorboard_multiprof.analysis.structure.flaws import profiler_pauses
from tensorboard_multiprof.analysis.structure.frames import stack_of
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.common.units import format_duration, format_number, format_share
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Profile, Times


@dataclass
class Timeline:
    """Times that its methods return are per step or, without steps, for the whole span."""

    profile: Profile
    events: Events
    parameters: StepParameters

    @cached_property
    def steps(self) -> Steps:
        return chosen_steps(self.profile, self.parameters)

    @cached_property
    def windows(self) -> Intervals:
        return measured_windows(self.profile, self.steps)

    @property
    def count(self) -> int:
        return len(self.windows)

    @cached_property
    def duration(self) -> float:
        return self.windows.length / self.count

    @cached_property
    def breakdown(self) -> Times:
        """A row for each window, a column for each of CATEGORIES."""
        return break_down(self.profile, self.steps, self.windows)

    @cached_property
    def devices(self) -> list[DeviceGaps]:
        return device_gaps.device_gaps(self.profile, self.windows)

    @cached_property
    def blocking(self) -> Flags:
        return device_gaps.blocking_calls(self.profile)

    @cached_property
    def is_loader(self) -> Flags:
        return with_role(self.profile, Role.LOADER)

    @cached_property
    def host_waits(self) -> list[Intervals]:
        """For each device: when it waits for a host that is not loading data, blocked or paused."""
        excused = profiler_pauses(self.profile) | Intervals.of(self.events, self.is_loader)
        return [
            gaps.waits - (excused | Intervals.of(self.events, self.blocking & gaps.on_host))
            for gaps in self.devices
        ]

    @cached_property
    def host_wait(self) -> float:
        return self.mean(sum(waits.length for waits in self.host_waits))

    def mean(self, total: float) -> float:
        """Of a total over all steps and devices."""
        return total / self.count / max(len(self.devices), 1)

    def part(self, category: str) -> float:
        return float(self.breakdown[:, CATEGORIES.index(category)].mean())

    def measured(self, rows: Indices) -> Indices:
        """Those of the events that run at some time in the windows."""
        return rows[self.windows.time_during(self.events, rows) > 0]

    def alone(self, chosen: Flags) -> float:
        """How long the flagged device work runs while its device does nothing else."""
        rows = device_work(self.profile).rows
        ran_on, total = self.events.device_of(rows), 0
        for gaps in self.devices:
            others = Intervals.of(self.events, rows[(ran_on == gaps.device) & ~chosen[rows]])
            total += gaps.busy.overlap(self.windows) - others.overlap(self.windows)
        return self.mean(total)

    def name(self, row: int) -> str:
        return self.events.name_of(row)

    def has_role(self, row: int, role: Role) -> bool:
        """False for the row NONE."""
        return row != NONE and role.matches(self.name(row))

    def longest(self, rows: Indices) -> int:
        return int(rows[self.events.duration[rows].argmax()])

    def of_costliest_name(self, rows: Indices) -> Indices:
        names = self.events.name[rows]
        totals = sum_by(names, self.events.duration[rows] + 1, len(self.events.names))
        return rows[rows_where(names == np.argmax(totals))]

    def operator_around(self, row: int) -> int:
        """The outermost of the tensor operators around a call, else its parent, else NONE."""
        parent = call_tree(self.profile).parent
        found = above = int(parent[row])
        while above != NONE and self.has_role(above, Role.TENSOR_OPERATOR):
            found, above = above, int(parent[above])
        return found

    def source_of(self, row: int) -> str | None:
        """The innermost frame of the user's own code, else the innermost that names a file."""
        frames = [frame for frame in stack_of(self.profile, row) if frame.file]
        frames = [frame for frame in frames if frame.is_user_code] or frames
        return str(frames[0]) if frames else None

    @property
    def span_name(self) -> str:
        return span_name(self.profile, self.steps)

    @property
    def per(self) -> str:
        return "per step" if len(self.steps) else "in all"

    def amount(self, time: float) -> str:
        """Such as `58.6 ms per step (33%)`, or `58.6 ms (33% of the trace)`."""
        length, share = format_duration(time), format_share(min(time / self.duration, 1))
        if len(self.steps):
            return f"{length} per step ({share})"
        return f"{length} ({share} of {self.span_name})"

    def often(self, calls: int, noun: str) -> str:
        """Such as `2 calls per step`, from a count over all steps and devices."""
        mean = self.mean(calls)
        text = f"{format_number(mean)} {noun}{'' if mean == 1 else 's'}"
        return f"{text} per step" if len(self.steps) else text


Rule = Callable[[Timeline], Finding | None]
RULES: dict[str, list[Rule]] = defaultdict(list)
"""By the name of their module, in the order in which they are declared."""


def rule(function: Rule) -> Rule:
    """Declare a rule on a timeline. Its thresholds are its keyword arguments."""
    RULES[function.__module__].append(function)
    return function
