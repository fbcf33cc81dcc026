"""A trend as blocks, for the terminal, a pull request or the dashboard."""

from collections.abc import Iterator

from fairsweep import formats
from fairsweep.comparison.trend import Trend, TrendRun, TrendScore
from fairsweep.reports.view.axes import zoomed_rate_scale
from fairsweep.reports.view.blocks import (
    OUTCOME_TONES,
    Block,
    Cell,
    Group,
    LineChart,
    Notice,
    Paragraph,
    Points,
    Report,
    Row,
    Table,
)

_ARMS_IN_A_TABLE = 6  # more would lie off the page
_METHOD = (
    "Each figure is an arm's mean score, and its change in points from the run before on the same "
    'cases. A change is called better or worse only where "fairsweep compare" would say so.'
)


def lay_out_trend(trend: Trend) -> Report:
    breaks = [
        f"From run {number}: {' '.join(run.reasons)}"
        for number, run in enumerate(trend.runs, start=1)
        if run.reasons
    ]
    runs = formats.count(len(trend.runs), "run")
    if breaks:
        headline = Notice("warn", f"{runs}, not all comparable", [Points(breaks)])
    elif sum(bool(run.scores) for run in trend.runs) < 2:
        advice = Paragraph("A trend needs two finished runs of one name that are not VOID.")
        headline = Notice("plain", f"{runs}, and no trend yet", [advice])
    else:
        headline = Notice("plain", f"{runs}, and no break in how they were measured")
    checks = dict.fromkeys(score.check for run in trend.runs for score in run.scores)
    sections = [Group(check, list(_check_blocks(trend, check))) for check in checks]
    return Report(trend.name, "The oldest run is first.", headline, [], sections, _METHOD)


def _check_blocks(trend: Trend, check: str) -> Iterator[Block]:
    by_run = [
        {score.arm: score for score in run.scores if score.check == check} for run in trend.runs
    ]
    arms = list(dict.fromkeys(arm for scores in by_run for arm in scores))
    drawn = [{} if run.aside else scores for run, scores in zip(trend.runs, by_run, strict=True)]
    means = {arm: [run[arm].mean if arm in run else None for run in drawn] for arm in arms}
    known = [mean for series in means.values() for mean in series if mean is not None]
    if len(trend.runs) > 1 and known:
        scale = zoomed_rate_scale(known, f"Mean score on {check}", lambda mean: f"{mean:.2f}")
        yield LineChart(
            scale.axis,
            {
                arm: [None if mean is None else scale.position(mean) for mean in series]
                for arm, series in means.items()
            },
            [index for index, run in enumerate(trend.runs) if check in run.broken],
        )
    for first in range(0, len(arms), _ARMS_IN_A_TABLE):
        yield _table(trend, check, by_run, arms[first : first + _ARMS_IN_A_TABLE])


def _table(trend: Trend, check: str, by_run: list[dict[str, TrendScore]], arms: list[str]) -> Table:
    rows = [
        Row(
            Cell(f"{number}. {run.run}" + (f" ({run.aside})" if run.aside else ""), run=run.run),
            run.verdict if run.finished or run.verdict == "VOID" else "unfinished",
            *(_cell(scores.get(arm), run) for arm in arms),
            remarks=[Paragraph("Not comparable with the runs above.", "warn")]
            * (check in run.broken),
        )
        for number, (run, scores) in enumerate(zip(trend.runs, by_run, strict=True), start=1)
    ]
    return Table(["Run", "Verdict"], arms, rows)


def _cell(score: TrendScore | None, run: TrendRun) -> Cell:
    if score is None or score.mean is None:
        return Cell(formats.ABSENT)
    text, tone = formats.score(score.mean), OUTCOME_TONES.get(score.outcome or "")
    if score.measured < run.cases:
        text += f" on {score.measured:,}"
    if score.exclusions_matter:
        return Cell(f"{text} (undecided: cases are missing)", "warn")
    if score.delta is not None:
        text += f" ({formats.points(score.delta)}{f', {score.outcome}' if tone else ''})"
    return Cell(text, tone)
