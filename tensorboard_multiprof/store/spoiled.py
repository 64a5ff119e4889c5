"""A file that held a profile and no longer does stays listed, with the cause."""

from __future__ import annotations

import msgspec

from tensorboard_multiprof.readers.base import Piece
from tensorboard_multiprof.store.naming import Recognition


def keep_listed(now: Recognition, earlier: Recognition | None) -> Recognition:
    """Its pieces keep their names, so that links lead to the cause, and work once it is mended."""
    if now.pieces or now.problem or earlier is None:
        return now
    pieces = earlier.pieces
    if earlier.problem and earlier.problem.code != "unreadable":
        pieces = [Piece(format="unknown", file_name=now.file.name)]
    cause = "is no longer a profile of a known format" if now.file.size else "is empty"
    alone: dict[str, object] = {"tables": {}, "capture": None, "is_recording": False}
    problem = f"{now.file.name}: the file {cause}"
    pieces = [msgspec.structs.replace(piece, problem=problem, **alone) for piece in pieces]
    return msgspec.structs.replace(now, pieces=pieces)
