"""Planning the workspaces and `command` checks: every template tried, and the gold kept out."""

import os
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from fairsweep_definitions.checks.builtin.command import RunsCommand
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.commands import CheckCommand
from fairsweep_definitions.data.cases import GOLD, Case, oracle_values
from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.data.environments import Environment
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.files.decoding import Warn
from fairsweep_definitions.files.shards import find_shards
from fairsweep_definitions.loading.cases import file_settings
from fairsweep_definitions.loading.workspace_start import Start, named_path, start_of
from fairsweep_definitions.runtime.folders import digest_folder
from fairsweep_definitions.runtime.user_code import digest_file
from fairsweep_definitions.schema.definition import Definition, WorkspaceSettings
from fairsweep_definitions.schema.endpoints import is_secret_variable
from fairsweep_definitions.schema.plan import Plan, PlannedArm
from fairsweep_definitions.schema.prompts import ONLY_EXPOSED, for_case, inlined
from fairsweep_definitions.templates import is_template, names_in, render

_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_IMAGE = re.compile(r"[A-Za-z0-9][\w.:/@-]*(?<![:/@])")
_TRIAL_OUTPUT = "text"
_BARE = Start(None, {}, [])


class WorkspacePlanner:
    """Fills in `plan.workspace`. `written` is the definition as it was loaded."""

    def __init__(self, plan: Plan, written: Definition, folder: Path, warn: Warn) -> None:
        self._plan, self._folder, self._warn = plan, folder, warn
        self._settings = plan.definition.workspace or WorkspaceSettings()
        self._gold = _files_with_gold(written, folder)
        self._starts: dict[str, Start] = {}

    def check(self, cases: Sequence[Case], place_of_arm: Callable[[str], str]) -> None:
        if (settings := self._plan.definition.workspace) is not None:
            with at("workspace"):
                self._check_starts(settings, cases)
        for name, arm in self._plan.arms.items():
            if arm.kind.has_workspace(self._plan.definition):
                with at(place_of_arm(name)):
                    self._check_command_arm(arm)
        if any(check.type == "command" for check in self._plan.checks.values()):
            for leaf in CheckGraph(self._plan.definition).leaves:
                if leaf.kind is RunsCommand and not leaf.skip:
                    tags = self._plan.checks[leaf.name].tags
                    with at(leaf.place):
                        self._check_command_check(leaf, (c for c in cases if c.is_within(tags)))

    def freeze(self, cases: Iterable[Case]) -> None:
        """Reading every file is slow, so it is done only for the cases that will run."""
        for case in cases if self._starts else ():
            if name := self._starts[case.id].copy:
                with at("workspace.copy"):
                    self._digest(name)

    def _digest(self, name: str) -> str:
        folders = self._plan.workspace.folders
        try:
            if name not in folders:
                folders[name] = digest_folder(self._folder / name, self._settings.ignore)
        except OSError as error:
            problem = f"{quoted(error.filename)} cannot be read: {error.strerror}"
            raise InputError(problem, fix="Change its permissions, or remove it.") from None
        return folders[name]

    def _check_starts(self, settings: WorkspaceSettings, cases: Sequence[Case]) -> None:
        _check_settings(settings, has_images=bool(self._plan.workspace.tasks))
        if settings.image and is_template(settings.image):
            with at("image"):
                self._plan_images(settings.image, cases)
        self._check_files(settings)
        for case in cases:
            with for_case(case, ONLY_EXPOSED):
                start = start_of(settings, case, self._plan.definition.expose)
            self._starts[case.id] = start._replace(files=dict.fromkeys(start.files, ""))
        for name in sorted({start.copy for start in self._starts.values() if start.copy}):
            self._check_folder(name)
        self._plan.workspace.code = self._setup_code()
        if settings.sandbox == "none":
            self._warn("With `sandbox: none`, agents and checks can read the gold and your files.")

    def _plan_images(self, template: str, cases: Sequence[Case]) -> None:
        for case in cases:
            with for_case(case):
                image = render(template, oracle_values(case)).strip()
                if not _IMAGE.fullmatch(image):
                    raise ValueError(f"{quoted(image)} is not the name of an image")
            own = Environment(image=image, mounts_workspace=True)
            self._plan.workspace.environments.setdefault(case.id, own)

    def _check_command_check(self, leaf: Node, cases: Iterable[Case]) -> None:
        planned, overlays = self._plan.workspace, {}
        for case in cases:
            check = leaf.options.for_case(case)
            if not isinstance(check, RunsCommand):
                continue
            with for_case(case):
                command = check.command_for(case, _TRIAL_OUTPUT, Changes())
            if command.copy:
                with at("copy"):
                    _require_folder(self._folder / command.copy)
                    overlays[command.copy] = self._digest(command.copy)
            if leaf.name not in planned.commands:
                planned.commands[leaf.name] = command.words
                self._warn_of_absent_files(leaf.name, command, self._starts.get(case.id, _BARE))
        if overlays:
            planned.overlays[leaf.name] = digest(overlays)

    def _warn_of_absent_files(self, check: str, command: CheckCommand, start: Start) -> None:
        overlay = Start(command.copy, command.files, [])
        for name in self._beside(command.words, start, overlay):
            self._warn(
                f"Check {check} names {name}, which is not in its sandbox unless the agent writes"
                f" it. To put it there, add `files: {{{name}: {{file: {name}}}}}`."
            )

    def _check_files(self, settings: WorkspaceSettings) -> None:
        for path, written in settings.files.items():
            with at(f"files.{path}"):
                text = settings.files[path] = inlined(written, self._folder)
                if gold := sorted((names_in(path) | names_in(text)).intersection(GOLD)):
                    raise InputError(
                        f"the template names `{gold[0]}`, which is gold that an arm is never given",
                        fix="Put the file in a `command` check's `files`, which no arm sees.",
                    )

    def _check_folder(self, name: str) -> None:
        path = self._folder / name
        with at("copy"):
            _require_folder(path)
            if held := [file for file in self._gold if file.is_relative_to(path.resolve())]:
                raise InputError(
                    f"{quoted(name)} holds {held[0].name}, where an agent could read the gold",
                    fix="Keep what a task starts from in a folder of its own.",
                )

    def _setup_code(self) -> dict[str, str]:
        named = {
            name for start in self._starts.values() for name in self._beside(start.setup, start)
        }
        self._refuse_gold(named, "setup")
        return {name: digest_file(self._folder / name) for name in sorted(named)}

    def _check_command_arm(self, arm: PlannedArm) -> None:
        if arm.kind.command is None:
            return
        self._refuse_gold(arm.code, "sources")
        start = next(iter(self._starts.values()), _BARE)
        for name in self._beside(arm.kind.command, start):
            if name not in arm.code and (self._folder / name).resolve() not in self._gold:
                raise InputError(
                    f"the command names {quoted(name)}, which the sandbox will not hold",
                    place=arm.kind.key,
                    fix=f"Add `sources: [{name}]` to the arm, with any other files that it needs.",
                )

    def _beside(self, words: Sequence[str], *starts: Start) -> list[str]:
        """The files in the definition's folder that these words name, and the workspace lacks."""
        # A first word with no slash is looked for on the PATH.
        names = map(named_path, words if "/" in "".join(words[:1]) else words[1:])
        return [
            name
            for name in names
            if not name.startswith("/")
            and os.path.isfile(self._folder / name)  # noqa: PTH113 (a word can be too long for Path)
            and not any(name in start.files for start in starts)
            and not any(s.copy and os.path.lexists(self._folder / s.copy / name) for s in starts)
        ]

    def _refuse_gold(self, names: Collection[str], place: str) -> None:
        for name in names:
            if (self._folder / name).resolve() in self._gold:
                problem = f"{quoted(name)} would be in the sandbox, where it gives away the gold"
                raise InputError(problem, place=place, fix="Name only the program's own files.")


