"""Write the stub that shows editors and type checkers a typed method for each view."""

from __future__ import annotations

import inspect
import subprocess
import sys
import textwrap
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Union, get_args, get_origin

from tensorboard_multiprof.api import methods

STUB = Path(methods.__file__).with_suffix(".pyi")
HEADER = """\
# Generated from the views by `python -m scripts.api_stub`. Do not edit.

from typing import Literal

import pandas as pd

class ViewMethods:
"""


def spelled(annotation: Any) -> str:
    """The same in every version of Python."""
    if get_origin(annotation) in (Union, types.UnionType):
        return " | ".join(map(spelled, get_args(annotation)))
    return "None" if annotation is types.NoneType else inspect.formatannotation(annotation)


def method_lines(method: Any) -> Iterator[str]:
    _, *parameters = inspect.signature(method).parameters.values()
    keywords = [
        f"{each.name}: {spelled(each.annotation)}"
        + ("" if each.default is each.empty else f" = {each.default!r}")
        for each in parameters
    ]
    arguments = ["self", "*", *keywords] if keywords else ["self"]
    yield f"    def {method.__name__}({', '.join(arguments)}) -> pd.DataFrame:"
    closing = '\n"""' if keywords else '"""'
    for line in f'"""{method.__doc__}{closing}'.splitlines():
        yield textwrap.fill(line, 100, initial_indent=" " * 8, subsequent_indent=" " * 12)


def stub_text() -> str:
    found = filter(inspect.isfunction, vars(methods.ViewMethods).values())
    text = HEADER + "\n\n".join("\n".join(method_lines(method)) for method in found)
    formatter = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUB)]
    return subprocess.check_output(formatter, input=text, encoding="utf-8")


if __name__ == "__main__":
    STUB.write_text(stub_text(), encoding="utf-8")
