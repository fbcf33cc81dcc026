"""Reading a file as a definition's settings say, and advising other settings."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.files.reading import Reading, RowKind
from fairsweep_definitions.schema.row_files import CaseFile, RowFile


def reading_of(source: RowFile, known: Collection[str], kind: RowKind, warn: Warn) -> Reading:
    return Reading(known, warn, kind, source.sheet, source.columns, source.rows, source.quoted)


def rewritten(source: RowFile, fields: Mapping[str, str], **settings: Any) -> str:
    """The definition's `cases` or `replay` with a change, as a user can paste it."""
    kept = {name: column for name, column in source.fields.items() if name not in fields}
    written = source.model_dump(exclude_defaults=True) | {"fields": kept | dict(fields)} | settings
    shown = _flow({key: value for key, value in written.items() if value != {}})
    return f"`{'cases' if isinstance(source, CaseFile) else 'replay'}: {shown}`"


def with_value(source: RowFile, column: str, *values: str) -> str:
    """The same, keeping only the rows that have one of these values."""
    return rewritten(
        source, {}, where=source.where | {column: list(values) if values[1:] else values[0]}
    )


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and re.fullmatch(r"\w[\w./-]*", value)
    return value if is_plain and value.lower() != "null" else json.dumps(value, ensure_ascii=False)
