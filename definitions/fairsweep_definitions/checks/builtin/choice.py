"""The `choice` check, for multiple-choice questions."""

import re
from collections.abc import Mapping
from functools import cached_property
from string import ascii_uppercase
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, field_validator

from fairsweep_definitions.checks.builtin.text import Extracting
from fairsweep_definitions.checks.core.check import Reading, Setup, basic_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import listed, quoted
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.values import as_text
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.files.cells import structure_in
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.floors import Floor

if TYPE_CHECKING:
    from fairsweep_definitions.checks.matchers.choices import Choices

_WHOLE = re.compile(r"\d{1,9}(?:\.0)?")
_SHORT_ANSWER = 500


def _is_record(option: Any) -> bool:
    return isinstance(option, dict) and "text" in option


def _choices(options: Any) -> "Choices":
    """From a count, a list, `{A: ..., B: ...}`, or `label` and `text` as columns or records."""
    # Its patterns are slow to compile, and every run loads this module.
    from fairsweep_definitions.checks.matchers.choices import Choices

    options = structure_in(options)
    labels: Any = None
    if isinstance(options, list) and options and all(map(_is_record, options)):
        texts = [option["text"] for option in options]
        given = [option["label"] for option in options if "label" in option]
        options = {"label": given, "text": texts}
    if isinstance(options, dict):
        in_columns = all(isinstance(options.get(key), list) for key in ("label", "text"))
        labels = options["label"] if in_columns else list(options)
        options = options["text"] if in_columns else list(options.values())
    texts = [as_text(option) for option in options] if isinstance(options, list) else []
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("each option must be a text, a number or `{label: ..., text: ...}`")
    count = int(float(options)) if _WHOLE.fullmatch(str(options).strip()) else len(texts)
    if not 2 <= count <= len(ascii_uppercase) or (labels and len(labels) != count):
        raise ValueError("give a list of 2 to 26 options, or their count")
    labels = [str(label).upper() for label in labels or ascii_uppercase[:count]]
    own = [
        re.fullmatch(rf"(?is)\(?{re.escape(label)}(?:[.:] |\)) *(.+)", text.strip())
        for label, text in zip(labels, texts, strict=False)
    ]
    if all(own):
        texts = [match[1] for match in own if match]
    return Choices(tuple(labels), tuple(texts))


@basic_check(
    "choice",
    floor="It follows from the options.",
    recommendation="If many answers chose no option or several, tell the arm to end with "
    '"Answer: LETTER".',
)
class Choice(Extracting):
    """The output chooses the case's `expected` among `options`, by its letter or its text."""

    extract_failure = "no_choice"

    options: Any = Field(description="The options' texts, or their count.")
    first_index: int | None = Field(
        default=None, ge=0, le=1, description="`expected` is an index that starts at 0, or at 1."
    )
    expected_is: Literal["letter", "text"] | None = Field(
        default=None, description="How to read an `expected` that could be either."
    )

    @field_validator("options")
    @classmethod
    def _usable(cls, options: Any) -> Any:
        _choices(options)
        return options

    @cached_property
    def choices(self) -> "Choices":
        return _choices(self.options)

    @classmethod
    def own_floor(cls, values: Mapping[str, Any]) -> Floor:
        options = values["options"]
        if isinstance(options, str) and options.startswith("$case."):
            return Floor(any_option=options)
        return Floor(any_option=len(_choices(options).labels))

    def inapplicable(self, case: Case) -> str | None:
        return None if any(map(str.strip, case.golds)) else "The case has no `expected`."

    def validate_for(self, case: Case) -> None:
        self._right(case)

    def _right(self, case: Case) -> set[int]:
        return {self._option(gold.strip()) for gold in case.golds if gold.strip()}

    def _option(self, gold: str) -> int:
        choices = self.choices
        readings = self._readings(gold)
        found = {choices.first_like(index) for each in readings.values() for index in each}
        if len(found) == 1:
            return found.pop()
        if not found:
            raise InputError(
                f"its `expected`, {quoted(gold)}, is none of the {len(choices.labels)} options",
                fix="Give an option's letter, its text, or its index with the right `first_index`.",
            )
        ways = [f"`{setting}`" for setting, each in readings.items() if each]
        raise InputError(
            f"its `expected`, {quoted(gold)}, could be option {self._named(found, ' or ')}",
            fix=f"Say how to read it, with {' or '.join(ways)}.",
        )

    def _readings(self, gold: str) -> dict[str, set[int]]:
        """The options that the gold can mean, by the setting that would say so."""
        choices = self.choices
        readings = {
            "expected_is: letter": choices.with_label(gold),
            "expected_is: text": choices.with_text(gold),
        }
        if self.expected_is:
            setting = f"expected_is: {self.expected_is}"
            return {setting: readings[setting]}
        if _WHOLE.fullmatch(gold):
            if self.first_index is not None:
                readings = {}
            elif readings["expected_is: letter"]:
                return {"expected_is: letter": readings["expected_is: letter"]}
            for first in (0, 1) if self.first_index is None else (self.first_index,):
                index = int(float(gold)) - first
                readings[f"first_index: {first}"] = {index} & set(range(len(choices.labels)))
        elif not any(readings.values()):
            # Its letter and its text together, as in "B. iron".
            label, _, text = gold.partition(" ")
            readings["expected_is: text"] = choices.with_label(label) & choices.with_text(text)
        return readings

    def _named(self, options: set[int], joint: str = ", ") -> str:
        return listed(self.choices.labels[index] for index in sorted(options)).replace(", ", joint)

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        output, find = subject.output, self.choices.chosen
        chosen = find(output) if len(output) < _SHORT_ANSWER else await in_thread(find, output)
        right = self._right(subject.case)
        if not chosen:
            return Reading(0, "The answer chooses no option.", details={"cause": "no_choice"})
        if len(chosen) > 1:
            reason = f"The answer chooses several options: {self._named(chosen)}."
            return Reading(0, reason, details={"cause": "several_choices"})
        if chosen <= right:
            return Reading(1)
        reason = f"Expected {self._named(right, ' or ')}, got {self._named(chosen)}."
        return Reading(0, reason, details={"cause": "wrong_choice"})
