"""A judge outside any run, for `grade` and `calibrate`. Its calls go through the gateway too."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fairsweep.calibration.unfinished import KeptRulings
from fairsweep.scheduler import preflight
from fairsweep_definitions.definition import Definition, Limits, Model
from fairsweep_definitions.errors import FairsweepError, InputError, SetupError
from fairsweep_definitions.judging import Interrupted, Question, Ruling
from fairsweep_definitions.plan import PlannedModel
from fairsweep_workers.coordinator.events import NANO, Assignment, Event
from fairsweep_workers.coordinator.local import LocalCoordinator
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.gateway import Gateway
from fairsweep_workers.gateway.prices import to_nano
from fairsweep_workers.gateway.providers import environment_judge, settle_model, unset_keys
from fairsweep_workers.tasks.judge import TaskJudge

_DEFAULT = "the judge"


class OutOfBudget(FairsweepError):
    exit_code = 8


class _CostCounter(LocalCoordinator):
    """A coordinator with no ledger: it only adds up the receipts."""

    cost = 0
    unpriced_calls = 0
    halt_detail = ""

    def __init__(self, kept: KeptRulings | None) -> None:
        super().__init__()
        self.kept = kept

    def record(self, event: Event) -> None:
        super().record(event)
        self.take_events()
        if event["kind"] == "receipt":
            self.cost += event["cost"]
            self.unpriced_calls += event["unpriced"]
        elif event["kind"] == "halted":
            self.halt_detail = event["detail"]
        elif event["kind"] == "ruled" and self.kept is not None:
            self.kept.keep(event["key"], event["ruling"])

    async def flush(self) -> None:
        """There is nothing to make durable."""


class JudgeSession:
    """`judge` buys each distinct question once. It raises Interrupted when a call is refused."""

    def __init__(self, gateway: Gateway, counter: _CostCounter) -> None:
        self.provider, self.model = (
            gateway.models[_DEFAULT].provider,
            gateway.models[_DEFAULT].model,
        )
        self._counter = counter
        assignment = Assignment(task="", offer="alone", epoch=0, arm="", rep=1, case={})
        assignment["rulings"] = counter.kept or {}
        self._judge = TaskJudge(gateway, Caller(assignment), _DEFAULT)

    async def judge(self, question: Question) -> Ruling:
        return await self._judge(question)

    @property
    def cost_usd(self) -> float | None:
        """None when a call had no known price."""
        return None if self._counter.unpriced_calls else self._counter.cost / NANO


@asynccontextmanager
async def standalone_judge(
    model: str | None = None,
    base_url: str | None = None,
    definition: Definition | None = None,
    judge: str | None = None,
    budget_usd: float | None = None,
    kept: KeptRulings | None = None,
) -> AsyncIterator[JudgeSession]:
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
    counter = _CostCounter(kept)
    counter.granted, counter.final = (
        sys.maxsize if budget_usd is None else to_nano(budget_usd),
        True,
    )
    limits = definition.limits if definition else Limits()
    gateway = Gateway(models, limits.model_copy(update={"budget_usd": budget_usd}), counter)
    try:
        yield JudgeSession(gateway, counter)
    except Interrupted as interrupted:
        if interrupted.cause == "budget":
            raise OutOfBudget(f"the ${budget_usd:g} budget cannot cover the next call") from None
        raise SetupError(f"the judge cannot be used: {counter.halt_detail}") from None
    finally:
        await gateway.close()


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
