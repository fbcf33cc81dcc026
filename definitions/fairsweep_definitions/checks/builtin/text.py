"""The basic checks on an answer's text."""

import json
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NoReturn

from pydantic import Field, field_validator

from fairsweep_definitions.checks.core.card import Card
from fairsweep_definitions.checks.core.check import Check, Reading, Setup, basic_check
from fairsweep_definitions.checks.core.subject import Subject, unknown_output
from fairsweep_definitions.checks.core.wording import any_of, quoted
from fairsweep_definitions.checks.matchers.patterns import (
    Pattern,
    first_match,
    last_capture,
    search_aside,
    search_here,
)
from fairsweep_definitions.checks.matchers.words import (
    Normalize,
    canonical,
    find_whole,
    holds_data,
    is_same_data,
    squad,
)
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.results import Result, errored, not_measured
from fairsweep_definitions.data.thinking import names_a_tag
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.runtime.threads import in_thread

if TYPE_CHECKING:
    from fairsweep_definitions.checks.matchers.numbers import Numeral

IgnoreCase = Annotated[bool, Field(description="Capitals and small letters count as the same.")]

_TRY_MATH = "Use `type: math` for expressions, or `extract`."


class Undecided(Exception):
    """The answer cannot be scored either way. `error` is the cause, if the instrument broke."""

    def __init__(self, reason: str, error: str | None = None) -> None:
        self.result = errored(reason, error) if error else not_measured(reason)


def _refuse_empty(option: str, text: str | None) -> None:
    if text == "":
        fix = f"Give `{option}` some text, or remove it."
        raise InputError("an empty text is found in every answer", place=option, fix=fix)


class Extracting(Check):
    """A check that can read a part of the output in place of the whole."""

    # It reads the output in Unicode's composed form.
    reads_canonical: ClassVar[bool] = False
    # The `cause` of the failure when `extract` finds nothing.
    extract_failure: ClassVar[str | None] = None

    extract: Pattern | None = Field(
        default=None, description="Group 1 of its last match stands for the output."
    )
    with_thinking: bool | None = Field(
        default=None,
        description="Read the output with its thinking tags. By default, if an option names one.",
    )

    def validate_for(self, case: Case) -> None:
        _refuse_empty("extract", self.extract)

    def sought(self) -> list[str | None]:
        """The texts and patterns that its options look for."""
        return [self.extract]

    def _text(self, subject: Subject) -> str:
        text = subject.output
        if whole := subject.answer.output_with_thinking:
            named = any(map(names_a_tag, filter(None, self.sought())))
            text = whole if self.with_thinking or (self.with_thinking is None and named) else text
        return canonical(text) if self.reads_canonical else text

    async def evaluate(self, subject: Subject, setup: Setup) -> Result:
        text: str | None = self._text(subject)
        if self.extract is not None:
            if unknown := unknown_output(subject.answer):
                return not_measured(unknown)
            pattern = canonical(self.extract) if self.reads_canonical else self.extract
            text = await search_aside(last_capture, pattern, text or "")
        if text is None:
            details = {"cause": self.extract_failure} if self.extract_failure else {}
            return setup.result(Reading(0, "`extract` found nothing in the output.", None, details))
        if text != subject.output:
            subject = replace(subject, answer=subject.answer.model_copy(update={"output": text}))
        return await super().evaluate(subject, setup)


class TextCheck(Extracting):
    """A check that holds or does not."""

    reads_canonical = True

    negate: bool = Field(default=False, description="Pass when it would fail, and the reverse.")

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        """Whether the trimmed output is as required, and a sentence that says what was seen."""
        raise NotImplementedError

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        try:
            held, seen = await self.holds(subject.output.strip(), subject.case)
        except Undecided as undecided:
            return undecided.result
        return Reading(1) if held != self.negate else Reading(0, seen)


class GoldCheck(TextCheck):
    """A check of the output against a gold, or against any one of several."""

    value: str | None = Field(default=None, description="By default, the case's `expected`.")
    extract_expected: Pattern | None = Field(
        default=None, description="Group 1 of its last match stands for `expected`."
    )

    def sought(self) -> list[str | None]:
        return [self.extract, self.value]

    def golds(self, case: Case) -> list[str]:
        if self.value is not None:
            return [canonical(self.value)]
        golds = [canonical(gold) for gold in case.golds]
        if self.extract_expected is not None:
            pattern = canonical(self.extract_expected)
            golds = [search_here(last_capture, pattern, gold) or "" for gold in golds]
        return list(filter(None, map(str.strip, golds)))

    def inapplicable(self, case: Case) -> str | None:
        if self.golds(case):
            return None
        if case.expected and self.extract_expected is not None:
            return "`extract_expected` found nothing in the case's `expected`."
        return "The case has no `expected`."


class WordsCheck(GoldCheck):
    """A check that compares the output with the gold as words, or as data if the gold is JSON."""

    ignore_case: IgnoreCase = False
    normalize: Normalize = None

    def as_compared(self, output: str, gold: str) -> tuple[str, str]:
        output, gold = canonical(output, self.ignore_case), canonical(gold, self.ignore_case)
        return squad(output, gold) if self.normalize else (output, gold)

    def is_data(self, gold: str) -> bool:
        return self.value is None and gold.startswith(("{", "["))


