"""The ranks of a job as one graph, seen from one of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.groups import sum_by
from tensorboard_multiprof.analysis.core.intervals import Intervals
from tensorboard_multiprof.analysis.core.view import Part
from tensorboard_multiprof.analysis.distributed.matching import match
from tensorboard_multiprof.analysis.distributed.roster import Roster, roster_of
from tensorboard_multiprof.analysis.prediction.changes import PATH_KINDS, Label
from tensorboard_multiprof.analysis.prediction.joins import joined, joins_of, unmatched_waits
from tensorboard_multiprof.analysis.prediction.limits import NOTABLE_SHARE
from tensorboard_multiprof.analysis.prediction.recording import Recording
from tensorboard_multiprof.analysis.structure.dependencies.graph import Edges, path_weights
from tensorboard_multiprof.common.interning import Interner
from tensorboard_multiprof.common.units import counted, format_share
from tensorboard_multiprof.model import NONE, Indices, Notice, Times, look_up

KEPT_WAIT = "(waiting for ranks that are not replayed)"
_UNEXPLAINED_LAG_NS = 1_000_000


def _whole(recording: Recording) -> list[str]:
    return [recording.steps[at] for at in recording.whole] if recording.steps else []


class Job:
    """Nodes and pieces of all the profiles, end to end. The chosen profile comes first."""

    def __init__(self, parts: Sequence[Part[Any]]) -> None:
        """Each value has a `recording`, which only for the chosen one must not be None."""
        chosen = next(part.info.id for part in parts if part.chosen)
        found: dict[str, Recording] = {p.info.id: p.value.recording for p in parts if p.value}
        self.own = found[chosen]
        ranks = [
            Part(part.info, found[part.info.id].ranks if part.value else None, part.chosen)
            for part in parts
            if part.value is None or (part.value.recording and part.value.recording.ranks)
        ]
        self.roster = roster_of(ranks)
        if chosen not in {member.info.id for member in self.roster.members}:
            self.roster = roster_of([part for part in ranks if part.chosen])
        self.ids = list(dict.fromkeys([chosen, *(each.info.id for each in self.roster.members)]))
        self.recordings = [found[each] for each in self.ids]
        self.windows = Intervals(*self.own.column("windows").astype(np.int64))
        self.warnings: list[Notice] = []
        self.limits = list(self.own.limits)
        self.finishes = [self.own.finish]
        """Where the last whole step ends: here, and on the joined ranks with the same steps."""
        self._concatenate()
        if self.roster.members:
            self._join(self.roster)

    def _all(self, name: str, offsets: NDArray[Any] | None = None) -> NDArray[Any]:
        columns = [recording.column(name) for recording in self.recordings]
        if offsets is not None:
            columns = [each + np.int32(at) for each, at in zip(columns, offsets, strict=False)]
        return np.concatenate(columns)

    def _concatenate(self) -> None:
        steps = [recording.column("step") for recording in self.recordings]
        self.bounds = bounds = np.cumsum([0, *map(len, steps)])
        self.step: Indices = np.concatenate(steps)
        """For each node, NONE where changes do not apply."""
        self.edges = Edges(
            self._all("source", bounds),
            self._all("target", bounds),
            self._all("slack").astype(np.int64),
            self._all("lag").astype(np.int64),
            self._all("wait"),
        )
        labels = Interner[Label]()
        self._kept_wait = labels[Label("communication", KEPT_WAIT)]
        self.label: Indices = np.concatenate(
            [
                np.array([labels[label] for label in each.labels], np.int32)[each.column("label")]
                for each in self.recordings
            ]
        )
        self.labels = list(labels)
        self.node: Indices = self._all("node", bounds)
        self.time: Times = self._all("time").astype(np.int64)
        self.size = int(bounds[-1])

    def _join(self, roster: Roster) -> None:
        matching, nodes = match(roster), []
        wait = np.zeros(self.size, np.int64)
        for number, member in enumerate(roster.members):
            graph = self.ids.index(member.info.id)
            events, own = self.recordings[graph].column("collectives")
            nodes.append(
                look_up(own, events, member.data.events().astype(np.int64)) + self.bounds[graph]
            )
            wait[nodes[-1]] = unmatched_waits(matching, number)
        joins = joins_of(matching, nodes)
        self.edges, held = joined(self.edges, joins, self.bounds)
        self.finishes += [
            int(self.bounds[graph]) + self.recordings[graph].finish
            for graph in np.unique(np.searchsorted(self.bounds, held.node, side="right") - 1)
            if graph and self.own.steps and _whole(self.recordings[graph]) == _whole(self.own)
        ]
        wait[joins.node] = 0
        np.maximum.at(wait, joins.node, joins.wait)
        waited = np.minimum(wait[self.node], self.time)
        self.time -= waited
        # What the other ranks explain follows from the replay. The rest stays as it was.
        kept = np.flatnonzero((waited > 0) & ~np.isin(self.node, held.node, kind="table"))
        self.node = np.append(self.node, self.node[kept])
        self.label = np.append(self.label, np.full(len(kept), self._kept_wait, np.int32))
        self.time = np.append(self.time, waited[kept])
        self.size += int(joins.join.max(initial=NONE)) + 1
        self.step = np.append(self.step, np.full(self.size - len(self.step), NONE, np.int32))

        shown = ("rank-unreadable", "ranks-duplicated", "jobs-mixed", "collectives-unmatched")
        self.warnings += [w for w in (*roster.warnings, *matching.warnings) if w.code in shown]
        self.limits[:0] = self._rank_limits(sum(map(len, nodes)), len(np.unique(held.node)))
        if circular := len(joins.node) - len(held.node):
            message = (
                f"At {counted(circular, 'collective')} the ranks would wait for one another in a "
                "circle. The replay keeps those waits as recorded."
            )
            self.warnings.append(Notice("dependency-cycle", message))

    def _rank_limits(self, calls: int, matched: int) -> Iterator[str]:
        count, size = len(self.roster.members), self.roster.world_size
        if self.roster.is_partial or (count == 1 and size != 1):
            whole = f"{size:,}" if size else "several"
            yield (
                f"Ranks are missing: this replays {count:,} of {whole}. "
                "Waits for the others are kept as recorded, as if the change were made there too."
            )
        elif others := sum(_whole(each) != _whole(self.own) for each in self.recordings):
            yield (
                f"On {counted(others, 'other rank')} the whole steps are not the same as here. "
                "A change applies to each rank's own, so it may gain more than this shows."
            )
        elif count > 1 and matched < calls:
            yield (
                f"{format_share(1 - matched / calls)} of the collectives have no match on another "
                "rank, so their waits are kept as recorded."
            )

    @property
    def measured(self) -> float:
        return self.windows.length / len(self.windows)

    @cached_property
    def member_of_node(self) -> Indices:
        """Its rank's place in the roster. In a job without ranks, 0."""
        found = np.zeros(self.size, np.int32)
        for number, member in enumerate(self.roster.members):
            recording = self.recordings[graph := self.ids.index(member.info.id)]
            own = found[self.bounds[graph] : self.bounds[graph + 1]]
            if member.data.process is None:
                own[:] = number
            else:
                own[
                    recording.column("process") == recording.processes.index(member.data.process)
                ] = number
        return found

    @cached_property
    def changeable(self) -> Times:
        """The time of each piece, or 0 where changes do not apply."""
        time: Times = self.time * ((self.step[self.node] != NONE) & (self.label != self._kept_wait))
        return time

    @cached_property
    def kind_of_label(self) -> Indices:
        return np.array([PATH_KINDS.index(label.kind) for label in self.labels], np.int32)

    @cached_property
    def kind_of_node(self) -> Indices:
        """The kind to which the lag before a node counts."""
        kind = np.zeros(self.size, np.int32)
        kind[self.node] = self.kind_of_label[self.label]
        # A collective's lag lies before the node at which its rank arrives.
        into = self.edges[kind[self.edges.target] == PATH_KINDS.index("communication")]
        kind[into.source] = kind[into.target]
        return kind

    def on_path(self, path: Edges, time: NDArray[Any]) -> tuple[NDArray[Any], Times]:
        """With these times of the pieces: each one's time on the path, and each edge's lag on it.

        Only what lies in the whole steps counts.
        """
        work = np.bincount(self.node, time, self.size)
        length = np.rint(work[path.target]).astype(np.int64)
        windows = self.windows
        if time is not self.time:
            # The recorded borders of the steps no longer hold.
            inside = self.step[path.target] != NONE
            lag, counted = np.maximum(path.lag, 0) * inside, length * inside
        else:
            lag, counted = path_weights(path.lag, length, windows)
        share = np.zeros(self.size)
        share[path.target] = counted / np.maximum(length, 1)
        return time * share[self.node], lag

    def by_kind(self, path: Edges, time: NDArray[Any]) -> NDArray[Any]:
        pieces, lag = self.on_path(path, time)
        kinds = len(PATH_KINDS)
        totals = np.bincount(self.kind_of_label[self.label], pieces, kinds)
        return totals + sum_by(self.kind_of_node[path.target], lag, kinds)

    @cached_property
    def path(self) -> Edges:
        """The critical path as it was recorded."""
        unchanged = np.zeros(self.size)
        return self.edges.path_to(self.own.finish, unchanged, unchanged)

    def assumptions(self) -> list[str]:
        """What the replay could not model."""
        lag = self.on_path(self.path, self.time)[1]
        share = lag[lag >= _UNEXPLAINED_LAG_NS].sum() / max(self.windows.length, 1)
        unexplained = (
            f"For {format_share(share)} of the time the job waits for something that the "
            "recording does not show. Those waits are kept as recorded."
        )
        return [*self.limits, unexplained] if share >= NOTABLE_SHARE else self.limits
