"""Labelled rows: reading them, and choosing among them or from the shipped set."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import fairsweep_definitions
from fairsweep.labelling.words import MEANINGS, plain_word
from fairsweep.ledger.labels import FAIL as FAIL
from fairsweep.ledger.labels import PASS as PASS
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.checks.catalogue.tree import grow_check
from fairsweep_definitions.checks.core.card import UsersCard
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.values import as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted, suggest
from fairsweep_definitions.files.rows import read_written_rows
from fairsweep_definitions.files.tables import TableRow, loose
from fairsweep_definitions.schema.definition import CheckSettings, Definition

WARN = "warn"

_LABEL_COLUMNS = ("label", "human_label", "gold_label", "human", "gold")
_MOST_LISTED = 12
_EXPORTED = {"arm", "rep", "case", "state"}
_HEADER_WORDS = ("id", "check", "input", "output", "judge", "verdict")
_VERDICT_COLUMN = re.compile("judge|verdict")
_REMARK_COLUMN = re.compile("note|comment|explanation|reason|rationale|model|name|score")

SHIPPED = Path(fairsweep_definitions.__file__).parent / "calibration"


class Stored(NamedTuple):
    """An answer as a run holds it, with its case and its arm's system prompt."""

    case: Case
    outcome: Outcome
    system: str | None


@dataclass(frozen=True)
class Labelled:
    """A row with a label. `cells` holds its other values, by the names that the file gives them."""

    file: Path
    place: str
    label: str
    cells: dict[str, Any]
    check: str | None = None
    stored: Stored | None = None

    @property
    def id(self) -> str:
        return self.text("id") or self.place

    def value(self, column: str) -> Any:
        return next((self.cells[name] for name in self.cells if loose(name) == loose(column)), None)

    def text(self, column: str) -> str | None:
        value = as_text(self.value(column))
        if value is not None and not isinstance(value, str):
            raise self.error(f"{quoted(column)} is {describe(value)}", "Write one text there.")
        return (value or "").strip() or None

    def word(self, column: str) -> str:
        """A label or verdict, however a person or a spreadsheet spelled it."""
        return plain_word(self.text(column) or "")

    def says_yes(self, column: str) -> bool:
        return MEANINGS.get(self.word(column)) == PASS

    def error(self, problem: str, fix: str) -> InputError:
        return InputError(problem, file=self.file, place=self.place, fix=fix)


def read_labels(path: Path, label_column: str | None = None) -> list[Labelled]:
    """Labels that all mean pass or fail become those words. Any others are classes as written."""
    columns = (label_column,) if label_column else _LABEL_COLUMNS
    known = {loose(name) for name in (*columns, *_HEADER_WORDS)}
    rows = [
        _labelled(Labelled(path, place, "", _cells(row)), columns)
        for place, row in read_written_rows(path, known)
    ]
    if not rows:
        raise InputError("there are no labelled rows", file=path, fix="Add rows with a `label`.")
    _refuse_repeats(rows)
    stray = next((row for row in rows if row.label not in MEANINGS), None)
    if stray is None:
        return [replace(row, label=MEANINGS[row.label]) for row in rows]
    if any(row.label in (PASS, FAIL) for row in rows):
        problem = f"the label {quoted(stray.label)} is neither pass nor fail"
        raise stray.error(problem, "Write `pass` or `fail`, or remove the row.")
    return rows


def _cells(row: dict[str, Any]) -> dict[str, Any]:
    if isinstance(row, TableRow):
        return {name: cell if cell.strip() else None for name, cell in row.items()}
    return {str(name): value for name, value in row.items()}


def _labelled(row: Labelled, columns: Sequence[str]) -> Labelled:
    names: dict[str, str] = {}
    for name in row.cells:
        if names.setdefault(loose(name), name) != name:
            problem = f"{quoted(names[loose(name)])} and {quoted(name)} are one column twice"
            raise row.error(problem, "Rename or remove one of them.")
    found = [names[loose(column)] for column in columns if loose(column) in names]
    if not found:
        listed = ", ".join(map(quoted, list(row.cells)[:_MOST_LISTED])) or "no keys"
        problem = f"the row has no {quoted(columns[0])}; it has {listed}"
        raise row.error(problem, "Add one, or name the column of labels with --label.")
    if len(found) > 1:
        problem = f"both {quoted(found[0])} and {quoted(found[1])} could hold the label"
        raise row.error(problem, "Choose one with --label.")
    label = row.word(found[0])
    if not label:
        raise row.error("the label is empty", "Label the row, or remove it.")
    cells = {name: value for name, value in row.cells.items() if name != found[0]}
    return replace(row, label=label, cells=cells, check=row.text("check"))


def _refuse_repeats(rows: Sequence[Labelled]) -> None:
    first: dict[tuple[str | None, str], Labelled] = {}
    for row in rows:
        earlier = first.setdefault((row.check, row.id), row)
        if earlier is not row:
            problem = f"the id {quoted(row.id)} is repeated; it is first at {earlier.place}"
            raise row.error(problem, "Give each answer one row, and each judge a column.")


