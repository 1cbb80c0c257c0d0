import threading
from concurrent.futures import wait

import pytest

from workbench.runner.limits import Interrupted
from workbench.runner.pool import WorkerPool


@pytest.fixture
def two():
    """A worker starts no process until it is given a request."""
    with WorkerPool(size=2) as made:
        yield made


def lease_in_task(pool, **how):
    def hold():
        with pool.lease(**how) as slot:
            return slot

    return pool.submit(hold)


def is_waiting(future):
    return not wait([future], timeout=0.2).done


def test_workers_are_made_as_needed_and_no_more_than_the_size(two):
    with two.lease() as first:
        pass
    with two.lease() as again, two.lease() as second:
        assert again is first and second is not first
        third = lease_in_task(two)
        assert is_waiting(third)
    assert third.result(5) in (first, second)


def test_a_key_waits_for_the_worker_that_had_it(two):
    with two.lease(), two.lease("build") as holder:
        pass
    with two.lease("build"):
        same = lease_in_task(two, key="build")
        assert is_waiting(same)
        assert lease_in_task(two, key="other").result(5) is not holder
    assert same.result(5) is holder


def test_an_exclusive_lease_waits_for_the_others_and_keeps_them_waiting(two):
    with two.lease():
        timing = lease_in_task(two, exclusive=True)
        assert is_waiting(timing)
        late = lease_in_task(two)
        assert is_waiting(late)
    assert timing.result(5) and late.result(5)
    with two.lease(exclusive=True):
        build = lease_in_task(two)
        assert is_waiting(build)
    assert build.result(5)


def test_a_cancelled_wait_lets_the_others_go_on(two):
    cancelled = threading.Event()
    with two.lease():
        timing = lease_in_task(two, exclusive=True, cancelled=cancelled.is_set)
        assert is_waiting(timing)
        cancelled.set()
        with pytest.raises(Interrupted, match="Stopped"):
            timing.result(5)
        assert lease_in_task(two).result(5)


def test_closing_idle_workers_leaves_the_busy_one(two):
    with two.lease() as busy:
        with two.lease("run") as idle:
            pass
        two.close_idle_workers()
        assert lease_in_task(two, key="run").result(5) not in (busy, idle)
    with two.lease() as slot:
        assert slot is busy
