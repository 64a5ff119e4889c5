import gc
import threading
import weakref
from contextlib import closing
from itertools import count
from unittest.mock import Mock

import pytest

from tensorboard_multiprof.common.working_ahead import WorkingAhead
from tests.support.helper_threads import helper_count, no_helper_is_left, soon


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_outcomes_keep_their_order_and_each_item_stays_on_one_thread(threads):
    items = ((number, threading.get_ident()) for number in range(2000))
    work = WorkingAhead(lambda item: (item[0], item[1] == threading.get_ident()), items, threads)
    with closing(work):
        assert list(work) == [(number, True) for number in range(2000)]


def test_threads_work_side_by_side():
    meeting = threading.Barrier(3, timeout=60)
    with closing(WorkingAhead(lambda _: meeting.wait(), iter(range(3)), 3)) as work:
        assert sorted(work) == [0, 1, 2]


@pytest.mark.parametrize("fails_to_fetch", [False, True])
def test_an_error_comes_in_its_turn_and_never_passes_for_the_end(fails_to_fetch):
    items = (10 // n if fails_to_fetch else n for n in (2, 1, 0, 1))
    found = []
    work = WorkingAhead(lambda n: 10 // n, items, 3)
    with closing(work), pytest.raises(ZeroDivisionError):
        found.extend(work)
    assert len(found) == 2


def test_it_fetches_only_a_few_ahead_and_no_thread_outlives_it():
    items = count()
    with closing(WorkingAhead(str, items, 3)) as work:
        assert next(work) == "0"
        assert soon(lambda: helper_count() == 2)
    assert next(items) <= 7
    assert no_helper_is_left()


def test_no_helper_starts_before_the_first_item_is_asked_for():
    items = count()
    work = WorkingAhead(str, items, 3)
    assert no_helper_is_left()
    assert next(items) == 0
    work.close()


def test_the_caller_works_alone_where_no_thread_can_start(monkeypatch):
    monkeypatch.setattr("_thread.start_new_thread", Mock(side_effect=RuntimeError))
    with closing(WorkingAhead(str, iter(range(20)), 3)) as work:
        assert list(work) == list(map(str, range(20)))


def test_what_it_worked_on_is_freed_without_the_garbage_collector():
    function = lambda item: item  # noqa: E731
    alive = weakref.ref(function)
    gc.disable()
    try:
        with closing(WorkingAhead(function, iter(range(9)), 2)) as work:
            assert sum(work) == 36
        del function, work
        assert soon(lambda: alive() is None)
    finally:
        gc.enable()
