"""Projecting a whole run's cost, time and power from a pilot on a few of its cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fairsweep.estimate.bounds import planned_tasks
from fairsweep.estimate.detection import detectable_difference, needs_for
from fairsweep.estimate.saving import project_saving
from fairsweep.estimate.suite import joined_projections
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.decisions.verdict import EXIT_CODES, exit_code
from fairsweep.reducer.reduce import result_of
from fairsweep.scheduler.dispatching.in_process import DEFAULT_CONCURRENCY
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.gateway.providers import uses_batches

# A pilot is too small for its gates to mean anything, but a stop or a VOID does.
_GATE_CODES = {EXIT_CODES["FAIL"], EXIT_CODES["WARN"], EXIT_CODES["INDETERMINATE"]}


@dataclass
class _Usage:
    """What some answers, or some judged results, took. `sends` is by model."""

    units: int = 0
    usd: float = 0
    seconds: float = 0
    sends: Counter[str] = field(default_factory=Counter)

    def add(self, receipts: list[dict[str, Any]], units: int, milliseconds: float) -> None:
        self.units += units
        self.seconds += milliseconds / 1000
        self.usd += sum(receipt["cost_usd"] or 0 for receipt in receipts)
        self.sends.update(receipt["model"] for receipt in receipts)


def project(folder: Path, whole: Benchmark, gap: float | None = None) -> dict[str, Any]:
    """What the pilot in `folder` says of the whole run. What it cannot say is None."""
    with Ledger.open(folder) as ledger:
        state, cost, code = ledger.state(), ledger.cost(), exit_code(result_of(ledger))
        parts = {name: _project_part(part, whole.parts[name], gap) for name, part in ledger.parts()}
        return {
            "run": state.id,
            "folder": str(folder),
            "status": state.status,
            "stop_cause": state.stop_cause,
            "exit_code": 0 if code in _GATE_CODES else code,
            "cases": ledger.case_count(),
            "tasks": ledger.tasks(),
            "cost": cost,
        } | joined_projections(parts)


def _project_part(ledger: Ledger, whole: Benchmark, gap: float | None) -> dict[str, Any]:
    concurrency = whole.plan.definition.limits.concurrency or DEFAULT_CONCURRENCY
    is_timed = not uses_batches(whole.plan)  # a batch takes as long as its provider likes
    by_arm = _scaled(ledger, whole) if ledger.state().status == "finished" else {}
    scaled = [work for works in by_arm.values() for work in works]
    priced = {} if ledger.cost()["unpriced_calls"] else by_arm
    usd = {arm: sum(work.usd * scale for work, scale in priced[arm]) for arm in priced}
    with ledger.snapshot():
        tally = Tally(ledger)
    whole_usd = sum(usd.values()) if usd else None
    return {
        "projected_usd": whole_usd,
        "projected_seconds": _time(scaled, whole.plan, concurrency)
        if by_arm and is_timed
        else None,
        "concurrency": concurrency,
        "detectable_difference": detectable_difference(tally, whole),
        "detect": needs_for(gap, tally, whole, whole_usd) if gap and by_arm else None,
        "projected_saving": project_saving(tally, whole, usd) if by_arm else None,
    }


def _scaled(ledger: Ledger, whole: Benchmark) -> dict[str, list[tuple[_Usage, float]]]:
    """Each arm's answering and judging, each with how many times as much the whole run has."""
    answering, judging = _measure(ledger)
    # A control can be too big for a pilot, and is then taken to be judged like the live arms.
    busiest = max(judging.values(), key=lambda work: work.units, default=_Usage())
    scaled = {}
    for name, tasks in planned_tasks(whole).items():
        judged = whole.plan.arms[name].reps * _judged_results(whole.plan, name, whole.cases)
        works = [(answering[name], tasks), (judging.get(name, busiest), judged)]
        scaled[name] = [(work, units / work.units) for work, units in works if work.units]
    return scaled


def _measure(ledger: Ledger) -> tuple[dict[str, _Usage], dict[str, _Usage]]:
    answering: dict[str, _Usage] = defaultdict(_Usage)
    judging: dict[str, _Usage] = defaultdict(_Usage)
    for record in ledger.records():
        receipts = defaultdict(list)
        for receipt in ledger.receipts(record.case.id):
            receipts[receipt["arm"], receipt["rep"], receipt["purpose"]].append(receipt)
        for arm, finished_tasks in record.finished_tasks.items():
            judged = _judged_results(ledger.plan, arm, [record.case])
            for rep, finished_task in finished_tasks.items():
                # A replay's latency is that of the run which it recorded.
                waited = finished_task.latency_ms if ledger.plan.arms[arm].paid else None
                users = receipts[arm, rep, "user"] + receipts[arm, rep, "rephraser"]
                waited = (waited or 0) + sum(receipt.get("latency_ms", 0) for receipt in users)
                answering[arm].add(receipts[arm, rep, "agent"] + users, 1, waited)
                rulings = receipts[arm, rep, "judge"]
                slowest = max((receipt.get("latency_ms", 0) for receipt in rulings), default=0)
                judging[arm].add(rulings, judged, slowest)
    return answering, judging


def _judged_results(plan: Plan, name: str, cases: Iterable[Case]) -> int:
    """How many results of one rep of this arm ask a judge. A check's `sample` limits them."""
    arm = plan.arms[name]
    leaves = [
        check
        for check in plan.checks.values()
        if check.judges and not check.composite and check.root in arm.checks
    ]
    own = (case for case in cases if arm.sample is None or case.id in arm.sample)
    weights = [len(arm.rivals.get(leaf.name, [name])) for leaf in leaves]
    return sum(
        weight
        for case in own
        for leaf, weight in zip(leaves, weights, strict=True)
        if leaf.covers(case)
    )


def _time(scaled: list[tuple[_Usage, float]], plan: Plan, concurrency: int) -> float:
    """The longest of the time that the tasks take and the time that each model's `rpm` allows."""
    bounds = [sum(work.seconds * scale for work, scale in scaled) / concurrency]
    for name, model in plan.models.items():
        if model.rpm:
            bounds.append(60 * sum(work.sends[name] * scale for work, scale in scaled) / model.rpm)
    return max(bounds)
