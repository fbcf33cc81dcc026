"""Running the user's own rules over the cases, before anything is spent."""

import inspect
from collections.abc import Sequence
from pathlib import Path

from fairsweep_definitions.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.mistakes import quoted
from fairsweep_definitions.origin import at
from fairsweep_definitions.user_code import load_function


def check_invariants(references: Sequence[str], cases: list[Case], folder: Path) -> None:
    for index, reference in enumerate(references):
        with at(f"invariants.{index}"):
            objection = _objection(reference, cases, folder)
            if objection is not None:
                raise InputError(
                    f"{quoted(reference)} refused the cases: {objection}",
                    fix="Correct the cases, or the invariant.",
                )


def _objection(reference: str, cases: list[Case], folder: Path) -> str | None:
    """An invariant refuses by raising, or by returning False or its objections as text."""
    function = load_function(reference, folder)
    try:
        verdict = function(list(cases))
        if inspect.isgenerator(verdict):
            verdict = list(verdict)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {error}".removesuffix(": ")
    if inspect.iscoroutine(verdict):
        verdict.close()
        raise InputError("an invariant cannot be async", fix="Write it with a plain `def`.")
    if isinstance(verdict, str):
        return verdict or None
    if isinstance(verdict, list | tuple):
        return "; ".join(item for item in verdict if isinstance(item, str)) or None
    return None if verdict is None or verdict else f"it returned {verdict}"
