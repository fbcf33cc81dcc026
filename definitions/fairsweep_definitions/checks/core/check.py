"""What every check is: its options, and one method that reads an answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from fairsweep_definitions.checks.core.bands import band, severity_of
from fairsweep_definitions.checks.core.card import Card, Severity
from fairsweep_definitions.checks.core.subject import MISSING, Subject
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.results import Result, Scope, not_applicable, not_measured
from fairsweep_definitions.loading.case_fields import names_in
from fairsweep_definitions.schema.floors import Floor


def _listed(value: object) -> object:
    """A table's cell is text, and read as one name it would match no call and forbid nothing."""
    return names_in(value) if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed)]
SomeNames = Annotated[list[str], Field(min_length=1), BeforeValidator(_listed)]
JudgeUse = Literal["never", "if_any", "always"]


@dataclass(slots=True)
class Reading:
    """A score, before it is set against the threshold. `severity` overrules the card's."""

    score: float
    reason: str = ""
    severity: Severity | None = None
    details: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Setup:
    """The settings of one use of a check that are not its own options."""

    card: Card
    threshold: float
    judge: str | None = None
    votes: int = 1
    first_vote: int = 0
    code_only: bool = False
    name: str = ""

    def can_ask(self, subject: Subject) -> bool:
        """Whether a check that can do without a judge has one."""
        return not self.code_only and (self.judge is not None or subject.has_default_judge)

    def result(self, reading: Reading, review: float | None = None) -> Result:
        status = band(reading.score, self.threshold, review)
        if status != "PASS" and self.card.kind != "basic":
            severity = reading.severity or severity_of(self.card, reading.score, status)
            reading.details["severity"] = severity
        return Result("measured", status, float(reading.score), reading.reason, reading.details)


class Check(BaseModel):
    """A way to score an answer. A subclass has its options as fields, and a `measure`."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True
    )

    asks_judge: ClassVar[JudgeUse] = "never"
    # Code has the first word, and the judge is asked only about what code leaves open.
    code_first: ClassVar[bool] = False
    # Its tier is trivial, whatever its rubric's: at that budget it runs without the judge.
    free_as_a_rule: ClassVar[bool] = False
    # It cannot do without another check's results, named by its option `of`.
    reads_a_check: ClassVar[bool] = False
    # The gold that it may read beyond its card's inputs.
    reads_gold: ClassVar[tuple[str, ...]] = ()
    # It looks at how calls went, so `tool_calls: []` leaves it nothing to examine.
    examines_calls: ClassVar[bool] = False
    # The reducer finishes one that spans more than an answer.
    scope: ClassVar[Scope] = "answer"

    @classmethod
    def own_floor(cls, values: Mapping[str, Any]) -> Floor | None:
        """The floor that follows from its options as they were written, if one does."""
        return None

    def validate_for(self, case: Case) -> None:
        """Raise InputError if its results would mean nothing. Stored runs are not held to it."""

    def inapplicable(self, case: Case) -> str | None:
        """Why the case cannot test this, whatever the answer."""
        return None

    def foreseen_gap(self, case: Case, card: Card) -> str | None:
        """Why no answer to this case could be measured, for a warning before the run."""
        if "expected" in card.inputs and not any(map(str.strip, case.golds)):
            return MISSING["expected"]
        if "expected_tools" in card.inputs and case.expected_tools is None:
            return MISSING["expected_tools"]
        return None

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        """A reading, or a finished result when there is none or it has bands of its own."""
        raise NotImplementedError

    async def evaluate(self, subject: Subject, setup: Setup) -> Result:
        if self.examines_calls and subject.tool_calls == []:
            return not_applicable("No tool was called, so there is nothing to examine.")
        if missing := subject.lacks(setup.card.inputs):
            return not_measured(missing)
        found = await self.measure(subject, setup)
        return setup.result(found) if isinstance(found, Reading) else found


def waived(reason: str) -> Result:
    """Not measured, for a reason that should not hold back the composite above it."""
    return Result("not_measured", "SKIPPED", reason=reason, details={"waived": True})
