"""One sweep over every protocol, on Celery workers and under one budget."""

import pytest

from tests.support.cli import sums, write_definition
from tests.support.sweeps import EXACT, RUBRIC, RUN, all_done, start_workers

PROTOCOLS = {
    "chat": {},
    "responses": {"api": "responses"},
    "claude": {"provider": "anthropic"},
    "gemini": {"provider": "gemini"},
}


def test_the_ledger_equals_the_providers_bill_at_the_budget_and_at_the_end(
    tmp_path, provider, spawn, redis_server
):
    provider.caches, provider.reasoning_tokens = True, 30
    provider.price |= {"cached_input": 0.1, "cache_write": 1.25}
    models = {
        name: provider.model(name, max_output_tokens=50, **settings)
        for name, settings in (PROTOCOLS | {"judge": PROTOCOLS["claude"]}).items()
    }
    write_definition(
        tmp_path,
        cases=sums(20),
        models=models,
        judge="judge",
        arms={name: {"model": name} for name in PROTOCOLS},
        checks={"correct": EXACT, "sound": RUBRIC},
        limits={"budget_usd": 0.02},
    )
    start_workers(spawn, redis_server, 2)
    stopped = spawn(*RUN, "--broker", redis_server.url).result(exit_code=8)
    assert stopped["stop_cause"] == "budget"
    assert 0 < provider.bill_usd <= 0.02
    assert stopped["cost"]["total_usd"] == pytest.approx(provider.bill_usd, abs=1e-9)

    result = spawn("resume", "out", "--budget", 1, "--json").result()
    assert result["tasks"] == all_done(80)
    assert provider.by_model == dict.fromkeys(PROTOCOLS, 20) | {"judge": 80}
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd, abs=1e-9)
    assert (result["cost"]["unconfirmed_usd"], result["cost"]["unpriced_calls"]) == (0, 0)
    assert {row["pass_rate"] for row in result["scores"]} == {1}
    assert len({request["path"] for request in provider.requests}) == 4
