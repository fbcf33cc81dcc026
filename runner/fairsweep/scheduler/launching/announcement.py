"""What a launch tells the user before anything is spent."""

from collections.abc import Callable, Iterator
from urllib.parse import urlsplit

from fairsweep.formats import count, money
from fairsweep.ledger.counts import AnswerCounts
from fairsweep.ledger.identity import check_identity
from fairsweep.ledger.journal import begun_answers
from fairsweep.ledger.reader import Ledger
from fairsweep.scheduler.money.forecast import OneRound
from fairsweep_definitions.schema.plan import Plan, PlannedArm, name_in_run
from fairsweep_workers.gateway.providers import inherited_keys, models_in_use, uses_batches


def describe_models(plan: Plan) -> Iterator[str]:
    for name, model in models_in_use(plan).items():
        price = "no known price"
        if model.rates:
            rates, source = model.rates[0], model.priced_as or "the definition"
            price = f"${rates.input:g} in, ${rates.output:g} out per million tokens, from {source}"
        if model.batch:
            price += f", less {model.batch_discount:.0%} in batches that can take a day"
        host = urlsplit(model.base_url).netloc
        yield f"Model {name}: {model.model} on {model.provider} at {host}; {price}."


def describe_unseen_spend(plan: Plan) -> Iterator[str]:
    if plan.definition.limits.budget_usd is not None:
        for name, arm in {plan.own_name(name): arm for name, arm in plan.arms.items()}.items():
            if arm.kind.is_agent:
                yield _unseen_spend(name, arm)
            if keys := inherited_keys(plan, arm):
                yield (f"Warning: arm {name} inherits {', '.join(keys)}. {_bypass(arm)}")


def _bypass(arm: PlannedArm) -> str:
    if arm.kind.function:
        return "Its SDKs are metered, but a subprocess or another library would bypass the budget."
    return "Calls from a client that it makes for itself bypass the budget."


def _unseen_spend(name: str, arm: PlannedArm) -> str:
    if arm.settings.max_cost_usd is not None:
        return f"Arm {name} is trusted to spend at most its max_cost_usd on a task."
    if arm.kind.is_metered:
        return (
            f"Arm {name}'s calls through the gateway are metered. For what it spends elsewhere the"
            " cap is soft, unless it sets max_cost_usd."
        )
    unseen = "what it spends outside the providers' SDKs" if arm.kind.function else "its spend"
    return (
        f"The cap is soft for arm {name}: the gateway cannot see {unseen}, and it sets no"
        " max_cost_usd. What it reports as cost_usd counts afterwards."
    )


def describe_rounds(ledger: Ledger) -> Iterator[str]:
    budget = ledger.plan.definition.limits.budget_usd
    if budget is None or not uses_batches(ledger.plan) or not ledger.tasks()["pending"]:
        return
    if (enough := OneRound(ledger).budget_usd()) > budget:
        yield (
            f"Warning: a budget of {money(budget)} can hold calls back, so that batches go in turn"
            " and each can take a day. A batch reserves its worst case until it ends."
            f" A budget of ${enough:,.2f} would send them all."
        )


def describe_start(ledger: Ledger) -> Iterator[str]:
    tasks, cases = count(ledger.tasks()["planned"], "task"), count(ledger.case_count(), "case")
    budget = ledger.plan.definition.limits.budget_usd
    yield f"{tasks} over {cases}" + ("." if budget is None else f", within {money(budget)}.")
    for name, part in ledger.plan.parts.items():
        yield from (f"{name}: {line}" if name else line for line in _describe_part(part))


def _describe_part(plan: Plan) -> Iterator[str]:
    if plan.definition.holdout and not plan.held_out:
        yield "The cases of `holdout` are set aside. --holdout runs them."
    planned = plan.workspace
    if planned.tasks:
        online = sum(bool(each.network) for each in planned.environments.values())
        closing = " `workspace: {network: false}` closes it." if online else ""
        published = count(len(planned.tasks), "Harbor task")
        yield f"The network is open in {online:,} of {published}.{closing}"
    if plan.vetting:
        unsolved = sum(not task.has_solution for task in planned.tasks.values())
        lacking = f" There is no solution for {count(unsolved, 'case')}." if unsolved else ""
        yield f"Cases are vetted first: the solution must pass, doing nothing must fail.{lacking}"
    if settings := plan.definition.stop_early:
        goal = "the best arm is known" if settings.goal == "best" else "each pair is decided"
        yield f"It stops early where it can, once {goal} on {settings.check}."


