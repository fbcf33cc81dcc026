"""What each perturbation did to its arm: the drop, and the cases that flipped."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairsweep.formats import count
from fairsweep.ledger.perturbations import unchanged_cases
from fairsweep.ledger.reader import Ledger
from fairsweep.reducer.counting.column import Column
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import CaseList, PairRow
from fairsweep.reducer.robustness_row import RobustnessRow
from fairsweep.statistics.inference import Flags


def robustness_rows(ledger: Ledger, tally: Tally, pairs: Sequence[PairRow]) -> list[RobustnessRow]:
    """A row for each perturbed arm on each top-level check. The test is that of their pair."""
    unperturbed = tally.plan.unperturbed_arms()
    unchanged = {
        arm: tally.case_list(np.array(unchanged_cases(ledger, arm), dtype=np.int64))
        for arm in unperturbed
    }
    # A preference has one win rate for the two arms, which its own pair gives.
    checks = [name for name, each in tally.plan.checks.items() if not (each.parent or each.against)]
    return [
        _row(tally, pair, unchanged[pair.arm])
        for pair in pairs
        if unperturbed.get(pair.arm) == pair.reference and pair.check in checks
    ]


def unchanged_cautions(rows: Sequence[RobustnessRow]) -> Iterator[str]:
    for row in {row.arm: row for row in rows if row.unchanged.count}.values():
        yield (
            f"{row.arm} saw {count(row.unchanged.count, 'case')} unchanged, such as"
            f" {row.unchanged.ids[0]}: `{row.perturb}` changed no word there, so the drop may be"
            " understated."
        )


def _row(tally: Tally, pair: PairRow, unchanged: CaseList) -> RobustnessRow:
    after = tally.columns[pair.arm, pair.check]
    before = tally.columns[pair.reference, pair.check].within(after.positions)
    after = after.within(before.positions)
    both = before.measured & after.measured
    passed, passes = _passes(before), _passes(after)
    return RobustnessRow(
        arm=pair.arm,
        unperturbed=pair.reference,
        perturb=tally.plan.arms[pair.arm].settings.perturbation or "",
        check=pair.check,
        cases=int(both.sum()),
        excluded=pair.excluded,
        unperturbed_mean=float(before.case_scores()[both].mean()) if both.any() else None,
        mean=float(after.case_scores()[both].mean()) if both.any() else None,
        drop=None if pair.delta is None else 0.0 - pair.delta,
        interval=pair.interval and (0.0 - pair.interval[1], 0.0 - pair.interval[0]),
        outcome=pair.outcome,
        now_fail=tally.case_list(after.positions[both & passed & ~passes]),
        now_pass=tally.case_list(after.positions[both & ~passed & passes]),
        unchanged=unchanged,
    )


def _passes(column: Column) -> Flags:
    """A case passes on most of its reps, unless `collapse` asks for all or any of them."""
    needed = {"all": column.reps, "any": 1}.get(column.collapse, column.reps // 2 + 1)
    return np.asarray(column.passes >= needed)
