import numpy as np
import pytest

from tensorboard_multiprof.common import slices
from tensorboard_multiprof.common.working_ahead import THREADS_VARIABLE
from tensorboard_multiprof.model import NONE, look_up
from tests.support.helper_threads import helper_count, no_helper_is_left, soon

ROWS = 5 * slices.SLICE_ROWS + 17


@pytest.fixture
def numbers():
    return np.random.default_rng(0).integers(0, 200, ROWS, np.int32)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_slices_give_what_numpy_gives_for_the_whole(threads, numbers, monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, threads)
    table, small = np.arange(200) ** 2, numbers.astype(np.uint8)
    assert np.array_equal(slices.gather(table, numbers), table[numbers])
    assert np.array_equal(slices.by_slices(np.hypot, numbers, small), np.hypot(numbers, small))
    assert np.array_equal(slices.rows_where(numbers < 9), np.flatnonzero(numbers < 9))
    assert np.array_equal(slices.is_any_of(small, {0, 199}), np.isin(small, [0, 199]))

    keys = np.array([7, 3, 7, 150], np.int32)
    first_with = {7: 10, 3: 11, 150: 13}
    wanted = np.append(numbers, (1 << 32) + 7)
    expected = [first_with.get(key, NONE) for key in wanted.tolist()]
    assert look_up(np.arange(10, 14), keys, wanted).tolist() == expected
    assert look_up(np.arange(10, 14), keys, 3) == 11


@pytest.mark.parametrize(
    ("threads", "rows", "helpers"), [("0", ROWS, 0), ("1", ROWS, 0), ("4", ROWS, 1), ("4", 9, 0)]
)
def test_only_long_columns_get_a_second_thread(threads, rows, helpers, numbers, monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, threads)
    for _ in slices.map_slices(len, numbers[:rows]):
        assert soon(lambda: helper_count() == helpers)
    assert no_helper_is_left()


def test_an_error_in_any_slice_reaches_the_caller(numbers, monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")
    numbers[-1] = 200
    with pytest.raises(IndexError):
        slices.gather(np.arange(200), numbers)
