"""A short run of the soak, which `make soak` takes to 1,000 faults."""

from tests.benchmarks.soak import soak_once


def test_a_sweep_on_celery_keeps_every_promise_through_a_storm_of_faults():
    faults, _, broken = soak_once(0, 12, on_celery=True)
    assert faults.total() > 0
    assert {promise: evidence for promise, evidence in broken.items() if evidence} == {}
