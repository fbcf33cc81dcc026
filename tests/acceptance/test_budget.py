"""The budget, the credit and the rate limits, judged by the provider's own bill."""

import pytest

from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.sweeps import EXACT, all_done, status, write_sweep

SWALLOWING_AGENT = """
async def answer(request):
    for step in range(10):
        try:
            await request.openai.chat.completions.create(
                model=request.model, messages=[{"role": "user", "content": f"{request.id} {step}"}]
            )
        except BaseException:
            pass
    return "made up"
"""


def run(folder, *flags):
    return fairsweep("run", "benchmark.yaml", "--out", "out", "--json", *flags, cwd=folder)


def test_a_budget_holds_and_is_used_and_a_resume_buys_only_the_rest(tmp_path, provider, mode):
    provider.latency, budget = 0.1, 0.08
    write_sweep(tmp_path, provider, 600, judged=True, concurrency=200)
    stopped = run(tmp_path, "--budget", budget, *mode)
    assert stopped.returncode == 8, stopped.stderr
    assert 0.9 * budget <= provider.bill_usd <= budget
    result = document(stopped)
    assert (result["status"], result["verdict"]) == ("stopped", "INDETERMINATE")
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert result["tasks"]["errored"] == 0
    # Started cases were finished before new ones were begun.
    assert provider.by_model["adder"] - result["tasks"]["done"] <= 3
    assert status(tmp_path / "out")["waiting_on"] == "budget"

    result = document(fairsweep("resume", "out", "--budget", 1, "--json", cwd=tmp_path))
    assert result["tasks"] == all_done(600)
    assert (provider.billed, provider.counts["repeats"]) == (1200, 0)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    assert result["cost"]["wasted_usd"] == result["cost"]["unconfirmed_usd"] == 0


def test_an_agent_that_swallows_a_refusal_is_pending_and_its_calls_kept(tmp_path, provider, mode):
    write_sweep(tmp_path, provider, 1, agent=SWALLOWING_AGENT)
    stopped = run(tmp_path, "--budget", 0.0006, *mode)
    assert stopped.returncode == 8, stopped.stderr
    assert document(stopped)["tasks"]["pending"] == 1
    assert document(stopped)["scores"][0]["measured"] == 0
    assert 0 < provider.billed < 10

    result = document(fairsweep("resume", "out", "--budget", 1, "--json", cwd=tmp_path))
    assert result["tasks"] == all_done(1)
    assert (provider.billed, result["cost"]["wasted_usd"]) == (10, 0)
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)


def test_no_credit_stops_the_run_with_no_errored_task(tmp_path, provider, mode):
    provider.quota = 100
    write_sweep(tmp_path, provider, 2000, judged=True)
    stopped = run(tmp_path, *mode)
    assert stopped.returncode == 8, stopped.stderr
    assert document(stopped)["tasks"]["errored"] == 0
    assert provider.counts["requests"] < 400
    assert status(tmp_path / "out")["waiting_on"] == "no credit"


def test_a_sustained_error_rate_stops_the_run_with_tasks_pending(tmp_path, provider, mode):
    provider.spares_canaries = True
    provider.fail_rate = 1
    write_sweep(tmp_path, provider, 2000, attempts=1)
    stopped = run(tmp_path, *mode)
    assert stopped.returncode == 8, stopped.stderr
    assert document(stopped)["tasks"]["pending"] > 1000
    assert "503" in stopped.stderr


def test_rpm_holds_for_all_workers_together(tmp_path, provider, mode):
    write_sweep(tmp_path, provider, 60, model={"rpm": 1200})
    assert document(run(tmp_path, *mode))["tasks"] == all_done(60)
    # A lower bound on the time taken cannot be broken by a slow machine, only by sending too fast.
    assert provider.billed_at[-1] - provider.billed_at[0] > 60 / 20 * 0.75


def test_throttling_uses_up_no_attempts_and_none_of_the_agents_time(tmp_path, provider, mode):
    provider.rps = 20
    write_sweep(tmp_path, provider, 80, attempts=1, timeout_s=2.5)
    result = document(run(tmp_path, *mode))
    assert provider.counts["throttled"] > 0
    assert result["tasks"] == all_done(80)
    assert result["scores"][0]["pass_rate"] == 1


@pytest.mark.parametrize(("cost_hold", "most"), [({"max_cost_usd": 0.1}, 1), ({}, 1.08)])
def test_spend_that_an_arm_reports_counts_against_the_budget(tmp_path, mode, cost_hold, most):
    (tmp_path / "agent.py").write_text(
        'def answer(_):\n    return {"output": "", "cost_usd": 0.08}'
    )
    arms = {"outside": {"python": "agent:answer", **cost_hold}}
    write_definition(tmp_path, cases=sums(100), arms=arms, checks={"correct": EXACT})
    stopped = run(tmp_path, "--budget", 1, *mode)
    assert stopped.returncode == 8, stopped.stderr
    assert 0.9 <= document(stopped)["cost"]["total_usd"] <= most
    assert ("cap is soft for arm outside" in stopped.stderr) == (not cost_hold)
