"""Answers are never held for ever in favour of one that is queued behind them."""

from types import SimpleNamespace

from fairsweep.scheduler.money import forecast
from fairsweep_definitions.planning.prepare import prepare
from tests.support.cli import sums
from tests.support.sweeps import EXACT


def test_the_lead_passes_from_an_answer_that_never_starts_to_one_that_runs(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 100)
    monkeypatch.setattr(forecast, "time", clock)
    written = {"cases": sums(1), "arms": {"arm": {"constant": "1"}}, "checks": {"right": EXACT}}
    costs = forecast.Forecast(prepare({"name": "held", **written}).plan)
    first, second, queued = tasks = [
        SimpleNamespace(offer=offer, arm="arm", cost=cost, is_answering=True, has_sent=False)
        for offer, cost in {"first": 10, "second": 20, "queued": 90}.items()
    ]
    assert costs.to_hold(tasks, left=100) == ["first", "second"]
    clock.monotonic = lambda: 110
    assert costs.to_hold(tasks, left=100) == []
    first.has_sent = second.has_sent = True
    assert costs.to_hold(tasks, left=100) == ["first"]
    queued.has_sent = True
    assert costs.to_hold(tasks, left=100) == ["first", "second"]
