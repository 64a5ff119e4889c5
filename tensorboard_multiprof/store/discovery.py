"""Finding the profiles under some paths, by content, opening only what has changed."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import msgspec

from tensorboard_multiprof import readers
from tensorboard_multiprof.errors import MultiprofError, UnrecognisedError
from tensorboard_multiprof.model import Notice
from tensorboard_multiprof.readers.installed import Plugin, installed_plugins
from tensorboard_multiprof.store.cache.cache import METADATA_PREFIX, Cache
from tensorboard_multiprof.store.digests import build_digest, digest
from tensorboard_multiprof.store.files.base import FileState, Folder
from tensorboard_multiprof.store.files.buckets import disk_path, is_url, without_secret
from tensorboard_multiprof.store.files.profile_files import (
    reraise_request_errors,
    stored_file,
    walk,
)
from tensorboard_multiprof.store.jobs import with_jobs
from tensorboard_multiprof.store.naming import ListedProfile, Recognition, list_folder, natural_key
from tensorboard_multiprof.store.problems import (
    TRANSIENT_CODES,
    as_error,
    as_notice,
    escape_surrogates,
    explain,
)
from tensorboard_multiprof.store.spoiled import keep_listed

# TensorBoard's event files would be opened at every scan, and partial files get renamed soon.
_STILL_GROWING = re.compile(r"events\.out\.tfevents\.|\..*\.(tmp|part)$")
_BATCH_FILES = 100
_SHOWN_WARNINGS = 20
_SHOWN_PLUGIN_WARNINGS = 5
_SHOWN_SKIPPED = 3
_REQUESTS_AT_ONCE = 16

T = TypeVar("T")
U = TypeVar("U")


class Root(msgspec.Struct, frozen=True):
    """A logdir or a single file."""

    path: str
    name: str | None = None
    """The prefix of its runs' names."""

    @property
    def location(self) -> str:
        if is_url(self.path):
            return without_secret(self.path).rstrip("/")
        return disk_path(self.path)


class Listing(msgspec.Struct):
    profiles: list[ListedProfile] = []
    warnings: list[Notice] = []
    root_problems: list[Notice] = []
    """One for each root that is missing, or is a file but no profile."""
    has_files: bool = False
    """Of any kind, other than hidden ones."""
    skipped: list[str] = []
    """What the files are that were recognised, but are listed only when named."""
    plugin_warnings: dict[Notice, None] = {}
    """Each once. A finished listing has the first few among its `warnings`."""


def map_requests(function: Callable[[T], U], items: Sequence[T], *, is_remote: bool) -> list[U]:
    """`map`, in threads where each call mostly waits for a remote store."""
    if not is_remote:
        return list(map(function, items))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as threads:
        return list(threads.map(function, items))


def recognise_files(
    files: Sequence[FileState], installed: list[Plugin] | None = None
) -> list[Recognition]:
    installed = installed_plugins() if installed is None else installed
    keys = [plugin.key for plugin in installed]
    plugins = readers.import_plugins(installed) if installed else None

    def recognise(file: FileState) -> Recognition:
        found = Recognition(file, plugins=keys)
        try:
            opened = stored_file(file)
            with reraise_request_errors([opened]):
                if plugins:
                    found.pieces, found.warnings = readers.recognise_with(plugins, opened)
                else:
                    found.pieces = readers.recognise(opened)
            msgspec.json.encode(found)  # Text that JSON cannot hold must cost only this file.
        except Exception as error:
            return Recognition(file, problem=as_notice(explain(error, file.name)))
        return found

    recognitions = map_requests(recognise, files, is_remote=any(is_url(f.location) for f in files))
    if plugins and recognitions:
        # A broken plug-in is reported even where no file is offered to it.
        recognitions[0].warnings = recognitions[0].warnings or plugins.warnings
    return recognitions


