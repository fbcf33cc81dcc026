import pytest

from tests.support.continued_runs import Sweep


@pytest.fixture
def sweep(tmp_path, provider):
    return Sweep(tmp_path, provider)
