import json
from pathlib import Path

import pytest

from tensorboard_multiprof.common.units import format_duration, format_share
from tensorboard_multiprof.knowledge.kernel_names import short_kernel_name

# The frontend's tests read the same file.
SHARED_CASES = json.loads(
    (Path(__file__).parents[2] / "frontend/src/format/shared-cases.json").read_bytes()
)


@pytest.mark.parametrize(
    ("nanoseconds", "text"),
    [(0, "0 ns"), (999, "999 ns"), (999_600, "1 ms"), (-1234, "-1.23 µs"), (36e11, "3,600 s")],
)
def test_durations(nanoseconds, text):
    assert format_duration(nanoseconds) == text


@pytest.mark.parametrize(("share", "text"), SHARED_CASES["shares"])
def test_a_share_reads_as_in_the_page(share, text):
    assert format_share(share) == text


@pytest.mark.parametrize(("name", "short"), SHARED_CASES["kernels"])
def test_a_kernel_is_named_as_in_the_page(name, short):
    assert short_kernel_name(name) == short
