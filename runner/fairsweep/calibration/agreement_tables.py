"""A calibration as the terminal shows it."""

from collections.abc import Iterator, Sequence

from rich.console import Console

from fairsweep import formats
from fairsweep.calibration.agreement import Calibration, Disagreement, Figures, JudgeFigures
from fairsweep.reports.view.blocks import Block, Cell, Group, Notice, Paragraph, Points, Row, Table
from fairsweep.reports.writers.terminal import print_blocks

DISAGREEMENTS_SHOWN = 10
REASON_LENGTH = 200

_FIGURES = ("n", "accuracy", "kappa", "false pass", "false fail", "warns", "errors")


def print_calibration(calibration: Calibration, console: Console) -> None:
    overall = _table("judge", [(judge.judge, judge) for judge in calibration.judges])
    blocks: list[Block] = [_verdict(calibration), Group("Against the labels", [overall])]
    if calibration.pairs:
        blocks.append(Group("Between judges", [_pairs(calibration)]))
    for judge in calibration.judges:
        blocks.extend(_details(judge))
    print_blocks(console, blocks)


def _verdict(calibration: Calibration) -> Notice:
    gate = calibration.gate
    examples = formats.count(sum(calibration.labels.values()), "example")
    classes = ", ".join(f"{count:,} labelled {name}" for name, count in calibration.labels.items())
    sentences = [
        f"{examples} from {calibration.file or 'the shipped set'}: "
        f"{formats.shortened(classes, REASON_LENGTH)}.",
        f"The gate is accuracy {gate.min_accuracy:g}, kappa {gate.min_kappa:g} and no errors,"
        " overall and on each check.",
    ]
    if calibration.labelled_by == "model":
        sentences.append("The examples are model-labelled. Label your own for stronger evidence.")
    if any(judge.model for judge in calibration.judges):
        cost = calibration.cost_usd
        spent = "unknown, as a judge has no price" if cost is None else formats.money(cost)
        sentences.append(f"Cost: {spent}.")
    paragraphs = [Paragraph(sentence) for sentence in sentences]
    paragraphs += [Paragraph(warning, "warn") for warning in calibration.warnings]
    if calibration.stopped:
        pending = formats.count(sum(judge.pending for judge in calibration.judges), "verdict")
        paragraphs.append(Paragraph("Run it again from this folder to buy only what is missing."))
        return Notice("warn", f"STOPPED ({calibration.stopped}) with {pending} pending", paragraphs)
    if calibration.passed:
        return Notice("good", "PASS", paragraphs)
    return Notice("bad", "FAIL", paragraphs)


def _details(judge: JudgeFigures) -> Iterator[Group]:
    source = f"{judge.model} on {judge.provider}" if judge.model else "recorded verdicts"
    if judge.checks:
        table = _table("check", [(each.check, each) for each in judge.checks])
        yield Group(f"{judge.judge} by check", [table], note=source)
    if len(judge.categories) > 1:
        named = [(each.category, each) for each in judge.categories]
        yield Group(f"{judge.judge} by category", [_table("category", named, gated=False)])
    if judge.disagreements:
        sentences = [_disagreement(each) for each in judge.disagreements[:DISAGREEMENTS_SHOWN]]
        if unlisted := len(judge.disagreements) - len(sentences):
            sentences.append(f"And {unlisted:,} more; --json lists them all.")
        yield Group(f"Where {judge.judge} differs from the labels", [Points(sentences)])


def _table(title: str, named: Sequence[tuple[str, Figures]], gated: bool = True) -> Table:
    rows = [
        Row(name, *_numbers(figures), _status(figures) if gated else "") for name, figures in named
    ]
    return Table([title], _FIGURES, rows, [""])


def _numbers(figures: Figures) -> list[str]:
    counts = (figures.false_approvals, figures.false_rejections, figures.warns, figures.errors)
    return [
        formats.count(figures.examples),
        formats.score(figures.accuracy),
        _kappa(figures.kappa),
        *(formats.ABSENT if count is None else formats.count(count) for count in counts),
    ]


def _status(figures: Figures) -> Cell:
    if figures.pending:
        return Cell(f"{figures.pending:,} pending", "warn")
    return Cell("PASS", "good") if figures.passed else Cell("FAIL", "bad")


def _pairs(calibration: Calibration) -> Table:
    rows = []
    for pair in calibration.pairs:
        figures = (formats.count(pair.examples), formats.score(pair.agreement), _kappa(pair.kappa))
        rows.append(Row(" and ".join(pair.judges), *figures))
    return Table(["judges"], ["n", "agreement", "kappa"], rows)


def _kappa(kappa: float | None) -> str:
    return formats.ABSENT if kappa is None else f"{kappa:z.4f}"


def _disagreement(found: Disagreement) -> str:
    verdict = f"judged {found.verdict}" if found.verdict else "no verdict"
    score = "" if found.score is None else f" at {found.score:.2f}"
    close = " (a close call)" if found.close_call else ""
    reason = formats.shortened(found.reason, REASON_LENGTH)
    return f"{found.id}: labelled {found.label}{close}, {verdict}{score}. {reason}"
