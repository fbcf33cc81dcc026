import pytest

from tests.support.trials import Trials


@pytest.fixture
def trial(tmp_path, provider):
    return Trials(tmp_path, provider)
