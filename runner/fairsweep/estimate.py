"""What a run will cost: from its prompts and prices, or from a pilot on a few of its cases."""

import dataclasses
import statistics
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from fairsweep.ledger.reader import Ledger
from fairsweep.ledger.records import NANO
from fairsweep.reducer.power import detectable_difference
from fairsweep.reducer.reduce import result_of
from fairsweep.reducer.verdict import EXIT_CODES, exit_code
from fairsweep.scheduler.in_process import DEFAULT_CONCURRENCY
from fairsweep.scheduler.launch import Options, launch
from fairsweep.scheduler.rehearsal import rehearse
from fairsweep.scheduler.session import Audience
from fairsweep_definitions.benchmark import Benchmark, Cut
from fairsweep_definitions.loading.prepare import prepare
from fairsweep_definitions.plan import Plan
from fairsweep_workers.gateway.calls import Habits, output_cap
from fairsweep_workers.gateway.prices import cost_of, most_cost_of, to_nano
from fairsweep_workers.gateway.providers import models_in_use, settle_models
from fairsweep_workers.stand_in import NotedCall

_SAMPLE_CASES = 500
_SHORT_REPLY_TOKENS = 10
_MOST_BYTES_IN_A_TOKEN = 8
_LONG_ANSWER_TOKENS = 4096
_VERDICTS = {EXIT_CODES[verdict] for verdict in ("FAIL", "WARN", "INDETERMINATE")}


class Pilot(NamedTuple):
    cases: int
    out: Path | None
    options: Options


def _planned_tasks(benchmark: Benchmark) -> dict[str, int]:
    return {
        name: arm.reps * len(benchmark.cases if arm.sample is None else arm.sample)
        for name, arm in benchmark.plan.arms.items()
    }


async def estimate(
    definition: Path, cut: Cut, pilot: Pilot | None, audience: Audience
) -> dict[str, Any]:
    """The run's tasks and a range for its cost, and what a pilot projects if one is asked for."""
    whole = prepare(definition, cut)
    settle_models(whole.plan)

    def first(cases: int) -> Benchmark:
        return prepare(definition, dataclasses.replace(cut, limit=min(cases, len(whole.cases))))

    sample = first(_SAMPLE_CASES)
    settle_models(sample.plan)
    document = await _range(whole, sample)
    if pilot:
        folder = await launch(first(pilot.cases), pilot.out, pilot.options, audience)
        document["pilot"] = _project(folder, whole)
    return document


async def _range(whole: Benchmark, sample: Benchmark) -> dict[str, Any]:
    """From the calls that a dry run of the sample would make."""
    plan, tasks, tried = whole.plan, _planned_tasks(whole), _planned_tasks(sample)
    noted: list[NotedCall] = []
    await rehearse(sample, Audience(), noted)
    low: Counter[str] = Counter()
    high: Counter[str] = Counter()
    for item in noted:
        least, most = _range_of(plan, item)
        low[item.arm] += least
        high[item.arm] += most
    arms = []
    for name, count in tasks.items():
        share = count / tried[name] if tried.get(name) else 0
        pledged = count * to_nano(plan.arms[name].settings.max_cost_usd or 0)
        bounds = {
            "low_usd": low[name] * share / NANO,
            "high_usd": (high[name] * share + pledged) / NANO,
        }
        arms.append({"arm": name, "tasks": count, **bounds})
    return {
        "tasks": sum(tasks.values()),
        "cases": len(whole.cases),
        "cost": {bound: sum(arm[bound] for arm in arms) for bound in ("low_usd", "high_usd")},
        "budget_usd": plan.definition.limits.budget_usd,
        "arms": arms,
        "notes": _notes(plan),
        "pilot": None,
    }


