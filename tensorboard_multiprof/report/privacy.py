"""Taking host names and users' folders out of text.

What is taken out leaves a numbered placeholder, so names that differed still differ, and a name
reads the same in a table as in the question that opens its row.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from tensorboard_multiprof.common.interning import Interner

_SLASH = r"[/\\]{1,2}"
_NAME = r"""[^/\\\s;:"'<>|(),]{1,255}"""
_FOLDER_WORD = r"""[^/\\\s;:"'<>|]{1,255}"""
_FOLDER = rf"{_FOLDER_WORD}(?: {_FOLDER_WORD}){{0,4}}{_SLASH}"
_FILE = r"[^/\\\s;:,()]{1,255}\.[A-Za-z]\w{0,4}(?![\w/\\])"
_START = r"(?<![\w~…/\\.)\]>-])"
_ROOT = (
    rf"(?:{_START}(?:(?!https?:)\w+:///?|[A-Za-z]:{_SLASH}|(?:\.\.[/\\])+|\\{{2,4}}|(?<!:)//|/)"
    rf"|(?<=-[IL])/|(?:/|{_START})(?=(?:home|Users)/))"
)
_PATH = re.compile(
    # torch may have cut the root off an environment's path.
    rf"(?:{_ROOT}|{_START}{_NAME}{_SLASH})(?:{_FOLDER}){{0,30}}?(?=(?:site|dist)-packages[/\\])"
    # A file's own name stays. It has an extension or lies in `bin`.
    rf"|{_ROOT}(?:{_FOLDER}){{2,30}}(?P<file>{_FILE})"
    rf"|{_ROOT}{_FOLDER}(?={_NAME}\.py\b)"
    rf"|{_ROOT}(?:{_FOLDER}){{0,30}}bin/(?!{_NAME}/)"
    # Any other last part may be a user's folder.
    rf"|{_ROOT}(?:{_FOLDER}){{0,30}}{_NAME}{_SLASH}(?P<last>{_NAME})"
)
HOME = re.compile(r"(?i)(?:.*[/\\])?(?:homes?\d*|users?|u|people|scratch\d*)[/\\]+[^/\\]+")
"""Matches the beginning of a path, up to the user's name in the usual places."""
# Ranges and the nodes of exported graphs are often named like paths, as in /encoder/layer.0/MatMul.
# So what does not end in a file is a path only if one of these shows it.
_STORAGE_ROOT = re.compile(
    r"(?i)[^/]|//|/(?:root|mnt|media|volumes|export|net|nfs|afs|lustre|gpfs|fsx|efs|ceph|raid|ssd"
    r"|nvme|disk|storage|data|datasets|work|workspace|proj|projects?|shared?|cluster|global|local"
    r"|private|tmp|opt|srv|usr|var)(?:fs)?(?:[\d_-][\w-]*)?/"
)
_LINE_NUMBER = re.compile(r"\(\d+\): |:\d+\(")


class Scrubber:
    def __init__(self, placeholders: Mapping[str, str]) -> None:
        """`placeholders` replace whole words: the names of files, workers and hosts."""
        self._placeholders = dict(placeholders)
        words = "|".join(map(re.escape, sorted(placeholders, key=len, reverse=True))) or "(?!)"
        self._words = re.compile(rf"(?<![^\W_])(?<!::)(?:{words})(?![^\W_])")
        self._folders = Interner[str]()
        self._seen: dict[str, str] = {}

    def text(self, text: str) -> str:
        if (clean := self._seen.get(text)) is None:
            clean = _PATH.sub(self._folder, text) if "/" in text or "\\" in text else text
            clean = self._words.sub(lambda found: self._placeholders[found[0]], clean)
            self._seen[text] = clean
        return clean

    def value(self, value: Any) -> Any:
        """Scrubs all text in decoded JSON. Keys are field names, and stay."""
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if isinstance(value, dict):
            return {key: self.value(item) for key, item in value.items()}
        return self.text(value) if isinstance(value, str) else value

    def _folder(self, found: re.Match[str]) -> str:
        text, path = found.string, found[0]
        if found["last"] and not (
            _STORAGE_ROOT.match(path)
            or HOME.match(path)
            or text.endswith(("=", ":", "-I", "-L"), 0, found.start())
            or _LINE_NUMBER.match(text, found.end())
        ):
            return path
        if found["file"] and not HOME.fullmatch(path):  # But /home/ann.lee is no file.
            path = path.removesuffix(found["file"])
        path = path.rstrip("/\\")
        number = self._folders[path]
        return f"…{number + 1 if number else ''}{found[0][len(path) :]}"
