"""The tables of scores: against their floors, across reps and by part."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fairsweep import formats
from fairsweep.reducer.document import CheckRecord, ResultDocument, ScoreRow
from fairsweep.reports.view.axes import rate_scale
from fairsweep.reports.view.blocks import (
    Block,
    CaseList,
    Cell,
    Group,
    Paragraph,
    Query,
    Row,
    Span,
    Table,
)

# A row's label, its depth in a tree, and its score.
_Labelled = tuple[str, int, ScoreRow]

_RATES = rate_scale()
_FIGURES = ["Pass rate", "95% interval", "Mean"]
_MOST_REP_COLUMNS = 6
_MOST_OPEN_LISTS = 3
_LONGEST_REASON = 300
_CHOICES = {
    "wrong_choice": "chose a wrong option",
    "no_choice": "chose none",
    "several_choices": "chose several",
    "empty": "had no text",
}
_UNTRUSTED = "The run is VOID: read these figures only to find the fault. No arms are compared."
_EFFECTS = (
    "Effect: an F part that fails makes the composite fail, a G part does so even by warning, "
    "and a W part makes it warn."
)


def by_check(scores: Iterable[ScoreRow]) -> dict[str, list[ScoreRow]]:
    """The live arms' scores for each top-level check."""
    groups = defaultdict(list)
    for score in scores:
        if score.live and score.parent is None:
            groups[score.check].append(score)
    return groups


def score_table(document: ResultDocument, title: str, scores: Sequence[ScoreRow]) -> list[Block]:
    """The arms of one check, followed by what its advisory controls found."""
    table = rate_table(title, [(score.arm, 0, score) for score in scores])
    return [table, *qualifiers(document, scores)]


def scores_section(document: ResultDocument) -> Group:
    checks = {check.name: check for check in document.provenance.checks}
    rate = "pass rate or win rate" if document.preferences else "pass rate"
    legend = f"The dot is the {rate} and the line its 95% interval."
    if any(score.floor and score.floor.value for score in document.scores):
        legend += " Shading is the chance floor."
    blocks: list[Block] = [Paragraph(legend, aside=True, legend=True)]
    if document.verdict == "VOID":
        blocks.insert(0, Paragraph(_UNTRUSTED, "bad"))
    for name, scores in by_check(document.scores).items():
        check = checks[name]
        details = [
            *score_table(document, "Arm", scores),
            *_warned(document, name),
            *_floor_notes(scores),
            *_across_reps(scores),
            *_parts(document, checks, name),
        ]
        blocks.append(Group(name, details, note=f"{check.type}, passes at {check.threshold:g}"))
    return Group("Scores", blocks)


def census(score: ScoreRow) -> str:
    measured = f"{score.measured:,}/{score.cases:,}"
    others = {"n/a": score.not_applicable, "spared": score.spared}
    return ", ".join([measured, *formats.counts(others)])


def rate_table(title: str, labelled: Sequence[_Labelled]) -> Table:
    has_floor = any(score.floor and score.floor.value is not None for *_, score in labelled)
    against = next((score.against for *_, score in labelled), None)
    has_own_mean = any(_has_own_mean(score) for *_, score in labelled)
    rows = []
    for label, depth, score in labelled:
        rate, interval = score.main_rate
        mean = [] if against else [_mean(score) if has_own_mean else formats.score(score.mean)]
        figures = formats.percent(rate), formats.percent_range(interval)
        floor = [_against_floor(score)] if has_floor else []
        cells: list[str | Cell] = [label, *figures, *mean, census(score), *floor]
        rows.append(Row(*cells, depth=depth, span=_span(score), remarks=_remarks(score)))
    titles = [f"Win rate vs {against}", "95% interval"] if against else _FIGURES
    return Table([title], [*titles, "Measured"], rows, ["Floor"] if has_floor else [], _RATES.axis)


def _has_own_mean(score: ScoreRow) -> bool:
    """Whether the mean's interval says more than the pass rate's."""
    return formats.percent_range(score.mean_interval) != formats.percent_range(score.interval)


def _mean(score: ScoreRow) -> str:
    if score.mean_interval is None:
        return formats.score(score.mean)
    low, high = score.mean_interval
    return f"{formats.score(score.mean)} ({low:.2f} to {high:.2f})"


def _span(score: ScoreRow) -> Span | None:
    rate, interval = score.main_rate
    if rate is None or interval is None:
        return None
    return Span(rate, *interval, bar=score.floor.value if score.floor else None)


def _against_floor(score: ScoreRow) -> Cell:
    if score.floor is None or score.floor.value is None:
        return Cell(formats.ABSENT)
    floor = formats.percent(score.floor.value)
    if score.floor.above is None:
        return Cell(f"{floor}, untested", "plain")
    if score.floor.above:
        return Cell(f"above {floor}", "good")
    return Cell(f"not above {floor}", "warn")


