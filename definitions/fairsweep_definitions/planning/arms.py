"""Planning the arms: matrices expanded, files inlined, and each arm checked for its kind."""

import glob
import inspect
import os
import shutil
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from fairsweep_definitions.data.answers import to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_ARMS, MAX_SOURCE_FILES
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.files.shards import find_shards
from fairsweep_definitions.loading.replays import settings_of
from fairsweep_definitions.planning.endpoints import check_key_variable, check_model_name, check_url
from fairsweep_definitions.planning.matrix import expand
from fairsweep_definitions.planning.prompts import check_oracle, check_prompt, inlined
from fairsweep_definitions.runtime.user_code import code_of, digest_file, load_function
from fairsweep_definitions.schema.definition import ARM_KEYS, Arm, Definition
from fairsweep_definitions.schema.plan import PlannedArm


@dataclass
class Arms:
    """The arms by their final names, and the name under which each was written."""

    planned: dict[str, PlannedArm] = field(default_factory=dict)
    written_as: dict[str, str] = field(default_factory=dict)

    def place(self, name: str) -> str:
        return f"arms.{self.written_as[name]}"

    def one(self, name: str, place: str) -> PlannedArm:
        if name not in self.planned:
            raise unknown("arm", name, self.planned, place)
        return self.planned[name]

    def named(self, name: str, place: str) -> list[str]:
        """The arm of this name, or all the arms of the matrix of this name."""
        if name in self.planned:
            return [name]
        family = [arm for arm, written in self.written_as.items() if written == name]
        if not family:
            raise unknown("arm", name, self.planned, place)
        return family

    def live(self) -> list[str]:
        return [name for name, arm in self.planned.items() if arm.live]


def plan_arms(definition: Definition, cases: list[Case], folder: Path) -> Arms:
    """Every arm as if it were live; controls are narrowed afterwards."""
    arms = Arms()
    for written, settings in definition.arms.items():
        with at(f"arms.{written}"):
            for name, arm in expand(written, settings).items():
                _check_name(name, arms)
                arm = _with_files_inlined(arm, folder)
                _check_kind(arm)
                _check_arm(arm, definition, cases, folder)
                arms.written_as[name] = written
                arms.planned[name] = PlannedArm(
                    settings=arm,
                    reps=definition.reps,
                    checks=list(definition.checks),
                    code=_code(arm, folder),
                )
    if not arms.planned:
        fix = 'Add one, such as `mine: {python: "agent:answer"}`.'
        raise InputError("there are no arms", place="arms", fix=fix)
    for name in arms.planned:
        _check_shuffle(name, arms, len(cases))
    return arms


def _check_name(name: str, arms: Arms) -> None:
    if not name.strip() or any(char == "\0" or "\ud800" <= char <= "\udfff" for char in name):
        raise InputError("an arm's name must be text, and not blank", fix="Rename the arm.")
    if name in arms.planned:
        problem = f"{quoted(name)} is also the name of an arm from {arms.place(name)}"
        raise InputError(problem, fix="Rename one of them.")
    if len(arms.planned) >= MAX_ARMS:
        raise InputError(f"there are more arms than the limit of {MAX_ARMS:,}", fix="Use fewer.")


def _with_files_inlined(arm: Arm, folder: Path) -> Arm:
    texts = {}
    for key, value in (("system", arm.system), ("prompt", arm.prompt)):
        if value is not None:
            with at(key):
                texts[key] = inlined(value, folder)
    return arm.model_copy(update=texts)


def _check_kind(arm: Arm) -> None:
    kinds = [key for key in ARM_KEYS if getattr(arm, key) is not None]
    if len(kinds) > 1:
        problem = f"an arm has one kind, and this has both `{kinds[0]}` and `{kinds[1]}`"
        raise InputError(problem, place=kinds[1], fix="Make them two arms.")
    if not kinds and arm.model is None:
        fix = f"Give it one of: model, {', '.join(ARM_KEYS)}."
        raise InputError("the arm does not say what answers the cases", fix=fix)
    if arm.http is None and (arm.api_key_env is not None or arm.allow_http):
        raise InputError(
            "only an `http` arm sends a key of its own",
            place="allow_http" if arm.allow_http else "api_key_env",
            fix="Remove it, or move it to the model under `models`.",
        )


