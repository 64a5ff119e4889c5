"""A synthetic format and views that wait, fail or die on request, for testing what runs them.

Run as a module, it is a worker that knows them. Every read is written to a journal.
"""

import json
import os
import signal
import time
from contextlib import closing, contextmanager
from pathlib import Path

import msgspec
import pytest

from tensorboard_multiprof import readers
from tensorboard_multiprof.analysis.core.view import CombinedView, Parameters, ProfileView, Result
from tensorboard_multiprof.engine import process
from tensorboard_multiprof.engine.pool import Pool
from tensorboard_multiprof.engine.service import Answer, Service
from tensorboard_multiprof.errors import MalformedError, UsageError
from tensorboard_multiprof.model import Notice, Profile, Summaries, TimeSummary
from tensorboard_multiprof.readers.base import Format, Piece
from tensorboard_multiprof.store.discovery import Root
from tests.support.tensorboard import wait_for

MAGIC = b"\0toy\0"
_hoard = []


def write(path, padding=0, **orders):
    """Orders: kernels, gate, on_read, on_recognise, warning, parts, and any field of Piece."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The name keeps files of equal orders from sharing one cache entry.
    path.write_bytes(
        MAGIC + json.dumps({"name": path.name, **orders}).encode() + b"\n" + b"." * padding
    )
    return path


def _orders(content):
    return json.loads(content.removeprefix(MAGIC).partition(b"\n")[0])


def _note(action, name):
    with open(os.environ["TOY_JOURNAL"], "a", encoding="utf-8") as journal:
        journal.write(json.dumps([action, name, os.getpid()]) + "\n")


def journal(action):
    """The names of the files that were recognised, read or analysed, in order."""
    return [name for name, _ in journal_with_processes(action)]


def journal_with_processes(action):
    lines = Path(os.environ["TOY_JOURNAL"]).read_text(encoding="utf-8").split("\n")[:-1]
    return [(name, pid) for kind, name, pid in map(json.loads, lines) if kind == action]


def _obey(order, name):
    if order == "die":
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    elif order == "exit":
        os.write(2, b"last words\n")
        os._exit(7)
    elif order == "refuse":
        raise MalformedError(f"{name}: refused")
    elif order == "misuse":
        raise UsageError("no such step")
    elif order == "crash":
        raise KeyError("oops")
    elif order == "print":
        print("chatter", flush=True)
    elif order == "hoard":
        _hoard.append(b"x" * (130 << 20))


def _recognise(file, head):
    if not head.startswith(MAGIC):
        return []
    _note("recognise", file.name)
    orders = _orders(head) if b"\n" in head else {}
    _obey(orders.get("on_recognise"), file.name)
    fields = {key: value for key, value in orders.items() if key in Piece.__struct_fields__}
    parts = range(orders.get("parts", 1))
    return [Piece(format="toy", file_name=file.name, part=part, **fields) for part in parts]


def _read(inputs, context):
    file = inputs[0][0]
    with file.open() as stream:
        content = stream.read()
    orders = _orders(content)
    _note("read", file.name)
    while "gate" in orders and not os.path.exists(orders["gate"]):
        context.progress(0.5)
        time.sleep(0.02)
    _obey(orders.get("on_read"), file.name)
    kernels = orders.get("kernels", [[file.name, content.partition(b"\n")[2].count(b".")]])
    return Profile(
        "toy",
        summaries=Summaries(kernels=[TimeSummary(name=n, total_ns=t) for n, t in kernels]),
        warnings=[Notice("repaired", f"{file.name}: mended")] if "warning" in orders else [],
    )


FORMATS = (Format("toy", "toy", _recognise, _read),)


class Orders(Parameters, frozen=True, kw_only=True):
    scale: int = 1
    on_analyse: str | None = None


class Row(msgspec.Struct):
    name: str
    total_ns: int | None
    calls: int | None = None


class Rows(Result, kw_only=True):
    rows: list[Row]


class Parts(Result, kw_only=True):
    parts: list[dict]


def _rows(profile, orders):
    kernels = profile.summaries.kernels
    _note("analyse", kernels[0].name if kernels else "")
    _obey(orders.on_analyse, "")
    rows = [Row(k.name, k.total_ns and k.total_ns * orders.scale) for k in kernels]
    return Rows(rows=rows, warnings=[Notice("excerpt", "from the view")])


def _parts(parts, orders):
    return Parts(
        parts=[
            {
                "file": part.info.files[0],
                "total_ns": part.value and part.value.rows[0].total_ns,
                "error": part.info.error,
                "chosen": part.chosen,
                "baseline": part.baseline,
            }
            for part in parts
        ]
    )


_SHARED = {"summary": "", "parameters": Orders}
ROWS = ProfileView(name="rows", function=_rows, result=Rows, **_SHARED)
VIEWS = {
    "rows": ROWS,
    "window": ProfileView(name="window", function=_rows, result=Rows, stored=False, **_SHARED),
    **{
        scope: CombinedView(
            name=scope, scope=scope, part=ROWS, function=_parts, result=Parts, **_SHARED
        )
        for scope in ("run", "pair", "logdir")
    },
}


@contextmanager
def installed(journal_folder):
    """In this process and in the workers that it starts."""
    path = journal_folder / "journal"
    path.touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOY_JOURNAL", str(path))
        patch.setattr(readers, "MODULES", [*readers.MODULES, __name__])
        patch.setattr(process, "WORKER_MODULE", __name__)
        yield


@contextmanager
def serving(logdir, readers=1, cache_dir=None, **pool_options):
    pool = Pool(readers, interactive=True, **pool_options)
    with closing(Service([Root(str(logdir))], cache_dir, pool)) as service:
        yield service


def listed(service):
    """The profiles by their first file, after a full scan."""
    found = service.profiles(refresh=True, timeout=120)
    assert not found.scanning
    return {info.files[0]: info for info in found.rows}


def answer(service, view, profile_id, baseline=None, **orders):
    def ready():
        reply = service.ask(VIEWS[view], Orders(**orders), profile_id, baseline, timeout=1)
        return reply if isinstance(reply, Answer) else None

    return json.loads(wait_for(ready, view).text)


if __name__ == "__main__":
    from tensorboard_multiprof.engine import worker

    readers.MODULES.append(__name__)
    worker.serve(VIEWS)
