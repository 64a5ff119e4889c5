"""Which rank is at the other end of each send and receive."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from tensorboard_multiprof.analysis.core.groups import Groups
from tensorboard_multiprof.analysis.core.selection import with_collective_arguments
from tensorboard_multiprof.analysis.distributed.summary import ROUTE
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge import collectives
from tensorboard_multiprof.model import NONE, Details, Events, Indices, Kind, Times


def _sources(events: Events, calls: Indices) -> Iterator[Indices]:
    """Events that may each state one send or receive, the most exact kind first."""
    operators, has_arguments = events.of_kind(Kind.OPERATOR), with_collective_arguments(events)
    yield rows_where(operators & has_arguments)
    yield calls[has_arguments[calls]]
    rows = rows_where(operators)
    for pattern in (collectives.TITLE_WITH_PEER, collectives.OPERATOR_WITH_PEER):
        yield rows[events.names_where(rows, pattern.match)]


def _stated(name: str, details: Details) -> tuple[bool, int, bool]:
    """Whether it sends, its peer or NONE, and whether that is a rank within the group."""
    if (arguments := details.collective) and arguments.peer is not None:
        name, peer = arguments.name or "", min(arguments.peer, 1 << 30)
        return collectives.collective_name(name) == "send", peer, False
    in_group = collectives.peer_in_group(name, details.input_values)
    return collectives.collective_name(name) == "send", NONE if in_group is None else in_group, True


def routes_of(
    events: Events, calls: Indices, issued: Times, arguments: Indices, group: str | None
) -> NDArray[np.void]:
    """Of point-to-point calls in the order of issue, given with the ids of their details.

    One kernel can carry out a batch, so a call has all that was asked for since the last call.
    `group` lists the ranks of the calls that record none.
    """
    for rows in _sources(events, calls) if len(calls) else ():
        alike = Groups(events.name[rows], events.details[rows])
        stated = [
            _stated(events.name_of(row), events.detail_table[events.details[row]])
            for row in rows[alike.largest(events.duration[rows])].tolist()
        ]
        sends, peer, in_group = np.array(stated, np.int64).reshape(-1, 3)[alike.index].T
        if (peer == NONE).all():
            continue
        own = np.isin(rows, calls)
        call = np.searchsorted(issued, events.start[rows])
        call[own] = np.flatnonzero(np.isin(calls, rows))
        kept = np.flatnonzero((peer != NONE) & (call < len(calls)))
        kept = kept[np.argsort(call[kept], kind="stable")]
        routes = np.empty(len(kept), ROUTE)
        routes["call"], routes["sends"], routes["peer"] = call[kept], sends[kept], peer[kept]
        if in_group[kept].any():
            routes["peer"] = _in_job(events, arguments[call[kept]], peer[kept], group)
        return routes
    return np.empty(0, ROUTE)


def _in_job(events: Events, arguments: Indices, peer: Indices, group: str | None) -> Indices:
    """Ranks within groups as ranks of the job. A group that is not listed is taken to be it."""
    alike = Groups(arguments, peer)
    found = []
    for at in alike.largest(np.zeros(len(peer), np.int64)).tolist():
        told = events.detail_table[arguments[at]].collective
        ranks = collectives.group_ranks(told.group_ranks if told else group)
        found.append(ranks[peer[at]] if peer[at] < len(ranks) else peer[at])
    return np.array(found, np.int32)[alike.index]