class Scanner:
    """Remembers what each file holds, between scans and, through the cache, between processes."""

    def __init__(
        self,
        roots: Sequence[Root],
        cache: Cache,
        recognise: Callable[[Sequence[FileState]], list[Recognition]] | None = None,
    ) -> None:
        self._roots = _named(roots)
        self._cache = cache
        self._recognise = recognise or (lambda files: recognise_files(files, self._installed))
        self._known: dict[bytes, Recognition] | None = None
        self._folders: dict[tuple[str, ...], tuple[list[Recognition], list[ListedProfile]]] = {}
        self._installed: list[Plugin] = []
        self._plugins: list[str] = []

    def scan(self, on_partial: Callable[[Listing], None] | None = None) -> Listing:
        """`on_partial` is given what has been found so far, now and then."""
        self._installed = installed_plugins()
        plugins = [plugin.key for plugin in self._installed]
        locations = [os.fsencode(root.location) for root in self._roots]
        key = METADATA_PREFIX + digest(build_digest(), plugins, locations)
        if self._known is None or plugins != self._plugins:
            remembered = self._cache.load(key, "listing", list[Recognition]) or []
            self._known, self._plugins = {each.file.location: each for each in remembered}, plugins
        before, known = self._known, {}
        earlier_folders, self._folders = self._folders, {}
        listing = Listing()
        for root in self._roots:
            try:
                for batch in _batches(walk(root.path), before):
                    known.update(self._identify(batch, before))
                    for folder in batch:
                        self._add(listing, root, folder, known, earlier_folders)
                    if on_partial:
                        on_partial(_finished(listing))
            except MultiprofError as error:
                listing.root_problems.append(as_notice(error))
        if listing.root_problems:
            # An outage must not make the next scan, here or at a teammate's, open every file.
            known = {**before, **known}
        self._known = known
        if known != before:
            # Failures are not saved, since another process may be able to read those files.
            sound = [each for each in known.values() if not (each.problem or each.warnings)]
            # A worker may have seen other plug-ins, if one was installed meanwhile.
            self._cache.save(key, "listing", [each for each in sound if each.plugins == plugins])
        return _finished(listing)

    def _identify(
        self, batch: Sequence[Folder], before: dict[bytes, Recognition]
    ) -> dict[bytes, Recognition]:
        files = [file for folder in batch for file in _candidates(folder)]
        known = {f.location: before[f.location] for f in files if _is_known(f, before)}
        unknown = [file for file in files if file.location not in known]
        recognised = [Recognition(file, plugins=self._plugins) for file in unknown if not file.size]
        filled = [file for file in unknown if file.size]
        for start in range(0, len(filled), _BATCH_FILES):
            recognised += self._recognise(filled[start : start + _BATCH_FILES])
        if not any(folder.is_single_file for folder in batch):
            recognised = [keep_listed(each, before.get(each.file.location)) for each in recognised]
        return known | {each.file.location: each for each in recognised}

    def _add(
        self,
        listing: Listing,
        root: Root,
        folder: Folder,
        known: dict[bytes, Recognition],
        earlier: dict[tuple[str, ...], tuple[list[Recognition], list[ListedProfile]]],
    ) -> None:
        parts = (root.name, *folder.parts) if root.name else folder.parts
        listing.has_files |= any(not file.name.startswith(".") for file in folder.files)
        if folder.problem:
            name = "/".join(parts) or escape_surrogates(root.path)
            listing.warnings.append(Notice("unreadable", f"{name}: {folder.problem}"))
        held = []
        for each in (known[file.location] for file in _candidates(folder)):
            listing.plugin_warnings.update(dict.fromkeys(each.warnings))
            if each.problem and each.problem.code == "unreadable":
                # Nothing says that it is a profile, so it gets no row.
                if folder.is_single_file:
                    raise as_error(each.problem)
                message = "/".join((*parts, each.problem.message))
                listing.warnings.append(msgspec.structs.replace(each.problem, message=message))
            elif each.pieces and each.pieces[0].skipped_as and not folder.is_single_file:
                name = "/".join((*parts, each.file.name))
                listing.skipped.append(f"{name} is {each.pieces[0].skipped_as}")
            elif each.pieces or each.problem:
                held.append(each)
        if not held and folder.is_single_file:
            cause = "is not a profile of a known format" if folder.files[0].size else "is empty"
            cause += "".join(f". {warning.message}" for warning in listing.plugin_warnings)
            raise UnrecognisedError(f"{escape_surrogates(root.path)}: the file {cause}")
        if held:
            is_same = parts in earlier and earlier[parts][0] == held
            self._folders[parts] = earlier[parts] if is_same else (held, list_folder(parts, held))
            listing.profiles += self._folders[parts][1]


def _candidates(folder: Folder) -> list[FileState]:
    return [f for f in folder.files if folder.is_single_file or not _STILL_GROWING.match(f.name)]


def _is_known(file: FileState, known: dict[bytes, Recognition]) -> bool:
    earlier = known.get(file.location)
    if earlier is None or earlier.file != file:
        return False
    return earlier.problem is None or earlier.problem.code not in TRANSIENT_CODES


def _batches(folders: Iterator[Folder], known: dict[bytes, Recognition]) -> Iterator[list[Folder]]:
    batch, unknown = [], 0
    for folder in folders:
        batch.append(folder)
        unknown += sum(not _is_known(file, known) for file in _candidates(folder))
        if unknown >= _BATCH_FILES:
            yield batch
            batch, unknown = [], 0
    yield batch


def _finished(listing: Listing) -> Listing:
    order = {run: natural_key(run) for run in {each.info.run for each in listing.profiles}}
    profiles = sorted(with_jobs(listing.profiles), key=lambda each: order[each.info.run])
    warnings = listing.warnings[:_SHOWN_WARNINGS]
    if more := len(listing.warnings) - len(warnings):
        warnings.append(Notice("unreadable", f"{more:,} more files or folders cannot be read"))
    warnings += islice(listing.plugin_warnings, _SHOWN_PLUGIN_WARNINGS)
    if (more := len(listing.plugin_warnings) - _SHOWN_PLUGIN_WARNINGS) > 0:
        warnings.append(Notice("plugin-failed", f"Plug-ins failed in {more:,} more cases"))
    if not profiles:
        warnings += [Notice("unrecognised", each) for each in listing.skipped[:_SHOWN_SKIPPED]]
    problems, skipped = list(listing.root_problems), list(listing.skipped)
    return Listing(profiles, warnings, problems, listing.has_files, skipped)


def _named(roots: Sequence[Root]) -> list[Root]:
    """Among several roots each needs a name of its own, to keep runs and ids apart."""
    if len(roots) == 1:
        return list(roots)
    uses: Counter[str] = Counter()
    named = []
    for root in roots:
        name = escape_surrogates(root.name or os.path.basename(root.location) or "root")
        uses[name] += 1
        named.append(Root(root.path, name if uses[name] == 1 else f"{name} ({uses[name]})"))
    return named
