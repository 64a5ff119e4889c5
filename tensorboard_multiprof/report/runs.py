"""The runs of a report, under names that tell nothing about the machines that they ran on."""

from __future__ import annotations

import os
import posixpath
import re
import socket
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path, PurePosixPath

import msgspec

from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.errors import MultiprofError
from tensorboard_multiprof.model import ProfileInfo
from tensorboard_multiprof.readers.io.compression import read_head
from tensorboard_multiprof.report.privacy import HOME, Scrubber
from tensorboard_multiprof.store.files.profile_files import stored_file
from tensorboard_multiprof.store.naming import ListedProfile

_PLAIN_WORKER = re.compile(r"(worker|rank|trace|profile|report)[-_]?\d{0,4}")
_HOST_AND_PID = re.compile(r"(.+)_\d{1,7}")
_HOST_IN_HEADER = re.compile(rb'"host_name"\s*:\s*"([\w.-]{1,255})"')
_WRITER_FOLDER = re.compile(r"([A-Z][a-z]{2}\d\d_\d\d-\d\d-\d\d)_[^/]+")
"""SummaryWriter's default folder ends in the host's name."""
_EXTENSION = re.compile(r"\.(json|csv|tsv|txt|xlsx|sqlite|prof|pickle|pkl|nsys-rep|qdrep)(\.gz)?$")


class ReportRun(Workspace):
    """One run of a path, with the traces of its benchmarks.

    After `rename`, its answers use only the new names.
    """

    def __init__(self, path: str, cache_dir: str | None) -> None:
        super().__init__(path, cache_dir)
        self.path = path
        self._shown: list[ListedProfile] | None = None
        self.traces: list[ListedProfile] = []
        self._place = 0
        self._is_whole_run = True

    def listed(self) -> list[ListedProfile]:
        return [*self._shown, *self.traces] if self._shown else super().listed()

    def traces_of(self, infos: Sequence[ProfileInfo]) -> list[ListedProfile]:
        """The profiles in other runs that the benchmarks among `infos` name as their traces."""
        runs: dict[str, str] = {}
        for info in infos:
            if info.source == "benchmark":
                folder = PurePosixPath(info.files[0]).parent
                with suppress(MultiprofError):  # The report will list the cause.
                    timings = self.profile(info.id).summaries.timings or []
                    runs |= {str(folder / each.trace): info.run for each in timings if each.trace}
        return [e for e in self.listed() if runs.get(e.info.files[0], e.info.run) != e.info.run]

    def narrow(self, chosen: ProfileInfo, *, is_whole_run: bool) -> None:
        job = chosen.job or chosen.run
        own = [each for each in self.listed() if (each.info.job or each.info.run) == job]
        self.traces = self.traces_of([each.info for each in own if each.info.run == chosen.run])
        self._shown = own
        self._place = [each.info.id for each in self._shown].index(chosen.id)
        self._is_whole_run = is_whole_run

    @property
    def chosen(self) -> ProfileInfo:
        """The profile that opens first."""
        return self.listed()[self._place].info

    @property
    def side(self) -> str:
        """Its name in a comparison."""
        return f"run:{self.chosen.run}" if self._is_whole_run else self.chosen.id

    def run_name(self, scrubber: Scrubber) -> str:
        run = self.chosen.run
        if self.chosen.job:
            # The ranks' own folders may be named after their hosts.
            run = posixpath.commonpath([each.info.run for each in self._shown or []]) or "."
        if run == ".":
            given = Path(os.path.abspath(os.path.expanduser(self.path)))
            folder = given.parent if given.is_file() else given
            is_private = folder.name == Path.home().name or HOME.fullmatch(str(folder))
            run = "run" if is_private else folder.name or "run"
        elif found := HOME.match(run):
            run = f"~{run[found.end() :]}"
        return scrubber.text(_WRITER_FOLDER.sub(r"\1", run))

    def rename(self, run: str, role: str, scrubber: Scrubber) -> Iterator[tuple[str, str]]:
        """Renames the profiles, and yields the old and new name of each file and worker."""
        old, folder = self._shown or [], PurePosixPath(self.chosen.files[0]).parent
        for at, each in enumerate(self.traces):
            # The page finds a trace by the path that its benchmark gives.
            path = PurePosixPath(each.info.files[0]).relative_to(folder)
            renamed = msgspec.structs.replace(
                each.info,
                id=f"{role}-trace-{at + 1}",
                run=f"{run}/{scrubber.text(str(path.parent))}",
                worker="trace",
                files=[scrubber.text(str(path))],
            )
            self.traces[at] = msgspec.structs.replace(each, info=renamed)
        workers = _worker_names([each.info for each in old])
        self._shown = []
        for number, each in enumerate(old, 1):
            info, worker = each.info, workers[each.info.run, each.info.worker]
            names = [PurePosixPath(file).name for file in info.files]
            files = [_file_name(name, worker, info.span, at) for at, name in enumerate(names)]
            yield from zip(names, files, strict=True)
            # Advice and warnings also name a capture's other files, which need not exist.
            captures = {piece.capture or piece.worker for piece in each.files.pieces} - {None}
            for capture, extension in product(captures, (".sqlite", ".nsys-rep", ".qdrep")):
                yield f"{capture}{extension}", worker + extension
            if _HOST_AND_PID.fullmatch(info.worker) and _is_from_handler(info):
                yield info.worker, worker
            # An id is a digest of the file's name, against which a guessed host could be tried.
            renamed = msgspec.structs.replace(
                info, id=f"{role}-{number}", run=run, job=None, worker=worker, files=files
            )
            self._shown.append(msgspec.structs.replace(each, info=renamed))

    def hosts(self) -> Iterator[str]:
        for each in self.listed():
            worker = each.info.worker.partition(" (rank ")[0]
            if _is_from_handler(each.info) and (found := _HOST_AND_PID.fullmatch(worker)):
                yield found[1]
            with suppress(MultiprofError, OSError):  # Reading the profile will report the cause.
                head = read_head(stored_file(each.files.states[0]))
                yield from (name.decode() for name in _HOST_IN_HEADER.findall(head))


