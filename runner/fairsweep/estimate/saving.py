"""Projecting what `stop_early` will save, by playing its rule on sweeps drawn from a pilot."""

from typing import Any

import numpy as np

from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.measures.pairs import live_pairs
from fairsweep.statistics.inference import Floats
from fairsweep.stopping.gates import score_bounds
from fairsweep.stopping.rule import StoppingRule
from fairsweep.stopping.waves import reach_of
from fairsweep_definitions.planning.benchmark import Benchmark
from fairsweep_definitions.schema.plan import Plan

_SWEEPS = 40
_ENDS = (0.05, 0.95)
# An arm that is still going after this many cases is taken to go to the end.
_MOST_CASES = 10_000


def project_saving(
    pilot: Tally, whole: Benchmark, arm_usd: dict[str, float]
) -> dict[str, Any] | None:
    """A range for the tasks spared and for what they cost, if each arm's bill is projected.

    The low end has the most work in flight at each stop, and no stop for an arm under a gate.
    """
    plan, total, settings = whole.plan, len(whole.cases), whole.plan.definition.stop_early
    if settings is None:
        return None
    arms, random = plan.live_arms, np.random.default_rng(plan.definition.seed)
    scores = np.stack([score_bounds(pilot.columns[arm, settings.check or ""]) for arm in arms], 1)
    ends = np.empty((_SWEEPS, len(arms)))
    for sweep in range(_SWEEPS):
        rule = StoppingRule(settings, arms, live_pairs(plan))
        stops = rule.play(*_drawn(random, scores, min(total, _MOST_CASES))).stops
        ends[sweep] = [stops[arm].cases if arm in stops else total for arm in arms]
    latest = np.minimum(np.vectorize(reach_of(plan))(ends), total)
    latest[:, [_is_gated(plan, arm) for arm in arms]] = total

    def spared(whole_run: list[float]) -> tuple[float, float]:
        low, high = ((1 - cases / total) @ whole_run for cases in (latest, ends))
        return float(np.quantile(low, _ENDS[0])), float(np.quantile(high, _ENDS[1]))

    low_tasks, high_tasks = spared([total * plan.arms[arm].reps for arm in arms])
    low_usd, high_usd = spared([arm_usd[arm] for arm in arms]) if arm_usd else (None, None)
    tasks = {"low_tasks": round(low_tasks), "high_tasks": round(high_tasks)}
    return tasks | {"low_usd": low_usd, "high_usd": high_usd}


def _drawn(random: np.random.Generator, scores: Floats, cases: int) -> Floats:
    """A sweep that the pilot leaves plausible. The axes are (least and most, arm, case).

    A few cases set arms further apart than they are. So a share of the cases, as large as noise
    could account for, is dealt to the arms at random.
    """
    _, arms, seen = scores.shape
    picks = random.choice(seen, cases, p=random.dirichlet(np.ones(seen)))
    owners = np.repeat(np.arange(arms)[:, None], cases, axis=1)
    dealt = random.random(cases) < _share_of_noise(random, scores[0])
    owners[:, dealt] = random.permuted(owners[:, dealt], axis=0)
    return scores[:, owners, picks]


def _share_of_noise(random: np.random.Generator, scores: Floats) -> float:
    """One draw of the share of the spread between the arms' means that is luck."""
    shared = scores[:, ~np.isnan(scores).any(axis=0)]
    arms, cases = shared.shape
    if cases < 2:
        return 1.0
    leads = shared - shared.mean(axis=0)
    between = cases * float((leads.mean(axis=1) ** 2).sum())
    noise = float(leads.var(axis=1, ddof=1).sum()) / (arms - 1)
    return min(noise * random.chisquare(arms - 1) / between, 1.0) if between else 1.0


def _is_gated(plan: Plan, arm: str) -> bool:
    references = {reference for _, reference in live_pairs(plan)}
    return any(
        check.must_pass
        or any(
            arm in (gate.arms or [arm])
            or (arm in references and (gate.no_regression or gate.max_drop is not None))
            for gate in check.gates
        )
        for check in plan.checks.values()
    )
