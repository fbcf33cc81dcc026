"""Laying a definition over the recipe that it names, which is a file in `recipes/`."""

import posixpath
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from pydantic import BaseModel

_FOLDER = Path(__file__).parents[1] / "recipes"


def recipe_names() -> list[str]:
    return sorted(file.stem for file in _FOLDER.glob("*.yaml"))


def with_recipe(written: Mapping[str, Any]) -> dict[str, Any]:
    """The whole definition. What is written wins, and null removes a field, an arm or a check."""
    from fairsweep_definitions.files.yaml_parser import parse_yaml

    name = written["recipe"]
    recipe, _ = parse_yaml((_FOLDER / f"{name}.yaml").read_text(encoding="utf-8"))
    whole = {"name": name, **recipe, **written}
    if "cases" in written:
        whole["cases"] = _cases(recipe["cases"], _plain(written["cases"]))
    if isinstance(arms := written.get("arms"), Mapping):
        whole["arms"] = _over({}, {**arms, **recipe["arms"], **arms})  # The user's come first.
    if isinstance(checks := written.get("checks"), Mapping):
        own = {key: _check(recipe["checks"].get(key), _plain(each)) for key, each in checks.items()}
        whole["checks"] = _over(recipe["checks"], own)
    exposed = written.get("expose")
    if isinstance(exposed := [exposed] if isinstance(exposed, str) else exposed, list):
        whole["expose"] = exposed + [key for key in recipe.get("expose", ()) if key not in exposed]
    return whole


def _plain(value: Any) -> Any:
    return value.model_dump(exclude_unset=True) if isinstance(value, BaseModel) else value


def _over(under: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in {**under, **over}.items() if value is not None}


def _check(shipped: Mapping[str, Any] | None, own: Any) -> Any:
    """Settings such as a `gate` are added to the recipe's check, and another type replaces it."""
    if shipped is None or not isinstance(own, Mapping) or "preset" in own:
        return own
    return _over(shipped, own) if own.get("type", shipped["type"]) == shipped["type"] else own


def _cases(shipped: dict[str, Any], own: Any) -> Any:
    paths = own if isinstance(own, list) else [own]
    if paths and all(isinstance(path, str | PathLike) for path in paths):
        own = {"path": own}
    if not isinstance(own, Mapping) or "path" not in own:
        return own
    cases = _over(shipped, own)
    if isinstance(fields := own.get("fields"), Mapping):
        cases["fields"] = _over(shipped["fields"], fields)
    if "join" in shipped and "join" not in own:
        paths = own["path"] if isinstance(own["path"], list) else [own["path"]]
        named = (fspath(path) for path in paths if isinstance(path, str | PathLike))
        beside = [_beside(path, shipped["join"]["path"]) for path in named]
        cases["join"] = shipped["join"] | {"path": beside}
    return cases


def _beside(path: str, pattern: str) -> str:
    """A recipe's second file is found from the folder and the `{name}` of the first."""
    folder, name = posixpath.split(path)
    return posixpath.join(folder, pattern.format(name=name))
