"""Forward and backward time per module, per class of module, or per scope of a graph."""

from __future__ import annotations

from collections import defaultdict
from typing import Annotated, Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.absence import lacking
from tensorboard_multiprof.analysis.core.selection import with_role
from tensorboard_multiprof.analysis.core.timed_rows import known_sum
from tensorboard_multiprof.analysis.core.view import Absence, Result, view
from tensorboard_multiprof.analysis.modules.tree import (
    SEPARATOR,
    ModuleTimes,
    ModuleTree,
    module_times,
    module_tree,
)
from tensorboard_multiprof.analysis.structure.attribution import device_work
from tensorboard_multiprof.analysis.structure.nesting import call_tree, nearest
from tensorboard_multiprof.analysis.structure.portion import portion_of
from tensorboard_multiprof.analysis.structure.step_parameters import StepParameters
from tensorboard_multiprof.analysis.structure.window import timeline_for
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import (
    NONE,
    Events,
    Flags,
    Graph,
    GraphFunction,
    Indices,
    Int64s,
    Kind,
    Notice,
    Profile,
)

NO_SCOPE = "(no scope)"

MAX_ROWS = 50_000
MAX_DEPTH = 100

ModuleGrouping = Literal["tree", "class"]


class ModuleRow(msgspec.Struct, kw_only=True):
    name: str
    path: str
    """The names from the root down to this one, joined by `/`. By class, the class."""
    depth: int = 0
    """A row's children are the rows after it that are one deeper."""
    class_name: str | None = None
    calls: int | None = None
    host_total_ns: int | None = None
    host_self_ns: int | None = None
    device_total_ns: int | None = None
    device_self_ns: int | None = None
    backward_host_ns: int | None = None
    """Of the backward operators that are linked to it or to a module inside it."""
    backward_device_ns: int | None = None
    forward_ns: int | None = None
    """Of a graph's functions in this scope and the scopes inside it."""
    backward_ns: int | None = None
    longest_event: int | None = None


_OWN = ("calls", "host_self_ns", "device_self_ns")
_INCLUSIVE = ("host_total_ns", "device_total_ns", "backward_host_ns", "backward_device_ns")


def _by_class(rows: list[ModuleRow], durations: list[int]) -> list[ModuleRow]:
    """A module inside another of its class adds nothing to the class's totals.

    `durations` are those of the rows' longest events.
    """
    classes: dict[str, ModuleRow] = {}
    longest: dict[str, int] = {}
    above: list[str] = []
    for row, duration in zip(rows, durations, strict=True):
        name = row.class_name or row.name
        del above[row.depth :]
        merged = classes.setdefault(name, ModuleRow(name=name, path=name, class_name=name))
        for column in _OWN if name in above else _OWN + _INCLUSIVE:
            setattr(merged, column, known_sum([getattr(merged, column), getattr(row, column)]))
        if duration > longest.get(name, -1):
            longest[name], merged.longest_event = duration, row.longest_event
        above.append(name)
    return sorted(
        classes.values(),
        key=lambda row: (-(row.device_self_ns or 0), -(row.host_self_ns or 0), row.name),
    )


def has_scopes(graph: Graph) -> bool:
    return any(function.scope for function in graph.functions)


def scope_of(function: GraphFunction) -> tuple[str, ...]:
    """A function without parameters has no scope, and the file does not say where it stands."""
    parts = [part for part in (function.scope or "").split("/", MAX_DEPTH) if part]
    return tuple(parts) or (NO_SCOPE, function.name)


def _scope_rows(graph: Graph) -> list[ModuleRow]:
    """Parents before their children, and otherwise in the order of the graph."""
    members: dict[tuple[str, ...], list[GraphFunction]] = defaultdict(list)
    for function in sorted(graph.functions, key=lambda function: not function.scope):
        scope = scope_of(function)
        for length in range(1, len(scope) + 1):
            members[scope[:length]].append(function)
    place = {scope: index for index, scope in enumerate(members)}

    def row(scope: tuple[str, ...]) -> ModuleRow:
        functions = members[scope]
        own = {function.name for function in functions if scope_of(function) == scope}
        return ModuleRow(
            name=scope[-1],
            path="/".join(scope),
            depth=len(scope) - 1,
            class_name=", ".join(sorted(own)) or None,
            calls=len(functions),
            forward_ns=known_sum(function.forward_ns for function in functions),
            backward_ns=known_sum(function.backward_ns for function in functions),
        )

    order = sorted(members, key=lambda s: [place[s[: n + 1]] for n in range(len(s))])
    return [row(scope) for scope in order]


class ModuleParameters(StepParameters, frozen=True, kw_only=True):
    group_by: Annotated[
        ModuleGrouping, msgspec.Meta(description="A row for each place in the tree, or each class")
    ] = "tree"


class Modules(Result, kw_only=True):
    rows: list[ModuleRow]
    groupings: list[ModuleGrouping] = msgspec.field(default_factory=list)
    """Those that this profile has the data for."""
    device_outside_modules_ns: int | None = None
    """Device work that belongs to no module, forward or backward."""
    backward_outside_modules_ns: int | None = None
    """Host time of backward operators that no link leads to, such as AccumulateGrad."""


