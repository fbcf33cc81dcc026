"""The stopping rule: from the arms' scores on the start of the seeded order to who may stop.

It is pure, and looks after fixed numbers of cases, so the same scores give the same decisions
however and whenever they arrived. Only the unbroken start counts, because failures are often the
slow answers.
"""

import math
from collections.abc import Collection, Sequence

import numpy as np

from fairsweep.ledger.records import ClosedPair, Decisions, Drop, Stop, StopReason
from fairsweep.statistics.anytime import BETS, EARLY_ALPHA, evidence_needed, log_growth, log_wealth
from fairsweep.statistics.contrast import least_lead
from fairsweep.statistics.inference import ALPHA, Flags, Floats
from fairsweep_definitions.schema.definition import StopEarly

_FEWEST_BETWEEN_LOOKS = 10
_GROWTH_BETWEEN_LOOKS = 0.03
# The most differences that are bet on in one step, which bounds the memory of a wide sweep.
_MOST_DIFFERENCES = 50_000


def next_look(cases: int) -> int:
    """The number of cases at the look that follows one at `cases`."""
    return cases + max(_FEWEST_BETWEEN_LOOKS, int(cases * _GROWTH_BETWEEN_LOOKS))


class StoppingRule:
    """The evidence between every two live arms on one check, and the decisions made from it.

    `pairs` are the (arm, reference) pairs that the result reports. Its matrices have a row and a
    column for each of `arms`.
    """

    def __init__(
        self,
        settings: StopEarly,
        arms: Sequence[str],
        pairs: Sequence[tuple[str, str]],
        decisions: Decisions | None = None,
    ) -> None:
        self.arms, self.decisions, self.cases = list(arms), decisions or Decisions(), 0
        self._goal = settings.goal
        self._pairs = [(self.arms.index(arm), self.arms.index(other)) for arm, other in pairs]
        self._reported = np.zeros((len(arms), len(arms)), dtype=np.bool_)
        for arm, reference in self._pairs:
            self._reported[arm, reference] = self._reported[reference, arm] = True
        # The first bet is that the row is ahead of the column; the second, not a margin behind.
        self._bars = np.array([1, 1 - settings.margin] if settings.margin else [1.0])
        self._growth = np.zeros((len(self._bars), len(arms), len(arms), BETS))
        self._note_stops()

    def add(self, worst: Floats, best: Floats) -> None:
        """Take the next cases: a row for each arm of the least and the most that it scored.

        They differ where a rep went unmeasured. A case that does not apply is NaN.
        """
        rows, columns = self._compared.nonzero()
        step = max(1, _MOST_DIFFERENCES // max(len(rows), 1))
        for start in range(0, worst.shape[1], step):
            span = slice(start, start + step)
            differences = least_lead(worst[rows, span], best[columns, span])
            self._growth[:, rows, columns] += log_growth(1 + differences, self._bars[:, None, None])
        self.cases += worst.shape[1]

    def look(self, needed: Collection[str] = ()) -> list[str]:
        """Decide on the cases so far, and return the arms that stop. Those `needed` do not."""
        self.decisions.cases = self.cases
        evidence = log_wealth(self._growth)
        # Holm's method: a pair that was found to differ leaves its share of alpha to the rest.
        among = max(len(self._pairs) - sum(pair.differs for pair in self.decisions.closed), 1)
        shown = (evidence >= evidence_needed(among)) & self._compared
        differs = shown[0] | shown[0].T
        close = shown[1] & shown[1].T if len(shown) > 1 else np.zeros_like(differs)
        if self._goal == "best":
            self._drop_beaten(evidence[0])
            reasons = self._done_for_best(close)
        else:
            reasons = self._done_for_pairs(differs, close)
        stopping = {arm: reason for arm, reason in reasons.items() if arm not in needed}
        if stopping:
            self._stop(stopping, among, differs)
        return list(stopping)

    def play(self, worst: Floats, best: Floats) -> Decisions:
        """Decide a whole sweep whose scores are known, with no gate."""
        while (end := next_look(self.cases)) < worst.shape[1] and self._running.any():
            self.add(worst[:, self.cases : end], best[:, self.cases : end])
            self.look()
        return self.decisions

    def _done_for_pairs(self, differs: Flags, close: Flags) -> dict[str, StopReason]:
        waiting = (self._compared & ~differs & ~close).any(axis=1)
        reasons: dict[str, StopReason] = {}
        for index in np.flatnonzero(self._running & ~waiting):
            is_equivalent = (self._compared[index] & ~differs[index]).any()
            reasons[self.arms[index]] = "equivalent" if is_equivalent else "decided"
        return reasons

    def _drop_beaten(self, evidence: Floats) -> None:
        """Alpha is divided among the other arms, and a drop needs at least what a lone pair does.

        The first drop must also show that the arms are not all equal, as one of all their pairs.
        """
        left, arms = self._left(), len(self.arms)
        if left.all() and evidence.max() < evidence_needed(math.comb(arms, 2)):
            return
        odds = max(min(arms - 1, math.perm(int(left.sum()), 2)) / ALPHA, 2 / EARLY_ALPHA)
        beats = (evidence >= math.log(odds)) & self._compared & left[:, None] & left
        for index in np.flatnonzero(beats.any(axis=0)):
            # Arms that each miss other cases can beat each other in a ring, which drops none.
            winners = beats[:, index] & ~beats.any(axis=0)
            if winners.any():
                winner = self.arms[np.where(winners, evidence[:, index], -np.inf).argmax()]
                self.decisions.drops[self.arms[index]] = Drop(self.cases, winner, odds)

    def _done_for_best(self, close: Flags) -> dict[str, StopReason]:
        left = self._left()
        pairs_left = self._compared & left[:, None] & left
        waiting = np.asarray((pairs_left & ~close).any(axis=1))
        survivor: StopReason = "last_left" if left.sum() == 1 else "equivalent"
        return {
            self.arms[index]: survivor if left[index] else "dropped"
            for index in np.flatnonzero(self._running & ~waiting)
        }

    def _left(self) -> Flags:
        return np.array([arm not in self.decisions.drops for arm in self.arms])

    def _stop(self, reasons: dict[str, StopReason], among: int, differs: Flags) -> None:
        for pair in self._pairs:
            arm, reference = (self.arms[index] for index in pair)
            if self._compared[pair] and (arm in reasons or reference in reasons):
                self.decisions.closed.append(ClosedPair(arm, reference, among, bool(differs[pair])))
        for arm, reason in reasons.items():
            self.decisions.stops[arm] = Stop(self.cases, reason)
        self._note_stops()

    def _note_stops(self) -> None:
        self._running = np.array([arm not in self.decisions.stops for arm in self.arms])
        others = ~np.eye(len(self.arms), dtype=np.bool_)
        compared = others if self._goal == "best" else self._reported
        self._compared: Flags = compared & self._running[:, None] & self._running
