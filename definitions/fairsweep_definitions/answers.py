"""An answer: what an arm returns for one case."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairsweep_definitions import transcripts
from fairsweep_definitions.encoding import dumps
from fairsweep_definitions.limits import MAX_ANSWER_BYTES, megabytes
from fairsweep_definitions.mistakes import validated
from fairsweep_definitions.values import Data, Record, Text, as_text, one_or_more

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def _text_or_nothing(value: Any) -> Any:
    return "" if value is None else as_text(value)


def _error_text(value: Any) -> Any:
    """Tools report an error as text, as an object, or as a flag."""
    if isinstance(value, bool):
        return "the call failed" if value else None
    return dumps(value).decode() if isinstance(value, dict | list | int) else value


class ToolCall(BaseModel):
    """One call of a tool. Not executed outranks `error`, which outranks `result`."""

    model_config = ConfigDict(extra="forbid")

    name: Text
    arguments: Data = Field(default_factory=dict)
    result: Data = None
    error: Annotated[str | None, BeforeValidator(_error_text)] = None
    executed: bool | None = None
    duration_ms: Amount | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_any_shape(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"name": value}
        return transcripts.flatten_call(value) if isinstance(value, dict) else value


class Answer(BaseModel):
    """An arm's answer. `tool_calls` is None when unknown and `[]` when there were none."""

    model_config = ConfigDict(extra="forbid")

    output: Annotated[str, BeforeValidator(_text_or_nothing)] = ""
    tool_calls: list[ToolCall] | None = None
    messages: list[Record] | None = None
    context: Annotated[list[Text] | None, BeforeValidator(one_or_more)] = None
    tools: list[Record] | None = None
    plan: Text | None = None
    reasoning: Text | None = None
    metadata: Record = Field(default_factory=dict)
    usage: Record | None = None
    cost_usd: Amount | None = None
    latency_ms: Amount | None = None

    @model_validator(mode="after")
    def _fill_from_messages(self) -> Self:
        if self.messages:
            if not self.output:
                self.output = transcripts.last_reply(self.messages)
            if self.tool_calls is None:
                calls = transcripts.calls_in(self.messages)
                self.tool_calls = [ToolCall.model_validate(call) for call in calls]
        return self


def to_answer(value: Any) -> Answer:
    """Read what an arm returned: text, an `Answer` or a mapping. Raises ValueError otherwise."""
    if isinstance(value, str):
        refuse_oversized(len(value.encode(errors="replace")))
        return Answer(output=value)
    if isinstance(value, Answer):
        # Its fields can have been changed since it was made, so they are validated again.
        value = value.model_dump(exclude_defaults=True, warnings=False)
    if not isinstance(value, Mapping):
        raise ValueError(f"an arm must return text or an answer, not {type(value).__name__}")
    answer = validated(Answer, value)
    refuse_oversized(len(dumps(answer.model_dump(exclude_defaults=True))))
    return answer


def refuse_oversized(size: int) -> None:
    if size > MAX_ANSWER_BYTES:
        raise ValueError(f"the answer is larger than the limit of {megabytes(MAX_ANSWER_BYTES)}")
