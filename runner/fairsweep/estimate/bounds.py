"""The least and the most that a run can cost, from the calls of two rehearsals."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from fairsweep.scheduler.launching.dry_run import rehearsed
from fairsweep.scheduler.launching.session import Observer
from fairsweep_definitions.data.cases import shuffled
from fairsweep_definitions.data.transcripts import text_of
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.billing import in_batch
from fairsweep_workers.gateway.calls import ModelQuirks, output_cap
from fairsweep_workers.gateway.prices import cost_of, most_cost_of, to_nano
from fairsweep_workers.gateway.providers import models_in_use
from fairsweep_workers.tasks.rehearsal import MOCK_OUTPUT, Rehearsal, UnsentCall

_STRATUM_CASES = 500
_MOST_BYTES_IN_A_TOKEN = 8
_LONG_ANSWER_TOKENS = 4096


def planned_tasks(benchmark: Benchmark) -> dict[str, int]:
    return {
        name: arm.reps * len(benchmark.cases if arm.sample is None else arm.sample)
        for name, arm in benchmark.plan.arms.items()
    }


async def cost_bounds(benchmark: Benchmark) -> dict[str, Any]:
    """The estimate's document. A high end that nothing bounds is None."""
    plan, tasks = benchmark.plan, planned_tasks(benchmark)
    low = await _total(benchmark, _least_cost, thorough=False)
    high = await _total(benchmark, _most_cost, thorough=True)
    arms: list[dict[str, Any]] = []
    for name, count in tasks.items():
        most = high[name] + count * to_nano(plan.arms[name].settings.max_cost_usd or 0)
        if _makes_own_calls(plan, name):
            most += count * (_task_limit(plan, name) or 0)
        high_usd = most / NANO if _is_bounded(plan, name) else None
        low_usd = low[name] / NANO
        arms.append({"arm": name, "tasks": count, "low_usd": low_usd, "high_usd": high_usd})
    highs = [arm["high_usd"] for arm in arms]
    return {
        "tasks": sum(tasks.values()),
        "cases": len(benchmark.cases),
        "cost": {"low_usd": low.total() / NANO, "high_usd": None if None in highs else sum(highs)},
        "budget_usd": plan.definition.limits.budget_usd,
        "arms": arms,
        "notes": list(_notes(plan)),
    }


async def _total(
    whole: Benchmark, price: Callable[[Plan, UnsentCall], int], *, thorough: bool
) -> Counter[str]:
    """Nano-dollars for each arm, scaled up from a rehearsal of some cases and mostly one rep."""
    weights, plan = _weighted_cases(whole), whole.plan.model_copy(deep=True)
    for arm in plan.arms.values():
        arm.reps = arm.reps if arm.kind.recorded else 1
        arm.sample = arm.sample and arm.sample.intersection(weights)
    totals: Counter[str] = Counter()

    def add(unsent: UnsentCall) -> None:
        if unsent.call.model.rates:
            reps = whole.plan.arms[unsent.arm].reps // plan.arms[unsent.arm].reps
            reps = 1 if unsent.call.purpose == "rephraser" else reps
            model, amount = unsent.call.model, price(plan, unsent)
            amount = in_batch(model, amount) if model.batch else amount
            totals[unsent.arm] += round(amount * reps * weights[unsent.case])

    cases = [case for case in whole.cases if case.id in weights]
    sample = dataclasses.replace(whole, plan=plan, cases=cases)
    if models_in_use(plan):
        async with rehearsed(sample, Rehearsal(thorough, add), Observer()):
            pass
    return totals


