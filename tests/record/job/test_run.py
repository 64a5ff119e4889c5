"""`multiprof run` on real scripts. Importing torch is slow, so each run proves several things."""

import gzip
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.command import multiprof, result_of
from tests.support.jobs import RUN, execute, run

pytestmark = pytest.mark.slow

SCRIPTS = Path(__file__).parents[1] / "scripts"
NAP_NS = 20_000_000


@pytest.fixture(scope="module")
def plain_output():
    return execute(sys.executable, SCRIPTS / "train.py", "fork", "4", check=True).stdout


@pytest.mark.parametrize("start_method", ["fork", "spawn", "forkserver"])
def test_transforms_are_timed_in_workers_and_the_job_is_unchanged(
    tmp_path, start_method, plain_output
):
    # Spawned workers find `__main__` by its file, or else by its module's name.
    script = ["-m", "train"] if start_method == "forkserver" else ["train.py"]
    flags = [] if start_method == "fork" else ["--no-python"]
    secret = {**os.environ, "API_TOKEN": "hunter2-hunter2"}
    done = run(tmp_path, *flags, *script, start_method, "4", cwd=SCRIPTS, env=secret)
    assert (done.returncode, done.stdout) == (0, plain_output), done.stderr

    overview = result_of("overview", tmp_path)
    assert [step["name"] for step in overview["steps"]] == [
        f"ProfilerStep#{n}" for n in range(2, 7)
    ]
    assert overview["facts"]["labels"]["PyTorch"].startswith("2.")
    assert overview["headline"] in done.stderr
    assert result_of("findings", tmp_path)["rows"][0]["message"] in done.stderr
    assert done.stderr.endswith(f"tensorboard --logdir {tmp_path}\n")

    rows = {row["name"]: row for row in result_of("dataloading", tmp_path)["rows"]}
    timed = {n: (row["caller"], row["calls"]) for n, row in rows.items() if row["kind"] == "worker"}
    assert timed == {
        "__getitem__": (None, 10),
        "Compose": ("__getitem__", 10),
        "Nap": ("Compose", 10),
        "double": ("Compose", 10),
        "Sequential": ("Compose", 10),
        "Jitter": ("Sequential", 10),
        "abs": ("__getitem__", 10),
        "collate": (None, 5),
    }
    assert 10 * NAP_NS <= rows["Nap"]["total_ns"] <= rows["Compose"]["total_ns"]
    assert rows["abs"]["total_ns"] < rows["Nap"]["total_ns"]

    [path] = tmp_path.iterdir()
    text = gzip.decompress(path.read_bytes())
    additions = json.loads(text)["multiprof"]
    assert b"hunter2" not in text
    assert str(Path(sys.prefix)) not in json.dumps(additions)
    assert (additions["functions"] is None) == bool(flags)


