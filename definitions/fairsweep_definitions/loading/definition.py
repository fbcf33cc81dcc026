"""Reading a definition from a YAML, JSON or TOML file, or from a mapping."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, validated
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.files.decoding import read_text, refuse_code_fence
from fairsweep_definitions.files.json_parser import parse_json
from fairsweep_definitions.files.parsed import Parsed
from fairsweep_definitions.schema.definition import Definition

# Editors find a JSON file's schema through this key.
_SCHEMA_KEY = "$schema"


def load(path: str | Path) -> Definition:
    """Read a definition file. Its cases, and the names that it refers to, are checked at launch."""
    data, origin = read_mapping(Path(path))
    if "benchmarks" in data:
        fix = "Give the file of one benchmark here. `run` takes a suite by its path."
        raise InputError("this is a suite", file=path, fix=fix)
    return from_mapping(data, origin)


def read_mapping(path: Path) -> tuple[dict[str, Any], Origin]:
    data, lines = parse_file(path)
    if not isinstance(data, dict):
        raise InputError(
            f"a definition is a mapping with `name`, `cases`, `arms` and `checks`,"
            f" and this file holds {describe(data)}",
            file=path,
            fix="`fairsweep init` writes one to start from.",
        )
    data.pop(_SCHEMA_KEY, None)
    return data, Origin(path, path.absolute().parent.resolve(), lines)


def from_mapping(data: Mapping[str, Any], origin: Origin) -> Definition:
    with origin.locating():
        definition = validated(Definition, data)
    definition._origin = origin
    return definition


def parse_file(path: Path) -> Parsed:
    """A YAML, JSON or TOML file, by its name. Any other name is read as YAML."""
    refuse_code_fence(path)
    text = read_text(path)
    with Origin(path).locating():
        if path.suffix.lower() == ".json":
            return parse_json(text)
        if path.suffix.lower() == ".toml":
            from fairsweep_definitions.files.toml_parser import parse_toml

            return parse_toml(text)
        from fairsweep_definitions.files.yaml_parser import parse_yaml

        return parse_yaml(text)
