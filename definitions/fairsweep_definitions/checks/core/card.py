"""A card: all that is known about a type of check, as data."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from fairsweep_definitions.schema.fields import Count, Rate
from fairsweep_definitions.schema.floors import Floor

Kind = Literal["basic", "judged", "hybrid", "code", "composite", "preset"]
Tier = Literal["trivial", "low", "medium", "high"]
Severity = Literal["low", "medium", "high", "critical"]
SeverityTable = Literal["A", "B", "C", "D", "E", "G", "H", "J"]
Effect = Literal["F", "W", "G"]
Input = Literal[
    "input",
    "output",
    "context",
    "expected",
    "criteria",
    "tool_calls",
    "tool_definitions",
    "expected_tools",
    "history",
    "plan",
    "reasoning",
    "system_prompt",
    "policy",
    "telemetry",
    "trace",
]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Part(BaseModel):
    """A part of a composite, or a change to one under `parts:`. Other keys are options."""

    model_config = ConfigDict(extra="allow")

    type: str | None = Field(default=None, description="By default, the part's name.")
    weight: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    effect: Effect | None = None
    optional: bool | None = None
    skip: Words | None = Field(default=None, description="Why the part is left out.")
    threshold: Rate | None = None
    judge: str | None = None
    votes: Count | None = None
    floor: Floor | None = None
    floors: dict[str, Floor] | None = None
    parts: dict[str, dict[str, Any]] | None = None


class Card(BaseModel):
    """A type of check, as data. Without a `floor` reason, the definition must give a floor."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    key: str
    kind: Kind
    version: str = "1"
    title: str = ""
    summary: str = ""
    category: str = "custom"
    inputs: tuple[Input, ...] = ()
    optional_inputs: tuple[Input, ...] = ()
    threshold: Rate = 0.7
    review: Rate | None = None
    tier: Tier = "trivial"
    severity: Severity | SeverityTable = "medium"
    floor: Words | None = None
    recommendation: str = ""
    part: bool = Field(default=False, description="It exists to serve a composite evaluator.")
    rubric: Words | None = None
    parts: dict[str, Part] = Field(default_factory=dict)
    caps: bool = Field(default=False, description="A severe failure of a part caps the score.")


class UsersCard(Card):
    """The card of a user's own rubric, composite or plug-in, whose key a built-in may share."""
