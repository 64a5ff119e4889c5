"""The backward operators that the trace links to forward ones."""

from __future__ import annotations

import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.structure.frames import spans_around
from tensorboard_multiprof.analysis.structure.nesting import call_tree
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Flags, Indices, LinkKind, Links, Profile


def linked_backward(profile: Profile, is_module: Flags) -> tuple[Indices, Links]:
    """Each backward operator with its link. It is widened to its node, but not past a module."""
    events, tree = events_of(profile), call_tree(profile)
    links = events.links[events.links.kind == LinkKind.BACKWARD]
    if not len(links.kind):
        return np.empty(0, np.int32), links
    time = events.start[links.target]
    # With times in whole microseconds a child can start with the linked operator.
    found = spans_around(events, tree.is_operator, tree.parent, links.target_track, time, time)
    usable = (found != NONE) & (events.start[found] == time)
    links, found, time = links[usable], found[usable], time[usable]
    is_node = with_role(profile, Role.BACKWARD_NODE)
    rising = np.arange(len(found))
    while len(rising):
        above = tree.parent[found[rising]]
        wider = is_node[above] | (events.start[above] == time[rising])
        wider &= (above != NONE) & ~is_node[found[rising]] & ~is_module[above]
        rising = rising[wider]
        found[rising] = above[wider]
    keep = ~is_module[found]
    return found[keep], links[keep]
