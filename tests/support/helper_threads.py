"""The threads of `WorkingAhead`, which `threading.enumerate` does not list."""

import sys
import time
import traceback

from tensorboard_multiprof.common.working_ahead import WorkingAhead


def helper_count():
    stacks = map(traceback.walk_stack, sys._current_frames().values())
    return sum(frame.f_code is WorkingAhead._help.__code__ for s in stacks for frame, _ in s)


def soon(condition):
    """A helper has done its work when it is closed, but takes a moment longer to leave."""
    deadline = time.monotonic() + 30
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.001)
    return condition()


def no_helper_is_left():
    return soon(lambda: not helper_count())
