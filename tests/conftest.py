import os
import shutil

import pytest

from fairsweep_workers.processes.garbage_collector import collect_less_often
from tests.support import fork_server
from tests.support.cli import PROVIDER_VARIABLES
from tests.support.processes import RedisServer, Spawner
from tests.support.provider import Provider
from tests.support.provider.batches import Batches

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
    provider.batches = Batches(provider)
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


# Playwright keeps an event loop running in this thread, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on the PATH."
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page on which a dialog, a script's error or a breach of the CSP fails the test."""
    page, faults = browser.new_page(), []
    page.set_default_timeout(90_000)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("pageerror", lambda error: faults.append(error.message))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    yield page
    page.close()
    assert faults == []
