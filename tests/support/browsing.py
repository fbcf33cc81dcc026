"""Using the dashboard as a person would: at a desk and on a phone, and pasting its commands."""

import shlex

from playwright.sync_api import expect

from tests.support.cli import fairsweep

WIDTHS = (1280, 390)


def at_each_width(page):
    """Loop over this. After each turn, the page must fit its window."""
    for width in WIDTHS:
        page.set_viewport_size({"width": width, "height": 900})
        yield width
        check_fit(page, width)


def check_fit(page, width):
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def expect_state(page, label, *words):
    for _ in at_each_width(page):
        expect(page.locator("h1 .badge")).to_have_text(label)
        for text in words:
            expect(page.locator("main").get_by_text(text).first).to_be_visible()


def offered(page, folder, *, containing):
    """The words of a command on the page, which `status` must print too, on one line."""
    command = page.locator(".command code", has_text=containing).first.inner_text()
    narrow = fairsweep("status", folder, cwd=folder, env={"COLUMNS": "50"}).stdout
    assert f"  {command}" in [line.rstrip() for line in narrow.splitlines()], narrow
    return shlex.split(command)


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
