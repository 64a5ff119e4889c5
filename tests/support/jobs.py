"""Real scripts, run with and without `multiprof run`."""

import subprocess
import sys
import textwrap

from tests.support.command import result_of

RUN = [sys.executable, "-m", "tensorboard_multiprof", "run"]


def execute(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def run(logdir, *arguments, **options):
    return execute(*RUN, "--logdir", logdir, *arguments, **options)


def write_script(folder, *parts):
    path = folder / "job.py"
    path.write_text("\n".join(map(textwrap.dedent, parts)))
    return path


def step_numbers(logdir):
    return [int(step["name"].split("#")[1]) for step in result_of("overview", logdir)["steps"]]


def notes(logdir):
    return " ".join(warning["message"] for warning in result_of("overview", logdir)["warnings"])


def calls(logdir, view="operators"):
    return {row["name"]: row["calls"] for row in result_of(view, logdir)["rows"]}
