"""What a worker that lost its lease hands in, while or after its task is tried again."""

import pytest

from fairsweep.ledger.plan_update import clear_errors
from fairsweep.ledger.writer import LedgerWriter
from fairsweep.scheduler.money.budget import BudgetController
from fairsweep.scheduler.tasks.backlog import phases
from fairsweep.scheduler.tasks.hearing import Hearing
from fairsweep.scheduler.tasks.offers import Offers
from fairsweep_definitions.data.outcomes import failed
from fairsweep_workers.coordinator.events import Answered, Ruled, released
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.tasks.runner import finished
from tests.support.sweeps import held_run, write_sweep

GOOD = {"answer": {"output": "1000"}}


class Scene:
    """One task, whose first offer was `lost` and whose second is `current`."""

    def __init__(self, ledger):
        self.ledger = ledger
        self.offers = Offers(ledger, BudgetController(ledger, ledger.begin_epoch("test")))
        self.hearing = Hearing(ledger, self.offers)
        self.lost = self.offer_again()
        self.hearing.apply([released(self.lost, "lost")])
        self.current = self.offer_again()

    def offer_again(self):
        self.offers.start(phases(self.ledger.plan)[0])
        (assignment,) = self.offers.draw(1)
        return assignment

    def answer(self, assignment, outcome):
        names = {"task": assignment["task"], "offer": assignment["offer"]}
        failure = outcome.get("failure", {}).get("kind")
        return Answered(kind="answered", **names, failure=failure, outcome=outcome, wasted=[])

    def outage(self):
        outcome = failed("provider", "HTTP 503")
        answered = self.answer(self.current, outcome.model_dump(exclude_defaults=True))
        return [answered, finished(self.current, outcome, {})]

    def ruling(self, assignment, cost, fault=None):
        receipt = Caller(assignment).new_reservation("judge", "judge", 0) | {
            "status": "ok",
            "cost": cost,
        }
        ruling = {"score": None if fault else 1, "explanation": "", "fault": fault}
        names = {"task": assignment["task"], "key": "question", "receipts": [receipt["id"]]}
        return [receipt, Ruled(kind="ruled", **names, ruling=ruling)]

    @property
    def wasted(self):
        return sum(row.wasted for row in self.ledger.spend())


@pytest.fixture
def scene(tmp_path, provider):
    with LedgerWriter.at(held_run(write_sweep(tmp_path, provider, 1, judged=True))) as ledger:
        yield Scene(ledger)


def test_an_outage_in_the_next_try_neither_replaces_a_late_answer_nor_errors_its_task(scene):
    scene.hearing.apply([scene.answer(scene.lost, GOOD), *scene.outage()])
    assert scene.ledger.tasks()["errored"] == 0
    assert scene.offer_again()["stored"] == GOOD


def test_an_answer_that_comes_after_its_task_errored_is_there_for_the_retry(scene):
    scene.hearing.apply(scene.outage())
    scene.hearing.apply([scene.answer(scene.lost, GOOD)])
    clear_errors(scene.ledger)
    assert scene.offer_again()["stored"] == GOOD


@pytest.mark.parametrize("order", [1, -1], ids=["late one first", "late one last"])
def test_of_two_answers_the_current_offers_stands(scene, order):
    other = {"answer": {"output": "late"}}
    answers = [scene.answer(scene.lost, other), scene.answer(scene.current, GOOD)]
    scene.hearing.apply([*answers[::order], released(scene.current, "paused")])
    assert scene.offer_again()["stored"] == GOOD


def test_a_ruling_bought_twice_is_wasted_once_however_often_it_is_handed_in(scene):
    events = scene.ruling(scene.lost, 100) + scene.ruling(scene.current, 7)
    scene.hearing.apply(events * 2)
    assert scene.wasted == 7


@pytest.mark.parametrize("order", [1, -1], ids=["late one first", "late one last"])
def test_a_ruling_outranks_an_outage(scene, order):
    tries = [scene.ruling(scene.lost, 100), scene.ruling(scene.current, 0, "judge_provider")]
    first, second = tries[::order]
    scene.hearing.apply([*first, *second, released(scene.current, "paused")])
    assert (scene.offer_again()["rulings"]["question"]["score"], scene.wasted) == (1, 0)
