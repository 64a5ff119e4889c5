import pytest

from tensorboard_multiprof.analysis.core.view import Parameters, Part
from tensorboard_multiprof.analysis.timeline.alignment import alignment
from tensorboard_multiprof.analysis.timeline.landmarks import landmarks
from tensorboard_multiprof.errors import UsageError
from tensorboard_multiprof.model import Profile, ProfileInfo
from tests.analysis.distributed.jobs import late, simulate
from tests.support.traces import US, operator, profile_of, step

SKEW = 7_654_321


def part(rank, profile):
    info = ProfileInfo(id=str(rank), run=".", worker=f"rank{rank}", span=1, source="torch")
    return Part(info, landmarks(profile, Parameters()), chosen=rank == 1, baseline=rank == 0)


def shift(folder, first, second, skew=0, **header):
    """In microseconds. The second's recording begins 700 µs earlier, and its clock is ahead."""
    second = [{**e, "ts": e["ts"] + skew} for e in [operator("early", -700, -690), *second]]
    parts = [part(0, profile_of(folder, first)), part(1, profile_of(folder, second, **header))]
    found = alignment(parts, Parameters())
    return found.shift_ns / US, found.basis


@pytest.mark.parametrize(
    ("skew", "basis"), [(0, "clock"), (SKEW, "collectives"), (2000, "collectives")]
)
def test_collectives_overrule_clocks_that_disagree(tmp_path, skew, basis):
    ranks = ([e for each in steps for e in each] for steps in simulate(2, 4, late(1)))
    assert shift(tmp_path, *ranks, skew) == (700, basis)


def test_a_files_base_time_is_part_of_its_clock(tmp_path):
    work = [operator("aten::add", 0, 100)]
    assert shift(tmp_path, work, work, -SKEW, baseTimeNanoseconds=SKEW * US) == (700, "clock")


def test_without_collectives_steps_or_starts_line_workers_up(tmp_path):
    steps, work = [step(1, 0, 50), step(2, 50, 100)], [operator("aten::add", 0, 100)]
    assert shift(tmp_path, steps, steps) == (700, "clock")
    assert shift(tmp_path, steps, steps, SKEW) == (700, "steps")
    assert shift(tmp_path, work, work, SKEW) == (0, "start")


def test_each_side_is_one_profile_with_a_timeline(tmp_path):
    trace = part(0, profile_of(tmp_path, [step(1, 0, 50)]))
    assert alignment([trace, part(1, Profile("nnabla"))], Parameters()).absent
    with pytest.raises(UsageError, match="one profile on each side"):
        alignment([trace] * 3, Parameters())
