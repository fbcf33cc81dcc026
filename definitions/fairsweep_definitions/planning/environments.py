"""Planning the environment: its code is loaded, and every arm must be able to reach it."""

import os
import shutil
from collections.abc import Callable

from fairsweep_definitions.environments.opening import Environments, server_words
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.planning.sources import source_digests
from fairsweep_definitions.runtime.user_code import code_of, digest_file, load_function
from fairsweep_definitions.schema.environment import EnvironmentSettings
from fairsweep_definitions.schema.kinds.kind import Draft
from fairsweep_definitions.schema.plan import Plan
from fairsweep_definitions.schema.prompts import for_case

_ADD_ONE = 'Add `environment: "module:Class"`'


def plan_environment(plan: Plan, draft: Draft, place_of: Callable[[str], str]) -> None:
    settings = plan.definition.environment
    readers = [f"checks.{check.root}" for check in plan.checks.values() if check.type == "state"]
    if settings is None:
        _refuse_calls_never_run(plan, draft, place_of)
        if readers:
            problem = "a `state` check needs an environment"
            raise InputError(problem, place=readers[0], fix=f"{_ADD_ONE}.")
        return
    for name, arm in plan.arms.items():
        if arm.paid and not arm.kind.reaches_environment:
            problem = f"this `{arm.kind.key}` arm cannot reach the environment"
            fix = "Use a model, `python` or `agent: shell`, or move it to another definition."
            raise InputError(problem, place=place_of(name), fix=fix)
    with at("environment"):
        environments = Environments(settings, draft.folder, plan.definition.limits.timeout_s)
        plan.environment_code = _code(settings, draft)
    if readers and not environments.can_have_state:
        fix = "Give the class a `state()` method, or the functions a first parameter `state`."
        raise InputError("the environment has no state to check", place=readers[0], fix=fix)


def _refuse_calls_never_run(plan: Plan, draft: Draft, place_of: Callable[[str], str]) -> None:
    if plan.definition.user is None or not any(case.tools for case in draft.cases):
        return
    for name, arm in plan.arms.items():
        if arm.kind.makes_one_call(plan.definition):
            problem = "the model's tool calls would never be run, so the user would get no reply"
            fix = f"{_ADD_ONE} to run them, or remove `user` or the cases' `tools`."
            raise InputError(problem, place=place_of(name), fix=fix)


def _code(declared: EnvironmentSettings, draft: Draft) -> dict[str, str]:
    code = source_digests(declared.sources, draft.folder)
    for reference in declared.references:
        code |= code_of(reference, draft.folder)
    if declared.python:
        made = load_function(declared.python, draft.folder)
        if isinstance(made, type) and not hasattr(made, "call"):
            fix = "Give it `call(name, arguments)`, beside `tools` and `state()`."
            raise InputError(f"{quoted(declared.python)} has no method `call`", fix=fix)
    if declared.mcp:
        with at("mcp"):
            code |= _server_code(declared.mcp, draft)
    return code


def _server_code(command: list[str], draft: Draft) -> dict[str, str]:
    """The files that its words name, and the modules beside them that a script imports."""
    programs, words = set(), set()
    for case in draft.cases:
        with for_case(case):
            program, *arguments = server_words(command, case)
        programs.add(program)
        words.update(arguments)
    for program in programs:
        if not shutil.which(draft.folder / program if "/" in program else program):
            raise InputError(f"there is no program {quoted(program)}", fix="Install it.")
    code = {}
    for word in sorted(word for word in words | programs if not word.startswith("/")):
        if os.path.isfile(draft.folder / word):  # noqa: PTH113 (Path raises for a long word)
            code[word] = digest_file(draft.folder / word)
            if (module := word.removesuffix(".py")) != word and module.isidentifier():
                code |= code_of(f"{module}:main", draft.folder)
        elif word.endswith(".py"):
            problem = f"there is no file {quoted(word)} in {draft.folder}"
            raise InputError(problem, fix="Give its path from the definition's folder.")
    return code
