"""The result document's sentences: figures in plain words, and what can be concluded."""

from collections.abc import Sequence

from fairsweep.formats import count, money, percent, percent_range
from fairsweep.reducer.document import ArmRow, Lack, PairRow, ResultDocument, ScoreRow
from fairsweep.reducer.overall_rows import OVERALL
from fairsweep.statistics.terms import Interval, PairOutcome

_MOST_ARMS_NAMED = 8


def difference(delta: float, interval: Interval) -> str:
    return f"{delta * 100:+.1f} points ({percent_range(interval)})"


def record(wins: int, losses: int, delta: float | None, interval: Interval | None) -> str:
    if delta is None or interval is None:
        return "no case was measured for both"
    tally = f"{count(wins, 'win')}, {count(losses, 'loss', 'losses')}"
    return f"{tally}, {difference(delta, interval)}"


def claim(arm: str, reference: str, check: str, outcome: PairOutcome) -> str:
    check = "the overall score" if check == OVERALL else check
    return {
        "better": f"{arm} beats {reference} on {check}",
        "worse": f"{arm} is worse than {reference} on {check}",
        "equivalent": f"{arm} is equivalent to {reference} on {check}",
        "underpowered": f"Too few cases differ to tell {arm} from {reference} on {check}",
        "inconclusive": f"No difference is shown between {arm} and {reference} on {check}",
    }[outcome]


def conclusions(document: ResultDocument) -> list[str]:
    if document.mock:
        return ["Nothing can be concluded about the arms from a dry run."]
    if document.verdict == "VOID":
        return ["Nothing can be concluded: the instrument is broken, so the agent was not judged."]
    interim = ["The run is unfinished, so these figures are interim."]
    return [
        *(interim if document.status != "finished" else []),
        *best_arm_conclusions(document),
        *ranking_conclusions(document),
        *(row.summary for row in document.pairs if row.adjusted),
        *(_about_score(row) for row in document.scores if row.live and row.parent is None),
        *(sentence for row in document.arms if row.live and (sentence := _about_twins(row))),
        *overall_conclusions(document),
    ]


def about_groups(document: ResultDocument) -> list[str]:
    if document.cluster is None:
        return []
    groups = count(document.cluster.groups, "group")
    return [f"Intervals and tests take as their unit the {groups} of {document.cluster.by}."]


def best_arm_conclusions(document: ResultDocument) -> list[str]:
    """Which arms are left, and then the dropped ones, the strongest first."""
    if document.stop_early is None or document.best is None:
        return []
    dropped = [row.summary for row in reversed(document.stop_early.stops) if row.beaten_by]
    return [document.stop_early.summary, *dropped]


def overall_conclusions(document: ResultDocument) -> list[str]:
    """Which arms could be the best, and which of them to buy. `stop_early` can have said so."""
    rows = document.overall
    if len(rows) < 2 or document.best is not None or rows[0].score is None:
        return []
    left = [row.arm for row in rows if row.could_be_best]
    on = "overall" if document.benchmarks else f"on {document.overall_check}"
    named = ", ".join(left[:_MOST_ARMS_NAMED])
    if rest := left[_MOST_ARMS_NAMED:]:
        named += f" and {len(rest):,} more"
    if len(left) == 1:
        sentence = f"{named} is the best {on}."
    else:
        sentence = f"Any of {named} could be the best {on}."
    for row in (row for row in rows if row.arm == document.best_buy):
        why = "the cheapest of them, " if len(left) > 1 else ""
        sentence += (
            f" The best buy is {row.arm}, {why}at {money(row.cost_per_answer_usd)} an answer."
        )
    return [sentence]


def ranking_conclusions(document: ResultDocument) -> list[str]:
    return [row.summary for row in document.preferences if row.summary]


def pair_summary(row: PairRow) -> str:
    stated = claim(row.arm, row.reference, row.check, row.outcome)
    sentence = f"{stated}: {record(row.wins, row.losses, row.delta, row.interval)}"
    if row.anytime and row.delta is not None:
        sentence += f" after {count(row.wins + row.losses + row.ties, 'case')}"
    return (
        f"{sentence}. {what_would_settle(row.lacks)}" if row.exclusions_matter else f"{sentence}."
    )


def what_would_settle(lacks: Sequence[Lack]) -> str:
    unmeasured = [
        f"{lack.arm} has {count(lack.not_measured, 'case')} not measured"
        for lack in lacks
        if lack.not_measured
    ]
    inapplicable = [
        f"{lack.arm} has {count(lack.not_applicable, 'case')} where the check applies only to"
        " another arm"
        for lack in lacks
        if lack.not_applicable
    ]
    steps = []
    if unmeasured:
        steps.append("supply what is missing (for errors, resume --retry-errors)")
    if inapplicable:
        steps.append("use a check that scores every answer")
    return (
        f"{' and '.join(unmeasured + inapplicable)}. Such a case counts against any claim."
        f" To settle it, {' and '.join(steps)}."
    )


def _about_score(row: ScoreRow) -> str:
    if row.pass_rate is None or row.interval is None:
        return f"Nothing is known of {row.arm} on {row.check}: no case was measured."
    if row.against and row.mean is not None and row.mean_interval:
        return (
            f"{row.arm} has a win rate of {percent(row.mean)} ({percent_range(row.mean_interval)})"
            f" against {row.against} on {row.check}, over {count(row.measured, 'case')}."
        )
    sentence = (
        f"{row.arm} passes {row.check} {percent(row.pass_rate)} of the time"
        f" ({percent_range(row.interval)}) on {count(row.measured, 'case')}"
    )
    if row.floor and row.floor.value is not None and row.floor.above is not None:
        side = "above" if row.floor.above else "not shown to be above"
        sentence += f", {side} chance ({percent(row.floor.value)})"
    sentence += "."
    if corrected := row.corrected:
        sentence += (
            f" Corrected by {count(corrected.labels, 'label')}, it is"
            f" {percent(corrected.pass_rate)} ({percent_range(corrected.interval)})."
        )
    if row.not_measured and row.pass_rate_range:
        worst, best = row.pass_rate_range
        sentence += (
            f" With {count(row.not_measured, 'case')} not measured,"
            f" the rate could be {percent(worst)} to {percent(best)}."
        )
    return " ".join([sentence, *row.qualified_by])


def _about_twins(row: ArmRow) -> str | None:
    if row.twins is None or row.twins.both_passed is None:
        return None
    return (
        f"{row.arm} passes both cases of a pair {percent(row.twins.both_passed)} of the time"
        f" on {count(row.twins.measured, 'pair')}."
    )
