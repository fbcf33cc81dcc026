"""An outcome: the answer that a task got, or why it got none, with the calls behind it."""

from typing import Literal

from pydantic import BaseModel, Field

from fairsweep_definitions.answers import Answer
from fairsweep_definitions.changes import Changes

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


def failed(kind: FailureKind, message: str) -> Outcome:
    return Outcome(failure=Failure(kind=kind, message=message))
