"""Runs a script as Python itself would, in the real `__main__`, and records it.

Workers that are spawned look their dataset's class up in `__main__`, and import the script again by
that module's `__file__` or `__spec__`. torch is not imported until the script imports it.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib.machinery
import importlib.util
import io
import json
import os
import runpy
import sys
import threading
import zipfile
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, TracebackType
from typing import TYPE_CHECKING, Any

from tensorboard_multiprof.record.imports import forget_shadowed, standard_modules
from tensorboard_multiprof.record.job.function_times import FunctionTimer
from tensorboard_multiprof.record.messages import print_verdict, say, use_original_stderr
from tensorboard_multiprof.record.options import RecordingOptions
from tensorboard_multiprof.record.patches import Patches

if TYPE_CHECKING:
    from tensorboard_multiprof.record.job.session import Session

_IMPORTED_ON_THREAD = (
    "torch was first imported on another thread, so nothing is recorded. Import it at the top of "
    "the script, or use `tensorboard_multiprof.recording` on that thread."
)


class _AroundTorchImport:
    """An entry of `sys.meta_path` that calls back before and after the job imports torch."""

    def __init__(self, before: Callable[[], None], after: Callable[[], None]) -> None:
        self._before, self._after = before, after
        self._is_searching = False

    def find_spec(self, name: str, *_: Any) -> importlib.machinery.ModuleSpec | None:
        if name != "torch" or self._is_searching:
            return None
        self._is_searching = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_searching = False
        if spec is None or spec.loader is None:
            return spec
        loader: Any = spec.loader

        def exec_module(module: ModuleType) -> None:
            del loader.exec_module
            self._before()
            loader.exec_module(module)
            sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not self]
            self._after()

        loader.exec_module = exec_module
        return spec


class _Job:
    def __init__(self, options: RecordingOptions, logdir: Path, name: str) -> None:
        self._options, self._logdir, self._name = options, logdir, name
        self._process = os.getpid()
        self._session: Session | None = None
        self._without_torch = FunctionTimer()
        self._path: Path | None = None
        self._patches = Patches()
        self._is_finished = False

    def start(self) -> None:
        # Registered first, it runs after whatever the script leaves to do at exit.
        atexit.register(self._print_verdict)
        if "torch" in sys.modules:
            self._attach()
            return
        sys.meta_path.insert(0, _AroundTorchImport(self._without_torch.stop, self._attach))
        self._patches.before_abrupt_exit(self.finish)
        if self._options.python:
            self._without_torch.start()

    def _attach(self) -> None:
        if os.getpid() != self._process or self._is_finished:
            return
        self._patches.undo()
        if threading.current_thread() is not threading.main_thread():
            say(_IMPORTED_ON_THREAD)
            return
        try:
            with standard_modules():
                from tensorboard_multiprof.record.job.session import Session

            self._session = Session(self._options, self._logdir, self._name)
        except Exception as error:
            say(f"this release of torch cannot be recorded, and the job goes on: {error!r}")
            return
        self._session.start(at_import=True)

    def finish(self) -> None:
        self._is_finished = True
        self._without_torch.stop()
        self._patches.undo()
        if os.getpid() != self._process:
            return
        if self._session is not None:
            self._session.finish()
            self._path = self._session.path
        # Without a `__file__` the module was not found, and Python is about to say so.
        elif "torch" not in sys.modules and hasattr(sys.modules["__main__"], "__file__"):
            try:
                with standard_modules():
                    self._path = self._without_torch.save(self._logdir, self._name)
            except OSError as error:
                say(f"the profile could not be saved: {error}")
            say("the script did not import torch, so there is no trace.")
            for note in self._without_torch.notes:
                say(note)
            if self._path is not None:
                say(f"saved {self._path}")

    def _print_verdict(self) -> None:
        if self._path is not None and os.getpid() == self._process:
            with contextlib.suppress(KeyboardInterrupt):
                print_verdict(self._path)


def _put_on_path(folder: str) -> None:
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path.insert(0, folder)


def _prepare(target: str, is_module: bool) -> Callable[[], object]:
    """Sets up the path and `__main__` as the interpreter does, and gives what runs the script."""
    run_module = runpy._run_module_as_main  # type: ignore[attr-defined]
    # Not tidied: scripts count the parts of `__file__`, and `link/..` is not the current folder.
    path = os.getcwd() if target == os.curdir else os.path.join(os.getcwd(), target)
    if sys.platform == "win32":
        path = os.path.abspath(path)
    if is_module:
        _put_on_path(os.getcwd())
        sys.argv[0] = "-m"
        return lambda: run_module(target)
    if os.path.isdir(path) or (os.path.isfile(path) and zipfile.is_zipfile(path)):
        sys.path.insert(0, path)
        return lambda: run_module("__main__", alter_argv=False)
    _put_on_path(os.path.dirname(os.path.realpath(path)))
    try:
        with io.open_code(path) as file:
            source = file.read()
    except OSError as error:
        say(f"{target}: {error.strerror}")
        sys.exit(2)
    loader: importlib.machinery.SourceFileLoader | importlib.machinery.SourcelessFileLoader
    if path.endswith(".pyc") or source[:2] == importlib.util.MAGIC_NUMBER[:2]:
        loader = importlib.machinery.SourcelessFileLoader("__main__", path)
        code: Any = loader.get_code("__main__")
    else:
        loader = importlib.machinery.SourceFileLoader("__main__", path)
        code = compile(source, path, "exec", dont_inherit=True)
    names = vars(sys.modules["__main__"])
    names.update(__file__=path, __cached__=None, __loader__=loader)
    return lambda: exec(code, names)


def _hide_our_frames() -> None:
    """Leave the launcher out of the traceback that is about to be printed."""
    show = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, frames: TracebackType | None) -> None:
        while frames and frames.tb_frame.f_code.co_filename in ("<string>", __file__):
            frames = frames.tb_next
        show(kind, error.with_traceback(frames), frames)

    sys.excepthook = hook


def main(preloaded: set[str]) -> None:
    use_original_stderr()
    request = json.loads(sys.argv[1])
    del sys.argv[:2]
    target, is_module = sys.argv[0], request["is_module"]
    name = target if is_module else Path(target).absolute().stem
    job = _Job(RecordingOptions(**request["options"]), Path(request["logdir"]), name)
    try:
        run = _prepare(target, is_module)
        forget_shadowed(keep=preloaded)
        job.start()
        try:
            run()
        finally:
            job.finish()
    except BaseException:
        _hide_our_frames()
        raise
