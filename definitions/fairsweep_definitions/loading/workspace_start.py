"""What a case's workspace starts as: the `workspace` settings, filled in for that case."""

import posixpath
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from fairsweep_definitions.data.cases import Case, oracle_values, visible
from fairsweep_definitions.runtime.folders import inner_path
from fairsweep_definitions.schema.definition import Arm, WorkspaceSettings
from fairsweep_definitions.templates import render


class Start(NamedTuple):
    """`copy` is a path from the definition's folder."""

    copy: str | None
    files: dict[str, str]
    setup: list[str]


def start_of(
    settings: WorkspaceSettings,
    case: Case,
    expose: Sequence[str],
    arm: Arm | None = None,
    rep: int = 1,
    model: str | None = None,
) -> Start:
    """Files are read by the arm, so they get only what it may see. Raises ValueError."""
    whole, seen = oracle_values(case), visible(case, expose)
    seen |= {"prompt": case.input, "system": (arm and arm.system) or ""}
    if arm and arm.prompt is not None and any("prompt" in str(t) for t in settings.files.values()):
        # A check makes these files again, so nothing in them can come from one try.
        given = {"system": arm.system, "params": arm.params, "model": model, "session": case.id}
        seen["prompt"] = render(str(arm.prompt), seen | given | {"rep": rep})
    return Start(
        copy=settings.copy_from and folder_for(settings.copy_from, whole),
        files=files_for(settings.files, seen),
        setup=[render(word, whole) for word in settings.setup or ()],
    )


def folder_for(template: str, values: dict[str, Any]) -> str:
    return posixpath.normpath(render(template, values))


def files_for(templates: dict[str, Any], values: dict[str, Any]) -> dict[str, str]:
    return {
        inner_path(render(path, values)).as_posix(): render(str(text), values)
        for path, text in templates.items()
    }


def named_path(word: str) -> str:
    """The path that a word of a command would name, as in `./agent.py` or `--config=a.yaml`."""
    return posixpath.normpath(word.partition("=")[2] if word.startswith("-") else word)


def pointed_at(folder: str, sources: Collection[str], words: Sequence[str]) -> list[str]:
    """The words, with those that name a source, or a folder of sources, moved to `folder`."""
    moved = []
    for position, word in enumerate(words):
        path = named_path(word)
        is_on_path = position == 0 and "/" not in word
        is_folder = "/" in word and any(source.startswith(f"{path}/") for source in sources)
        if (path in sources or is_folder) and not is_on_path:
            option = f"{word.partition('=')[0]}=" if word.startswith("-") else ""
            word = f"{option}{folder}/{kept_as(path)}"
        moved.append(word)
    return moved


def kept_as(source: str) -> str:
    """A source's path in the sandbox. It can come from above the definition's folder."""
    return "/".join("_" if part == ".." else part for part in source.split("/"))
