"""An outcome: the answer that a task got, or why it got none, with the calls behind it."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field, field_validator

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.data.states import LeftState

FailureKind = Literal[
    "agent_error", "timeout", "filtered", "provider", "missing", "crashed", "workspace", "user",
    "rephraser", "limit", "environment",
]  # fmt: skip

# These say nothing about the agent, so its checks are not measured.
INSTRUMENT_FAILURES: frozenset[FailureKind] = frozenset(
    {"provider", "missing", "crashed", "workspace", "user", "rephraser", "environment"}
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


class Perturbed(BaseModel):
    """A case's messages as a perturbed arm was given them."""

    input: str
    turns: list[str] = Field(default_factory=list)
    unchanged: bool = False


class Verification(BaseModel):
    """What a task's own tests gave: `rewards` by name, or else the `problem` with them."""

    rewards: dict[str, float] = Field(default_factory=dict)
    problem: str | None = None
    is_forged: bool = Field(default=False, description="The agent tried to write a reward.")
    log: str = Field(default="", description="The end of the tests' output.")


class RanCommand(BaseModel):
    """A command that a Python agent gave to `workspace.run`."""

    command: str
    ending: str = "did not end"
    output: str = Field(default="", description="The end of what it printed.")


class Outcome(BaseModel):
    """A task's `answer` or its `failure`, never both. An unknown cost or latency is None."""

    answer: Answer | None = None
    failure: Failure | None = None
    trace: Trace | None = None
    dialogue: list[dict[str, str]] = Field(
        default_factory=list, description="The case's `turns` and the arm's replies to them."
    )
    changes: Changes | None = Field(default=None, description="None if it changed no file.")
    commands: list[RanCommand] = Field(default_factory=list, description="The last 200.")
    verification: Verification | None = None
    state: LeftState | None = Field(default=None, description="What it left in its environment.")
    perturbed: Perturbed | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None

    @field_validator("answer", mode="wrap")
    @classmethod
    def _with_stored_calls(cls, stored: Any, read: Callable[[Any], Answer]) -> Answer:
        answer = stored if isinstance(stored, Answer) else read(stored)
        if isinstance(stored, dict) and stored.get("messages") and stored.get("tool_calls") is None:
            # An earlier turn's calls were unknown, and the transcript is only the last turn's.
            answer.tool_calls = None
        return answer


def failed(kind: FailureKind, message: str) -> Outcome:
    return Outcome(failure=Failure(kind=kind, message=message))
