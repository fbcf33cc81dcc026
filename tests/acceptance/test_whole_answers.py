"""What a short budget buys, and what happens when a provider bills above its reservations."""

import pytest

from tests.support.cli import document, fairsweep, wait_until
from tests.support.sweeps import RUN, all_done, write_sweep

GROWING_AGENT = """
async def answer(request):
    said = [{"role": "user", "content": request.input}]
    for step in range(20):
        reply = await request.openai.post(
            "/chat/completions", body={"model": request.model, "messages": said}, cast_to=object
        )
        text = reply["choices"][0]["message"]["content"]
        said += [{"role": "assistant", "content": "So. " * 200}, said[0]]
    return text
"""
# What the stand-in bills for one such answer.
ANSWER_USD = 0.0231


def test_a_third_of_the_money_goes_mostly_into_finished_answers(tmp_path, provider, mode):
    provider.latency, provider.keep_requests = 0.01, False
    write_sweep(tmp_path, provider, 40, agent=GROWING_AGENT, budget_usd=40 * ANSWER_USD / 3)
    result = document(fairsweep(*RUN, *mode, cwd=tmp_path))
    assert result["stop_cause"] == "budget"
    (arm,) = result["arms"]
    assert arm["cost_per_answer_usd"] == pytest.approx(ANSWER_USD, rel=0.02)
    assert 0.9 * result["budget_usd"] < provider.bill_usd <= result["budget_usd"]
    assert result["tasks"]["done"] * arm["cost_per_answer_usd"] >= 0.7 * provider.bill_usd


def test_with_ample_money_every_place_is_filled_at_once(tmp_path, provider, spawn, mode):
    provider.open.clear()
    write_sweep(tmp_path, provider, 40, agent=GROWING_AGENT, budget_usd=5, concurrency=32)
    provider.script = lambda _: provider.open.clear() if provider.billed >= 64 else None
    spawn(*RUN, *mode)
    wait_until(lambda: provider.in_flight == 32, "the first calls are in flight")
    provider.open.set()
    wait_until(lambda: provider.billed > 64 and provider.in_flight == 32, "and later ones")


def test_after_a_bill_above_its_reservation_only_calls_in_flight_overshoot(
    tmp_path, provider, mode
):
    provider.reasoning_tokens, provider.latency, budget = 2500, 0.02, 0.275
    write_sweep(tmp_path, provider, 400, concurrency=16, budget_usd=budget)
    stopped = fairsweep(*RUN, *mode, cwd=tmp_path)
    result = document(stopped)
    assert result["stop_cause"] == "budget"
    assert 0.8 * budget < provider.bill_usd <= budget
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert "reservations were raised" in stopped.stderr
    assert sum("reservations were raised" in warning for warning in result["warnings"]) == 1
    # A resume remembers, or its first calls would overshoot.
    result = document(fairsweep("resume", "out", "--json", "--budget", 0.3, cwd=tmp_path))
    assert budget < provider.bill_usd <= 0.3
    assert result["tasks"] != all_done(400)