def _require_folder(path: Path) -> None:
    if not os.path.isdir(path):  # noqa: PTH112
        fix = "Create it, or correct the path, which starts from the definition's folder."
        raise InputError(f"{path} is not a folder", fix=fix)


def _check_settings(settings: WorkspaceSettings, *, has_images: bool) -> None:
    if settings.sandbox == "container" and not (settings.image or has_images):
        problem = "a container needs an image"
        raise InputError(problem, place="sandbox", fix="Add, say, `image: python:3.12`.")
    if settings.image and settings.sandbox != "container":
        problem = "only a container has an image"
        raise InputError(problem, place="image", fix="Add `sandbox: container`, or remove it.")
    for name, value in settings.env.items():
        if not _VARIABLE.fullmatch(name):
            problem = "this holds something that is not the name of a variable"
            raise InputError(problem, place="env", fix="Write [NAME, OTHER] or {NAME: value}.")
        if value is not None and is_secret_variable(name):
            raise InputError(
                "this looks like a credential, which would be stored with the run",
                place=f"env.{name}",
                fix="Give its name alone, and set the variable where the run's tasks are.",
            )


def _files_with_gold(written: Definition, folder: Path) -> list[Path]:
    cases = file_settings(written.cases)
    files = find_shards(folder, cases.path) if cases else []
    files += find_shards(folder, cases.join.path) if cases and cases.join else []
    files += [folder / written._origin.file.name] if written._origin.file else []
    return [file.resolve() for file in files]
