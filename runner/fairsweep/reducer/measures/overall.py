"""The overall score of each live arm, the pairs on it, and the arms to choose from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fairsweep.reducer.counting.column import PENDING
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import Lack, PairRow, ResultDocument
from fairsweep.reducer.measures.pairs import Pairing, live_pairs, pair_arms
from fairsweep.reducer.overall_rows import OVERALL, OverallRow
from fairsweep.reducer.wording import pair_summary
from fairsweep.statistics import overall
from fairsweep.statistics.anytime import TOO_EARLY, anytime_contrast, rate_interval
from fairsweep.statistics.inference import ALPHA, TIE, holm, sign_test
from fairsweep.statistics.overall import Stratum
from fairsweep.statistics.terms import Interval, PairOutcome


class Part(NamedTuple):
    """One benchmark's share of the overall score."""

    tally: Tally
    document: ResultDocument
    check: str
    weight: float


def add_overall(document: ResultDocument, parts: Sequence[Part]) -> None:
    rows = [_row(arm, parts) for arm in parts[0].tally.live_arms()]
    scores = {row.arm: row.score for row in rows if row.score is not None}
    left = overall.could_be_best(
        scores, lambda arm, rival, rivals: _Lead(rival, arm, parts).is_shown(rivals)
    )
    for row in rows:
        row.could_be_best = row.arm in left or row.score is None
    document.overall = sorted(rows, key=_standing, reverse=True)
    if len(rows) > 1 and document.status == "finished":
        document.best_buy = _best_buy([row for row in document.overall if row.could_be_best], parts)


def _standing(row: OverallRow) -> float:
    """An arm does not rise by lacking its hard cases."""
    if row.score is None or row.interval is None:
        return -1
    return row.interval[0] if row.lacking else row.score


def overall_pairs(parts: Sequence[Part]) -> list[PairRow]:
    """They are a family of their own for Holm's method."""
    pairs = live_pairs(parts[0].tally.plan)
    leads = [_Lead(arm, reference, parts) for arm, reference in pairs]
    p_values = [lead.p() for lead in leads]
    return [
        lead.row(p_values[index], p_values[:index] + p_values[index + 1 :])
        for index, lead in enumerate(leads)
    ]


def _row(arm: str, parts: Sequence[Part]) -> OverallRow:
    means, costs, strata, lacking = [], [], [], 0
    for tally, document, check, weight in parts:
        score = next(row for row in document.scores if (row.arm, row.check) == (arm, check))
        means.append(score.mean)
        costs.append(next(row.cost_per_answer_usd for row in document.arms if row.arm == arm))
        lacking += score.lacking
        owed = tally.owed(arm, check)
        kept = owed.measured | (owed.applicable & (owed.reps_marked(PENDING) == 0))
        least, most = (owed.case_scores(unmeasured_pass=won)[kept] for won in (False, True))
        strata.append(Stratum(weight, least, most, tally.groups(owed.positions[kept])))
    mean, interval = _weighted(means, parts), None
    if mean is not None and arm in parts[0].tally.decisions.stops:
        interval = rate_interval(strata[0].least, strata[0].most)
    elif mean is not None:
        interval = overall.overall_interval(strata)
    return OverallRow(
        arm=arm,
        score=mean,
        interval=interval,
        could_be_best=True,
        cost_per_answer_usd=_weighted(costs, parts),
        lacking=lacking,
    )


def _weighted(values: Sequence[float | None], parts: Sequence[Part]) -> float | None:
    known = [value for value in values if value is not None]
    weights = [part.weight for part in parts]
    return overall.weighted_mean(known, weights) if len(known) == len(parts) else None


def _best_buy(left: Sequence[OverallRow], parts: Sequence[Part]) -> str | None:
    """The cheapest of them. An arm that is hardly measured is left only for want of evidence."""
    thin = {
        row.arm
        for part in parts
        for row in part.document.scores
        if row.check == part.check and row.lacking > row.measured
    }
    known = [row for row in left if row.score is not None and row.arm not in thin]
    costs = {row.arm: row.cost_per_answer_usd for row in known}
    if None in costs.values() or not any(costs.values()):
        return None
    return min(costs, key=lambda arm: costs[arm] or 0)


