import pytest

from tests.support import reported_runs
from tests.support.provider import Provider


def run_with_provider(make, folder):
    provider = Provider().start()
    try:
        return make(folder, provider)
    finally:
        provider.stop()


@pytest.fixture(scope="session")
def judged_run(tmp_path_factory):
    return run_with_provider(reported_runs.judged, tmp_path_factory.mktemp("judged"))


@pytest.fixture(scope="session")
def preset_run(tmp_path_factory):
    return run_with_provider(reported_runs.preset, tmp_path_factory.mktemp("preset"))


@pytest.fixture(scope="session")
def void_run(tmp_path_factory):
    return reported_runs.void(tmp_path_factory.mktemp("void"))


@pytest.fixture(scope="session")
def hostile_run(tmp_path_factory):
    return reported_runs.hostile(tmp_path_factory.mktemp("hostile"))
