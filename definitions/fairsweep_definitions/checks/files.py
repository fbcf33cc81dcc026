"""Reading the files that checks name into the definition, since workers share no disk."""

from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.options import LOOKALIKES
from fairsweep_definitions.definition import Definition
from fairsweep_definitions.errors import InputError


def inline_files(definition: Definition, folder: Path) -> None:
    for section in ("rubrics", "composites"):
        cards = getattr(definition, section)
        for key, written in cards.items():
            if isinstance(written, str):
                cards[key] = _read(folder / written, f"{section}.{key}")
    for name, settings in definition.checks.items():
        options = settings.model_extra or {}
        schema = options.get("schema") if settings.type == "json_schema" else None
        if isinstance(schema, str) and not schema.lstrip().startswith(("{", *LOOKALIKES)):
            options["schema"] = _read(folder / schema, f"checks.{name}.schema")


def _read(path: Path, place: str) -> Any:
    try:
        found = path.is_file()
    except OSError:
        found = False  # A rubric's text, written where its file's name belongs, is too long a name.
    if not found:
        raise InputError(
            f"there is no file {path.name[:80]!r}",
            place=place,
            fix="Give a path relative to the definition, or write the mapping here.",
        )
    import yaml

    return yaml.safe_load(path.read_bytes())
