"""Watching a run that waits for its batches, in a browser."""

from playwright.sync_api import expect

from tests.support.browsing import expect_state, offered, press
from tests.support.cli import sums, write_definition
from tests.support.watching import CORRECT, Site, wait_for_status


def test_a_batch_is_shown_outlives_a_pause_and_is_collected(page, tmp_path, provider, spawn):
    provider.batches.held = True
    models, arms = {"adder": provider.model(batch=True)}, {"new": {"model": "adder"}}
    file = write_definition(tmp_path, cases=sums(6), models=models, arms=arms, checks=CORRECT)
    scheduler = spawn("run", file, "--out", "out")
    wait_for_status(tmp_path / "out", waiting_on="batch")
    page.goto(Site(spawn("dashboard", "out", "--port", 0)).url)
    expect_state(page, "waiting: batch", "Nothing is needed", "held for batches")
    expect(page.locator("#batches tbody tr")).to_contain_text(["of 6"])

    press(page, "Pause")
    assert scheduler.wait() == 8
    expect_state(page, "paused", "Open batches run")
    assert offered(page, tmp_path / "out", containing="cancel")

    provider.batches.held = False
    press(page, "Resume")
    expect_state(page, "finished")
    expect(page.locator("#batches tbody tr")).to_contain_text(["6 of 6"])
    assert len(provider.batches.jobs) == 1
