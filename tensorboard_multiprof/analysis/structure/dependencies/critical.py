"""A profile's own critical path, and each event's time on it."""

from __future__ import annotations

from typing import Annotated

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.selection import events_of
from tensorboard_multiprof.analysis.core.track_time import TrackTime
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.breakdown import measured_windows
from tensorboard_multiprof.analysis.structure.call_filter import CallFilter
from tensorboard_multiprof.analysis.structure.chosen_steps import chosen_steps
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.analysis.structure.step_parameters import ALL_CLASSES, StepParameters
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.model import NONE, Events, Flags, Indices, Profile, Times, derived

_MANY_EVENTS = 500_000
"""With more, finding the path can take longer than all the rest of a table."""


class PathColumn(CallFilter, frozen=True, kw_only=True):
    critical_path: Annotated[
        bool | None,
        msgspec.Meta(
            description=f"Time on the critical path; by default, up to {_MANY_EVENTS:,} events"
        ),
    ] = None

    def wants_path(self, events: Events) -> bool:
        return len(events) <= _MANY_EVENTS if self.critical_path is None else self.critical_path


class OwnPath(msgspec.Struct, frozen=True):
    """Within the whole steps. Waiting for other ranks counts as the collective's time."""

    host: Intervals
    """The threads' work on it, in track time."""
    rows: Indices
    """The device work and collectives on it."""
    time: Times
    """For each of those."""

    def work_times(self, events: Events) -> Times:
        """For every event that is device work or a collective, its time on the path."""
        return sum_by(self.rows, self.time, len(events))

    def host_times(self, events: Events, rows: Indices) -> Times:
        start = TrackTime(events).starts(rows)
        return self.host.time_within(start, start + events.duration[rows])


def _find(profile: Profile, parameters: StepParameters) -> OwnPath:
    # Imported only here, since the overview has no path, and is mostly imports for a small trace.
    from tensorboard_multiprof.analysis.structure.dependencies.building import dependency_graph
    from tensorboard_multiprof.analysis.structure.dependencies.graph import Work, path_weights

    if parameters.step_class is None and chosen_steps(profile, parameters).step_class:
        # Tables and the timeline hold the steps of every class.
        parameters = msgspec.structs.replace(parameters, step_class=ALL_CLASSES)
    graph = dependency_graph(profile, parameters)
    windows = measured_windows(profile, chosen_steps(profile, parameters))
    unchanged = np.zeros(len(graph.work))
    path = graph.edges.path_to(graph.finish, unchanged, unchanged)
    nodes = path.target
    _, time = path_weights(path.lag, graph.end[nodes] - graph.begin[nodes], windows)
    on_host = (graph.work[nodes] == Work.HOST) & (time > 0)
    end = TrackTime(events_of(profile)).at(graph.track[nodes], graph.end[nodes])[on_host]
    handed_off = np.isin(graph.work[nodes], (Work.DEVICE, Work.COLLECTIVE)) & (time > 0)
    host = Intervals.covering(end - time[on_host], end)
    return OwnPath(host, graph.event[nodes[handed_off]], time[handed_off])


@derived
def detected_path(profile: Profile) -> OwnPath:
    return _find(profile, StepParameters())


def own_path(profile: Profile, parameters: StepParameters) -> OwnPath:
    return detected_path(profile) if parameters.is_default else _find(profile, parameters)


def operator_critical_times(profile: Profile, parameters: StepParameters) -> Times:
    """For every operator, its own time on the path, with its runtime calls and device work."""
    tree, work = call_tree(profile), device_work(profile)
    events, path = events_of(profile), own_path(profile, parameters)
    time, rows = path.work_times(events), rows_where(tree.is_operator)
    owned = work.owner != NONE
    np.add.at(time, work.owner[owned], time[work.rows[owned]])
    inside, parent = path.host_times(events, rows), tree.parent[rows]
    time[rows] += inside
    np.subtract.at(time, parent[parent != NONE], inside[parent != NONE])
    return np.maximum(time, 0)


def is_on_path(profile: Profile, parameters: StepParameters) -> Flags:
    """Device work that is on the path at all, and host events that mostly are."""
    events, path = events_of(profile), own_path(profile, parameters)
    time = path.host_times(events, np.arange(len(events), dtype=np.int32))
    flags: Flags = (2 * time > events.duration) | (path.work_times(events) > 0)
    return flags
