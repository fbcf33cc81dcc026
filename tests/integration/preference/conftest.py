import pytest

from tests.support.preferences import Contest


@pytest.fixture
def contest(tmp_path, provider):
    return Contest(tmp_path, provider)
