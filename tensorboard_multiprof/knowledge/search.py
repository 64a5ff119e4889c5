"""Search that finds a name as the page shows it, as well as the way its file spells it.

frontend/src/format/search.ts does the same. Both are tested on shared-cases.json.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tensorboard_multiprof.common.patterns import compile_on_use

_METHOD = compile_on_use(r"<method '(\w+)' of '(\S+)' objects>")
_BETWEEN_SIZES = compile_on_use(r"(?<=\d)\s*[x×,]\s*(?=-?\d)|(?<=\d)x(?!\S)")
# Sizes are written `[32, 64]`, places `train.py(5)`, and `all_reduce` also `AllReduce`.
_VARYING = compile_on_use(r"(×|:(?=\d)|(?<=[a-z])_(?=[a-z]))")
_SPELLINGS = {"×": "(?:x|×|, ?)", ":": "[:(]", "_": "_?"}


def searchable(text: str) -> str:
    """In lower case. cProfile's `<method 'sort' of 'list' objects>` is also `list.sort`."""
    return (_METHOD.sub(r"\g<0> \2.\1", text) if "<method" in text else text).lower()


def _pattern(word: str) -> re.Pattern[str]:
    # `layernorm` finds `layer_norm`. A shorter word would be found across two others by chance.
    if re.fullmatch("[a-z]{5,}", word):
        return re.compile("_?".join(word))
    parts = enumerate(_VARYING.split(word))
    return re.compile(
        "".join(_SPELLINGS[part] if at % 2 else re.escape(part) for at, part in parts)
    )


def matcher(search: str) -> Callable[[str], bool]:
    """Whether a `searchable` text holds every word of the search."""
    words = _BETWEEN_SIZES.sub("×", search.lower()).split()
    # The page ends a shortened name with "…", and puts commas between its parts.
    patterns = [_pattern(word.rstrip(",…") or word) for word in words]
    return lambda text: all(pattern.search(text) for pattern in patterns)


def _texts(row: Mapping[str, Any]) -> Iterator[str]:
    for value in row.values():
        if isinstance(value, str):
            yield value
        elif isinstance(value, list | tuple):
            yield from (item for item in value if isinstance(item, str))
            yield "×".join(str(item) for item in value if isinstance(item, int))
    if row.get("file") and row.get("line"):
        yield f"{row['file']}:{row['line']}"


def row_text(row: Mapping[str, Any]) -> str:
    """All that a search of a table looks at."""
    return searchable("\n".join(_texts(row)))
