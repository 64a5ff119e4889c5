import os
import resource
import signal
import stat
import subprocess
import sys

import pytest

from tests.support.command import multiprof, result_of


def test_an_input_named_by_a_file_url_is_not_overwritten(trace):
    before = trace.read_bytes()
    assert "is an input" in multiprof("trace", trace.as_uri(), "-o", trace, "--force").errors
    assert trace.read_bytes() == before


def test_an_output_is_no_url(trace):
    assert "not a URL" in multiprof("convert", trace, "-o", "memory://out.csv").errors


WRITERS = [("convert", "out.csv"), ("convert", "out.xlsx"), ("trace", "out.json")]


@pytest.mark.parametrize("mode", [0o600, 0o444], ids=oct)
@pytest.mark.parametrize(
    ("command", "name"), [*WRITERS, pytest.param("report", "out.html", marks=pytest.mark.slow)]
)
def test_force_writes_through_a_link_and_keeps_the_mode(trace, tmp_path, command, name, mode):
    target, link = tmp_path / "private", tmp_path / name
    target.write_bytes(b"old")
    target.chmod(mode)
    link.symlink_to(target.name)
    result_of(command, trace, "-o", link, "--force")
    assert link.is_symlink()
    assert target.read_bytes() != b"old"
    assert stat.S_IMODE(target.stat().st_mode) == mode


def test_a_pipe_is_written_to_and_not_replaced(trace, tmp_path):
    pipe = tmp_path / "out.csv"
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        result_of("convert", trace, "-o", pipe, "--force")
        assert reader.read().startswith(b"Name,Calls")
    assert pipe.is_fifo()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_leaves_the_old_output_and_no_partial_file(
    trace, tmp_path, monkeypatch, number
):
    def write_a_part(profile, name, out, gzip):
        out.write(b"{")
        signal.raise_signal(number)

    monkeypatch.setattr("tensorboard_multiprof.cli.trace.write_trace", write_a_part)
    output = tmp_path / "out" / "out.json"
    output.parent.mkdir()
    output.write_text("old")
    before = signal.signal(number, signal.SIG_DFL)
    try:
        assert multiprof("trace", trace, "-o", output, "--force").status == 128 + number
        assert signal.getsignal(number) == signal.SIG_DFL
    finally:
        signal.signal(number, before)
    assert [path.read_text() for path in output.parent.iterdir()] == ["old"]


@pytest.mark.slow
def test_a_full_temporary_folder_is_named(trace, tmp_path):
    """A limit on the size of files stands in for a full disk."""
    result_of("convert", trace, "-o", tmp_path / "fills-the-cache.xlsx")
    output = tmp_path / "out.xlsx"
    done = subprocess.run(
        [sys.executable, "-m", "tensorboard_multiprof", "convert", trace, "-o", output],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2
    (line,) = done.stderr.splitlines()
    assert line.startswith(f"multiprof: {tmp_path}: this folder is full")
    assert not output.exists()
