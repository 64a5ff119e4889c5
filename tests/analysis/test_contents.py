from pathlib import Path

import msgspec
import pytest

from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.engine.parameters import per_profile

ROOT = Path(__file__).parents[2]
SHOWN_BY = {
    "operators": ["operators"],
    "device": ["kernels", "runtime", "transfers", "syscalls"],
    "timeline": ["trace_outline"],
    "stacks": ["modules", "flame"],
    "memory": ["memory"],
    "communication": ["distributed"],
    "functions": ["functions"],
    "benchmarks": ["benchmarks"],
}


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["sample_logs", "tests/data/recorded"])
def test_it_names_just_what_the_views_can_show(folder):
    def ask(name, info):
        view = per_profile(VIEWS[name])
        return msgspec.json.decode(workspace.answer(view, view.parameters(), info.id))

    def shows(name, info):
        answer = ask(name, info)
        return not answer["absent"] or answer.get("groupings")

    with Workspace(ROOT / folder) as workspace:
        for info in workspace.profiles():
            if not info.error:
                shown = [
                    key for key, views in SHOWN_BY.items() if any(shows(v, info) for v in views)
                ]
                assert ask("contents", info)["held"] == shown, info.files
