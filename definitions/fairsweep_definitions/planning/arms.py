"""Planning the arms: matrices expanded, files inlined, and each arm checked for its kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.limits import MAX_ARMS
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.loading.agents import load_agent
from fairsweep_definitions.planning.default_prompts import apply_default_prompts
from fairsweep_definitions.planning.matrix import expand
from fairsweep_definitions.planning.sources import source_digests
from fairsweep_definitions.runtime.user_code import code_of
from fairsweep_definitions.schema.definition import Arm
from fairsweep_definitions.schema.endpoints import check_key_variable, check_model_name
from fairsweep_definitions.schema.kinds import KINDS, keys_set, kind_of
from fairsweep_definitions.schema.kinds.kind import Draft
from fairsweep_definitions.schema.plan import PlannedArm
from fairsweep_definitions.schema.prompts import check_prompt, inlined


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


def plan_arms(draft: Draft, folders: Mapping[str, str]) -> Arms:
    """Every arm as if it were live; controls are narrowed afterwards.

    `folders` lead to the arms that were written in another folder, as a suite's are.
    """
    definition, cases = draft.definition, draft.cases
    apply_default_prompts(draft)
    arms = Arms()
    for written, settings in definition.arms.items():
        home = folders.get(written, ".")
        folder = draft.folder / home
        with at(f"arms.{written}"):
            for name, arm in expand(written, settings).items():
                _check_name(name, arms)
                arm = _with_files_inlined(arm, folder)
                _check_kind(arm)
                _check_arm(arm, draft._replace(folder=folder))
                arms.written_as[name] = written
                arms.planned[name] = PlannedArm(
                    settings=arm,
                    reps=definition.reps,
                    checks=list(definition.checks),
                    code=_code(arm, folder),
                    folder=home,
                )
    if not arms.planned:
        fix = 'Add one, such as `mine: {python: "agent:answer"}`.'
        raise InputError("there are no arms", place="arms", fix=fix)
    for name in arms.planned:
        _check_lender(name, arms, len(cases))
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
    texts: dict[str, object] = {}
    for key, value in (("system", arm.system), ("prompt", arm.prompt)):
        if value is not None:
            with at(key):
                texts[key] = inlined(value, folder)
    if (kind := kind_of(arm)).agent_name is not None:
        with at(kind.key):
            texts[kind.key] = load_agent(kind.agent_name, folder)
    return arm.model_copy(update=texts)


def _check_kind(arm: Arm) -> None:
    kinds = keys_set(arm)
    if len(kinds) > 1:
        problem = f"an arm has one kind, and this has both `{kinds[0]}` and `{kinds[1]}`"
        raise InputError(problem, place=kinds[1], fix="Make them two arms.")
    if not kinds and arm.model is None:
        fix = f"Give it one of: {', '.join(KINDS)}."
        raise InputError("the arm does not say what answers the cases", fix=fix)
    if kind_of(arm).url is None and (arm.api_key_env is not None or arm.allow_http):
        raise InputError(
            "only an `http` arm sends a key of its own",
            place="allow_http" if arm.allow_http else "api_key_env",
            fix="Remove it, or move it to the model under `models`.",
        )


def _check_arm(arm: Arm, draft: Draft) -> None:
    check_key_variable(arm.api_key_env)
    check_model_name(arm.model, draft.definition, "model")
    if isinstance(arm.prompt, str):
        with at("prompt"):
            check_prompt(arm.prompt, arm, draft.cases, draft.definition.expose)
    kind = kind_of(arm)
    with at(kind.key):
        kind.check(draft)


def _check_lender(name: str, arms: Arms, case_count: int) -> None:
    kind = arms.planned[name].kind
    if (source := kind.lender) is None:
        return
    place = f"{arms.place(name)}.{kind.key}"
    arm = arms.one(source, place)
    if not arm.live or arm.kind.lender:
        problem = f"{quoted(source)} is a control or a shuffle, so it has no answers to lend"
        raise InputError(problem, place=place, fix="Name a live arm.")
    if case_count < 2:
        raise InputError("a shuffle needs two or more cases", place=place, fix="Add cases.")


def _code(arm: Arm, folder: Path) -> dict[str, str]:
    if arm.sources is None:
        function = kind_of(arm).function
        return code_of(function, folder) if function else {}
    return source_digests(arm.sources, folder)
