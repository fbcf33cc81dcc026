"""Comparing two runs case by case, or refusing when they did not measure the same thing."""

from collections.abc import Sequence

from fairsweep.comparison.baseline import Baseline
from fairsweep.comparison.document import Comparison, Drift, RunSummary
from fairsweep.comparison.drift import blind_spots, find_drift, left_out, remarks
from fairsweep.comparison.pairing import RunPairing
from fairsweep.formats import count
from fairsweep.reducer.decisions.verdict import EXIT_CODES
from fairsweep_definitions.errors import InputError

EXIT_INCOMPARABLE = 13


def compare_runs(
    before: Baseline,
    after: Baseline,
    *,
    arms: Sequence[str] = (),
    strict: bool = False,
    shared_cases: bool = False,
    allow_incomparable: bool = False,
    max_drop: float | None = None,
    needs_shared_arm: bool = True,
) -> Comparison:
    """Each of `arms` reads `A:B`: an arm of the first run, and its partner in the second."""
    arm_pairs = _arm_pairs(before, after, arms)
    drift = find_drift(before, after)
    unseen = list(blind_spots(before, after, arm_pairs))
    faults = _void_faults(before, after) + _drift_faults(drift, shared_cases)
    if strict:
        faults.extend(f"{spot} --strict refuses that." for spot in unseen)
    reasons = faults + [f"The check {row.check}: {row.change}." for row in drift.judges]
    asserted = bool(reasons) and allow_incomparable

    checks = [check for check in after.checks if check in before.checks]
    if not asserted:
        rejudged = _rejudged(after, drift)
        checks = [] if faults else [check for check in checks if check not in rejudged]
    degraded = bool(reasons and checks) and not asserted
    if checks and not arm_pairs and needs_shared_arm:
        raise InputError("the runs have no live arm in common", fix=_arm_fix(before, after))
    cases = _unchanged_cases(before, after)
    pairing = RunPairing(before, after, cases, degraded, asserted, max_drop)
    return Comparison(
        before=_side(before),
        after=_side(after),
        comparable=not reasons,
        degraded=degraded,
        asserted=asserted,
        reasons=reasons,
        drift=drift,
        blind_spots=unseen,
        notes=[*left_out(drift), *remarks(before, after, arm_pairs)],
        pairs=[pair for check in checks for pair in pairing.family(arm_pairs, check)],
        max_drop=max_drop,
    )


def exit_code(comparison: Comparison, *, fail_on_regression: bool) -> int:
    if not comparison.comparable and not comparison.asserted:
        return EXIT_INCOMPARABLE
    if not fail_on_regression and comparison.max_drop is None:
        return 0
    top_level = [pair for pair in comparison.pairs if pair.adjusted]
    is_worse = any(pair.outcome == "worse" for pair in top_level)
    drops = comparison.drops_not_ruled_out()
    if (fail_on_regression and is_worse) or not all(pair.could_rule_out_drop for pair in drops):
        return EXIT_CODES["FAIL"]
    # A regression could hide in what was not measured.
    finished = comparison.before.finished and comparison.after.finished
    measured = top_level and all(pair.delta is not None for pair in top_level)
    is_open = drops or (fail_on_regression and any(pair.could_be_worse for pair in top_level))
    return 0 if finished and measured and not is_open else EXIT_CODES["INDETERMINATE"]


def _side(run: Baseline) -> RunSummary:
    return RunSummary(run=run.run, name=run.name, finished=run.finished, verdict=run.verdict)


def _arm_pairs(before: Baseline, after: Baseline, named: Sequence[str]) -> list[tuple[str, str]]:
    if not named:
        return [(arm, arm) for arm in after.arms if arm in before.arms]
    # Matched whole, since an arm's name can hold a colon.
    possible = {f"{old}:{new}": (old, new) for old in before.arms for new in after.arms}
    for text in named:
        if text not in possible:
            problem = f"--arm {text} does not name a live arm of each run"
            raise InputError(problem, fix=_arm_fix(before, after))
    return [possible[text] for text in dict.fromkeys(named)]


def _arm_fix(before: Baseline, after: Baseline) -> str:
    return (
        f"Give --arm A:B, with A from the first run ({', '.join(before.arms)})"
        f" and B from the second ({', '.join(after.arms)})."
    )


def _void_faults(before: Baseline, after: Baseline) -> list[str]:
    return [
        f"The {which} run is VOID. {' '.join(run.reasons)}"
        for which, run in (("first", before), ("second", after))
        if run.verdict == "VOID"
    ]


def _drift_faults(drift: Drift, shared_cases: bool) -> list[str]:
    faults = []
    if drift.added and not shared_cases:
        added = count(len(drift.added), "case")
        faults.append(f"The second run added {added}; --shared-cases accepts that.")
    if drift.removed:
        faults.append(f"The second run removed {count(len(drift.removed), 'case')}.")
    if drift.redrawn and not drift.mended:
        faults.append(f"The content of {count(len(drift.redrawn), 'case')} changed.")
    faults.extend(f"The check {row.check}: {row.change}." for row in drift.checks)
    faults.extend(f"The setting {change}." for change in drift.policies)
    return faults


def _rejudged(run: Baseline, drift: Drift) -> set[str]:
    """The checks whose judge changed, and all that hold or read one of those."""
    found: set[str] = set()
    latest = {row.check for row in drift.judges}
    while latest:
        found |= latest
        holders = {name.rpartition("/")[0] for name in latest if "/" in name}
        readers = {name for name, check in run.checks.items() if latest.intersection(check.reads)}
        latest = (holders | readers) - found
    return found


def _unchanged_cases(before: Baseline, after: Baseline) -> list[str]:
    return [case for case, content in after.cases.items() if before.cases.get(case) == content]
