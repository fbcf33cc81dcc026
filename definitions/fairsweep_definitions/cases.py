"""A case: one input, with what is known about a right answer to it."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, ConfigDict, Field


class ExpectedTool(BaseModel):
    """A call that a right answer makes. Without `arguments`, any arguments will do."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    name: str
    arguments: dict[str, Any] | None = None


class Case(BaseModel):
    """One input and its gold."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    input: str
    expected: str | None = None
    context: list[str] = Field(default_factory=list)
    expected_tools: list[ExpectedTool] | None = None
    history: list[dict[str, Any]] = Field(default_factory=list)
    tools: list[dict[str, Any]] = Field(default_factory=list)
    criteria: str | None = None
    category: str | None = None
    tags: list[str] = Field(default_factory=list)
    turns: list[str] = Field(default_factory=list)
    paired_with: str | None = None
    metadata: dict[str, Any] = Field(default_factory=dict)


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
    }
