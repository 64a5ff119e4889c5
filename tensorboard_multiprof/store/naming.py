"""The files of one folder as profiles: their ids, workers and spans."""

from __future__ import annotations

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import msgspec

from tensorboard_multiprof.common.patterns import compile_on_use
from tensorboard_multiprof.model import Notice, ProfileInfo
from tensorboard_multiprof.readers import grouping
from tensorboard_multiprof.readers.base import Piece
from tensorboard_multiprof.store.files.base import FileState
from tensorboard_multiprof.store.files.profile_files import ProfileFiles

_EXTENSIONS = compile_on_use(
    r"(?<=.)(\.pt)?(\.trace)?\.[a-z][a-z0-9-]{0,9}?(\.gz)?$", re.IGNORECASE
)
_MERGED = compile_on_use(r"(?<![a-z])(merged?|combined)(?![a-z])", re.IGNORECASE)


class Recognition(msgspec.Struct, omit_defaults=True):
    """What one file was found to hold."""

    file: FileState
    pieces: list[Piece] = []
    problem: Notice | None = None
    """Why it could not be recognised."""
    plugins: list[str] = []
    """The keys of the plug-ins that were installed."""
    warnings: list[Notice] = []
    """About plug-ins that failed."""


class ListedProfile(msgspec.Struct, frozen=True):
    info: ProfileInfo
    files: ProfileFiles
    problem: Notice | None = None
    """Why it cannot be read, where that is known without trying."""


def natural_key(text: str) -> list[tuple[str, int]]:
    """A sort key that puts `rank2` before `rank10`."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,30})", text)]


def list_folder(parts: Sequence[str], recognitions: Sequence[Recognition]) -> list[ListedProfile]:
    by_name = {each.file.name: each for each in recognitions}
    pieces = _unrank_merged([piece for each in recognitions for piece in each.pieces])
    groups = grouping.group(pieces) if pieces else []
    groups += [
        [Piece(format="unknown", file_name=each.file.name)] for each in recognitions if each.problem
    ]
    groups.sort(
        key=lambda group: (group[0].timestamp or 0, natural_key(group[0].file_name), group[0].part)
    )
    spans: Counter[str] = Counter()
    listed = []
    for group, worker in zip(groups, _workers([group[0] for group in groups]), strict=True):
        lead = group[0]
        members = [by_name[piece.file_name] for piece in group]
        files = list(dict.fromkeys(member.file for member in members))
        problem = members[0].problem or _problem(lead)
        spans[worker] += 1
        info = ProfileInfo(
            id=_profile_id("/".join((*parts, lead.file_name)), lead.part),
            run="/".join(parts) or ".",
            worker=worker,
            span=spans[worker],
            source=lead.source,
            rank=lead.rank,
            files=["/".join((*parts, file.name)) for file in files],
            size_bytes=sum(file.size for file in files),
            error=problem.message if problem else None,
        )
        listed.append(ListedProfile(info, ProfileFiles([m.file for m in members], group), problem))
    return sorted(listed, key=lambda each: _order(each.info))


def _unrank_merged(pieces: Sequence[Piece]) -> list[Piece]:
    """A merged trace keeps the header of its first rank, and must not pass for that rank."""
    taken = {piece.rank for piece in pieces if not _MERGED.search(piece.file_name)}
    return [
        msgspec.structs.replace(piece, rank=None)
        if piece.rank in taken and _MERGED.search(piece.file_name)
        else piece
        for piece in pieces
    ]


def _order(info: ProfileInfo) -> tuple[object, ...]:
    return info.rank is None, info.rank or 0, natural_key(info.worker), info.span


def _profile_id(path: str, part: int) -> str:
    return hashlib.sha256(f"{path}\0{part}".encode()).hexdigest()[:12]


def _problem(lead: Piece) -> Notice | None:
    if lead.problem is None:
        return None
    is_named = lead.file_name in lead.problem
    return Notice("malformed", lead.problem if is_named else f"{lead.file_name}: {lead.problem}")


def _workers(leads: Sequence[Piece]) -> list[str]:
    """Each profile's worker. Ranks that share a name get a suffix, or they would count as spans."""
    names = [lead.worker or _EXTENSIONS.sub("", lead.file_name) for lead in leads]
    ranks: defaultdict[str, set[int | None]] = defaultdict(set)
    for name, lead in zip(names, leads, strict=True):
        ranks[name].add(lead.rank)
    return [
        f"{name} (rank {lead.rank})"
        if lead.rank is not None and ranks[name] - {lead.rank, None}
        else name
        for name, lead in zip(names, leads, strict=True)
    ]
