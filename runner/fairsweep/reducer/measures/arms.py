"""What each arm cost, and how long its answers took."""

import math
from collections.abc import Sequence

import numpy as np

from fairsweep.ledger.records import Progress, Spend
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import ArmRow, Counted, Latency, Tasks, Twins
from fairsweep.reducer.measures.scores import all_checks, both_passed
from fairsweep.statistics.inference import Floats
from fairsweep_workers.coordinator.events import NANO


def arm_row(tally: Tally, name: str, progress: Progress, spend: Sequence[Spend]) -> ArmRow:
    arm, tasks = tally.plan.arms[name], tally.tasks[name]
    model = tally.plan.models.get(arm.settings.model or "")
    costs = tasks.costs[~np.isnan(tasks.costs)]
    errors = [Counted(text=text, count=n) for text, n in tasks.failure_messages.most_common(1)]

    def spent_on(purpose: str) -> float:
        return sum(row.cost for row in spend if row.arm == name and row.purpose == purpose) / NANO

    return ArmRow(
        arm=name,
        kind=arm.kind.key,
        live=arm.live,
        model=model.model if model else None,
        reps=arm.reps,
        tasks=Tasks(**progress._asdict(), pending=progress.pending),
        agent_usd=spent_on("agent"),
        judge_usd=spent_on("judge"),
        user_usd=spent_on("user"),
        cost_per_answer_usd=math.fsum(costs) / len(costs) if len(costs) else None,
        costed_answers=len(costs),
        latency=_latency(tasks.latencies),
        failures=[Counted(text=kind, count=count) for kind, count in tasks.failures.most_common()],
        commonest_error=errors[0] if errors else None,
        cut_off=tasks.cut_off,
        twins=_twins(tally, name),
    )


def _latency(milliseconds: Floats) -> Latency | None:
    if not len(milliseconds):
        return None
    median, slow = np.percentile(milliseconds, [50, 95])
    mean = float(milliseconds.mean())
    return Latency(answers=len(milliseconds), mean_ms=mean, p50_ms=median, p95_ms=slow)


def _twins(tally: Tally, arm: str) -> Twins | None:
    columns = [tally.columns[arm, check] for check in tally.plan.arms[arm].checks]
    return both_passed(tally.twins, all_checks(columns)) if columns and len(tally.twins) else None
