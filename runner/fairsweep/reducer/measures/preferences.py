"""What each preference check found: win rates, the judge's habits and the ranking."""

import math
from collections import Counter
from itertools import combinations

import numpy as np

from fairsweep.formats import count, percent
from fairsweep.reducer.counting.column import PENDING
from fairsweep.reducer.counting.comparisons import matchups
from fairsweep.reducer.counting.tally import Tally
from fairsweep.reducer.document import HeadToHead, PreferenceRow, RankRow
from fairsweep.statistics.inference import ALPHA, TIE, Flags, Floats, sign_test
from fairsweep.statistics.preference import EVEN, bradley_terry, win_rate_interval
from fairsweep_definitions.schema.plan import PlannedCheck

# Past this share of comparisons, the order decides so many that the win rate says little.
_MOST_DISAGREEMENT = 1 / 3
_MOSTLY_LONGER = 2 / 3
_MOST_FORFEITS = 0.1


def preference_rows(tally: Tally, *, finished: bool) -> list[PreferenceRow]:
    return [_row(tally, check, finished) for check in tally.plan.preferences]


def _row(tally: Tally, check: PlannedCheck, finished: bool) -> PreferenceRow:
    ranking = _ranking(tally, check) if check.ranks else []
    pairs = [pair for pair in matchups(tally.plan, check) if tally.plan.arms[pair[0]].live]
    if check.ranks:
        order = dict.fromkeys([*(row.arm for row in ranking), *tally.plan.live_arms])
        pairs = list(combinations(order, 2))
    counts = {pair: tally.comparisons.collectors[*pair, check.name].counts for pair in pairs}
    total = sum(counts.values(), Counter[str]())
    rows = [_head_to_head(tally, *pair, check.name, counts[pair]) for pair in pairs]
    return PreferenceRow(
        check=check.name,
        against="all" if check.ranks else check.against or "",
        judged=total["judged"],
        orders_disagreed=_orders_disagreed(total),
        longer_won=_longer_won(total),
        head_to_head=rows,
        ranking=ranking,
        warnings=_warnings(check.name, rows, counts),
        summary=_ranking_summary(check.name, ranking) if finished and ranking else "",
    )


def _head_to_head(tally: Tally, arm: str, rival: str, check: str, own: Counter[str]) -> HeadToHead:
    column = tally.comparisons.column(arm, rival, check)
    scores = column.case_scores()[column.measured]
    return HeadToHead(
        arm=arm,
        against=rival,
        measured=len(scores),
        win_rate=math.fsum(scores) / len(scores) if len(scores) else None,
        interval=win_rate_interval(scores, tally.groups(column.positions[column.measured])),
        judged=own["judged"],
        identical=own["identical"],
        forfeits=own["forfeits"],
        orders_disagreed=_orders_disagreed(own),
        longer_won=_longer_won(own),
    )


def _orders_disagreed(counts: Counter[str]) -> float | None:
    disagreed = counts["favoured_a"] + counts["favoured_b"]
    return disagreed / counts["judged"] if counts["judged"] else None


def _by_length(counts: Counter[str]) -> tuple[int, int]:
    """How many comparisons the longer answer won, and how many the shorter."""
    longer = counts["won_longer"] + counts["lost_shorter"]
    return longer, counts["won_shorter"] + counts["lost_longer"]


def _longer_won(counts: Counter[str]) -> float | None:
    longer, shorter = _by_length(counts)
    return longer / (longer + shorter) if longer + shorter else None


def _warnings(
    check: str,
    rows: list[HeadToHead],
    counts: dict[tuple[str, str], Counter[str]],
) -> list[str]:
    """Each kind once, with the figures of the pairs that it touches."""
    warnings = []
    tests = (
        (_position_explains, _about_position),
        (_length_explains, _about_length),
        (_forfeits_explain, _about_forfeits),
    )
    for explains, describe in tests:
        if touched := [row for row in rows if explains(row, counts[row.arm, row.against])]:
            first = touched[0]
            which = f"{first.arm} against {first.against}"
            if len(touched) > 1:
                which += f" and {count(len(touched) - 1, 'other pair')}"
            pooled = sum((counts[row.arm, row.against] for row in touched), Counter[str]())
            warnings.append(describe(f"the verdict of {check} on {which}", pooled))
    return warnings


