"""What the names of ranges and steps tell about steps."""

from __future__ import annotations

import re

from tensorboard_multiprof.common.patterns import compile_on_use

_NUMBER = compile_on_use(r"\d{1,15}")
_STEP_NUMBER = compile_on_use(r"#\d+$| \(\d+\)$")


def _words(pattern: str) -> re.Pattern[str]:
    """Finds a whole word in snake_case, CamelCase or plain text."""
    return re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{pattern})(?![a-z])")


STEP = _words(r"step|iter|iteration|batch(?!.?norm)")
PASS = _words("forward|backward|fwd|bwd")
"""One pass through a model. What repeats inside it is layers."""
NO_STEP = compile_on_use(
    rf"::|{_words('layers?|block|attention|attn|mlp|ffn|expert|epoch').pattern}"
)
"""An operator, a part of a model, or a whole epoch."""


def without_numbers(name: str) -> str:
    """As a step mark: `iteration 7` is `iteration *`."""
    return _NUMBER.sub("*", name)


def step_kind(name: str) -> str:
    """A step's name without its number and sizes.

    A size of 0 stays, since it is all that tells vLLM's prefill from its decode.
    """
    return _NUMBER.sub(lambda size: "N" if int(size[0]) else "0", _STEP_NUMBER.sub("", name))


def step_size(name: str) -> int:
    """The largest size in a server's name for a step, which counts requests or tokens; else 1."""
    return max([1, *map(int, _NUMBER.findall(_STEP_NUMBER.sub("", name)))])