def refuse_one_class(rows: Sequence[Labelled]) -> None:
    """Against a single class, a judge that always says the same would look perfect."""
    classes: dict[str | None, set[str]] = {}
    for row in rows:
        classes.setdefault(row.check, set()).add(row.label)
    for check, labels in classes.items():
        if len(labels) == 1:
            whose = f" for {quoted(check)}" if check else ""
            raise InputError(
                f"the labels{whose} have one class only: every one is {quoted(labels.pop())}",
                file=rows[0].file,
                fix="Label some answers that should pass and some that should fail.",
            )


def lone_labels(rows: Sequence[Labelled]) -> list[str]:
    """Warnings. Any word can be a class, so a slip or a row of totals would pass for one."""
    counts = Counter(row.label for row in rows)
    if len(counts) <= 2:
        return []
    return [
        f"Only {row.place} has the label {quoted(row.label)}. It counts as a class of its own;"
        " remove the row if it is a slip or a total."
        for row in rows
        if counts[row.label] == 1
    ][:_MOST_LISTED]


def exported_without_context(rows: Sequence[Labelled]) -> list[str]:
    """A warning. An export has no column for parts of a case, so a judge would be shown less."""
    names = {loose(name) for row in rows for name in row.cells}
    if "context" in names or not names >= _EXPORTED:
        return []
    absent = [f"`{field}`" for field in ("expected", "context", "history") if field not in names]
    return [
        f"These rows come from `fairsweep export`, and lack each case's {' and '.join(absent)}."
        " To keep the whole case, label with `fairsweep label RUN`, and then run"
        " `fairsweep calibrate RUN`."
    ]


def verdict_columns(rows: Sequence[Labelled]) -> list[str]:
    """The columns whose names say that they hold a judge's verdicts."""
    names = {loose(name): name for row in rows for name in row.cells}
    return [
        name
        for plain, name in names.items()
        if _VERDICT_COLUMN.search(plain) and not _REMARK_COLUMN.search(plain)
    ]


def recorded_verdicts(rows: Sequence[Labelled], column: str) -> list[str | None]:
    """Each row's verdict in the labels' own words, or None where the cell holds no verdict."""
    names = {name for row in rows for name in row.cells}
    if loose(column) not in map(loose, names):
        problem = f"there is no column {quoted(column)}"
        raise InputError(problem, file=rows[0].file, fix=suggest(column, sorted(names)))
    labels = {row.label for row in rows}
    meanings = MEANINGS if labels == {PASS, FAIL} else {label: label for label in labels}
    meanings = meanings | {WARN: WARN}
    verdicts = [meanings.get(row.word(column)) for row in rows]
    if not any(verdicts):
        classes = ", ".join(map(quoted, sorted(labels)[:_MOST_LISTED]))
        raise InputError(
            f"the column {quoted(column)} holds none of the labels' classes ({classes})",
            file=rows[0].file,
            fix="Name the columns of verdicts with --verdicts, or a judge to ask with --judge.",
        )
    return verdicts


def shipped_rows(checks: Sequence[str], definition: Definition | None) -> list[Labelled]:
    """The examples for every shipped rubric that these checks, or the definition's, rest on."""
    files = {path.stem: path for path in sorted(SHIPPED.glob("*.jsonl"))}
    keys: list[str] = []
    for name in checks or (definition.checks if definition else files):
        found = [key for key in _leaves(name, definition) if key in files]
        if checks and not found:
            raise _none_shipped(quoted(name))
        keys += found
    if not keys:
        raise _none_shipped("the definition's checks")
    return [row for key in dict.fromkeys(keys) for row in read_labels(files[key])]


def _leaves(name: str, definition: Definition | None) -> Iterator[str]:
    catalogue = Catalogue(definition)
    if definition and name in definition.checks:
        settings = definition.checks[name]
    else:
        settings = CheckSettings(type=catalogue.card(name, "--check").key)
    cards = (leaf.card for leaf in grow_check(name, settings, catalogue).leaves() if not leaf.skip)
    return (card.key for card in cards if not isinstance(card, UsersCard))


def _none_shipped(what: str) -> InputError:
    return InputError(
        f"no labelled examples are shipped for {what}",
        fix="Label some answers of your own, and give that file: `fairsweep calibrate FILE`.",
    )


def chosen_rows(rows: list[Labelled], checks: Sequence[str]) -> list[Labelled]:
    """`checks` picks among rows that name their check, and names it for those that do not."""
    if len(checks) == 1:
        rows = [replace(row, check=row.check or checks[0]) for row in rows]
    if not checks:
        return [
            replace(row, check="rubric") if row.check is None and row.value("criteria") else row
            for row in rows
        ]
    if unnamed := next((row for row in rows if row.check is None), None):
        problem = "the row does not say which of the checks its label is for"
        raise unnamed.error(problem, "Add a `check` column, or give --check once.")
    present = sorted({row.check for row in rows if row.check})
    for name in checks:
        if name not in present:
            problem = f"no row is labelled for {quoted(name)}"
            raise InputError(problem, file=rows[0].file, fix=suggest(name, present))
    return [row for row in rows if row.check in checks]
