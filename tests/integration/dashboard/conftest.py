import pytest

from tests.support.watching import dashboard_of, hostile_run, mixed_run


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A working folder with two finished runs, `mixed` and `hostile`."""
    folder = tmp_path_factory.mktemp("project")
    mixed_run(folder)
    hostile_run(folder)
    return folder


@pytest.fixture(scope="package")
def site(project):
    with dashboard_of(project) as site:
        yield site
