"""An outcome: the answer that a task got, or why it got none, with the calls behind it."""

from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from fairsweep_definitions.answers import Answer
from fairsweep_definitions.changes import Changes
from fairsweep_definitions.transcript_formats import to_chat

FailureKind = Literal[
    "agent_error", "timeout", "filtered", "provider", "missing", "crashed", "workspace", "user"
]

# These say nothing about the agent, so its checks are not measured.
INSTRUMENT_FAILURES: frozenset[FailureKind] = frozenset(
    {"provider", "missing", "crashed", "workspace", "user"}
)


class Failure(BaseModel):
    kind: FailureKind
    message: str
    details: str = Field(default="", description="The end of the agent's traceback or stderr.")


class TracedCall(BaseModel):
    """One call that the agent made through the gateway, its retries included."""

    model: str
    ok: bool = True
    retries: int = 0
    latency_ms: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    finish_reason: str | None = None
    system: int | None = Field(default=None, description="An index into the trace's `systems`.")


class Trace(BaseModel):
    calls: list[TracedCall] = Field(default_factory=list)
    systems: list[str] = Field(default_factory=list)


class Outcome(BaseModel):
    """A task's `answer` or its `failure`, never both. An unknown cost or latency is None."""

    answer: Answer | None = None
    failure: Failure | None = None
    trace: Trace | None = None
    dialogue: list[dict[str, str]] = Field(
        default_factory=list, description="The case's `turns` and the arm's replies to them."
    )
    changes: Changes | None = Field(default=None, description="None if it changed no file.")
    latency_ms: float | None = None
    cost_usd: float | None = None

    @field_validator("answer", mode="before")
    @classmethod
    def _reread_foreign_calls(cls, answer: Any) -> Any:
        """Release 0.1 stored other formats' transcripts as they came, and saw no call in them."""
        if isinstance(answer, dict) and answer.get("tool_calls") == []:
            messages = answer.get("messages")
            if messages and to_chat(messages) != messages:
                return answer | {"tool_calls": None}
        return answer


def failed(kind: FailureKind, message: str) -> Outcome:
    return Outcome(failure=Failure(kind=kind, message=message))
