"""Batches at a provider that is slow to read a file, to list a batch, or to end one."""

import pytest
from aiohttp import web

import fairsweep
from tests.support.provider import error
from tests.support.released_runs import FIXTURES, Purchases, restore


def test_azure_gets_a_batch_only_once_its_file_is_processed(batched, provider):
    sweep = batched(2, provider="azure", api_key_env="BATCH_KEY")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("BATCH_KEY", "test-key-not-real")
        assert sweep.buy() == {"adder": 2}
    assert provider.batches.steps[:4] == ["upload", "file", "file", "create"]


def test_a_short_timeout_does_not_buy_again_a_batch_that_the_list_lags_behind(batched, provider):
    def after(step):
        if step == "create" and len(provider.batches.jobs) == 1:
            return error(504, "gateway_timeout")
        if step == "list" and provider.batches.steps.count("list") < 5:
            return web.json_response({"data": []})
        return None

    provider.batches.after = after
    sweep = batched(2, timeout_s=0.01)
    assert sweep.buy() == {"adder": 2}
    assert provider.batches.sizes == [2]


def test_a_resumed_run_looks_again_soon_at_an_old_batch(tmp_path, provider, monkeypatch):
    for name, value in (provider.environment_for_all | {"TMPDIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)
    run, recorded = restore(FIXTURES / "format_2/batched", "stopped", tmp_path / "old", provider)
    Purchases(provider)
    ages = []

    def release(age_s):
        ages.append(age_s)
        provider.batches.held = False
        return 0

    monkeypatch.setattr("fairsweep.scheduler.batches.tracker.poll_interval", release)
    provider.batches.held = True
    done = fairsweep.run(run.parent / "benchmark.yaml", out=run, budget_usd=1, quiet=True)
    assert done.result["status"] == "finished"
    # The pause goes by the time since this run began, and the fixture is older than any test.
    assert recorded["batches"] and 0 <= max(ages) < 600
