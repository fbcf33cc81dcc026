"""Choosing the labelled rows to calibrate on, from the shipped set or from a user's file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import fairsweep_definitions
from fairsweep.calibration.labels import Labelled, read_labels
from fairsweep_definitions.checks.catalogue.lookup import Catalogue
from fairsweep_definitions.checks.catalogue.tree import grow_check
from fairsweep_definitions.definition import CheckSettings, Definition
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.mistakes import quoted, suggest

SHIPPED = Path(fairsweep_definitions.__file__).parent / "calibration"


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
    return (
        leaf.card.key for leaf in grow_check(name, settings, catalogue).leaves() if not leaf.skip
    )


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
