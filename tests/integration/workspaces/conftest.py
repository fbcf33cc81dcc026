import pytest

from tests.support.containers import IMAGE, import_busybox, own_podman


@pytest.fixture(scope="module")
def podman_variables(tmp_path_factory):
    with own_podman() as environment:
        import_busybox(environment, tmp_path_factory.mktemp("image"))
        yield environment


@pytest.fixture
def container(podman_variables, monkeypatch):
    for name, value in podman_variables.items():
        monkeypatch.setenv(name, value)
    return {"sandbox": "container", "image": IMAGE}


@pytest.fixture(params=["bubblewrap", "container"])
def sandbox(request):
    """The `workspace` settings of each real sandbox."""
    return request.getfixturevalue("container") if request.param == "container" else {}
