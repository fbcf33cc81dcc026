import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import Spawner
from tests.support.watching import Site, hostile_run, mixed_run


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """A working folder with two finished runs, `mixed` and `hostile`."""
    folder = tmp_path_factory.mktemp("project")
    mixed_run(folder)
    hostile_run(folder)
    return folder


@pytest.fixture(scope="package")
def site(project):
    spawn = Spawner(project)
    try:
        yield Site(spawn("dashboard", "--port", 0))
    finally:
        spawn.close()


# Playwright keeps an event loop running in this thread, so it must not outlive its module.
@pytest.fixture(scope="module")
def browser():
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
