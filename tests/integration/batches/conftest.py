import pytest

from fairsweep.scheduler.batches import pacing, tracker
from tests.support.cli import sums
from tests.support.continued_runs import Sweep


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    for module in (pacing, tracker):
        monkeypatch.setattr(module, "FIRST_POLL_S", 0.02)


@pytest.fixture
def batched(tmp_path, provider):
    """Makes a sweep whose arm, and judge if it has one, are bought in batches."""

    def make(cases=6, *, judged=False, **settings):
        sweep = Sweep(tmp_path, provider)
        sweep["cases"] = sums(cases)
        for model in sweep["models"].values():
            model |= {"batch": True} | settings
        if not judged:
            del sweep["checks"]["sound"]
        return sweep

    return make
