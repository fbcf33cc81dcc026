"""One round of the soak that `make soak` runs twenty times."""

from tests.benchmarks.rig import LEAN_PROVIDER
from tests.benchmarks.soak import EACH, soak


def test_killing_a_worker_the_scheduler_and_redis_rebills_only_calls_in_flight():
    assert soak(0, LEAN_PROVIDER, on_celery=True) <= EACH
