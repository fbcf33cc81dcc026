import pytest

from tests.support.sweeps import start_workers


@pytest.fixture(params=["in process", "on Celery"])
def mode(request, spawn):
    """The flags that run a sweep each way."""
    if request.param == "in process":
        return []
    server = request.getfixturevalue("redis_server")
    start_workers(spawn, server, 2, "--concurrency", 100)
    return ["--broker", server.url]