def describe_continuation(ledger: Ledger, earlier: Plan, stock: AnswerCounts) -> Iterator[str]:
    plan, tasks = ledger.plan, ledger.tasks()
    yield from _unseen_changes(earlier, plan)
    if upgraded := _in_each_part(_upgraded_checks, earlier, plan):
        yield (
            f"Warning: an upgrade has changed the rubric or threshold of {', '.join(upgraded)},"
            " and every answer is scored by the installed one."
        )
    yield f"Continuing, with {tasks['pending']:,} of {count(tasks['planned'], 'task')} to do."
    if stock.reused or stock.to_buy:
        reused, to_buy = count(stock.reused, "paid answer"), sum(stock.to_buy.values())
        yield f"  It will reuse {reused} and buy {to_buy:,}."
    if plan.definition.store_calls and (begun := begun_answers(ledger)):
        yield f"  It will reuse the stored calls of {count(begun, 'unfinished answer')}."
    if changed := _in_each_part(_changed_checks, earlier, plan):
        yield f"  It will score the stored answers on what is new or changed: {', '.join(changed)}."
    unseen = dict.fromkeys(check.root for check in plan.every_check if check.reads_unseen)
    if unseen and tasks["pending"] and not tasks["done"]:
        yield (
            f"  It will score the stored answers again, since {', '.join(unseen)} may read a file"
            " that has changed. A check's `sources` spare that."
        )
    if tasks["pending"] and any(check.judges for check in plan.every_check):
        yield "  It will reuse the judge's rulings, and buy one for each new question."
    if stock.set_aside:
        yield f"  It keeps {count(stock.set_aside, 'paid answer')} that this plan does not use."
    if tasks["spared"]:
        yield f"  It spares {count(tasks['spared'], 'task')}; without stop_early it would buy them."
    if tasks["errored"]:
        yield f"  It leaves {count(tasks['errored'], 'errored task')}; --retry-errors tries again."
    if (budget := plan.definition.limits.budget_usd) is not None:
        spent = ledger.cost()["total_usd"]
        if budget >= spent:
            yield f"  The budget is {money(budget)} in all, of which {money(spent)} is spent."
        else:
            yield (
                f"Warning: a budget is the run's total, and {money(budget)} is less than the"
                f" {money(spent)} that it has spent. Nothing more can be bought."
            )


def _unseen_changes(earlier: Plan, plan: Plan) -> Iterator[str]:
    for name, arm in plan.arms.items():
        if arm.kind.is_agent and not (arm.settings.version or arm.code):
            yield f"Warning: arm {name} has no version and no sources, so a change would go unseen."
    for name, model in models_in_use(plan).items():
        before = earlier.models.get(name)
        if before and before.identity == model.identity and before.base_url != model.base_url:
            yield f"Warning: {name} has moved from {before.base_url}, and counts as the same model."


def _in_each_part(find: Callable[[Plan, Plan], list[str]], earlier: Plan, plan: Plan) -> list[str]:
    kept = (name for name in plan.parts if name in earlier.parts)
    return [
        name_in_run(name, check)
        for name in kept
        for check in find(earlier.parts[name], plan.parts[name])
    ]


def _upgraded_checks(earlier: Plan, plan: Plan) -> list[str]:
    """The checks that resolve to something else, though they are written as they were."""
    keys = {"checks", "rubrics", "composites"}
    if earlier.definition.model_dump(include=keys) != plan.definition.model_dump(include=keys):
        return []
    return [
        name
        for name, check in plan.checks.items()
        if (before := earlier.checks.get(name))
        and (before.rubric_hash, before.threshold) != (check.rubric_hash, check.threshold)
    ]


def _changed_checks(earlier: Plan, plan: Plan) -> list[str]:
    before = {name: check_identity(earlier, check) for name, check in earlier.checks.items()}
    return [
        name
        for name, check in plan.checks.items()
        if check.parent is None and before.get(name) != check_identity(plan, check)
    ]
