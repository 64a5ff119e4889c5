"""When the compiler ran, and for which region and function."""

from __future__ import annotations

from typing import Literal

import msgspec
import numpy as np

from tensorboard_multiprof.analysis.core.selection import events_of, with_role
from tensorboard_multiprof.analysis.structure.compiled_regions import (
    compiled_regions,
    function_of,
    neighbours,
)
from tensorboard_multiprof.analysis.structure.nesting import parents_among
from tensorboard_multiprof.analysis.structure.steps import Steps
from tensorboard_multiprof.common.slices import rows_where
from tensorboard_multiprof.knowledge.compiler_names import compile_id
from tensorboard_multiprof.knowledge.roles import Role
from tensorboard_multiprof.model import NONE, Events, Profile


class Located(msgspec.Struct, kw_only=True):
    name: str
    function: str | None = None
    """These three need Python stacks."""
    file: str | None = None
    line: int | None = None
    """Where the function begins or, if the region resumes it, the line of the break."""

    def locate(self, events: Events, frame: int) -> None:
        if found := function_of(events, frame):
            self.function, self.file, self.line = found.function, found.file, found.line


class Compilation(Located, kw_only=True):
    graph: Literal["forward", "backward"]
    recompiled: bool | None
    """Whether its function had been compiled before. None where the trace does not tell."""
    step: str | None = None
    duration_ns: int | None = None
    """None for a recompilation from before the recording, of which only the region is seen."""
    event: int


def compilations(profile: Profile, steps: Steps) -> list[Compilation]:
    """Those in the recording in order of time, then the recompilations from before it."""
    events, regions = events_of(profile), compiled_regions(profile)
    is_backward = with_role(profile, Role.BACKWARD_COMPILATION)
    compiles = is_backward | with_role(profile, Role.COMPILATION)
    rows = rows_where(compiles & (parents_among(events, compiles) == NONE))
    rows = rows[np.argsort(events.start[rows], kind="stable")]
    # Its own marks name the region. Without them, so does the region that runs right after it.
    clues = with_role(profile, Role.COMPILE_ID_MARK, Role.COMPILED_FRAME, Role.GUARD_CHECK)
    firsts = np.sort(np.unique(events.name[regions.rows], return_index=True)[1])
    first_call = {compile_id(events.name_of(regions.rows[at])): at for at in firsts.tolist()}
    first_call.pop(None, None)

    table, seen = [], set()
    for row, clue in zip(rows.tolist(), neighbours(events, clues, rows)[1].tolist(), strict=True):
        is_own = clue != NONE and (not is_backward[row] or events.start[clue] < events.ends(row))
        seen.add(identity := compile_id(events.name_of(clue)) if is_own else None)
        step = int(steps.at_host_time(events.start[[row]])[0])
        table.append(
            Compilation(
                name=identity[0] if identity else "(unknown)",
                graph="backward" if is_backward[row] else "forward",
                recompiled=identity[1] > 0 if identity else None,
                step=None if step == NONE else steps.names[step],
                duration_ns=int(events.duration[row]),
                event=row,
            )
        )
        if identity in first_call:
            table[-1].locate(events, regions.frame[first_call[identity]])
    for identity, at in first_call.items():
        if identity and identity[1] and identity not in seen:
            row = int(regions.rows[at])
            table.append(Compilation(name=identity[0], graph="forward", recompiled=True, event=row))
            table[-1].locate(events, regions.frame[at])
    return table
