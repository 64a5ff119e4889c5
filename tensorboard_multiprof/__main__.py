"""The entry point of the `multiprof` command."""

import os
import sys


def main() -> int:
    # In the current folder or on PYTHONPATH, the user's random.py would pass for Python's.
    if __name__ == "__main__" and sys.path[0] == os.getcwd():
        del sys.path[0]
    library = os.path.dirname(os.__file__)
    sys.path[:0] = [library, os.path.join(library, "lib-dynload")]

    from tensorboard_multiprof import cli

    return cli.main()


if __name__ == "__main__":
    sys.exit(main())