def unmeasured(score: ScoreRow, with_range: bool = True) -> str:
    """What the unmeasured cases could do to the figures or, with no figures, why there are none."""
    cases = f"{formats.count(score.not_measured, 'case')} not measured"
    if with_range and score.measured and score.pass_rate_range and score.mean_range:
        rates = " to ".join(map(formats.percent, score.pass_rate_range))
        means = " to ".join(map(formats.score, score.mean_range))
        if score.against:
            wins = " to ".join(map(formats.percent, score.mean_range))
            return f"{cases}: win rate could be {wins}."
        return f"{cases}: rate could be {rates}, mean {means}."
    reasons = [reason.text for reason in score.unmeasured_reasons[:1]]
    return formats.shortened(" ".join([f"{cases}.", *reasons]), _LONGEST_REASON)


def _remarks(score: ScoreRow) -> Iterator[Paragraph]:
    if score.not_measured:
        yield Paragraph(unmeasured(score), "warn")
    if warned := score.statuses.warned:
        yield Paragraph(f"{formats.count(warned, 'answer')} warned, which is not a pass.", "warn")
    causes = {cause.text: cause.count for cause in score.failure_causes}
    if causes.keys() & {"no_choice", "several_choices"}:
        counts = [
            f"{causes[cause]:,} {text}" for cause, text in _CHOICES.items() if cause in causes
        ]
        yield Paragraph(f"Of the failed answers, {', '.join(counts)}.", "warn")
    if score.twins and score.twins.both_passed is not None:
        share = formats.percent(score.twins.both_passed)
        pairs = f"{score.twins.measured:,} measured of {formats.count(score.twins.pairs, 'pair')}"
        yield Paragraph(f"Both paired cases passed in {share} ({pairs}).", aside=True)


def qualifiers(document: ResultDocument, scores: Sequence[ScoreRow]) -> list[Paragraph]:
    sentences = dict.fromkeys(text for score in scores for text in score.qualified_by)
    well = {control.summary for control in document.controls if control.tripped}
    return [
        Paragraph(text, aside=True) if text in well else Paragraph(text, "warn")
        for text in sentences
    ]


def _warned(document: ResultDocument, root: str) -> Iterator[Group]:
    lists = [
        CaseList(
            f"{score.arm} on {score.check}",
            score.warned.ids,
            score.warned.count,
            _query("warned", score),
        )
        for score in document.scores
        if score.live and score.warned.count and score.check.partition("/")[0] == root
    ]
    if lists:
        yield Group("Cases that warned", lists, folded=len(lists) > _MOST_OPEN_LISTS)


def _query(outcome: str, score: ScoreRow) -> Query:
    return {"filter": outcome, "arm": score.arm, "check": score.check}


def _floor_notes(scores: Sequence[ScoreRow]) -> Iterator[Paragraph]:
    floors = {score.arm: score.floor for score in scores if score.floor}
    if not floors:
        return
    derivation = next(iter(floors.values())).derivation.rstrip(".")
    text = f"Floor: {derivation}."
    tests = [
        f"{arm} {formats.probability(floor.p)}"
        for arm, floor in floors.items()
        if floor.p is not None
    ]
    if tests:
        kind = "The p" if any(score.anytime or score.against for score in scores) else "Exact p"
        text += f" {kind} against it: {', '.join(tests)}."
    yield Paragraph(text, aside=True)


def _across_reps(scores: Sequence[ScoreRow]) -> Iterator[Group]:
    tries = sorted({k for score in scores for k in score.pass_at_k or {}}, key=int)
    if len(tries) < 2 or scores[0].against:
        return
    if len(tries) > _MOST_REP_COLUMNS:
        tries = [*tries[: _MOST_REP_COLUMNS - 1], tries[-1]]
    rows = [
        Row(f"{score.arm}: {label}", *(formats.percent(rates.get(k)) for k in tries))
        for score in scores
        for label, rates in (("pass@k", score.pass_at_k), ("pass^k", score.pass_hat_k))
        if rates
    ]
    blocks: list[Block] = [
        Paragraph("pass@k: at least one of k tries passes. pass^k: all k pass.", aside=True),
        Table(["Arm"], [f"k = {k}" for k in tries], rows),
    ]
    blocks += [
        CaseList(
            f"Flaky for {score.arm}", score.flaky.ids, score.flaky.count, _query("flaky", score)
        )
        for score in scores
        if score.flaky.count
    ]
    yield Group("Across reps", blocks, folded=True)


def _parts(document: ResultDocument, checks: dict[str, CheckRecord], root: str) -> Iterator[Block]:
    """The composite's tree for each live arm."""
    trees = defaultdict(list)
    for score in document.scores:
        if score.live and score.check.startswith(f"{root}/"):
            trees[score.arm].append(score)
    # A verifier's named rewards are only reported.
    is_weighed = checks[root].composite
    for arm, scores in trees.items():
        tree = [(_part_label(score), score.check.count("/") - 1, score) for score in scores]
        table = rate_table("Part (weight, effect)" if is_weighed else "Reward", tree)
        yield Group(f"Parts for {arm}", [table], folded=len(trees) > 2)
    if trees and is_weighed:
        yield Paragraph(_EFFECTS, aside=True)
    for name, check in checks.items():
        if name.partition("/")[0] == root:
            yield from (Paragraph(note, "warn") for note in check.notes)


def _part_label(score: ScoreRow) -> str:
    name = score.check.rpartition("/")[2]
    return f"{name} ({score.weight or 0:.2f} {score.effect})" if score.effect else name
