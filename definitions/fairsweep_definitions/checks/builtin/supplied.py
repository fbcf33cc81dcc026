"""The checks whose score comes from elsewhere: a recording, a user's function or a plug-in."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic import ConfigDict, Field

from fairsweep_definitions.checks.builtin.text import Extracting
from fairsweep_definitions.checks.core.check import Check, Reading, Setup, basic_check
from fairsweep_definitions.checks.core.functions import Asker
from fairsweep_definitions.checks.core.plugins import load_plugin
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import QUOTE_LENGTH, clipped
from fairsweep_definitions.data.results import Result, Score, errored, not_measured

ALL_GOLD = ("expected_tools", "criteria")


class NotAScore(Exception):
    """What was supplied cannot be used, and is never clamped or read as 0."""


def unit_score(value: Any, source: str) -> float:
    if hasattr(value, "floor") or (isinstance(value, Mapping) and "floor" in value):
        raise NotAScore(f"{source} brought its own floor. Only the definition can give one.")
    with suppress(TypeError, ValueError, OverflowError):
        if not isinstance(value, str | bytes) and 0 <= float(value) <= 1:
            return float(value)
    shown = clipped(repr(value), QUOTE_LENGTH)
    raise NotAScore(f"{source} gave {shown}, which is not a score from 0 to 1.")


def recorded_score(value: object, key: str) -> float:
    if isinstance(value, str):  # from a cell of a table
        with suppress(ValueError):
            value = float(value)
    return unit_score(value, f"metadata[{key!r}]")


def _reading(returned: Any, source: str) -> Reading:
    if not isinstance(returned, Score) or hasattr(returned, "floor"):
        return Reading(unit_score(returned, source))
    assertions = {str(name): bool(held) for name, held in dict(returned.assertions).items()}
    return Reading(
        unit_score(returned.value, source),
        clipped(str(returned.reason or "")),
        details={"assertions": assertions} if assertions else {},
    )


@basic_check("recorded", inputs=[])
class Recorded(Check):
    """The score is the answer's `metadata[field]`, from 0 to 1."""

    field: str = Field(description="The key in the answer's metadata that holds the score.")

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        value = subject.answer.metadata.get(self.field)
        if value is None:
            return not_measured(f"The answer's metadata has no {self.field!r}.")
        return Reading(recorded_score(value, self.field))


@basic_check("python", inputs=[])
class Python(Extracting):
    """`function(case, answer)` returns a bool, a float or a Score."""

    reads_gold = ALL_GOLD

    function: str = Field(
        description="`module:name`, as f(case, answer) or f(case, answer, judge)."
    )

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        # Copies, so that a function which edits them cannot change another check's result.
        case, answer = subject.case.model_copy(deep=True), await subject.answer_for_function()
        if setup.name not in subject.most_calls:
            return _reading(await subject.call(self.function, case, answer), self.function)
        asker = Asker(subject.judge, setup.judge, setup.name, subject.most_calls[setup.name])
        try:
            returned = await subject.call(self.function, case, answer, asker)
        except Exception:
            await asker.close()
            if asker.fault is None:
                raise
        else:
            await asker.close()
        if asker.fault is None:
            return _reading(returned, self.function)
        return errored(clipped(asker.fault.explanation), asker.fault.fault or "judge_provider")


class Plugin(Extracting):
    """A function that another package offers. Its keyword arguments are its options."""

    model_config = ConfigDict(extra="allow")
    reads_gold = ALL_GOLD

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        case, answer = subject.case.model_copy(deep=True), await subject.answer_for_function()
        function = load_plugin(setup.card.key)
        returned = await subject.call(function, case, answer, **(self.model_extra or {}))
        return _reading(returned, setup.card.key)
