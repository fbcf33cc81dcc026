"""An answer: what an arm returns for one case."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from fairsweep_definitions.data import atif, transcripts
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.data.thinking import split_thinking
from fairsweep_definitions.data.transcript_formats import is_message, is_part, plain, to_chat
from fairsweep_definitions.data.values import Data, Record, Text, as_data, as_text, one_or_more
from fairsweep_definitions.errors.limits import MAX_ANSWER_BYTES, megabytes
from fairsweep_definitions.errors.mistakes import validated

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

    _from_any_shape = model_validator(mode="before")(transcripts.read_call)


class Answer(BaseModel):
    """An arm's answer. `tool_calls` is None when unknown and `[]` when there were none.

    `messages` become OpenAI chat messages, and thinking moves from `output` to `reasoning`.
    """

    model_config = ConfigDict(extra="forbid")

    output: Annotated[str, BeforeValidator(_text_or_nothing)] = Field(
        default="", description="The text to score."
    )
    tool_calls: list[ToolCall] | None = Field(
        default=None,
        description="A list of `{name, arguments, result, error, executed, duration_ms}`."
        " Absent means unknown, and `[]` none.",
    )
    messages: Annotated[list[Record] | None, BeforeValidator(plain)] = Field(
        default=None, description="A transcript, which supplies what the answer leaves out."
    )
    context: Annotated[list[Text] | None, BeforeValidator(one_or_more)] = Field(
        default=None, description="Passages that the agent retrieved."
    )
    tools: list[Record] | None = Field(default=None, description="The tools that it had.")
    plan: Text | None = Field(default=None, description="Its plan.")
    reasoning: Text | None = Field(default=None, description="Its thinking.")
    metadata: Record = Field(default_factory=dict, description="Any JSON data.")
    usage: Record | None = Field(
        default=None, description="Its token counts, `calls`, `errors` and `retries`."
    )
    cost_usd: Amount | None = Field(default=None, description="What it says that it spent.")
    latency_ms: Amount | None = Field(default=None, description="How long it took.")
    output_with_thinking: str | None = Field(
        default=None, description="The output as it was written, if it had thinking tags."
    )

    @model_validator(mode="before")
    @classmethod
    def _from_structured_output(cls, value: Any) -> Any:
        if isinstance(value, dict):
            value = _with_trajectory_read(value)
        if isinstance(value, dict) and isinstance(value.get("output"), list):
            return _with_output_read(value)
        return value

    @model_validator(mode="after")
    def _make_neutral(self) -> Self:
        if self.messages:
            self._fill_from(to_chat(self.messages))
        thinking, output = split_thinking(self.output)
        if thinking is not None:
            self.output_with_thinking, self.output = self.output, output
            if thinking not in (self.reasoning or ""):
                self.reasoning = "\n\n".join(filter(None, [self.reasoning, thinking]))
        return self

    def _fill_from(self, messages: list[transcripts.Message]) -> None:
        self.messages = messages
        if not (self.output or self.output_with_thinking):
            self.output = transcripts.last_reply(messages)
        if self.reasoning is None:
            self.reasoning = transcripts.reasoning_in(messages)
        if self.tool_calls is None and not transcripts.unread_in(messages):
            self.tool_calls = [ToolCall.model_validate(c) for c in transcripts.calls_in(messages)]


def _with_trajectory_read(fields: dict[str, Any]) -> dict[str, Any]:
    for key in ("messages", "output"):
        if atif.is_trajectory(fields.get(key)):
            stated = {k: v for k, v in fields.items() if v is not None and k != key}
            return atif.answer_fields(fields[key]) | stated
    return fields


def _with_output_read(fields: dict[str, Any]) -> dict[str, Any]:
    """An `output` can be a list of messages, or the parts of one reply."""
    items = as_data(plain(fields["output"]))
    if not any(is_message(item) or is_part(item) for item in items):
        return fields
    if any(map(is_message, items)):
        reply = Answer(messages=items)
    else:
        reply = Answer(messages=[{"role": "assistant", "content": items}])
        if reply.tool_calls == []:
            # One reply does not show that no call came before it.
            reply.messages = reply.tool_calls = None
    stated = {key: value for key, value in fields.items() if value is not None and key != "output"}
    read = reply.model_dump(exclude_defaults=True)
    if "messages" in stated:
        read.pop("tool_calls", None)
    return read | stated


def to_answer(value: Any) -> Answer:
    """Read what an arm returned: text, an `Answer`, a mapping, or messages.

    Raises ValueError for anything else.
    """
    if isinstance(value, str):
        refuse_oversized(len(value.encode(errors="replace")))
        return Answer(output=value)
    if isinstance(value, Answer):
        # Its fields can have been changed since it was made, so they are validated again.
        value = value.model_dump(exclude_defaults=True, warnings=False)
    elif not (isinstance(value, Mapping) and Answer.model_fields.keys() >= value.keys()):
        written = plain(value)
        messages = written if isinstance(written, list) else [written]
        if atif.is_trajectory(written):
            value = {"messages": written}
        elif any(map(is_message, messages)):
            value = {"messages": messages}
    if not isinstance(value, Mapping):
        raise ValueError(f"an arm must return text or an answer, not {type(value).__name__}")
    answer = validated(Answer, value)
    stored = answer.model_dump(exclude_defaults=True, exclude={"output_with_thinking"})
    refuse_oversized(len(dumps(stored)))
    return answer


def refuse_oversized(size: int) -> None:
    if size > MAX_ANSWER_BYTES:
        raise ValueError(f"the answer is larger than the limit of {megabytes(MAX_ANSWER_BYTES)}")
