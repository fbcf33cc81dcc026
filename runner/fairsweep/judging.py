"""Scoring given answers outside any run, for `grade` and `calibrate`, on the one task function."""

import copy
import itertools
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

import structlog

from fairsweep.scheduler.launching import preflight
from fairsweep_definitions import __version__
from fairsweep_definitions.checks.core.judging import Interrupted, Judge
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.errors import FairsweepError, InputError, SetupError
from fairsweep_definitions.planning.single_check import ARM
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.plan import Plan, PlannedModel
from fairsweep_workers.coordinator.events import NANO, Assignment, Event, Finished, Released
from fairsweep_workers.coordinator.local import LocalCoordinator
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.prices import to_nano
from fairsweep_workers.gateway.providers import environment_judge, settle_model, unset_keys
from fairsweep_workers.processes.logs import configure_logs
from fairsweep_workers.tasks.runner import LoadedPlan, TaskRunner

log = structlog.get_logger()

_DEFAULT = "the judge"


class OutOfBudget(FairsweepError):
    exit_code = 8


class _LedgerlessCoordinator(LocalCoordinator):
    """A coordinator with no ledger. It adds up the receipts, and holds each task's last event."""

    def __init__(self, budget_usd: float | None) -> None:
        super().__init__()
        self.granted, self.final = sys.maxsize if budget_usd is None else to_nano(budget_usd), True
        self.cost = self.unpriced_calls = 0
        self.halt_detail = ""
        self._announced_outage = 0.0
        self.endings: dict[str, Finished | Released] = {}
        self.on_ruling: Callable[[str, dict[str, Any]], None] = lambda *_: None

    def record(self, event: Event) -> None:
        super().record(event)
        self.take_events()
        if event["kind"] == "receipt":
            self.cost += event["cost"]
            self.unpriced_calls += event["unpriced"]
            self._announce_outage(event["model"])
        elif event["kind"] == "halted":
            self.halt_detail = event["detail"]
        elif event["kind"] == "ruled":
            self.on_ruling(event["key"], event["ruling"])
        elif event["kind"] == "finished" or event["kind"] == "released":
            self.endings[event["task"]] = event

    def _announce_outage(self, model: str) -> None:
        health = self.health[model]
        if health["down_since"] > self._announced_outage:
            self._announced_outage = health["down_since"]
            log.warning("waiting_for_a_model_that_is_down", model=model, error=health["message"])

    async def flush(self) -> None:
        """There is nothing to make durable."""


class Scorer(TaskRunner):
    """A task runner for answers that are already given. It buys each distinct question once."""

    coordinator: _LedgerlessCoordinator

    def __init__(
        self,
        models: dict[str, PlannedModel],
        definition: Definition | None = None,
        budget_usd: float | None = None,
    ) -> None:
        bare = Definition(name="scorer", cases=[], arms={}, checks={})
        bare.limits = (definition or bare).limits.model_copy(update={"budget_usd": budget_usd})
        plan = Plan(
            fairsweep_version=__version__,
            definition=bare,
            arms={},
            checks={},
            reference=None,
            models=models,
            judge=_DEFAULT,
        )
        super().__init__(LoadedPlan(plan, Path()), _LedgerlessCoordinator(budget_usd))
        self._numbers = itertools.count()
        self.reuse({})

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def reuse(self, rulings: dict[str, dict[str, Any]]) -> None:
        """Answer from these rulings, where they hold the question."""
        assignment = self._assignment({})
        assignment["rulings"] = rulings
        self.ask: Judge = super().judge(Caller(assignment, patient=True))

    def judge(self, caller: Caller) -> Judge:
        return self.ask

    async def score(
        self, loaded: LoadedPlan, case: Case, outcome: Outcome, judge: Judge | None = None
    ) -> dict[str, dict[str, Any]]:
        """The stored results of a `plan_one` plan. Raises Interrupted when a call is refused."""
        assignment = self._assignment(case.model_dump())
        assignment["stored"] = outcome.model_dump()
        # Each answer can have a plan of its own, and all share the gateway and its budget.
        runner = copy.copy(self)
        runner.loaded, runner.plan, runner.ask = loaded, loaded.plan, judge or self.ask
        await runner.run(assignment)
        ending = self.coordinator.endings.pop(assignment["task"])
        if ending["kind"] == "released":
            raise Interrupted(ending["cause"])
        return ending["results"]

    def _assignment(self, case: dict[str, Any]) -> Assignment:
        task = str(next(self._numbers))
        return Assignment(task=task, offer=task, epoch=0, arm=ARM, rep=1, case=case)

    @property
    def model(self) -> PlannedModel:
        return self.plan.models[_DEFAULT]

    @property
    def cost_usd(self) -> float | None:
        """None when a call had no known price."""
        return None if self.coordinator.unpriced_calls else self.coordinator.cost / NANO


@asynccontextmanager
async def standalone_judge(
    model: str | None = None,
    base_url: str | None = None,
    definition: Definition | None = None,
    judge: str | None = None,
    budget_usd: float | None = None,
) -> AsyncIterator[Scorer]:
    """The definition's model named `judge` or `model`; else that model; else the usual judge."""
    declared = definition.models if definition else {}
    name = judge or model or (definition.judge if definition else None)
    if name in declared and not base_url:
        models = {_DEFAULT: settle_model(name, declared[name])}
    elif name or base_url:
        models = {_DEFAULT: settle_model(_DEFAULT, Model(model=name, base_url=base_url))}
    else:
        models = {_DEFAULT: environment_judge()}
    named = {check.judge for check in definition.checks.values()} if definition else set()
    models |= {other: settle_model(other, declared[other]) for other in declared if other in named}
    await _check(models, budget_usd)
    if not structlog.is_configured():
        configure_logs()
    scorer = Scorer(models, definition, budget_usd)
    try:
        yield scorer
    except Interrupted as interrupted:
        if interrupted.cause == StopCause.BUDGET:
            raise OutOfBudget(f"the ${budget_usd:g} budget cannot cover the next call") from None
        raise SetupError(f"the judge cannot be used: {scorer.coordinator.halt_detail}") from None
    finally:
        await scorer.close()


async def _check(models: dict[str, PlannedModel], budget_usd: float | None) -> None:
    if budget_usd is not None:
        preflight.check_amount(budget_usd)
    if missing := unset_keys(models):
        raise SetupError(f"the judge has no key: {', '.join(missing)} not set", fix="Set it.")
    unpriced = [model.model for model in models.values() if not model.rates]
    if unpriced and budget_usd is not None:
        raise InputError(
            f"{unpriced[0]} has no known price, so a budget could not hold",
            place="--budget",
            fix="Give the model a `price` in a definition, or leave out the budget.",
        )
    await preflight.check_reachable(models)
