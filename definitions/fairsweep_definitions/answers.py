"""An answer: what an arm returns for one case."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, JsonValue


class ToolCall(BaseModel):
    """One call of a tool. Not executed outranks `error`, which outranks `result`."""

    model_config = ConfigDict(extra="forbid")

    name: str
    arguments: JsonValue = Field(default_factory=dict)
    result: JsonValue = None
    error: str | None = None
    executed: bool | None = None
    duration_ms: float | None = Field(default=None, ge=0, allow_inf_nan=False)


class Answer(BaseModel):
    """An arm's answer. `tool_calls` is None when unknown and `[]` when there were none."""

    model_config = ConfigDict(extra="forbid")

    output: str = ""
    tool_calls: list[ToolCall] | None = None
    messages: list[dict[str, JsonValue]] | None = None
    context: list[str] | None = None
    tools: list[dict[str, JsonValue]] | None = None
    plan: str | None = None
    reasoning: str | None = None
    metadata: dict[str, JsonValue] = Field(default_factory=dict)
    usage: dict[str, JsonValue] | None = None
    cost_usd: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    latency_ms: float | None = Field(default=None, ge=0, allow_inf_nan=False)


def to_answer(value: Any) -> Answer:
    """Read what an arm returned: text, an `Answer` or a mapping. Raises ValueError otherwise."""
    if isinstance(value, str):
        return Answer(output=value)
    return Answer.model_validate(value)
