"""Which formats `fairsweep report` was asked for, and where each one goes."""

import sys
from importlib.util import find_spec
from pathlib import Path

from fairsweep_definitions.errors import InputError, SetupError

_SUFFIXES = {
    "text": ".txt",
    "json": ".json",
    "md": ".md",
    "html": ".html",
    "pdf": ".pdf",
    "junit": ".xml",
}


def destinations(formats: str | None, output: Path | None) -> dict[str, Path | None]:
    """The file for each format, or None for stdout. Several formats share the stem of `output`."""
    names = _names(formats, output)
    if "pdf" in names and find_spec("fpdf") is None:
        raise SetupError(
            "a PDF report needs the fpdf2 package",
            fix="Install it with `pip install fpdf2` (fairsweep's `pdf` extra), or use HTML.",
        )
    if output is None:
        if len(names) > 1:
            raise InputError("several formats cannot share stdout", fix="Add `--output report`.")
        if names == ["pdf"] and sys.stdout.isatty():
            raise InputError("a terminal cannot show a PDF", fix="Add `--output report.pdf`.")
        return {names[0]: None}
    if output.is_dir():
        return {name: output / f"report{_SUFFIXES[name]}" for name in names}
    if len(names) == 1:
        return {names[0]: output}
    stem = output.stem if output.suffix in _SUFFIXES.values() else output.name
    return {name: output.with_name(stem + _SUFFIXES[name]) for name in names}


def _names(formats: str | None, output: Path | None) -> list[str]:
    if formats is None:
        by_suffix = {suffix: name for name, suffix in _SUFFIXES.items()}
        return [by_suffix.get(output.suffix.lower(), "text") if output else "text"]
    names = list(dict.fromkeys(name.strip().lower() for name in formats.split(",")))
    for name in names:
        if name not in _SUFFIXES:
            fix = f"Choose from {', '.join(_SUFFIXES)}."
            raise InputError(f"{name!r} is not a report format", place="--format", fix=fix)
    return names
