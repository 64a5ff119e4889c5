import statistics

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.analysis.core.groups import Groups

keys = st.sampled_from([-1, 0, 3, 2**30])
values = st.integers(0, 1000) | st.integers(2**53, 2**57)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(keys, keys, values), min_size=1, max_size=30))
def test_statistics_are_exact(rows):
    first, second, column = (np.array(part, np.int64) for part in zip(*rows, strict=True))
    groups = Groups(first, second)
    spread = groups.spread(column)

    assert groups.size == len({row[:2] for row in rows})
    for group, position in enumerate(groups.largest(column)):
        members = [row[2] for row in rows if row[:2] == rows[position][:2]]
        assert rows[position][2] == spread.max[group] == max(members)
        assert (spread.total[group], spread.min[group]) == (sum(members), min(members))
        middles = statistics.median_low(members) + statistics.median_high(members)
        assert abs(2 * spread.median[group] - middles) <= 1


def test_values_too_wide_to_pack_with_their_group_still_sort():
    spread = Groups(np.array([0, 1, 2, 3, 0, 0])).spread(np.array([2**61, 1, 2, 3, 5, 7]))
    assert spread.median == [7, 1, 2, 3]


def test_deviation_is_that_of_a_sample():
    assert Groups(np.array([0, 0, 0, 1])).spread(np.array([10, 20, 30, 5])).stddev == [10, 0]
