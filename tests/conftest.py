import os

import pytest

from tests.support.cli import PROVIDER_VARIABLES
from tests.support.processes import RedisServer, Spawner
from tests.support.provider import Provider


@pytest.fixture(autouse=True)
def no_real_provider(monkeypatch):
    for name in [name for name in os.environ if name.startswith(PROVIDER_VARIABLES)]:
        monkeypatch.delenv(name)


@pytest.fixture
def provider():
    provider = Provider().start()
    yield provider
    provider.stop()


@pytest.fixture
def redis_server(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis")).start()
    yield server
    server.kill()


@pytest.fixture
def spawn(tmp_path):
    spawner = Spawner(tmp_path)
    yield spawner
    spawner.close()