@basic_check(
    "exact",
    recommendation="Read the failed answers. If they are right but worded otherwise, use "
    "`extract`.",
)
class Exact(WordsCheck):
    """The trimmed output equals `value`."""

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        golds = [gold.strip() for gold in self.golds(case)]
        for gold in golds:
            given, wanted = self.as_compared(output, gold)
            as_data = self.is_data(gold) and is_same_data(output, gold, self.ignore_case)
            if given == wanted or as_data:
                return True, f"The output is {quoted(gold)}."
        return False, f"Expected {any_of(golds)}, got {quoted(output)}."


@basic_check(
    "contains",
    recommendation="Read the failed answers. If only the capitals differ, use `ignore_case`.",
)
class Contains(WordsCheck):
    """The trimmed output contains `value`."""

    whole_word: bool = Field(default=False, description="Not as a part of a word or a number.")

    def validate_for(self, case: Case) -> None:
        super().validate_for(case)
        _refuse_empty("value", self.value)

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        golds = self.golds(case)
        for gold in golds:
            given, wanted = self.as_compared(output, gold)
            found = find_whole(wanted, given) >= 0 if self.whole_word else wanted in given
            if found or (self.is_data(gold) and holds_data(output, gold, self.ignore_case)):
                return True, f"The output contains {quoted(gold)}."
        how = " as a whole word" if self.whole_word else ""
        return False, f"The output does not contain {any_of(golds)}{how}."


@basic_check("regex", recommendation="State the required form in the prompt, with an example.")
class Regex(TextCheck):
    """`pattern` is found in the trimmed output."""

    pattern: Pattern = Field(description="Searched for anywhere in the output.")
    ignore_case: IgnoreCase = False

    def validate_for(self, case: Case) -> None:
        super().validate_for(case)
        _refuse_empty("pattern", self.pattern)

    def sought(self) -> list[str | None]:
        return [self.extract, self.pattern]

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        found = await search_aside(first_match, canonical(self.pattern), output, self.ignore_case)
        if found is None:
            return False, f"Nothing in the output matches {quoted(self.pattern)}."
        return True, f"The output holds {quoted(found)}."


def _last_number(text: str) -> "Numeral | None":
    # Its patterns are slow to compile, and every run loads this module.
    from fairsweep_definitions.checks.matchers.numbers import last_number

    return last_number(text)


@basic_check(
    "number",
    recommendation="Check the arithmetic in the failed answers, and that each ends with its "
    "result.",
)
class Number(GoldCheck):
    """The last number in the output is within `tolerance` of `value`."""

    tolerance: Decimal = Field(default=Decimal(0), ge=0, description="The largest difference.")

    def _wanted(self, case: Case) -> list["Numeral"]:
        return list(filter(None, map(_last_number, self.golds(case))))

    def inapplicable(self, case: Case) -> str | None:
        if not self._wanted(case):
            return super().inapplicable(case) or "The expected answer holds no number."
        return None

    def foreseen_gap(self, case: Case, card: Card) -> str | None:
        if any(gold.values for gold in self._wanted(case)):
            return None
        return f"The expected answer is not a plain number. {_TRY_MATH}"

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        golds, found = self._wanted(case), _last_number(output)
        if found is None:
            return False, "The output holds no number."
        verdicts = [self._agree(found, gold) for gold in golds]
        if True in verdicts:
            gold = golds[verdicts.index(True)]
            return True, f"The output is within {self.tolerance} of {quoted(gold.text)}."
        if None not in verdicts:
            wanted = any_of(gold.text for gold in golds)
            return False, f"Expected {wanted}, got {quoted(found.text)}."
        name, unclear = "output", found
        if len(found.values) == 1:
            name, unclear = "expected answer", golds[verdicts.index(None)]
        problem = "has two readings." if unclear.values else f"is not a plain number. {_TRY_MATH}"
        raise Undecided(f"In the {name}, {quoted(unclear.text)} {problem}")

    def _agree(self, found: "Numeral", gold: "Numeral") -> bool | None:
        """None unless every way to read the two gives the same verdict."""
        if found.values and found.values == gold.values:
            return True
        near = {abs(a - b) <= Fraction(self.tolerance) for a in found.values for b in gold.values}
        return near.pop() if len(near) == 1 else None


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


@basic_check(
    "json_schema",
    recommendation="Give the model the schema, through structured output where the provider has "
    "it.",
)
class JsonSchema(TextCheck):
    """The output is JSON that fits `schema`."""

    reads_canonical = False

    shape: dict[str, Any] = Field(alias="schema", description="A JSON Schema, or its file.")

    @field_validator("shape", mode="before")
    @classmethod
    def _usable(cls, schema: object) -> object:
        from fairsweep_definitions.checks.matchers.schemas import check_usable

        if isinstance(schema, str):  # from a cell of a table
            schema = json.loads(schema)
        if isinstance(schema, dict):
            check_usable(schema)
        return schema

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        return await in_thread(self._fits, output)

    def _fits(self, output: str) -> tuple[bool, str]:
        from fairsweep_definitions.checks.matchers.schemas import violation

        try:
            value = json.loads(output, parse_constant=_refuse_constant)
        except (ValueError, RecursionError) as error:
            return False, f"The output is not JSON: {error}."
        if problem := violation(self.shape, value):
            return False, f"The output breaks the schema at {problem}."
        return True, "The output fits the schema."
