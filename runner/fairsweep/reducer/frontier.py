"""Quality against cost: which arms give the most for the money."""

from collections.abc import Sequence
from typing import NamedTuple

from fairsweep.reducer.document import ResultDocument, ScoreRow
from fairsweep.statistics.terms import Interval


class ArmValue(NamedTuple):
    """What an arm's answer costs, and how often it passes. A case that it lacks has failed."""

    cost: float
    rate: float
    interval: Interval
    score: ScoreRow
    on_frontier: bool = False

    def beats(self, other: "ArmValue") -> bool:
        is_no_worse = self.cost <= other.cost and self.rate >= other.rate
        return is_no_worse and (self.cost, self.rate) != (other.cost, other.rate)


def arm_values(document: ResultDocument, scores: Sequence[ScoreRow]) -> list[ArmValue]:
    """The arms of one check, the cheapest first. A VOID run or a dry one has no frontier."""
    costs = {arm.arm: arm.cost_per_answer_usd for arm in document.arms}
    values = []
    for score in scores:
        cost, (rate, interval) = costs[score.arm], score.main_rate
        if cost is not None and rate is not None and interval:
            if score.lacking and score.least_rate is not None:
                rate, interval = score.least_rate, (min(interval[0], score.least_rate), interval[1])
            values.append(ArmValue(cost, rate, interval, score))
    values.sort(key=lambda value: (value.cost, -value.rate))
    if document.verdict == "VOID" or document.mock:
        return values
    # The cheapest arm cannot be beaten, so it would have a place however little was known of it.
    known = [value for value in values if value.score.lacking <= value.score.measured]
    return [
        value._replace(on_frontier=value in known and not any(each.beats(value) for each in known))
        for value in values
    ]
