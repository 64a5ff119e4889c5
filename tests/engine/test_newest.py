import pytest

from tensorboard_multiprof.engine import Workspace
from tensorboard_multiprof.engine.newest import newest_of_run
from tests.support.traces import operator, write_trace

EARLY, LATE = 1700000001, 1700000002


@pytest.mark.parametrize(
    ("ranks", "newest"),
    [
        ({f"a.{EARLY}000": None, f"a.{LATE}000": None}, f"a.{LATE}000"),
        ({f"a.{EARLY}000000000": None, f"b.{LATE}000": None}, f"b.{LATE}000"),
        ({f"b.{EARLY}000": None, f"a.{LATE}000": None}, f"a.{LATE}000"),
        (
            {f"a.{EARLY}000": 0, f"b.{EARLY}001": 1, f"c.{LATE}000": 0, f"d.{LATE}001": 1},
            f"c.{LATE}000",
        ),
        ({f"a.{EARLY}000": 0, f"b.{LATE}000": None}, f"b.{LATE}000"),
        ({"a.1": None, "a.2": None, "b.3": None}, "a.2"),
    ],
    ids=["one-worker", "other-units", "other-script", "two-jobs", "after-a-job", "no-times"],
)
def test_the_names_tell_which_recording_is_newest(tmp_path, ranks, newest):
    for name, rank in ranks.items():
        header = {} if rank is None else {"distributedInfo": {"rank": rank}}
        write_trace(tmp_path / f"{name}.pt.trace.json", [operator("mm", 0, 5)], **header)
    assert newest_of_run(Workspace(tmp_path).profiles()).files == [f"{newest}.pt.trace.json"]
