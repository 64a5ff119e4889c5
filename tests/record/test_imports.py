"""The job's files and the standard modules of the same names are never taken for each other."""

import os
import py_compile
import sys

import pytest

from tensorboard_multiprof.record.imports import standard_modules
from tests.support.jobs import execute, run, step_numbers, write_script

pytestmark = pytest.mark.slow

TRAIN = """
    import sys
    import torch

    def train():
        model = torch.nn.Linear(2, 2)
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for batch in torch.utils.data.DataLoader(torch.ones(8, 2)):
            model(batch).sum().backward()
            optimizer.step()
"""
INFER = "import sys, torch\ndef train(): torch.nn.Linear(2, 2)(torch.ones(2))"
NO_TORCH = "import sys\ndef train(): sorted([])"
OUR_LIBRARIES = {"msgspec", "isal", "cachetools", "rich"}


def shadow_all_that_the_job_does_not_import(folder, job):
    script = write_script(folder, job, "train()\nprint(*sys.modules)")
    imported = execute(sys.executable, script, check=True).stdout.split()
    # `python -m` has the job's folder on the path while it imports runpy and our package.
    start = "import runpy, sys, tensorboard_multiprof; print(*sys.modules)"
    imported += execute(sys.executable, "-c", start).stdout.split()
    # Those that the job tries and does not find, such as winreg, would be its own imports.
    tried = execute(sys.executable, "-X", "importtime", script).stderr.replace("|", " ").split()
    for name in (sys.stdlib_module_names | OUR_LIBRARIES) - {*imported, *tried}:
        (folder / f"{name}.py").write_text(f"open({str(folder / name)!r} + '.ran', 'w').close()")


@pytest.mark.parametrize("job", [TRAIN, INFER, NO_TORCH], ids=["train", "infer", "no-torch"])
def test_run_executes_no_file_that_the_job_does_not_import(tmp_path, job):
    shadow_all_that_the_job_does_not_import(tmp_path, job)
    done = run("logs", write_script(tmp_path, job, "train()"), cwd=tmp_path)
    assert [path.stem for path in tmp_path.glob("*.ran")] == []
    assert done.returncode == 0, done.stderr
    assert "See it all" in done.stderr
    assert "could not" not in done.stderr


def test_recording_executes_none_either_with_the_jobs_folder_on_pythonpath(tmp_path):
    shadow_all_that_the_job_does_not_import(tmp_path, TRAIN)
    for name in OUR_LIBRARIES:  # On PYTHONPATH, these are the user's choice of those libraries.
        (tmp_path / f"{name}.py").unlink(missing_ok=True)
    body = "from tensorboard_multiprof import recording\nwith recording('logs'): train()"
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    script = write_script(tmp_path, TRAIN, body)
    done = execute(sys.executable, script, cwd=tmp_path, env={**os.environ, "PYTHONPATH": path})
    assert [path.stem for path in tmp_path.glob("*.ran")] == []
    assert "A step takes" in done.stderr
    assert step_numbers(tmp_path / "logs") == [2, 3, 4, 5, 6]


def test_the_command_itself_ignores_the_jobs_files_on_pythonpath(tmp_path):
    for name in ("random", "signal", "json", "argparse"):
        (tmp_path / f"{name}.py").write_text("print('ran')")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]).rstrip(os.pathsep)
    script = write_script(tmp_path, "print('hello')")
    done = run("logs", script, cwd=tmp_path, env={**os.environ, "PYTHONPATH": path})
    assert (done.returncode, done.stdout) == (0, "hello\n"), done.stderr


def test_the_jobs_own_modules_win_over_those_that_we_imported(tmp_path):
    names = ["signal", "random", "json", "tempfile", "profile", "subprocess"]
    for name in names:
        (tmp_path / f"{name}.py").write_text("MINE = True")
    script = write_script(tmp_path, *(f"import {name}; print({name}.MINE)" for name in names))
    done = run("logs", script, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "True\n" * len(names)), done.stderr
    assert "could not" not in done.stderr


def test_a_module_of_the_job_is_hidden_from_us_and_stays_the_jobs(tmp_path):
    for name in ("cProfile", "statistics"):
        (tmp_path / f"{name}.py").write_text("print('ran')")
    body = """
        import cProfile, statistics
        from tensorboard_multiprof import recording
        with recording("logs"):
            train()
        print(sys.modules["cProfile"] is cProfile, sys.modules["statistics"] is statistics)
    """
    done = execute(sys.executable, write_script(tmp_path, INFER, body), cwd=tmp_path)
    assert done.stdout.split() == ["ran", "ran", "True", "True"], done.stderr
    assert "The trace has no steps" in done.stderr


def test_a_standard_module_of_another_system_is_missing_and_not_the_jobs(tmp_path, monkeypatch):
    (tmp_path / "winsound.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    with standard_modules(), pytest.raises(ModuleNotFoundError, match="winsound"):
        import winsound  # noqa: F401


def test_a_compiled_script_runs(tmp_path):
    source = write_script(tmp_path, "print(__name__, __file__, type(__loader__).__name__)")
    compiled = py_compile.compile(source, tmp_path / "job.pyc")
    done = run(tmp_path / "logs", compiled)
    assert (done.returncode, done.stdout) == (0, execute(sys.executable, compiled).stdout)


def test_the_recorders_help_needs_no_torch():
    code = """if True:
        import pydoc, sys, tensorboard_multiprof
        sys.modules["torch"] = None
        print(pydoc.render_doc(tensorboard_multiprof))
    """
    assert "Profile the loop inside" in execute(sys.executable, "-c", code, check=True).stdout
