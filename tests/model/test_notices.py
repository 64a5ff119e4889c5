from typing import get_args

from tensorboard_multiprof.model.notices import ERRORS, WARNINGS, ErrorCode, WarningCode


def test_every_code_is_explained():
    assert set(get_args(WarningCode)) == set(WARNINGS)
    assert set(get_args(ErrorCode)) == set(ERRORS)
