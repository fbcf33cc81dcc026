"""Warning of columns that a question seems to need, and that an arm is never shown."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from fairsweep_definitions.checks.matchers.tool_calls import texts_in
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.files.tables import loose
from fairsweep_definitions.loading.images import looks_like_images
from fairsweep_definitions.loading.row_files import rewritten
from fairsweep_definitions.schema.plan import Plan, PlannedArm
from fairsweep_definitions.schema.row_files import CaseFile

_PART_OF_A_QUESTION = re.compile(
    r"(answer)?(choices|options)|endings|candidates|alternatives|mc\d?targets"
    r"|(option|choice|ending)[a-j0-9]|passages?|paragraphs?|article"
)
_LETTERS = re.compile("[a-j]")


def unseen_columns(plan: Plan, cases: Sequence[Case], source: CaseFile | None) -> Iterator[str]:
    """Only arms that are asked something matter: a replay's answers are already given."""
    arms = {name: arm for name, arm in plan.arms.items() if arm.paid and arm.live}
    if not arms:
        return
    examples: dict[str, Case] = {}
    for case in cases:
        for key, value in case.metadata.items():
            if key not in examples and value not in (None, "", []):
                examples[key] = case
    expose = plan.definition.expose
    lettered = {"a", "b"} <= set(map(loose, examples))
    # A workspace's files and a simulated user are other ways for a column to reach an arm.
    elsewhere = repr((plan.definition.workspace, plan.definition.user))
    needed = []
    for key, case in examples.items():
        if re.search(rf"metadata\W+{re.escape(key)}", elsewhere):
            continue
        is_letter = lettered and _LETTERS.fullmatch(loose(key))
        is_part = is_letter or _PART_OF_A_QUESTION.fullmatch(loose(key))
        if looks_like_images(case.metadata[key]):
            models = any(arm.kind.sees_only_prompt for arm in arms.values())
            if not case.images and (models or key not in expose):
                yield _unseen_images(key, source)
        elif is_part and not _is_in_the_question(case.metadata[key], case):
            needed.append(key)
    for name, arm in arms.items():
        if hidden := [key for key in needed if not _is_shown(key, arm, expose)]:
            yield _unseen_text(name, arm, hidden, expose)
            return


def _is_in_the_question(value: Any, case: Case) -> bool:
    value = structure_in(value)
    items = value.get("text", value) if isinstance(value, dict) else value
    question = "\n".join([case.input, *case.context])
    is_count = isinstance(value, int | float)
    return is_count or all(text.strip() in question for text in texts_in(items))


def _is_shown(key: str, arm: PlannedArm, expose: list[str]) -> bool:
    if key not in expose or not arm.kind.sees_only_prompt:
        return key in expose
    prompt = arm.settings.prompt if isinstance(arm.settings.prompt, str) else ""
    return "metadata" in prompt and (
        key in prompt or not re.search(r"metadata\.\w+\b(?!\()", prompt)
    )


def _unseen_images(key: str, source: CaseFile | None) -> str:
    fix = "put the cases in a file, and name the column with `fields: {images: ...}`"
    if source:
        fix = f"write {rewritten(source, {'images': key})}"
    return f"{quoted(key)} seems to hold images, which no arm is shown. To show them, {fix}."


def _unseen_text(name: str, arm: PlannedArm, keys: list[str], expose: list[str]) -> str:
    steps = []
    if not set(keys) <= set(expose):
        steps.append(f"write `expose: [{', '.join(dict.fromkeys([*expose, *keys]))}]`")
    if arm.kind.sees_only_prompt:
        shown = " ".join(f"{{{{ metadata[{key!r}] }}}}" for key in keys)
        steps.append(f'give the arm a `prompt` such as "{{{{ input }}}} {shown}"')
    return (
        f"The arm {quoted(name)} is not shown {', '.join(map(quoted, keys))}, which the question"
        f" seems to need. To change that, {' and '.join(steps)}."
    )
