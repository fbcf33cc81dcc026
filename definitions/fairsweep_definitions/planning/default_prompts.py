"""Giving the definition's own `system` and `prompt` to the arms that have none."""

from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.planning.matrix import expand
from fairsweep_definitions.schema.definition import Arm
from fairsweep_definitions.schema.kinds import keys_set, kind_of
from fairsweep_definitions.schema.kinds.kind import Draft
from fairsweep_definitions.schema.prompts import check_prompt, inlined


def apply_default_prompts(draft: Draft) -> None:
    """In place. Afterwards only the arms hold them, as if they had been written there."""
    definition = draft.definition
    for key, default in (("system", definition.system), ("prompt", definition.prompt)):
        if default is None:
            continue
        with at(key):
            text = inlined(default, draft.folder)
        for name, written in definition.arms.items():
            if getattr(written, key) is not None or key in (written.matrix or ()):
                continue
            with at(f"arms.{name}"):
                asked = list(filter(_is_asked, expand(name, written).values()))
            if asked and key == "prompt":
                with at(key):
                    check_prompt(text, asked[0], draft.cases, definition.expose)
            if asked:
                setattr(written, key, text)
    definition.system = definition.prompt = None


def _is_asked(arm: Arm) -> bool:
    return len(keys_set(arm)) < 2 and kind_of(arm).paid