def _check_arm(arm: Arm, definition: Definition, cases: list[Case], folder: Path) -> None:
    check_key_variable(arm.api_key_env)
    check_model_name(arm.model, definition, "model")
    if isinstance(arm.prompt, str):
        with at("prompt"):
            check_prompt(arm.prompt, arm, cases, definition.expose)
    with at(arm.kind):
        if arm.python is not None:
            _check_agent(arm.python, folder)
        elif arm.http is not None:
            check_url(arm.http, "")
        elif arm.command is not None:
            _check_command(arm.command, folder, is_sandboxed=definition.workspace is not None)
        elif arm.replay is not None:
            find_shards(folder, settings_of(arm.replay).path)
        elif arm.constant is not None:
            to_answer(arm.constant)
        elif isinstance(arm.oracle, str):
            check_oracle(arm.oracle, cases)


def _check_agent(reference: str, folder: Path) -> None:
    function = load_function(reference, folder)
    try:
        inspect.signature(function).bind("request")
    except TypeError:
        problem = f"{quoted(reference)} cannot be called with one argument"
        raise InputError(problem, fix="Write it as `def answer(request): ...`.") from None
    except ValueError:
        return  # Some compiled functions do not publish a signature.


def _check_command(command: list[str], folder: Path, *, is_sandboxed: bool) -> None:
    """A sandbox has programs of its own, which are looked for when it is tried."""
    program = command[0]
    if any("\0" in word for word in command):
        raise InputError("a command cannot hold NUL", fix="Remove it.")
    is_here = not is_sandboxed or (os.sep in program and (folder / program).exists())
    if is_here and not shutil.which(folder / program if os.sep in program else program):
        raise InputError(
            f"the program {quoted(program)} is missing here, or is not executable",
            fix="Give each word as an item, as in [node, agent.js], and a script as ./NAME."
            " For a program that only the workers have, start the list with `env`.",
        )


def _check_shuffle(name: str, arms: Arms, case_count: int) -> None:
    source = arms.planned[name].settings.shuffle
    if source is None:
        return
    place = f"{arms.place(name)}.shuffle"
    arm = arms.one(source, place)
    if not arm.live or arm.kind == "shuffle":
        problem = f"{quoted(source)} is a control or a shuffle, so it has no answers to lend"
        raise InputError(problem, place=place, fix="Name a live arm.")
    if case_count < 2:
        raise InputError("a shuffle needs two or more cases", place=place, fix="Add cases.")


def _code(arm: Arm, folder: Path) -> dict[str, str]:
    if arm.sources is None:
        return code_of(arm.python, folder) if arm.python else {}
    code: dict[str, str] = {}
    for index, pattern in enumerate(arm.sources):
        with at(f"sources.{index}"):
            code |= _digests(pattern, folder)
    return code


def _digests(pattern: str, folder: Path) -> dict[str, str]:
    try:
        digests = {
            Path(os.path.relpath(file, folder)).as_posix(): digest_file(file)
            for file in _matching(pattern, folder)
        }
    except OSError as error:
        problem = f"{quoted(error.filename)} cannot be read: {error.strerror}"
        raise InputError(problem, fix="Leave it out.") from None
    if not digests:
        problem = f"{quoted(pattern)} matches no file in {folder}"
        raise InputError(problem, fix="Correct or remove it.")
    return digests


def _matching(pattern: str, folder: Path) -> list[Path]:
    """A folder stands for its files. Hidden ones and Python's caches are not an agent's code."""
    names: set[str] = set()
    for each in (pattern, f"{pattern}/**") if pattern else ():
        # Unlike Path.glob, this takes `..` and absolute patterns, and passes over hidden files.
        found = glob.iglob(each, root_dir=folder, recursive=True)  # noqa: PTH207
        names.update(islice(found, MAX_SOURCE_FILES + 1))
    if len(names) > MAX_SOURCE_FILES:
        problem = f"{quoted(pattern)} matches more than the limit of {MAX_SOURCE_FILES:,} files"
        raise InputError(problem, fix="Name only the agent's own files, or use `version`.")
    files = (folder / name for name in sorted(names) if "__pycache__" not in Path(name).parts)
    return [file for file in files if file.is_file()]
