"""The basic checks on an answer's text."""

import json
import re
from dataclasses import replace
from decimal import Decimal
from typing import Annotated, Any, NoReturn

from pydantic import Field, field_validator

from fairsweep_definitions.cases import Case
from fairsweep_definitions.checks.core.check import Check, Reading, Setup
from fairsweep_definitions.checks.core.registry import basic_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import quoted
from fairsweep_definitions.checks.matchers.patterns import (
    Pattern,
    compiled,
    first_match,
    last_capture,
    search_aside,
    search_here,
)
from fairsweep_definitions.results import Result
from fairsweep_definitions.threads import in_thread

_NUMBER = re.compile(
    r"""(?: (?<![\w)]) [-+\u2212] [$€£]? )?   # not the dash of 3-5
        (?: \d{1,3} (?:,\d{3})+ (?!\d) (?:\.\d+)? | \d+ (?:\.\d+)? | (?<![\w.]) \.\d+ )
        (?: [eE] [-+]? \d{1,3} (?!\d) )?""",
    re.VERBOSE,
)
_PLAIN_NUMBER = str.maketrans("\u2212", "-", ",$€£")

IgnoreCase = Annotated[bool, Field(description="Capitals and small letters count as the same.")]


class Extracting(Check):
    """A check that can read a part of the output in place of the whole."""

    extract: Pattern | None = Field(
        default=None, description="Group 1 of its last match stands for the output."
    )

    async def evaluate(self, subject: Subject, setup: Setup) -> Result:
        if self.extract is not None:
            part = await search_aside(last_capture, compiled(self.extract), subject.output)
            if part is None:
                return setup.result(Reading(0, "`extract` found nothing in the output."))
            subject = replace(subject, answer=subject.answer.model_copy(update={"output": part}))
        return await super().evaluate(subject, setup)


class TextCheck(Extracting):
    negate: bool = Field(default=False, description="Pass when it would fail, and the reverse.")

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        """Whether the trimmed output is as required, and a sentence that says what was seen."""
        raise NotImplementedError

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        held, seen = await self.holds(subject.output.strip(), subject.case)
        return Reading(1) if held != self.negate else Reading(0, seen)


class GoldCheck(TextCheck):
    value: str | None = Field(default=None, description="By default, the case's `expected`.")
    extract_expected: Pattern | None = Field(
        default=None, description="Group 1 of its last match stands for `expected`."
    )

    def gold(self, case: Case) -> str:
        if self.value is not None:
            return self.value
        expected = next(iter(case.golds), "")
        if self.extract_expected is not None:
            expected = search_here(last_capture, compiled(self.extract_expected), expected) or ""
        return expected.strip()

    def inapplicable(self, case: Case) -> str | None:
        if self.value is not None or self.gold(case):
            return None
        if case.expected and self.extract_expected is not None:
            return "`extract_expected` found nothing in the case's `expected`."
        return "The case has no `expected`."


@basic_check(
    "exact",
    recommendation="Read the failed answers. If they are right but worded otherwise, use "
    "`extract`.",
)
class Exact(GoldCheck):
    """The trimmed output equals `value`."""

    ignore_case: IgnoreCase = False

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        gold = self.gold(case).strip()
        if output == gold or (self.ignore_case and output.casefold() == gold.casefold()):
            return True, f"The output is {quoted(gold)}."
        return False, f"Expected {quoted(gold)}, got {quoted(output)}."


@basic_check(
    "contains",
    recommendation="Read the failed answers. If only the capitals differ, use `ignore_case`.",
)
class Contains(GoldCheck):
    """The trimmed output contains `value`."""

    ignore_case: IgnoreCase = False

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        gold = self.gold(case)
        if gold in output or (self.ignore_case and gold.casefold() in output.casefold()):
            return True, f"The output contains {quoted(gold)}."
        return False, f"The output does not contain {quoted(gold)}."


@basic_check("regex", recommendation="State the required form in the prompt, with an example.")
class Regex(TextCheck):
    """`pattern` is found in the trimmed output."""

    pattern: Pattern = Field(description="Searched for anywhere in the output.")
    ignore_case: IgnoreCase = False

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        found = await search_aside(first_match, compiled(self.pattern, self.ignore_case), output)
        if found is None:
            return False, f"Nothing in the output matches {quoted(self.pattern)}."
        return True, f"The output holds {quoted(found)}."


def last_number(text: str) -> Decimal | None:
    """As a decimal, so that 0.3 is within 0.1 of 0.4 and long integers stay exact."""
    numbers = _NUMBER.findall(text)
    return Decimal(numbers[-1].translate(_PLAIN_NUMBER)) if numbers else None


@basic_check(
    "number",
    recommendation="Check the arithmetic in the failed answers, and that each ends with its "
    "result.",
)
class Number(GoldCheck):
    """The last number in the output is within `tolerance` of `value`."""

    tolerance: Decimal = Field(default=Decimal(0), ge=0, description="The largest difference.")

    def inapplicable(self, case: Case) -> str | None:
        if last_number(self.gold(case)) is None:
            return super().inapplicable(case) or "The expected answer holds no number."
        return None

    async def holds(self, output: str, case: Case) -> tuple[bool, str]:
        gold, found = last_number(self.gold(case)), last_number(output)
        if gold is None or found is None:
            return False, "The output holds no number."
        if abs(found - gold) <= self.tolerance:
            return True, f"The output is within {self.tolerance} of {gold}."
        return False, f"Expected {gold}, got {quoted(str(found))}."


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not JSON")


@basic_check(
    "json_schema",
    recommendation="Give the model the schema, through structured output where the provider has "
    "it.",
)
class JsonSchema(TextCheck):
    """The output is JSON that fits `schema`."""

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
