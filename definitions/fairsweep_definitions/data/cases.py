"""A case: one input, with what is known about a right answer to it."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from fairsweep_definitions.data.accepted import check_choices, example_of, from_bfcl
from fairsweep_definitions.data.transcripts import read_call
from fairsweep_definitions.data.values import Record

GOLD = ("expected", "expected_tools", "criteria")


class ExpectedTool(BaseModel):
    """A call that a right answer makes. Without `arguments`, any arguments will do."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    arguments: Record | None = None
    # By BFCL's rules, texts are compared loosely and a tool's defaults count for nothing.
    rules: Literal["bfcl"] | None = Field(default=None, exclude_if=lambda rules: not rules)

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, value: Any) -> Any:
        return from_bfcl(value) or read_call(value)

    @field_validator("arguments")
    @classmethod
    def _can_be_met(cls, arguments: Record | None) -> Record | None:
        check_choices(arguments)
        return arguments

    @property
    def example_arguments(self) -> dict[str, Any]:
        """Arguments that it accepts."""
        return example_of(self.arguments) or {}


class Case(BaseModel):
    """One input and its gold."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    id: str = Field(
        default="",
        description="Any text. Default: a hash of the input, numbered when inputs repeat.",
    )
    input: str = Field(description="What the arm is asked: a text or a chat. Required.")
    expected: str | Annotated[list[str], Field(min_length=1)] | None = Field(
        default=None, description="The right answer, or several of which any one is right."
    )
    context: list[str] = Field(default_factory=list, description="Passages given to the arm.")
    expected_tools: list[ExpectedTool] | None = Field(
        default=None,
        description="The calls that a right answer makes: names or `{name, arguments}`."
        " `[]` means none.",
    )
    history: list[dict[str, Any]] = Field(
        default_factory=list, description="Chat messages that come before the input."
    )
    tools: list[dict[str, Any]] = Field(
        default_factory=list, description="Definitions of the tools that the arm is offered."
    )
    criteria: str | None = Field(default=None, description="What a judge should look for.")
    category: str | None = Field(default=None, description="The slice that the case counts in.")
    tags: list[str] = Field(default_factory=list, description="Labels for slices and gates.")
    turns: list[str] = Field(
        default_factory=list, description="User messages that the arm answers before the input."
    )
    paired_with: str | None = Field(default=None, description="The id of a partner case.")
    metadata: dict[str, Any] = Field(default_factory=dict, description="Every other key or column.")
    images: list[str] = Field(
        default_factory=list,
        description="Pictures for the input: paths or data URLs.",
        exclude_if=lambda images: not images,
    )

    @property
    def golds(self) -> list[str]:
        """Every right answer."""
        return [self.expected] if isinstance(self.expected, str) else self.expected or []

    def is_within(self, tags: Sequence[str] | None) -> bool:
        """Whether it carries one of these tags. No tags means every case."""
        return not tags or any(tag in self.tags for tag in tags)


def visible(case: Case, expose: Iterable[str]) -> dict[str, Any]:
    """All of a case that an arm may see. The gold is left out."""
    return {
        "id": case.id,
        "input": case.input,
        "context": case.context,
        "history": case.history,
        "tools": case.tools,
        "turns": case.turns,
        "metadata": {key: case.metadata[key] for key in expose if key in case.metadata},
        "images": case.images,
    }


def oracle_values(case: Case) -> dict[str, Any]:
    """What an oracle's template reads. Of several right answers, `expected` is the first."""
    return case.model_dump() | {"expected": next(iter(case.golds), ""), "images": case.images}


def shuffled(cases: Iterable[Case], seed: int) -> list[Case]:
    """The seeded order. It depends on ids alone, so adding a case moves no other.

    A sample is its first cases, so a larger sample contains a smaller one.
    """
    return sorted(cases, key=lambda case: seeded_rank(case.id, seed))


def seeded_rank(case_id: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}:{case_id}".encode()).digest()


def user_content(text: str, images: Sequence[str]) -> str | list[dict[str, Any]]:
    """The content of a chat message, which is in parts only if it has images."""
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in images]
    return [*parts, {"type": "text", "text": text}] if parts else text
