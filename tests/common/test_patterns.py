import importlib
import re
from pathlib import Path

import tensorboard_multiprof
from tensorboard_multiprof.common.patterns import compile_on_use

PACKAGE = Path(tensorboard_multiprof.__file__).parent


def test_it_matches_with_its_flags():
    pattern = compile_on_use(r"a(b+)", re.IGNORECASE)
    assert [pattern.search("xABB")[1], pattern.sub("-", "abab"), pattern.groups] == ["BB", "--", 1]


def test_every_pattern_compiles_although_importing_does_not_show_it():
    deferred = [
        value
        for path in PACKAGE.rglob("*.py")
        if b"compile_on_use" in path.read_bytes()
        for module in [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)]
        for value in vars(importlib.import_module(module)).values()
        if isinstance(value, type(compile_on_use("")))
    ]
    assert len([pattern.groups for pattern in deferred]) > 50
