import shutil

import pytest
from playwright.sync_api import sync_playwright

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


@pytest.fixture
def page():
    """Playwright holds the thread's event loop, so it must not outlive one test."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page()
        browser.close()