def _position_explains(_: HeadToHead, counts: Counter[str]) -> bool:
    """The orders often disagree, or each alone names another winner, and not by luck."""
    leads = [counts[f"half_points_as_{place}"] - counts["judged"] for place in "ab"]
    is_biased = sign_test(counts["favoured_a"], counts["favoured_b"]) <= ALPHA
    is_erratic = (_orders_disagreed(counts) or 0) >= _MOST_DISAGREEMENT
    return is_erratic or (is_biased and leads[0] * leads[1] < 0)


def _about_position(verdict: str, counts: Counter[str]) -> str:
    return (
        f"Position may explain {verdict}: the two orders disagreed in"
        f" {percent(_orders_disagreed(counts) or 0)} of {count(counts['judged'], 'comparison')},"
        f" in favour of the first answer in {counts['favoured_a']:,} and of the second in"
        f" {counts['favoured_b']:,}. That pulls a win rate toward 50%. Try a stronger judge, or"
        " sharper criteria."
    )


def _length_explains(row: HeadToHead, counts: Counter[str]) -> bool:
    """The longer answer mostly wins, and the leader does not also win when it is the shorter."""
    longer, shorter = _by_length(counts)
    if (_longer_won(counts) or 0) < _MOSTLY_LONGER or sign_test(longer, shorter) > ALPHA:
        return False
    if (row.win_rate or 0) >= EVEN:
        return counts["won_shorter"] <= counts["lost_shorter"]
    return counts["lost_longer"] <= counts["won_longer"]


def _about_length(verdict: str, counts: Counter[str]) -> str:
    longer, shorter = _by_length(counts)
    return (
        f"Length may explain {verdict}: the longer answer won {longer:,} of the"
        f" {longer + shorter:,} decided comparisons that had one. Read some of them, and say in the"
        " criteria what length is worth."
    )


def _forfeits_explain(row: HeadToHead, _: Counter[str]) -> bool:
    return row.forfeits > _MOST_FORFEITS * (row.judged + row.identical + row.forfeits)


def _about_forfeits(verdict: str, counts: Counter[str]) -> str:
    return (
        f"Failures may explain {verdict}: in {count(counts['forfeits'], 'comparison')} an agent"
        " failed or said nothing, and so lost without a judge."
    )


def _ranking(tally: Tally, check: PlannedCheck) -> list[RankRow]:
    """An arm with no measured comparison has no place in it."""
    scores: dict[tuple[str, str], Floats] = {}
    lacking: dict[tuple[str, str], Flags] = {}
    for pair in combinations(tally.live_arms(), 2):
        column = tally.comparisons.column(*pair, check.name)
        if column.measured.any():
            scores[pair] = np.where(column.measured, column.case_scores(), np.nan)
            if (gaps := column.not_measured & (column.reps_marked(PENDING) == 0)).any():
                lacking[pair] = gaps
    arms = [arm for arm in tally.live_arms() if any(arm in pair for pair in scores)]
    if not arms:
        return []
    numbers = {pair: (arms.index(pair[0]), arms.index(pair[1])) for pair in scores}
    strengths = bradley_terry(
        len(arms),
        {numbers[pair]: own for pair, own in scores.items()},
        groups=tally.groups(np.arange(len(tally.ids))),
        lacking={numbers[pair]: own for pair, own in lacking.items()},
    )
    rows = [
        RankRow(
            arm=arm,
            rank=1 + sum(other.value > own.value + TIE for other in strengths),
            rank_range=own.ranks,
            strength=own.value,
            interval=own.interval,
        )
        for arm, own in zip(arms, strengths, strict=True)
    ]
    return sorted(rows, key=lambda row: row.rank)


def _ranking_summary(check: str, ranking: list[RankRow]) -> str:
    contenders = [row.arm for row in ranking if row.rank_range[0] == 1]
    if len(contenders) == 1:
        return f"{contenders[0]} ranks first of {len(ranking)} arms on {check}."
    return f"No arm is shown to rank first on {check}: it could be {' or '.join(contenders)}."
