"""Calls the recorder back on the main thread when a deadline passes or SIGTERM arrives.

Only the thread that started torch's profiler can stop it, and a loop of bare operators passes none
of our hooks. So a thread waits, and has Python run a signal handler between two of the job's lines.
"""

from __future__ import annotations

import _thread
import contextlib
import faulthandler
import math
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from tensorboard_multiprof.record.interruptions import ALARM_SIGNAL
from tensorboard_multiprof.record.patches import Patches

POLL_SECONDS = 0.05
# After SIGTERM. Slurm, Kubernetes and torchrun allow 30 s before they kill.
_SECONDS_TO_BEGIN_SAVING = 5
_SECONDS_TO_SAVE = 25
_NOT_SAVED = b"multiprof: nothing was saved, as SIGTERM came while the job could not be paused.\n"


class Watchdog:
    catching_sigterm: Watchdog | None = None

    def __init__(self, on_alarm: Callable[[int, object], None]) -> None:
        self.deadline = math.inf
        """By `time.monotonic`. From then on `on_alarm` is called again and again."""
        self.got_sigterm = False
        self.is_saving = False
        self._on_alarm = on_alarm
        self._patches = Patches()
        self._writer: socket.socket | None = None

    def start(self) -> None:
        is_main = threading.current_thread() is threading.main_thread()
        if not is_main or signal.getsignal(ALARM_SIGNAL) != signal.SIG_DFL:
            return
        signal.signal(ALARM_SIGNAL, self._on_alarm)
        reader, self._writer = socket.socketpair()
        reader.settimeout(POLL_SECONDS)
        self._writer.setblocking(False)
        started = threading.Lock()
        started.acquire()
        # Not a threading.Thread, which the job would find among its own.
        _thread.start_new_thread(self._watch, (reader, started.release))
        started.acquire()
        if hasattr(faulthandler, "register") and not _job_handles_sigterm():
            # A Python handler would pass for the job's own, and never run if the job hangs in C.
            # faulthandler's is unseen by `signal`, gives way to the job's, and writes at once.
            # What it writes is a traceback, and reading those of other running threads can crash.
            descriptor = self._writer.fileno()
            self._catch = partial(
                faulthandler.register, signal.SIGTERM, descriptor, all_threads=False
            )
            self._catch()
            self._patches.around(faulthandler, "register", self._jobs_faulthandler)
            self._patches.around(signal, "signal", self._jobs_signal)
            self._patches.around(os, "kill", self._jobs_kill)
            Watchdog.catching_sigterm = self

    def stop(self) -> None:
        """If SIGTERM has come, the process now ends by it."""
        self.deadline = math.inf
        self._release_sigterm()
        if self.got_sigterm:
            os.kill(os.getpid(), signal.SIGTERM)
        if self._writer is not None:
            self._writer.close()
        if self._owns_alarm():
            signal.signal(ALARM_SIGNAL, signal.SIG_DFL)

    def wake(self) -> None:
        """Have `on_alarm` called now. A real signal also ends a sleep or a wait for a lock."""
        main_thread = threading.main_thread().ident
        if main_thread and self._owns_alarm() and hasattr(signal, "pthread_kill"):
            signal.pthread_kill(main_thread, ALARM_SIGNAL)

    def _owns_alarm(self) -> bool:
        return signal.getsignal(ALARM_SIGNAL) is self._on_alarm

    def _jobs_faulthandler(
        self, register: Callable[..., None], signum: int, *rest: Any, **more: Any
    ) -> None:
        if signum == signal.SIGTERM:
            self._release_sigterm()
        register(signum, *rest, **more)

    def _jobs_signal(self, set_handler: Callable[..., Any], signalnum: int, handler: Any) -> Any:
        """A job that has had a handler and goes back to the default has none again."""
        previous = set_handler(signalnum, handler)
        is_default = signalnum == signal.SIGTERM and handler == signal.SIG_DFL
        if is_default and Watchdog.catching_sigterm is self:
            faulthandler.unregister(signal.SIGTERM)
            self._catch()
        return previous

    def _jobs_kill(self, kill: Callable[[int, int], None], pid: int, number: int) -> None:
        """A job that sends itself SIGTERM must not get to its next line."""
        kill(pid, number)
        if (pid, number) == (os.getpid(), signal.SIGTERM):
            while Watchdog.catching_sigterm is self and signal.getsignal(number) == signal.SIG_DFL:
                time.sleep(POLL_SECONDS)

    def _release_sigterm(self) -> None:
        if Watchdog.catching_sigterm is not self:
            return
        Watchdog.catching_sigterm = None
        self._patches.undo()
        faulthandler.unregister(signal.SIGTERM)
        # That resets SIGTERM to the default, so put back any handler that the job has set.
        if (handler := signal.getsignal(signal.SIGTERM)) not in (signal.SIG_DFL, None):
            with contextlib.suppress(ValueError):  # Not on the main thread.
                signal.signal(signal.SIGTERM, handler)

    def _watch(self, reader: socket.socket, announce_start: Callable[[], None]) -> None:
        # cProfile ignores calls through `partial`. From 3.12 on it would count them as the job's.
        receive, now = partial(reader.recv, 1), partial(time.monotonic)
        leave_stack_tracer = partial(sys.setprofile, None)
        with reader, contextlib.suppress(OSError):
            announce_start()
            while True:
                try:
                    if receive():
                        self._terminate()
                    return
                except TimeoutError:
                    leave_stack_tracer()
                    if now() >= self.deadline and self._owns_alarm():
                        _thread.interrupt_main(ALARM_SIGNAL)

    def _terminate(self) -> None:
        """Give the main thread a while to save and call `stop`, then end the process without it."""
        self.got_sigterm, began = True, time.monotonic()
        while self._owns_alarm():
            limit = _SECONDS_TO_SAVE if self.is_saving else _SECONDS_TO_BEGIN_SAVING
            if time.monotonic() > began + limit:
                # Not through sys.stderr, whose lock the job may hold.
                with contextlib.suppress(OSError):
                    os.write(2, _NOT_SAVED)
                break
            if not self.is_saving:
                self.wake()
            time.sleep(POLL_SECONDS)
        self._release_sigterm()
        os.kill(os.getpid(), signal.SIGTERM)


def _job_handles_sigterm() -> bool:
    with contextlib.suppress(OSError, IndexError):
        # Unlike Python, Linux also knows of handlers that were set from C.
        caught = Path("/proc/self/status").read_bytes().split(b"SigCgt:")[1].split()[0]
        if int(caught, 16) >> (signal.SIGTERM - 1) & 1:
            return True
    return signal.getsignal(signal.SIGTERM) != signal.SIG_DFL


# A forked child shares our socket, so a SIGTERM for it would end the parent. The signal is blocked
# until the child has dropped our handler.
_forking = threading.local()


def _before_fork() -> None:
    if Watchdog.catching_sigterm is not None:
        # Meanwhile it may go to a thread outside Python, which has no traceback of its own.
        Watchdog.catching_sigterm._catch(all_threads=True)
        _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])


def _after_fork(in_child: bool = False) -> None:
    if in_child and Watchdog.catching_sigterm is not None:
        Watchdog.catching_sigterm._release_sigterm()
    if Watchdog.catching_sigterm is not None:
        Watchdog.catching_sigterm._catch()
    if (mask := vars(_forking).pop("mask", None)) is not None:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=partial(_after_fork, True)
    )
