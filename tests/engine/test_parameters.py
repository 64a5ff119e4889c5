from typing import Annotated, Literal

import msgspec
import numpy as np
import pytest
from msgspec.structs import replace

from tensorboard_multiprof.analysis.core.view import Parameters
from tensorboard_multiprof.engine import parse_parameters
from tensorboard_multiprof.errors import UsageError
from tests.support import toy


class Many(Parameters, frozen=True, kw_only=True):
    group_by: Literal["name", "shape"] = "name"
    name: str | None = None
    width: Annotated[int, msgspec.Meta(ge=1)] = 100
    share: float = 0.5
    deep: bool = False
    tracks: tuple[int, ...] = ()


VIEW = replace(toy.ROWS, parameters=Many)


@pytest.mark.parametrize(
    ("field", "given", "expected"),
    [
        ("width", "7", 7),
        ("width", np.int64(7), 7),
        ("width", None, 100),
        ("deep", "true", True),
        ("name", "null", "null"),
        ("name", "[[8, 3]]", "[[8, 3]]"),
        ("tracks", "1,2", (1, 2)),
        ("tracks", "[1, 2]", (1, 2)),
        ("tracks", "3", (3,)),
        ("tracks", [4], (4,)),
    ],
)
def test_text_and_values_are_taken(field, given, expected):
    assert getattr(parse_parameters(VIEW, {field: given}), field) == expected


@pytest.mark.parametrize(
    ("values", "allowed"),
    [
        ({"colour": "red"}, "it takes group_by, name, width"),
        ({"group_by": "size"}, "one of name, shape"),
        ({"width": "0"}, "a whole number, at least 1"),
        ({"share": "nan"}, "a number"),
        ({"deep": "perhaps"}, "true or false"),
        ({"tracks": "a,b"}, "a list, each a whole number"),
        ({"name": "\udcff"}, "text"),
    ],
)
def test_a_refusal_says_what_is_allowed(values, allowed):
    with pytest.raises(UsageError, match=allowed):
        parse_parameters(VIEW, values)
