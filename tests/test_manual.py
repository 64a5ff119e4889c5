"""The manual's commands run as written, its links resolve, and its lists match the source."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import fields
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from scripts.docs.pages import ROOT, read_section
from scripts.docs.reference import command_parsers, sections
from tensorboard_multiprof.common.limits import Limits
from tests.integration.test_nnabla_recording import PYTHON as NNABLA_PYTHON
from tests.integration.test_nnabla_recording import pytestmark as needs_nnabla
from tests.support.s3 import run_s3
from tests.support.tensorboard import run_tensorboard, wait_for

MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [*MANUAL, ROOT / "frontend/README.md", ROOT / "sample_logs/README.md"]
PACKAGE = ROOT / "tensorboard_multiprof"
SERVER = "http://localhost:6006/"
# These install, build or rewrite the checkout, or need NVIDIA's tools. Their names are checked.
NOT_RUN = ("pip install", "make", "python -m scripts.", "nsys")


def text_of(path):
    return (ROOT / path).read_text(encoding="utf-8")


def tokens(page):
    for token in MarkdownIt("commonmark").enable("table").parse(text_of(page)):
        yield from [token, *(token.children or [])]


def blocks(page, language):
    return [token.content for token in tokens(page) if token.info == language]


def shell_lines(page):
    return [line for block in blocks(page, "sh") for line in block.splitlines()]


def code_spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def links(page):
    targets = (token.attrGet("href") or token.attrGet("src") for token in tokens(page))
    return [target for target in targets if target and "://" not in target]


def anchors(page):
    parts = list(tokens(page))
    titles = [parts[n + 1].content for n, token in enumerate(parts) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each(PAGES)
def test_links_and_anchors_resolve(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page_and_every_picture_is_shown():
    assert set(MANUAL[1:]) <= {ROOT / link for link in links(MANUAL[0])}
    shown = {(page.parent / link).resolve() for page in MANUAL for link in links(page)}
    assert {path.resolve() for path in ROOT.glob("docs/images/*")} <= shown


def test_pages_that_the_source_names_exist():
    sources = [ROOT / "Makefile", *ROOT.glob("frontend/src/**/*.ts*")]
    for folder in ("tensorboard_multiprof", "benchmarks", "examples", "scripts"):
        sources += ROOT.glob(f"{folder}/**/*.py")
    named = {
        name for path in sources for name in re.findall(r"(?<!\w/)docs/[\w/-]+\.md", text_of(path))
    }
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_files_that_the_contributing_page_names_exist():
    spans = code_spans("docs/reference/contributing.md")
    names = [span for span in spans if re.fullmatch(r"[\w./]+(/|\.py|\.ts|\.toml)", span)]
    assert len(names) > 10
    assert [
        name for name in names if not ((ROOT / name).exists() or (PACKAGE / name).exists())
    ] == []


def test_the_generated_reference_is_current():
    for (page, name), text in sections().items():
        assert read_section(page, name) == text, "run: python -m scripts.docs.reference"


def test_every_limit_is_given_with_its_default():
    page = text_of("docs/reference/warnings.md")
    for field in fields(Limits):
        stated = re.search(rf"`MULTIPROF_MAX_{field.name.upper()}` \| ([\d,]+) ?(\w*) \|", page)
        scale = {"": 1, "MiB": 1 << 20, "GiB": 1 << 30}[stated[2]]
        assert int(stated[1].replace(",", "")) * scale == field.default


def test_commands_targets_extras_and_scripts_that_the_text_names_exist():
    parsers = command_parsers()
    for line in (line for page in MANUAL for line in [*code_spans(page), *shell_lines(page)]):
        if found := re.match(r"multiprof ([a-z][a-z-]+)((?: --[\w-]+)*)", line):
            assert set(found[2].split()) <= set(parsers[found[1]].format_help().split()), line
        elif found := re.match(r"make ([\w-]+)", line):
            assert f"\n{found[1]}:" in text_of("Makefile"), line
        elif found := re.match(r"pip install '\.\[(.+)\]'", line):
            assert f"\n{found[1]} = [" in text_of("pyproject.toml"), line
        elif found := re.match(r"python -m (scripts\S+)", line):
            assert (ROOT / f"{found[1].replace('.', '/')}.py").exists(), line


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A folder with what the manual's commands use from a clone, and this Python's programs."""
    for name in ("sample_logs", "examples"):
        shutil.copytree(ROOT / name, tmp_path / name)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    # torchrun's default port may be taken.
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PET_MASTER_ADDR", "127.0.0.1")
        monkeypatch.setenv("PET_MASTER_PORT", str(free.getsockname()[1]))
    return tmp_path


def run(command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"


def start_bucket(stack, monkeypatch):
    """Serve a sample as s3://team/job42, from moto on loopback."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "S3_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    s3 = stack.enter_context(run_s3())
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    s3.client.create_bucket(Bucket="team")
    s3.upload(ROOT / "sample_logs/torch-ddp-straggler", "s3://team/job42")


def fetch(board, url):
    def settled():
        reply = board.get(url.removeprefix(SERVER))
        return None if reply.status == 202 else reply

    return wait_for(settled, url)


def runnable_lines(page):
    return [line for line in shell_lines(page) if not line.startswith(NOT_RUN)]


@pytest.mark.slow
@each(list(filter(runnable_lines, MANUAL)))
def test_commands_run_as_written(page, clone, monkeypatch):
    with ExitStack() as stack:
        if any("s3://" in line for line in runnable_lines(page)):
            start_bucket(stack, monkeypatch)
        for line in runnable_lines(page):
            program, *arguments = shlex.split(line, comments=True)
            if program == "tensorboard":
                board = stack.enter_context(run_tensorboard(*arguments, cwd=clone))
                wait_for(lambda board=board: not board.api("list")["scanning"], "the scan")
                assert board.api("list")["rows"], line
            elif program == "curl":
                assert fetch(board, *arguments).status == 200, line
            else:
                run(["sh", "-c", line], clone)


def python_examples():
    for page in MANUAL:
        for code in blocks(page, "python"):
            if "import nnabla" in code:
                yield pytest.param(NNABLA_PYTHON, code, id=page.stem, marks=needs_nnabla)
            else:
                yield pytest.param(sys.executable, code, id=page.stem)


@pytest.mark.slow
@pytest.mark.parametrize(("python", "code"), list(python_examples()))
def test_python_examples_run_as_written(python, code, clone):
    run([python, "-c", code], clone)


@pytest.mark.slow
def test_the_inference_example_saves_a_recording(clone):
    run([sys.executable, "examples/record_inference.py", "logs"], clone)
    assert len(list(clone.glob("logs/*.pt.trace.json.gz"))) == 1
