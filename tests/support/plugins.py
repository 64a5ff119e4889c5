"""Plug-ins in a folder of their own, which a test puts on Python's path."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
_PAGE = (ROOT / "docs/formats/plugins.md").read_text(encoding="utf-8")
SPANS_READER = re.search(r"```python\n(.*?)```", _PAGE, re.DOTALL)[1]
SPANS = "# spans\niteration 0 1000\nsolve 100 500\niteration 1000 1200\nsolve 1100 600\n"


def write_plugin(site, source=SPANS_READER, version="1.0", module="spans_reader"):
    """What an installer would leave, in place of any other version."""
    for earlier in site.glob(f"{module}-*.dist-info"):
        shutil.rmtree(earlier)
    info = site / f"{module}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: {module.replace('_', '-')}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text(
        f"[tensorboard_multiprof.formats]\nspans = {module}:READER\n\n[other]\nmain = os:getcwd\n"
    )
    (site / f"{module}.py").write_text(source)


def install_example(folder):
    """With pip, from a copy, because a build writes into its source. Returns where it went."""
    source = shutil.copytree(ROOT / "examples/onnxruntime_reader", folder / "source")
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation"]
    command = [sys.executable, "-m", "pip", "install", *options, "--target", folder / "site"]
    subprocess.run([*command, source], check=True)
    shutil.rmtree(source)
    return folder / "site"