def _range_of(plan: Plan, item: NotedCall) -> tuple[int, int]:
    call, arm = item.call, plan.arms[item.arm]
    if not call.model.rates:
        return 0, 0
    payload = call.payload(Habits.of(call.model))
    said = sum(len(str(message.get("content"))) for message in call.request["messages"])
    reply = min(_SHORT_REPLY_TOKENS, payload.most_output)
    least = cost_of(call.model.rates, said // _MOST_BYTES_IN_A_TOKEN, reply)
    if call.purpose == "agent":
        calls = 1 if arm.kind == "model" else plan.definition.limits.max_calls
        return least, calls * most_cost_of(
            call.model.rates, payload.most_input, payload.most_output
        )
    # The judge reads the real answer, of which the stand-in's is the shortest.
    model = plan.models.get(arm.settings.model or "")
    answer = (output_cap(model) if model else _LONG_ANSWER_TOKENS) * arm.paid
    votes = max(check.votes for check in plan.checks.values())
    return least, votes * most_cost_of(
        call.model.rates, payload.most_input + answer, payload.most_output
    )


def _notes(plan: Plan) -> list[str]:
    notes = [
        f"{model.model} has no known price, and counts as nothing here."
        for model in models_in_use(plan).values()
        if not model.rates
    ]
    for name, arm in plan.arms.items():
        if arm.kind in ("python", "command") and arm.settings.model:
            most = plan.definition.limits.max_calls
            notes.append(
                f"Arm {name} makes its own calls. The range takes 1 to {most} calls the size of"
                " the case, and longer prompts cost more: a pilot measures them."
            )
        elif arm.paid and arm.kind != "model" and arm.settings.max_cost_usd is None:
            notes.append(f"Whatever arm {name} spends is unknown until a pilot has run it.")
    return notes


def _project(folder: Path, whole: Benchmark) -> dict[str, Any]:
    """The full run's cost, time and power, from the pilot that is stored in `folder`."""
    tasks = _planned_tasks(whole)
    with Ledger.open(folder) as ledger:
        progress, state = ledger.progress(), ledger.state()
        spent: Counter[str] = Counter()
        sends: Counter[str] = Counter()
        for row in ledger.spend():
            spent[row.arm] += row.cost
            sends[row.model] += row.sends
        seconds = _task_seconds(ledger)
        difference = detectable_difference(ledger, len(whole.cases))
        pilot: dict[str, Any] = {"run": state.id, "folder": str(folder), "status": state.status}
        # A pilot is too small for its gates to mean anything, but a stop or a VOID does.
        code = exit_code(result_of(ledger))
        pilot |= {"stop_cause": state.stop_cause, "exit_code": 0 if code in _VERDICTS else code}
        facts = {"cases": ledger.case_count(), "tasks": ledger.tasks(), "cost": ledger.cost()}
    finished = {arm: counts.done + counts.errored for arm, counts in progress.items()}
    projected = sum(spent[arm] / count * tasks[arm] for arm, count in finished.items() if count)
    busy = sum(seconds.get(arm, 0) * count for arm, count in tasks.items())
    concurrency = whole.plan.definition.limits.concurrency or DEFAULT_CONCURRENCY
    # A rate limit bounds the speed however many tasks are in flight.
    scale = sum(tasks.values()) / max(sum(finished.values()), 1)
    paced = [
        60 * sends[name] * scale / model.rpm
        for name, model in whole.plan.models.items()
        if model.rpm
    ]
    return {
        **pilot,
        **facts,
        "projected_usd": projected / NANO if any(finished.values()) else None,
        "projected_seconds": max([busy / concurrency, *paced]) if any(finished.values()) else None,
        "concurrency": concurrency,
        "detectable_difference": difference,
    }


def _task_seconds(ledger: Ledger) -> dict[str, float]:
    """Each arm's mean time for a task: its answer, then its slowest judge call."""
    times: dict[str, list[float]] = {}
    for record in ledger.records():
        judged: dict[tuple[str, int], float] = {}
        for receipt in ledger.receipts(record.case.id):
            if receipt["purpose"] == "judge":
                task = receipt["arm"], receipt["rep"]
                judged[task] = max(judged.get(task, 0), receipt.get("latency_ms", 0))
        for arm, scenarios in record.scenarios.items():
            for rep, scenario in scenarios.items():
                answering = (scenario.latency_ms or 0) * ledger.plan.arms[arm].paid
                times.setdefault(arm, []).append(answering + judged.get((arm, rep), 0))
    return {arm: statistics.fmean(values) / 1000 for arm, values in times.items()}
