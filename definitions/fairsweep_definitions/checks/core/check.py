"""What every check is: its options, one method that reads an answer, and a registered card."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Literal, TypeVar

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

CARDS: dict[str, Card] = {}
CLASSES: dict[str, type["Check"]] = {}

# Reasons that several cards give for having no floor.
SPENT = "Time, tokens and money are spent, not guessed."
FAULTS = "Faults come from the system, and no draw models them."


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


C = TypeVar("C", bound=type[Check])


def basic_check(key: str, **card: Any) -> Callable[[C], C]:
    """A check whose floor the definition must give. The keywords are fields of `Card`."""
    usual = {"kind": "basic", "category": "basic", "inputs": ["output"], "threshold": 1}
    return _register(key, card=usual | card)


def code_check(key: str, **card: Any) -> Callable[[C], C]:
    """An evaluator of the catalogue that needs no judge. The keywords are fields of `Card`."""
    return _register(key, card={"kind": "code", "title": key.replace("_", " ").capitalize()} | card)


def serves_rubrics(*keys: str) -> Callable[[C], C]:
    """Code for these files in `rubrics/`, which hold their own cards."""
    return _register(*keys, card=None)


def _register(*keys: str, card: dict[str, Any] | None) -> Callable[[C], C]:
    """The class's docstring is the card's summary."""

    def register(check: C) -> C:
        for key in keys:
            if CLASSES.setdefault(key, check) is not check:
                raise ValueError(f"two classes are the check {key!r}")
            if card is not None:
                summary = " ".join((check.__doc__ or "").partition("\n\n")[0].split())
                CARDS[key] = Card(key=key, summary=summary, **card)
        return check

    return register
