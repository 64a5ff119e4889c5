"""Which part of the job is recorded.

Until the chosen steps come, nobody knows whether they will. So the beginning of the job is recorded
too, for a bounded time, and that is what is kept if they do not.
"""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable

from tensorboard_multiprof.common.units import counted, format_number
from tensorboard_multiprof.record.job.capture import Capture
from tensorboard_multiprof.record.options import RecordingOptions

# A step that lasts this many times as long as any before it is taken for the end of training.
_STALL_FACTOR = 5
RAN_ON_NOTE = "The job ran on after the recording. --max-seconds records for longer."


class Schedule:
    def __init__(self, options: RecordingOptions, before_stop: Callable[[], None]) -> None:
        self.steps = 0
        self.is_over = False
        self.current: Capture | None = None
        """The capture that holds torch's profiler."""
        self._options = options
        self._before_stop = before_stop
        self._first_active = options.wait + options.warmup
        self._beginning: Capture | None = None
        self._beginning_label = "its beginning"
        self._of_steps: Capture | None = None
        self._counts: Counter[object] = Counter()
        self._calls = 0
        self._calls_per_step: set[int] = set()
        self._last_step = time.monotonic()
        self._longest_step = 0.0
        self._deadline = 0.0
        self.timed_out: Capture | None = None

    @property
    def recording(self) -> Capture | None:
        return self.current if self.current is not None and self.current.is_recording else None

    @property
    def deadline(self) -> float:
        return self._deadline if self.recording else math.inf

    def record_beginning(self, since: str, *, stacks: bool) -> None:
        """Start to record, or extend what is being recorded. `since` names this moment."""
        if self.steps:
            return
        if self.current is None or self.current.has_stacks != stacks:
            self.stop()
            self._beginning = self.current = Capture(self._options, stacks=stacks)
            self._beginning_label = since
            self.current.start()
            if self._first_active == 0 and stacks == self._options.stacks:
                self.current.begin_step(0)
        self._deadline = time.monotonic() + self._options.max_seconds

    def step(self, source: object) -> None:
        """Of several sources, the one that steps most often sets the pace."""
        # One that starts late or has paused catches up at once, and so can take over.
        self._counts[source] = max(self._counts[source] + 1, self.steps)
        self._calls += 1
        if self._counts[source] <= self.steps:
            return
        calls, self._calls = self._calls, 0
        self.steps += 1
        self._longest_step = max(self._longest_step, time.monotonic() - self._last_step)
        if self.current is not None and self.current.is_recording:
            self.current.end_step()
            if self.current.whole_steps:
                self._calls_per_step.add(calls)
                self._of_steps, self._beginning = self.current, None
        if self._of_steps is None and self.steps >= self._options.wait:
            self.stop()
            self._of_steps = self.current = Capture(self._options, stacks=self._options.stacks)
        if self._of_steps is not None and self._of_steps.whole_steps >= self._options.active:
            self.stop()
            self.is_over = True
        elif self._of_steps is not None and self.steps >= self._first_active:
            if not self._of_steps.is_recording:
                self._of_steps.start()
            self._of_steps.begin_step(self.steps)
            allowed = max(self._options.max_seconds, _STALL_FACTOR * self._longest_step)
            self._deadline = time.monotonic() + allowed
        self._last_step = time.monotonic()

    def stop_if_overdue(self) -> None:
        capture = self.recording
        if capture is None or time.monotonic() < self._deadline:
            return
        self.stop()
        self.timed_out = capture
        if capture is self._of_steps and capture.whole_steps:
            self.is_over = True
        elif capture is self._of_steps:
            # Steps may yet go on, as after a long validation.
            if self._beginning is None:
                self._beginning, self._beginning_label = capture, f"step {self.steps}"
            self._of_steps = None

    def stop(self) -> None:
        if self.current is not None:
            self._before_stop()
            self.current.stop()
            self.current = None

    def _notes_on_steps(self, of_steps: Capture) -> list[str]:
        notes, active, calls = [], self._options.active, self._calls_per_step
        if of_steps.whole_steps < active:
            cause = "the next took too long" if of_steps is self.timed_out else "the job ended"
            notes.append(f"Recorded {of_steps.whole_steps} of {active} steps, then {cause}.")
        if len(calls) > 1:
            notes.append(
                f"The steps are not alike: they hold from {min(calls)} to {max(calls)} calls of "
                "step(), as the optimizers do not keep the same pace."
            )
        return notes

    def outcome(self) -> tuple[Capture | None, list[str]]:
        """What to keep, and how that falls short of what was asked for."""
        of_steps, options = self._of_steps, self._options
        if of_steps is not None and of_steps.whole_steps:
            return of_steps, self._notes_on_steps(of_steps)
        kept = self._beginning or (of_steps if of_steps and of_steps.started is not None else None)
        if kept is None:
            return None, []
        cause = (
            f"The job took only {counted(self.steps, 'step')}"
            if self.steps
            else "No optimizer step was seen on the recording thread"
        )
        since = self._beginning_label if kept is self._beginning else f"step {self._first_active}"
        extent = f"{format_number(kept.seconds)} s from {since}, with any set-up and warm-up"
        notes = [f"{cause}, so the profile holds {extent}."]
        if kept is self.timed_out:
            notes.append(RAN_ON_NOTE)
        if options.stacks and not kept.has_stacks:
            notes.append("Stacks begin once a loader or a module is seen at work, and none was.")
        return kept, notes
