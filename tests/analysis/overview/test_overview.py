from pathlib import Path

import pytest

from tests.support.command import result_of

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("run", "view"), [("python-cprofile", "functions"), ("torch-dot-product", "benchmarks")]
)
def test_a_profile_without_operators_opens_with_its_own_answer(run, view):
    arguments = (ROOT / "sample_logs", "--profile", run)
    overview = result_of("overview", *arguments)
    assert overview["headline"] == result_of(view, *arguments)["headline"]
    assert [table["view"] for table in overview["tables"]] == [view]


def test_a_saved_table_names_its_top_operator():
    table = ROOT / "tests/data/recorded/torch181-cnn-workers0/table_by_shape.txt"
    assert (
        "ProfilerStep* has the most host self time: 93.2 ms"
        in result_of("overview", table)["headline"]
    )