def test_each_rank_of_torchrun_writes_its_own_file(tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = {**os.environ, "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = execute(
        *torchrun, *RUN[1:], "--logdir", tmp_path, "--no-python", SCRIPTS / "ranks.py", env=loopback
    )
    assert done.returncode == 0, done.stderr
    profiles = result_of("list", tmp_path)["rows"]
    assert [(row["worker"], row["rank"]) for row in profiles] == [
        ("ranks-rank0", 0),
        ("ranks-rank1", 1),
    ]
    assert result_of("distributed", tmp_path)["straggler"] == 1
    findings = result_of("findings", tmp_path, "--profile", "ranks-rank0")["rows"]
    [straggler] = [row["message"] for row in findings if row["rule"] == "straggler"]
    assert done.stderr.count(straggler) == 1


def test_an_endless_script_is_recorded_for_a_while_and_saved_at_ctrl_c(tmp_path):
    command = [*RUN, "--logdir", tmp_path, "--stacks", "--max-seconds=1", SCRIPTS / "endless.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        try:
            assert job.stdout.readline() == b"unrecorded\n"
            job.send_signal(signal.SIGINT)
            errors = job.communicate(timeout=120)[1].decode()
        finally:
            job.kill()
    assert job.returncode == -signal.SIGINT
    assert "KeyboardInterrupt" in errors
    assert "No optimizer step was seen" in errors
    operators = {row["name"] for row in result_of("operators", tmp_path)["rows"]}
    assert "aten::tanh" in operators
    assert "aten::cos" not in operators
    assert "_watch" not in multiprof("stacks", tmp_path).output
    assert "Tanh_0" in {row["name"] for row in result_of("modules", tmp_path)["rows"]}


def test_a_failing_script_keeps_its_traceback_and_its_profile(tmp_path):
    script = tmp_path / "fails.py"
    script.write_text(
        "import os, sys\n"
        "assert not {'numpy', 'torch'} & set(sys.modules)\n"
        "import torch\n"
        "assert 'torch._inductor' not in sys.modules\n"
        "os.chdir('/')\n"
        "torch.ones(3, 5).tanh()\n"
        "raise ValueError('on purpose')\n"
    )
    done = run("logs", "--shapes", "--memory", script, cwd=tmp_path)
    assert done.returncode == 1
    assert f'Traceback (most recent call last):\n  File "{script}", line 7' in done.stderr
    rows = result_of("operators", tmp_path / "logs", "--group-by", "shape")["rows"]
    assert "3, 5" in next(row["shapes"] for row in rows if row["name"] == "aten::tanh")
    assert result_of("memory", tmp_path / "logs")["rows"]


WHO_AM_I = """\
import sys
main = sys.modules["__main__"]
def work(): return sum(range(100))
work()
print(sys.argv, sys.path, __name__, __file__, __package__)
print(vars(main) is globals(), sorted(globals()))
print(__spec__ and __spec__.name, input())
sys.exit(7)
"""


@pytest.mark.parametrize("target", [["./profile.py"], ["-m", "package.tool"], ["package"]])
def test_a_script_sees_what_python_would_give_it(tmp_path, target):
    (tmp_path / "package").mkdir()
    for name in ("profile.py", "package/tool.py", "package/__main__.py"):
        (tmp_path / name).write_text(WHO_AM_I)
    arguments = [*target, "--logdir", "theirs", "-m", "--", "-h", "two words", ""]
    options = {"cwd": tmp_path, "input": "typed\n"}
    plain = execute(sys.executable, *arguments, **options)
    command = Path(sys.executable).with_name("multiprof")
    done = execute(command, "run", *arguments, **options)
    assert (done.returncode, done.stdout) == (7, plain.stdout), done.stderr
    functions = result_of("functions", tmp_path / "multiprof_logs")["rows"]
    assert [row["calls"] for row in functions if row["name"] == "work"] == [1]


def test_a_module_that_is_not_found_leaves_no_profile(tmp_path):
    done = run(tmp_path, "-m", "absent")
    assert (done.returncode, done.stderr.partition(": ")[2]) == (1, "No module named absent\n")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name a script"),
        (["-m"], "name a script"),
        (["-mtrain", "--warmup", "500"], "rain"),
        (["absent.py"], "absent.py: no such script"),
        (["python", "train.py"], "leave out `python`"),
        (["torchrun", "train.py"], "the launcher comes first"),
        (["--active", "0", __file__], "active must be"),
        (["--max-seconds", "nan", __file__], "must be above 0"),
        (["--logdir", __file__, __file__], "it is not a folder"),
        (["--logdir", "memory://logs", __file__], "record into a local folder"),
    ],
)
def test_bad_usage_is_refused_before_anything_runs(arguments, message):
    outcome = multiprof("run", *arguments)
    assert outcome.status == 2
    assert message in outcome.errors


def test_the_command_imports_neither_the_recorder_nor_torch():
    code = "import sys, tensorboard_multiprof.cli.run; print(*sys.modules)"
    modules = execute(sys.executable, "-c", code, check=True).stdout.split()
    assert "tensorboard_multiprof.cli.run" in modules
    assert not {"torch", "nnabla", "tensorboard_multiprof.record.job"} & set(modules)
