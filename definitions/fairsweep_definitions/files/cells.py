"""Reading the list or mapping that a table's cell spells out."""

import ast
import re
import warnings
from typing import Any

from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.json_parser import decode_json

_STRING = re.compile(r"""('(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+")""")
_NUMPY_WRAPPING = re.compile(r"\b(?:array|np\.\w++)(?=\()|,\s*+dtype=\w++")
_NUMPY_GAP = re.compile(r"(?<=[\w.)}\]])\s++(?=[\w{\[(-])")
_LONGEST_LITERAL = 1024 * 1024


def structure_in(value: Any) -> Any:
    """The list or mapping that a cell spells out, as JSON, Python or numpy; else the value."""
    if not isinstance(value, str) or not value.lstrip().startswith(("[", "{")):
        return value
    try:
        return decode_json(value)
    except InputError:
        if len(value) > _LONGEST_LITERAL:
            return value
    literal = _with_commas(value.strip())
    try:
        with warnings.catch_warnings(action="ignore"):  # About backslashes in the text.
            return as_data(ast.literal_eval(literal))
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return value


def _with_commas(literal: str) -> str:
    """numpy prints `['a' 'b']`, which as Python would be the one text `ab`."""
    pieces = _STRING.split(literal)
    for index in range(0, len(pieces), 2):
        between = _NUMPY_WRAPPING.sub("", pieces[index])
        if 0 < index < len(pieces) - 1 and not between.strip():
            between = ","
        elif 0 < index < len(pieces) - 1 and between.strip(", \n") == "...":
            problem = "the list was cut short with `...` when it was printed"
            raise InputError(problem, fix="Save the column as JSON, or the table as Parquet.")
        pieces[index] = _NUMPY_GAP.sub(",", between)
    return "".join(pieces)
