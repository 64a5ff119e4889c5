"""The entry point of the `multiprof` command."""

import gc
import os
import sys


def _prepare_process() -> None:
    # We multiply no matrices, and OpenBLAS's idle threads would spin on the reader's cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and little garbage.
    gc.set_threshold(100_000)
    # From deeper in the stack, this makes Python map and unmap memory for frames a thousand times.
    import numpy  # noqa: F401

    from tensorboard_multiprof.common.tuning import tune_own_process

    tune_own_process()


def main() -> int:
    # In the current folder or on PYTHONPATH, the user's random.py would pass for Python's.
    if __name__ == "__main__" and sys.path[0] == os.getcwd():
        del sys.path[0]
    library = os.path.dirname(os.__file__)
    sys.path[:0] = [library, os.path.join(library, "lib-dynload")]

    is_ours = sys.argv[1:2] != ["run"]  # The user's job must find everything as it was.
    if is_ours:
        _prepare_process()

    from tensorboard_multiprof import cli

    status = cli.main()
    if is_ours:
        gc.freeze()  # Python would search every object for garbage once more before it exits.
    return status


if __name__ == "__main__":
    sys.exit(main())
