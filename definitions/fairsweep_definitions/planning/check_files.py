"""Reading the files that checks name into the definition, since workers share no disk."""

from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.catalogue.options import LOOKALIKES
from fairsweep_definitions.definition import Definition
from fairsweep_definitions.files.text import require_file
from fairsweep_definitions.loading.definition import parse_file
from fairsweep_definitions.origin import at
from fairsweep_definitions.values import as_data


def inline_files(definition: Definition, folder: Path) -> None:
    for section in ("rubrics", "composites"):
        cards = getattr(definition, section)
        for key, written in cards.items():
            if isinstance(written, str):
                cards[key] = _read(folder, written, f"{section}.{key}")
    for name, settings in definition.checks.items():
        options = settings.model_extra or {}
        schema = options.get("schema") if settings.type == "json_schema" else None
        if isinstance(schema, str) and not schema.lstrip().startswith(("{", *LOOKALIKES)):
            options["schema"] = _read(folder, schema, f"checks.{name}.schema")


def _read(folder: Path, name: str, place: str) -> Any:
    require_file(folder, name, place)
    with at(place):
        return as_data(parse_file(folder / name).data)
