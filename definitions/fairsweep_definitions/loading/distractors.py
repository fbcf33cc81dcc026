"""Making a multiple-choice case from a right answer and columns of wrong ones."""

from collections.abc import Mapping, Sequence
from string import ascii_uppercase
from typing import Any

from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.data.values import as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, suggest
from fairsweep_definitions.files.tables import key_in


def mixed_options(
    question: str, right: Any, row: Mapping[str, Any], columns: Sequence[str]
) -> tuple[list[str], str]:
    """The options, and the right one's letter. Their order depends on the question alone."""
    if not isinstance(right, str):
        problem = "`distractors` need one right answer to be mixed with"
        raise InputError(problem, fix="Give the row one text under `expected`.")
    if len(columns) >= len(ascii_uppercase):
        raise InputError("there are more `distractors` than letters", fix="Name at most 25.")
    options = [right.strip()]
    for column in columns:
        if (key := key_in(row, column)) is None:
            raise InputError(f"there is no column {quoted(column)}", fix=suggest(column, row))
        if not isinstance(text := as_text(row[key]), str) or not text.strip():
            raise InputError("this wrong answer is no text", place=key, fix="Fill it in.")
        options.append(text.strip())
    order = sorted(range(len(options)), key=lambda index: digest([question, index]))
    return [options[index] for index in order], ascii_uppercase[order.index(0)]