def _weighted_cases(benchmark: Benchmark) -> dict[str, float]:
    """Cases by how many each stands for.

    Every `sample` is taken from the head of the seeded order, so all of that is kept, and the rest
    is thinned evenly.
    """
    ids = [case.id for case in shuffled(benchmark.cases, benchmark.plan.definition.seed)]
    head, rest = ids[:_STRATUM_CASES], ids[_STRATUM_CASES:]
    thinned = rest[:: max(1, len(rest) // _STRATUM_CASES)]
    return dict.fromkeys(head, 1.0) | {case: len(rest) / len(thinned) for case in thinned}


def _least_cost(plan: Plan, unsent: UnsentCall) -> int:
    """A prompt of long tokens, all of them cached, and a reply of one token."""
    call = unsent.call
    said = sum(len(text_of(message)) for message in call.request["messages"])
    tokens = said // _MOST_BYTES_IN_A_TOKEN
    return 0 if unsent.vote else cost_of(call.model.rates, tokens, 1, cached=tokens)


def _most_cost(plan: Plan, unsent: UnsentCall) -> int:
    """A token for each byte, with every answer that it quotes, and its own reply, at the cap."""
    call, arm = unsent.call, plan.arms[unsent.arm]
    payload = call.payload(ModelQuirks.of(call.model))
    authors = [arm.kind.lender or unsent.arm, *arm.rivals.get(call.check, ())]
    models = (plan.models.get(plan.arms[author].settings.model or "") for author in authors)
    answer_tokens = max(output_cap(model) if model else _LONG_ANSWER_TOKENS for model in models)
    if user := plan.definition.user:
        answer_tokens = max(answer_tokens, output_cap(plan.models.get(user.model) or call.model))
    quoted = payload.body.count(MOCK_OUTPUT.encode()) * answer_tokens
    if call.check in arm.rivals:
        sends = 1
    elif call.check in plan.checks and plan.checks[call.check].asks_freely:
        sends = plan.definition.limits.max_calls
    elif call.purpose == "judge":
        sends = max(check.votes for check in plan.checks.values())
    else:
        is_one = arm.kind.makes_one_call(plan.definition) or call.purpose != "agent"
        sends = 1 if is_one else plan.definition.limits.max_calls
    most = sends * most_cost_of(
        call.model.rates, payload.most_input + quoted, payload.most_output, payload.markup
    )
    if call.purpose != "agent" or (limit := _task_limit(plan, unsent.arm)) is None:
        return most
    # An agent's prompts grow, so only its limit bounds it. That is added once for each task.
    return min(most, limit) if arm.kind.makes_one_call(plan.definition) else 0


def _task_limit(plan: Plan, name: str) -> int | None:
    """The most that `task_usd` and `task_tokens` let a task's own calls cost."""
    limits, arm = plan.definition.limits, plan.arms[name]
    bounds = [] if limits.task_usd is None else [to_nano(limits.task_usd)]
    if tokens := limits.task_tokens:
        # Code may call any of the run's models, and any token may be of the dearest kind.
        own = [model for alias, model in plan.models.items() if alias == arm.settings.model]
        for_each = [0]
        for model in plan.models.values() if arm.kind.runs_code else own:
            as_input = most_cost_of(model.rates, tokens, 0)
            for_each += [as_input, most_cost_of(model.rates, tokens, tokens) - as_input]
        bounds.append(max(for_each))
    return min(bounds, default=None)


def _makes_own_calls(plan: Plan, name: str) -> bool:
    arm = plan.arms[name]
    return arm.kind.is_metered and not arm.kind.makes_one_call(plan.definition)


def _is_bounded(plan: Plan, name: str) -> bool:
    arm = plan.arms[name]
    checks = (check for check in plan.checks.values() if check.root in arm.checks)
    aliases = {judge or plan.judge for check in checks for judge in check.judges}
    aliases |= {arm.settings.model if arm.paid else None, arm.settings.rephraser}
    if arm.paid and plan.definition.user:
        aliases.add(plan.definition.user.model)
    priced = all(model.rates for alias, model in plan.models.items() if alias in aliases)
    return priced and not _spends_unseen(plan, name)


def _spends_unseen(plan: Plan, name: str) -> bool:
    arm = plan.arms[name]
    return arm.paid and not arm.kind.is_metered and arm.settings.max_cost_usd is None


def _notes(plan: Plan) -> Iterator[str]:
    for name, model in models_in_use(plan).items():
        if not model.rates:
            yield f"Model {name} ({model.model}) has no known price. Give it a `price`."
        elif model.batch:
            yield f"Model {name} is priced in batches, at {model.batch_discount:.0%} off."
    for name, check in plan.checks.items():
        if check.asks_freely:
            yield (
                f"Check {name} makes its own calls. The range takes those that it made of a"
                f" stand-in answer 1 to {plan.definition.limits.max_calls} (max_calls) times, and"
                " a pilot measures them."
            )
    if any(arm.settings.rephraser for arm in plan.arms.values()):
        yield "Each rephrasing is bought once, and counted under the first arm that sees it."
    for name in plan.arms:
        if _spends_unseen(plan, name):
            yield f"What arm {name} spends, if anything, is unknown until a pilot has run it."
        elif _makes_own_calls(plan, name) and _task_limit(plan, name) is not None:
            yield f"Arm {name} makes its own calls. The high end has every task reach its limit."
        elif _makes_own_calls(plan, name):
            yield (
                f"Arm {name} makes its own calls. The range takes 1 to"
                f" {plan.definition.limits.max_calls} (max_calls), each as long as the case;"
                " longer prompts cost more. A pilot measures them, and limits.task_usd bounds them."
            )
