"""A calibration from end to end: read the labels, gather the verdicts, compare and record."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import combinations
from pathlib import Path

from fairsweep.calibration import labelled_rows
from fairsweep.calibration.agreement import (
    Calibration,
    Judgement,
    JudgeVerdicts,
    judge_figures,
    pair_figures,
)
from fairsweep.calibration.examples import folder_of, to_example
from fairsweep.calibration.labelled_rows import Labelled
from fairsweep.calibration.run_labels import is_run, read_run
from fairsweep.ledger import calibrations
from fairsweep_definitions.errors import InputError, SetupError
from fairsweep_definitions.loading.definition import load
from fairsweep_definitions.planning.check_validation import inline_files
from fairsweep_definitions.schema.definition import Definition


@dataclass(frozen=True)
class Choices:
    """What to calibrate: a `file` or a run, or else the shipped set. No judge is the usual one."""

    file: Path | None = None
    label_column: str | None = None
    verdict_columns: Sequence[str] = ()
    checks: Sequence[str] = ()
    definition: Path | None = None
    judges: Sequence[str] = ()
    base_url: str | None = None
    budget_usd: float | None = None


def calibrate(
    choices: Choices, show: Callable[[int, int], None] = lambda *_: None
) -> tuple[Calibration, list[JudgeVerdicts]]:
    """The document, and the judgements behind it. `show` follows a live judge's progress."""
    if choices.budget_usd is not None and not math.isfinite(choices.budget_usd):
        raise InputError("this is no amount", place="--budget", fix="Give one, or leave it out.")
    definition = _definition(choices.definition)
    names_a_judge = bool(choices.judges or choices.base_url)
    if choices.file and is_run(choices.file):
        if choices.verdict_columns or choices.label_column:
            problem = "--verdicts and --label name the columns of a file, and this is a run"
            raise InputError(problem, file=choices.file, fix="Leave them out.")
        run = read_run(choices.file, choices.checks, definition)
        verdict_sets = [] if names_a_judge or definition else [run.recorded]
        rows, definition = run.rows, run.definition
        labelled_rows.refuse_one_class(rows)
    else:
        rows = _rows(choices, definition)
        labelled_rows.refuse_one_class(rows)
        usual = [] if names_a_judge else labelled_rows.verdict_columns(rows)
        columns = dict.fromkeys(choices.verdict_columns or usual)
        verdict_sets = [_recorded(rows, column) for column in columns]
    if names_a_judge or not verdict_sets:
        verdict_sets += asyncio.run(_live(rows, choices, definition, show))

    judges = [judge_figures(verdicts) for verdicts in verdict_sets]
    costs = [verdicts.cost_usd for verdicts in verdict_sets if verdicts.model]
    by_model = any(row.word("labelled_by") == "model" for row in rows)
    calibration = Calibration(
        passed=all(judge.passed for judge in judges),
        stopped=next((verdicts.stopped for verdicts in verdict_sets if verdicts.stopped), None),
        file=None if choices.file is None else str(choices.file),
        labelled_by="model" if by_model else "user",
        labels=dict(sorted(Counter(row.label for row in rows).items())),
        cost_usd=None if None in costs else sum(filter(None, costs)),
        judges=judges,
        pairs=[pair_figures(*pair) for pair in combinations(verdict_sets, 2)],
        warnings=labelled_rows.lone_labels(rows) + labelled_rows.exported_without_context(rows),
    )
    return calibration, verdict_sets


def keep(calibration: Calibration, verdict_sets: Sequence[JudgeVerdicts], project: Path) -> None:
    """Store a record for each judge and rubric that had a full hearing."""
    shared = {
        "labelled_by": calibration.labelled_by,
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
    }
    for judge, verdicts in zip(calibration.judges, verdict_sets, strict=True):
        # An outage says nothing about the judge, so it must not replace an earlier record.
        unheard = {each.row.check for each in verdicts.judgements if each.unheard}
        for check in judge.checks:
            if check.rubric_hash is None or check.check in unheard:
                continue
            record = dict(check) | shared | {"provider": judge.provider, "model": judge.model}
            try:
                calibrations.store(record, project)
            except OSError as error:
                problem = (
                    f"the calibration cannot be stored in {calibrations.FOLDER}: {error.strerror}"
                )
                raise SetupError(problem, fix="Run it in a folder that you can write to.") from None


def _definition(path: Path | None) -> Definition | None:
    if path is None:
        return None
    definition = load(path)
    with definition._origin.locating():
        inline_files(definition, folder_of(definition))
    return definition


def _rows(choices: Choices, definition: Definition | None) -> list[Labelled]:
    if choices.file is None:
        if choices.verdict_columns or choices.label_column:
            problem = "--verdicts and --label name the columns of a file, and none is given"
            raise InputError(problem, fix="Give it: `fairsweep calibrate FILE`.")
        return labelled_rows.shipped_rows(choices.checks, definition)
    rows = labelled_rows.read_labels(choices.file, choices.label_column)
    checks = choices.checks
    if not checks and definition and len(definition.checks) == 1 and rows[0].check is None:
        checks = list(definition.checks)
    return labelled_rows.chosen_rows(rows, checks)


def _recorded(rows: Sequence[Labelled], column: str) -> JudgeVerdicts:
    judgements = []
    for row, verdict in zip(rows, labelled_rows.recorded_verdicts(rows, column), strict=True):
        reason = "" if verdict else f"{row.text(column) or ''!r:.80} is not a verdict."
        judgements.append(Judgement(row, verdict, row.text("category"), reason=reason))
    return JudgeVerdicts(column, judgements)


async def _live(
    rows: Sequence[Labelled],
    choices: Choices,
    definition: Definition | None,
    show: Callable[[int, int], None],
) -> list[JudgeVerdicts]:
    # Recorded verdicts need no gateway, and so need not wait for its imports.
    from fairsweep.calibration.asking import ask, rehearse

    # The shipped labels hold for the cards' own settings, whatever a definition changes.
    examples = [to_example(row, definition if choices.file else None) for row in rows]
    await rehearse(examples)
    names = list(dict.fromkeys(choices.judges or _usual_judges(rows, choices, definition)))
    return await ask(examples, names, definition, choices.base_url, choices.budget_usd, show)


def _usual_judges(
    rows: Sequence[Labelled], choices: Choices, definition: Definition | None
) -> list[str | None]:
    """The judges that a run of these checks would ask. None leaves it to the environment."""
    if definition is None:
        return [None]
    names = {*choices.checks, *(row.check for row in rows)}
    checks = [check for name, check in definition.checks.items() if name in names]
    return [check.judge or definition.judge for check in checks] or [definition.judge]
