import json
from pathlib import Path

import pytest

from tensorboard_multiprof.knowledge.search import matcher, row_text

CASES = json.loads(
    (Path(__file__).parents[2] / "frontend/src/format/shared-cases.json").read_bytes()
)


@pytest.mark.parametrize(("search", "row", "found"), CASES["searches"])
def test_search_finds_what_the_page_shows(search, row, found):
    assert matcher(search)(row_text(row)) == found