class _Lead:
    """An arm against a reference on the overall score."""

    def __init__(self, arm: str, reference: str, parts: Sequence[Part]) -> None:
        self._arm, self._reference, self._parts = arm, reference, parts
        self._pairings = [pair_arms(part.tally, arm, reference, part.check) for part in parts]
        self._strata = [
            Stratum(part.weight, each.test.least, each.test.most, each.test.groups)
            for part, each in zip(parts, self._pairings, strict=True)
        ]
        self._delta = _weighted([each.test.delta for each in self._pairings], parts)
        self._is_early = any(each.anytime for each in self._pairings)

    def is_shown(self, rivals: int) -> bool:
        if self._delta is None or self._is_doubted():
            return False
        if self._is_early:
            return self._early_interval(rivals)[0] > 0
        return overall.leads(self._strata, rivals)

    def _is_doubted(self) -> bool:
        """Where labels correct a check, a lead that only its judge is known to see is none."""
        for _, document, check, _ in self._parts:
            rows = (row for row in document.scores if row.check == check and row.corrected)
            if any(row.arm in (self._arm, self._reference) for row in rows):
                ends = {
                    (pair.arm, pair.reference): pair.corrected.interval
                    for pair in document.pairs
                    if pair.check == check and pair.corrected and pair.corrected.interval
                }
                ahead = ends.get((self._arm, self._reference), (0, 0))[0] > 0
                if not (ahead or ends.get((self._reference, self._arm), (0, 0))[1] < 0):
                    return True
        return False

    def p(self) -> float:
        """Two-sided. A look at an unfinished run decides by its interval, and has no p."""
        if self._delta is None or self._is_early:
            return 1.0
        sides = overall.evidence_above(self._strata, -1), overall.evidence_below(self._strata, 1)
        return min(*(2 * side.p_above(0) for side in sides), 1.0)

    def row(self, p: float, others: list[float]) -> PairRow:
        tests = [each.test for each in self._pairings]
        wins, losses = sum(test.wins for test in tests), sum(test.losses for test in tests)
        adjusted, interval = holm([p, *others])[0], None
        outcome: PairOutcome = "inconclusive"
        if self._delta is not None:
            if self._is_early:
                low, high = self._early_interval(len(others) + 1)
                is_shown = low > 0 or high < 0
            else:
                low, high = overall.overall_interval(self._strata, -1)
                is_shown = adjusted <= ALPHA
            interval = min(low, self._delta), max(high, self._delta)
            if is_shown:
                outcome = "better" if self._delta > TIE else "worse"
        differing = wins + losses + sum(test.lacking for test in tests)
        if outcome == "inconclusive" and holm([sign_test(differing, 0), *others])[0] > ALPHA:
            outcome = "underpowered"
        row = PairRow(
            arm=self._arm,
            reference=self._reference,
            check=OVERALL,
            wins=wins,
            losses=losses,
            ties=sum(test.ties for test in tests),
            excluded=sum(each.cases - each.test.paired for each in self._pairings),
            lacks=_joined_lacks(self._pairings),
            exclusions_matter=False,
            delta=self._delta,
            interval=interval,
            p=p,
            p_adjusted=adjusted,
            outcome=outcome,
            adjusted=True,
            live=True,
            anytime=self._is_early,
        )
        row.summary = pair_summary(row)
        return row

    def _early_interval(self, among: int) -> Interval:
        """The weighted ends of intervals that all hold together, however often one looks."""
        ends, among = [], among * len(self._parts)
        for part, stratum in zip(self._parts, self._strata, strict=True):
            if stratum.groups is not None:
                ends.append(TOO_EARLY.interval)
                continue
            found = pair_arms(part.tally, self._arm, self._reference, part.check, among=among)
            early = found.anytime or anytime_contrast(stratum.least, stratum.most, among=among)
            ends.append(early.interval)
        low, high = np.average(ends, axis=0, weights=[part.weight for part in self._parts])
        return float(low), float(high)


def _joined_lacks(pairings: Sequence[Pairing]) -> list[Lack]:
    joined: dict[str, Lack] = {}
    for lack in (lack for each in pairings for lack in each.lacks):
        total = joined.setdefault(lack.arm, Lack(arm=lack.arm, not_measured=0, not_applicable=0))
        total.not_measured += lack.not_measured
        total.not_applicable += lack.not_applicable
    return list(joined.values())
