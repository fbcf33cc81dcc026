"""Admitting a check: its files read in, and all that is wrong with it found before any spending."""

import inspect
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.builtin.supplied import Plugin
from fairsweep_definitions.checks.catalogue.options import LOOKALIKES
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.plugins import plugin_keys
from fairsweep_definitions.checks.matchers.patterns import PatternTooSlow
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import nearest
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.files.decoding import require_file
from fairsweep_definitions.files.paths import metadata_at
from fairsweep_definitions.loading.definition import parse_file
from fairsweep_definitions.loading.paths import paths_in
from fairsweep_definitions.runtime.user_code import code_of, load_function
from fairsweep_definitions.schema.definition import Definition, FileText
from fairsweep_definitions.schema.floors import Floor
from fairsweep_definitions.schema.prompts import inlined

# The options that name a user's function, with what it is called on.
FUNCTION_OPTIONS = {"function": ("case", "answer"), "classifier": ("text",)}


def _has(case: Case, key: str) -> bool:
    return key in case.metadata or metadata_at(case.metadata, key) is not None


def testable_cases(leaf: Node, cases: Sequence[Case], warnings: list[str]) -> list[Case]:
    """The cases that can test a leaf, having tried its options on each."""
    options = leaf.options
    for key in options.metadata_keys:
        if cases and not any(_has(case, key) for case in cases):
            near = nearest(key, list(paths_in(cases[0].metadata)))
            fix = f"Did you mean `{near}`?" if near else "Add it to the cases."
            raise InputError(f"no case has {key!r} in its metadata", place=leaf.place, fix=fix)
    testable = []
    gaps: Counter[tuple[str, str]] = Counter()
    for case in cases:
        try:
            check = options.for_case(case)
            if not isinstance(check, str):
                with at(leaf.place):
                    check.validate_for(case)
        except InputError as error:
            is_shared = error.place != leaf.place and not options.metadata_keys
            problem = error.problem if is_shared else f"for case {case.id!r}: {error.problem}"
            raise InputError(problem, place=error.place, fix=error.fix) from None
        except PatternTooSlow as error:
            raise InputError(f"for case {case.id!r}: {error}", place=leaf.place) from None
        if isinstance(check, str):
            gaps["skips", check] += 1
            continue
        testable.append(case)
        if gap := check.foreseen_gap(case, leaf.card):
            gaps["cannot be measured on", gap] += 1
    if cases and not testable and (leaf.card.key == "rubric" or leaf.kind.scope == "arms"):
        problem = "there are no criteria, here or in any case"
        raise InputError(problem, place=leaf.place, fix="Add `criteria`.")
    for (verb, reason), count in gaps.items():
        warnings.append(f"Check {leaf.name} {verb} {count:,} of {len(cases):,} cases. {reason}")
    return testable


def admitted_floor(leaf: Node, cases: Sequence[Case]) -> Floor:
    floor = leaf.floor or leaf.kind.own_floor(leaf.values)
    if floor is None:
        if leaf.card.floor is None:
            raise InputError(
                f"a check of type {leaf.card.key} needs a floor: what luck alone would score",
                place=leaf.place,
                fix="Add, say, `floor: {uniform_choice: 4}` or `floor: {not_derivable: WHY}`.",
            )
        return Floor(not_derivable=leaf.card.floor)
    try:
        floor.validate_for(cases)
    except ValueError as error:
        fix = "Correct the case or the floor."
        raise InputError(str(error), place=f"{leaf.place}.floor", fix=fix) from None
    return floor


def takes_judge(leaf: Node, folder: Path) -> bool:
    """Whether a Python check's function has a third parameter, `judge`, that it must be given."""
    if "function" not in leaf.kind.model_fields or not (name := leaf.values.get("function")):
        return False
    parameters = inspect.signature(load_function(str(name), folder)).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    return required[2:3] == ["judge"]


def runs_users_code(node: Node) -> bool:
    if node.parts or node.skip:
        return False
    return node.kind is Plugin or any(map(node.values.get, FUNCTION_OPTIONS))


def admitted_code(leaf: Node, folder: Path) -> dict[str, str]:
    """The digests of the user's code that a leaf runs."""
    code: dict[str, str] = {}
    for option, parameters in FUNCTION_OPTIONS.items():
        if option not in leaf.kind.model_fields or not (name := leaf.values.get(option)):
            continue
        place = f"{leaf.place}.{option}"
        with at(place):
            function = load_function(str(name), folder)
        try:
            inspect.signature(function).bind(*parameters, *["judge"] * takes_judge(leaf, folder))
        except TypeError as error:
            fix = f"Define it as f({', '.join(parameters)})."
            raise InputError(f"{name} cannot be called: {error}", place=place, fix=fix) from None
        code |= code_of(name, folder)
    return code


def unread_gold(leaves: Sequence[Node], cases: Sequence[Case]) -> list[str]:
    """Warnings for gold that the author took the trouble to write and that would go unused."""
    read: set[str] = set()
    for leaf in leaves:
        if leaf.skip is None:
            read.update(leaf.card.inputs, leaf.card.optional_inputs, leaf.kind.reads_gold)
    warnings = []
    for gold, reader in (("expected_tools", "tools"), ("criteria", "rubric")):
        count = sum(1 for case in cases if getattr(case, gold))
        if count and gold not in read:
            warnings.append(
                f"No check reads `{gold}`, which {count:,} of the cases have."
                f" Add a check of type {reader}."
            )
    return warnings


def inline_files(definition: Definition, folder: Path) -> None:
    """Read the files that checks name into the definition, since workers share no disk."""
    for section in ("rubrics", "composites"):
        cards = getattr(definition, section)
        for key, written in cards.items():
            if isinstance(written, str):
                cards[key] = _read(folder, written, f"{section}.{key}")
    for name, settings in definition.checks.items():
        options = settings.model_extra or {}
        is_schema = settings.type == "json_schema" and "json_schema" not in plugin_keys()
        schema = options.get("schema") if is_schema else None
        if isinstance(schema, str) and not schema.lstrip().startswith(("{", *LOOKALIKES)):
            options["schema"] = _read(folder, schema, f"checks.{name}.schema")
        is_command = settings.type == "command" and "command" not in plugin_keys()
        files = options.get("files") if is_command else None
        for path, written in files.items() if isinstance(files, dict) else ():
            if isinstance(files, dict) and isinstance(written, dict) and list(written) == ["file"]:
                with at(f"checks.{name}.files.{path}"):
                    files[path] = inlined(FileText(file=str(written["file"])), folder)


def _read(folder: Path, name: str, place: str) -> Any:
    require_file(folder, name, place)
    with at(place):
        return as_data(parse_file(folder / name).data)
