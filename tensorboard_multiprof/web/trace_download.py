"""The trace as a file, streamed from a process of its own that ends when the client goes away."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import quote

import msgspec
from werkzeug import Request, Response

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.common.units import clip
from tensorboard_multiprof.engine.process import ChildProcess, enter_child
from tensorboard_multiprof.engine.runner import Runner
from tensorboard_multiprof.engine.service import Service
from tensorboard_multiprof.errors import UsageError, WorkerDiedError
from tensorboard_multiprof.export.chrome_trace import write_trace
from tensorboard_multiprof.model import Notice, ProfileInfo
from tensorboard_multiprof.store.cache.cache import Cache
from tensorboard_multiprof.store.files.buckets import without_secret
from tensorboard_multiprof.store.files.profile_files import ProfileFiles
from tensorboard_multiprof.store.naming import ListedProfile
from tensorboard_multiprof.store.problems import as_error, as_notice, explain

_BLOCK_BYTES = 1 << 18
_SCAN_SECONDS = 60


class _TraceJob(msgspec.Struct):
    files: ProfileFiles
    cache_location: bytes
    gzip: bool


class _Writer(ChildProcess):
    """Runs this module, which takes the job on standard input."""

    def __init__(self, job: _TraceJob) -> None:
        super().__init__(__name__)
        self._name = job.files.name
        assert self._process.stdin
        # If it has died already, `read` tells why.
        with suppress(OSError), self._process.stdin as request:
            request.write(msgspec.json.encode(job))

    def read(self) -> bytes:
        """Empty at the end. Raises MultiprofError if the trace is not whole."""
        assert self._process.stdout
        block: bytes = self._process.stdout.read(_BLOCK_BYTES)
        if len(block) == _BLOCK_BYTES or not self._process.wait():
            return block
        with suppress(msgspec.MsgspecError):
            raise as_error(msgspec.json.decode(self.last_error_line(), type=Notice))
        raise WorkerDiedError(f"{self._name}: the process writing it {self.cause_of_death()}")

    def blocks(self, block: bytes) -> Iterator[bytes]:
        try:
            while block:
                yield block
                block = self.read()
        finally:
            self.close()


def _asked_profile(service: Service, request: Request) -> ListedProfile:
    """A browser's download cannot ask again, so this waits where a view would answer 202."""
    if unknown := [key for key in request.args if key != "profile"]:
        route = request.path.rpartition("/")[2]
        raise UsageError(f"{route} has no parameter {clip(unknown[0], 80)!r}; it takes profile")
    members = service.members(
        VIEWS["trace_outline"], request.args.get("profile"), None, _SCAN_SECONDS
    )
    if members is None:
        raise UsageError("The logdir is still being scanned; try again soon")
    return members[0].listed


def _file_name(info: ProfileInfo) -> str:
    names = f"{info.run}-{info.worker}" + (f"-span{info.span}" if info.span > 1 else "")
    return re.sub(r"[^\w.]+", "-", names).strip("-.") + ".trace.json"


def trace_command(service: Service, request: Request) -> Response:
    """The command that writes the same file on the server's machine."""
    listed = _asked_profile(service, request)
    path = without_secret(os.fsdecode(listed.files.states[0].location))
    source = [path]
    if len(listed.info.files) > 1:
        source = [os.path.dirname(path), f"--profile={listed.files.name}"]
    command = shlex.join(["multiprof", "trace", *source, "-o", f"{_file_name(listed.info)}.gz"])
    return Response(msgspec.json.encode({"command": command}), mimetype="application/json")


def trace_download(service: Service, request: Request) -> Response:
    listed, gzip = _asked_profile(service, request), bool(request.accept_encodings["gzip"])
    cache_location = os.fsencode(service.cache_location)
    writer = _Writer(_TraceJob(listed.files, cache_location, gzip))
    try:
        response = Response(writer.blocks(writer.read()), mimetype="application/json")
    except BaseException:
        writer.close()
        raise
    response.call_on_close(writer.close)
    if gzip:
        response.content_encoding = "gzip"
    response.vary.add("Accept-Encoding")
    name = _file_name(listed.info)
    named = f"filename={name}" if name.isascii() else f"filename*=UTF-8''{quote(name)}"
    response.headers["Content-Disposition"] = f"attachment; {named}"
    return response


ROUTES = {"trace_file": trace_download, "trace_command": trace_command}


def _write() -> int:
    """A failure is reported as JSON in the last line of standard error."""
    enter_child()
    job = msgspec.json.decode(sys.stdin.buffer.read(), type=_TraceJob)
    out = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not get into the trace.
    try:
        profile = Runner(Cache(os.fsdecode(job.cache_location))).profile(job.files)
        write_trace(profile, job.files.name, out, gzip=job.gzip)
        out.flush()
    except Exception as error:
        notice = as_notice(explain(error, job.files.name))
        os.write(2, b"\n" + msgspec.json.encode(notice))
        return 1
    return 0


if __name__ == "__main__":
    # Without flushing, so that an early failure has written nothing and can get its own status.
    os._exit(_write())
