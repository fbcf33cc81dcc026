import os

import pytest

from fairsweep_workers.processes.garbage_collector import collect_less_often
from tests.support import fork_server
from tests.support.cli import PROVIDER_VARIABLES
from tests.support.processes import RedisServer, Spawner
from tests.support.provider import Provider

# The tests start hundreds of processes, and none needs certificates or a pool of BLAS threads.
os.environ |= {"SSL_CERT_FILE": os.devnull, "OPENBLAS_NUM_THREADS": "1"}
collect_less_often()
fork_server.install()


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