def _columns(profile: Profile, tree: ModuleTree, times: ModuleTimes) -> dict[str, Int64s]:
    totals = tree.paths.totals
    columns = {
        "calls": times.calls,
        "host_total_ns": times.host_total,
        "host_self_ns": times.host_self,
        "longest_event": times.longest_event.astype(np.int64),
    }
    on_device, linked = len(device_work(profile).rows) > 0, bool(tree.is_backward.any())
    if on_device:
        columns["device_total_ns"] = totals(times.device_self)
        columns["device_self_ns"] = times.device_self
    if linked:
        columns["backward_host_ns"] = totals(times.backward_host)
    if linked and on_device:
        columns["backward_device_ns"] = totals(times.backward_device)
    return columns


def _active(tree: ModuleTree, times: ModuleTimes) -> Flags:
    """The modules that do anything in the window, forward or backward, and those around them."""
    own = times.calls + times.device_self + times.backward_host + times.backward_device
    active: Flags = tree.paths.totals(own) > 0
    return active


def _shown_nodes(tree: ModuleTree, times: ModuleTimes) -> Indices:
    """The nodes that get a row. No node is larger than its parent, so none loses its parent."""
    nodes = rows_where((tree.paths.depths() < MAX_DEPTH) & _active(tree, times))
    return nodes[np.argsort(-times.host_total[nodes], kind="stable")[:MAX_ROWS]]


def _tree_rows(profile: Profile, tree: ModuleTree, times: ModuleTimes) -> list[ModuleRow]:
    nodes = _shown_nodes(tree, times)
    children: dict[int, list[int]] = defaultdict(list)
    for node in nodes[np.argsort(-times.first_start[nodes], kind="stable")].tolist():
        children[int(tree.paths.parent[node])].append(node)
    columns = _columns(profile, tree, times)
    rows = []
    waiting = [(node, 0, "") for node in children[NONE]]
    while waiting:
        node, depth, prefix = waiting.pop()
        label = tree.paths.label[node]
        name = tree.names[label]
        row = ModuleRow(name=name, path=prefix + name, depth=depth, class_name=tree.classes[label])
        for column, values in columns.items():
            setattr(row, column, int(values[node]))
        rows.append(row)
        waiting += [(child, depth + 1, row.path + SEPARATOR) for child in children[node]]
    return rows


def _unlinked_backward_ns(profile: Profile, events: Events, tree: ModuleTree) -> int | None:
    is_node = with_role(profile, Role.BACKWARD_NODE)
    if not is_node.any():
        return None
    parent = call_tree(profile).parent
    steps = rows_where(is_node)
    unlinked = steps[~tree.is_backward[steps]]
    outer = nearest(parent, parent[steps], is_node)
    nested = steps[(outer != NONE) & ~tree.is_backward[outer]]
    return int(events.duration[unlinked].sum() - events.duration[nested].sum())


def _from_events(profile: Profile, events: Events, parameters: ModuleParameters) -> Modules:
    tree, portion = module_tree(profile), portion_of(profile, parameters)
    times, events = module_times(profile, portion), portion.clipped if portion else events
    result = Modules(rows=_tree_rows(profile, tree, times), groupings=["tree", "class"])
    if left_out := int(_active(tree, times).sum()) - len(result.rows):
        message = (
            f"{left_out:,} modules have no row, because the table stops at {MAX_ROWS:,} rows and "
            f"{MAX_DEPTH} levels. Their time is in the totals of the modules around them."
        )
        result.warnings.append(Notice("modules-left-out", message))
    if parameters.group_by == "class":
        durations = [int(events.duration[row.longest_event or 0]) for row in result.rows]
        result.rows = _by_class(result.rows, durations)
    if len(device_work(profile).rows):
        result.device_outside_modules_ns = times.outside_device_ns
    result.backward_outside_modules_ns = _unlinked_backward_ns(profile, events, tree)
    if result.backward_outside_modules_ns and not tree.is_backward.any():
        message = (
            "The backward pass ran, but the trace links none of it to a module's forward pass, "
            "so backward time per module is unknown."
        )
        result.warnings.append(Notice("backward-unlinked", message))
    return result


def no_modules(profile: Profile) -> Absence:
    events, reason = profile.events, "This profile holds no calls of modules."
    if profile.summaries.graph is not None:
        reason = "This profile names no parameter scopes."
    elif events is not None and events.of_kind(Kind.PYTHON).any():
        reason = (
            "No module was called while Python frames were recorded. "
            "Compiled code and replayed graphs run without calling their modules."
        )
    elif events is not None and events.stacks.frames:
        reason = "This trace has Python stacks, but its profiler wrote no calls of modules."
    return lacking(profile, "modules", reason)


@view("modules", "Forward and backward time per module")
def modules(profile: Profile, parameters: ModuleParameters) -> Modules:
    events, graph = timeline_for(profile, parameters), profile.summaries.graph
    if graph is not None and has_scopes(graph):
        if parameters.group_by == "class":
            raise UsageError("a graph's scopes have no class; `operators` groups its functions")
        return Modules(rows=_scope_rows(graph), groupings=["tree"])
    if events is not None and len(module_tree(profile).paths):
        return _from_events(profile, events, parameters)
    return Modules(rows=[], absent=no_modules(profile))
