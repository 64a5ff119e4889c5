"""Text that any terminal can show, whatever its encoding."""

from __future__ import annotations

import codecs
import io
from typing import TextIO

_HANDLER = "multiprof-ascii"
_ASCII_SPELLINGS = {
    "µ": "u", "μ": "u", "…": "...", "–": "-", "—": "-", "−": "-", "→": "->", "×": "x", "±": "+/-",
    "≈": "~", "≤": "<=", "≥": ">=", "·": "-",
}  # fmt: skip


def _spell_in_ascii(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    missing = error.object[error.start : error.end]
    return "".join(_ASCII_SPELLINGS.get(character, "?") for character in missing), error.end


codecs.register_error(_HANDLER, _spell_in_ascii)


def use_ascii_fallback(*streams: TextIO) -> None:
    """Make the streams spell what their encoding lacks in ASCII, as in `10 us` for `10 µs`."""
    for stream in streams:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def encodable(text: str, stream: TextIO) -> str:
    """The same fallback for one string, for a stream that is not ours to change."""
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, _HANDLER).decode(encoding)