def _is_from_handler(info: ProfileInfo) -> bool:
    return ".pt.trace.json" in info.files[0]


def _worker_names(infos: Sequence[ProfileInfo]) -> dict[tuple[str, str], str]:
    """By run and worker."""
    ranks = {(i.run, i.worker): None if i.is_snapshot else i.rank for i in infos}
    plain = {key: key[1] for key in ranks if _PLAIN_WORKER.fullmatch(key[1])}
    if len(set(plain.values())) == len(ranks):
        return plain
    uses = Counter(ranks.values())
    return {
        worker: f"rank{rank}" if rank is not None and uses[rank] == 1 else f"worker{number}"
        for number, (worker, rank) in enumerate(ranks.items())
    }


def _file_name(old: str, worker: str, span: int, place: int) -> str:
    extension = found[0] if (found := _EXTENSION.search(old)) else ""
    return f"{worker}{f'.span{span}' * (span > 1)}{f'.part{place + 1}' * (place > 0)}{extension}"


def anonymise(runs: Sequence[ReportRun], common_text: str) -> Scrubber:
    """Renames the candidate and any baseline, and returns the scrubber for their answers.

    A host called `gpu` or `host` must not change those words. So one whose name is a word of
    `common_text`, which every report holds anyway, is replaced only in file and worker names.
    """
    common = set(re.findall(r"[a-z_][a-z0-9_]*", common_text.lower()))
    placeholders: dict[str, str] = {}
    hosts = [*(host for run in runs for host in run.hosts()), socket.gethostname()]
    for number, host in enumerate(dict.fromkeys(hosts), 1):
        for name in (host, host.partition(".")[0]):
            if len(name) > 2 and not name.isdigit() and name.lower() not in common:
                placeholders.setdefault(name, f"host{number}")
    of_hosts = Scrubber(dict(placeholders))
    names = [run.run_name(of_hosts) for run in runs]
    roles = ["profile", "baseline"]
    if len(set(names)) < len(names):
        names = [f"{names[0]} (candidate)", f"{names[1]} (baseline)"]
    for run, name, role in zip(runs, names, roles, strict=False):
        for old, new in run.rename(name, role, of_hosts):
            if old.lower() not in common:
                placeholders.setdefault(old, new)
    return Scrubber(placeholders)
