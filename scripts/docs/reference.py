"""Write the manual's lists of commands and warnings: python -m scripts.docs.reference"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from scripts.docs.pages import ROOT, table, write_section
from tensorboard_multiprof import cli
from tensorboard_multiprof.model.notices import ERRORS, WARNINGS

# An argument is described once, above the commands, if this many of them have it.
_SHARED_BY = 3
_HEADINGS = ("Argument", "Meaning")


def command_parsers() -> dict[str, argparse.ArgumentParser]:
    actions = cli._parser(cli._commands())._actions
    [commands] = [action for action in actions if isinstance(action, argparse._SubParsersAction)]
    return dict(commands.choices)


def _rows(parser: argparse.ArgumentParser) -> Iterator[tuple[str, str]]:
    """Each argument's name and meaning."""
    for action in parser._actions:
        if action.dest == "help":
            continue
        name = [", ".join(action.option_strings), action.metavar]
        choices = ", ".join(f"`{choice}`" for choice in action.choices or [])
        meaning = [
            "required" if action.required and action.option_strings else "",
            (action.help or "").replace("%%", "%").replace("*", r"\*"),
            choices and f"One of {choices}",
        ]
        label = " ".join(str(word) for word in name if word) or action.dest.upper()
        yield f"`{label}`", ". ".join(filter(None, meaning))


def commands() -> str:
    parsers = command_parsers()
    uses = Counter(row for parser in parsers.values() for row in _rows(parser))
    shared = [row for row, count in uses.items() if count >= _SHARED_BY]
    listed, details = [], []
    for name, parser in parsers.items():
        own = [row for row in _rows(parser) if row not in shared]
        takes = " ".join(row[0].strip("`").split()[0] for row in _rows(parser) if row in shared)
        link = f"[`{name}`](#{name})" if own else f"`{name}`"
        listed.append((link, parser.description or "", takes and f"`{takes}`"))
        details += [f"### {name}", table(_HEADINGS, own)] if own else []
    overview = table(("Command", "What it does", "Shared arguments"), listed)
    parts = ["## All commands", overview, "## Shared arguments", table(_HEADINGS, shared)]
    return "\n\n".join([*parts, "## Further arguments", *details])


def _codes(meanings: Iterable[tuple[str, str]]) -> str:
    return table(("Code", "Meaning"), ((f"`{code}`", text) for code, text in sorted(meanings)))


def sections() -> dict[tuple[Path, str], str]:
    folder = ROOT / "docs/reference"
    return {
        (folder / "commands.md", "commands"): commands(),
        (folder / "warnings.md", "warnings"): _codes(WARNINGS.items()),
        (folder / "warnings.md", "errors"): _codes(ERRORS.items()),
    }


if __name__ == "__main__":
    for (page, name), text in sections().items():
        write_section(page, name, text)
