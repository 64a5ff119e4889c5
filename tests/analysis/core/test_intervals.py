import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tensorboard_multiprof.analysis.core.intervals import Intervals

SPANS = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 9)), max_size=8)


def instants(intervals):
    pairs = zip(intervals.start, intervals.end, strict=True)
    return [instant for start, end in pairs for instant in range(start, end)]


@given(SPANS, SPANS)
@settings(derandomize=True)
def test_interval_arithmetic_agrees_with_sets(first, second):
    columns = (np.array(spans, np.int64).reshape(-1, 2).T for spans in (first, second))
    one, other = (Intervals.covering(start, start + length) for start, length in columns)
    assert instants(one & other) == sorted({*instants(one)} & {*instants(other)})
    assert instants(one - other) == sorted({*instants(one)} - {*instants(other)})
    assert instants(one | other) == sorted({*instants(one), *instants(other)})
    assert one.overlap(other) == len(instants(one & other))
    times = np.arange(-1, 100)
    assert times[one.holds(times)].tolist() == instants(one)
    assert one.time_before(times).tolist() == [sum(i < t for i in instants(one)) for t in times]
