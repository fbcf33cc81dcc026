"""How the figures were made: the method, and the versions, models and rubrics behind them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairsweep import formats
from fairsweep.ledger.calibrations import calibration_of
from fairsweep.reducer.document import CheckRecord, Provenance, ResultDocument
from fairsweep.reducer.wording import about_groups
from fairsweep.reports.view.blocks import Block, Cell, Facts, Group, Paragraph, Points, Row, Table

LIMITS = (
    "This report is evidence about these arms, on these cases, under these checks. "
    "It is not a certification, and it does not show how they behave on other input."
)

_METHOD = [
    "A case's reps collapse to one score before any test, and a case with an "
    "unmeasured rep is not measured. Only measured cases enter a mean; n/a marks the cases that "
    "a check does not apply to.",
    "A pass rate's interval is 95% Clopper-Pearson over cases. A WARN is not a pass.",
    "A floor is what an arm that understood nothing would score. An exact test compares the "
    "first reps with it.",
    "Arms are paired case by case. An arm is better or worse when Gaffke's test of the mean "
    "difference says so, after Holm's correction. A case that an arm lacks counts against that.",
    "A gating control that does not trip makes the run VOID. A gate fails only if it would "
    "still fail had every unmeasured rep passed.",
]


def method_section(document: ResultDocument) -> Group:
    return Group("Method", [Points([*about_groups(document), *_METHOD])])


def provenance_facts(document: ResultDocument) -> list[tuple[str, str]]:
    provenance = document.provenance
    facts = [
        ("Run", document.run),
        ("fairsweep", provenance.fairsweep_version),
        ("Definition", f"{document.name}, version {provenance.definition_version}"),
        ("Started", formats.moment(provenance.created_at)),
        ("Last changed", formats.moment(provenance.updated_at)),
        ("Cases", f"{provenance.cases:,}, digest {provenance.cases_digest}"),
        *(("Data set", f"{name}, revision {each}") for name, each in provenance.revisions.items()),
        ("Seed", str(provenance.seed)),
    ]
    for model in provenance.models:
        text = f"{model.model} from {model.provider}"
        if model.answered_by:
            text += f", answered by {', '.join(model.answered_by)}"
        facts.append((f"Model {model.name}", text))
    arms = {arm.arm: arm for arm in document.arms}
    for record in provenance.arms:
        arm = arms[record.name]
        parts = [
            f"{arm.kind} {'arm' if arm.live else 'control'}",
            arm.model and f"uses {arm.model}",
            formats.count(arm.reps, "rep"),
            record.version and f"version {record.version}",
            f"settings {record.settings_digest}",
        ]
        facts.append((f"Arm {record.name}", ", ".join(filter(None, parts))))
    facts += [
        (f"Check {check.name}", _describe(check))
        for check in provenance.checks
        if check.parent is None
    ]
    return facts


def provenance_section(document: ResultDocument, folder: Path) -> Group:
    blocks: list[Block] = [Facts(provenance_facts(document))]
    if rows := list(_rubric_rows(document.provenance, folder)):
        table = Table(["Check", "Rubric hash", "Judge", "Calibration"], [], rows)
        caution = (
            "Until a calibration has compared a judge and a rubric with labelled answers, "
            "nothing shows that their scores agree with yours."
        )
        blocks.append(Group("Rubrics", [Paragraph(caution, aside=True), table]))
    return Group("Provenance", blocks)


def _describe(check: CheckRecord) -> str:
    text = f"{check.type} version {check.version}, reps collapse by {check.collapse}"
    if check.votes > 1:
        text += f", {check.votes} votes"
    return f"{text}, settings {check.identity}"


def _rubric_rows(provenance: Provenance, folder: Path) -> Iterator[Row]:
    models = {model.name: model.model for model in provenance.models}
    for check in provenance.checks:
        if check.rubric_hash is None:
            continue
        root, *path = check.name.split("/")
        label = f"{root}: {path[-1]}" if path else root
        for judge in check.judges:
            model = models.get(judge, judge)
            record = calibration_of(model, check.rubric_hash, folder)
            remarks = [Paragraph(_calibration_figures(record), aside=True)] if record else []
            yield Row(label, check.rubric_hash, model, _calibrated(record), remarks=remarks)


def _calibrated(record: dict[str, Any] | None) -> Cell:
    if record is None:
        return Cell("not calibrated", "warn")
    return Cell("calibrated", "good") if record["passed"] else Cell("failed calibration", "bad")


def _calibration_figures(record: dict[str, Any]) -> str:
    labels = "model-labelled" if record["labelled_by"] == "model" else "user-labelled"
    return (
        f"Accuracy {formats.score(record['accuracy'])} and kappa {formats.score(record['kappa'])} "
        f"on {record['examples']:,} {labels} answers, {record['at'][:10]}."
    )
