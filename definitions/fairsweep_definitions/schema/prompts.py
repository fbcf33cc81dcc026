"""Checking an arm's templates before anything is spent on them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.cases import GOLD, Case, oracle_values, visible
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.files.decoding import read_text, require_file
from fairsweep_definitions.schema.agent_file import REQUEST_VARIABLES
from fairsweep_definitions.schema.definition import Arm, FileText
from fairsweep_definitions.templates import is_template, names_in, render

_MOST_TRIALS = 200
ONLY_EXPOSED = "Use only what every case has. An arm sees the metadata listed under `expose`."


def check_word(
    word: str, arm: Arm, cases: Sequence[Case], expose: Sequence[str], **more: Any
) -> None:
    """A word of a command. `more` holds a value for each further variable that it is given."""
    if not is_template(word):
        return
    try:
        names_in(word)
    except ValueError as error:
        fix = "Give a template as one item of a list. To keep the braces, put {% raw %} before"
        raise InputError(str(error), fix=fix + " them and {% endraw %} after.") from None
    check_prompt(word, arm, cases, expose, system=arm.system or "", **more)


def check_prompt(
    template: str, arm: Arm, cases: Sequence[Case], expose: Sequence[str], **more: Any
) -> None:
    names = names_in(template)
    if gold := sorted(names.intersection(GOLD)):
        raise InputError(
            f"the template names `{gold[0]}`, which is gold that an arm is never given",
            fix="Remove it. Only an `oracle` arm sees the gold.",
        )
    _refuse_unknown(names, [*REQUEST_VARIABLES, *more])
    settings = {"system": arm.system, "params": arm.params, "model": arm.model} | more
    for case in _one_of_each_shape(cases):
        _try(template, case, visible(case, expose) | settings | {"rep": 1, "session": case.id})


def check_oracle(template: str, cases: Sequence[Case]) -> None:
    if template.lower() in ("yes", "no", "on", "off"):
        raise InputError(
            f"{quoted(template)} would be the answer to every case",
            fix='Write `oracle: true`, or a template such as "The answer is {{ expected }}".',
        )
    _refuse_unknown(names_in(template), list(Case.model_fields))
    for case in _one_of_each_shape(cases):
        _try(template, case, oracle_values(case))


def inlined(text: str | FileText, folder: Path) -> str:
    if isinstance(text, str):
        return text
    require_file(folder, text.file, "file")
    return read_text(folder / text.file)


@contextmanager
def for_case(case: Case, fix: str = "Use only what every case has.") -> Iterator[None]:
    """Say which case a template does not fit."""
    try:
        yield
    except ValueError as error:
        if "the limit of" in str(error):
            fix = "Remove a loop inside a loop, or whatever else repeats."
        raise InputError(f"for case {quoted(case.id)}, {error}", fix=fix) from None


def _refuse_unknown(names: set[str], given: Sequence[str]) -> None:
    if strangers := sorted(names.difference(given)):
        raise unknown("template variable", strangers[0], given, "")


def _try(template: str, case: Case, values: dict[str, Any]) -> None:
    with for_case(case, ONLY_EXPOSED):
        render(template, values)


def _one_of_each_shape(cases: Sequence[Case]) -> list[Case]:
    """Rendering every case would be slow, and what a case lacks is what breaks a template."""
    shapes: dict[object, Case] = {}
    for case in cases:
        shape = (
            len(case.context),
            len(case.history),
            len(case.tools),
            len(case.images),
            *case.metadata,
        )
        shapes.setdefault(shape, case)
    return list(shapes.values())[:_MOST_TRIALS]
