"""The subject of a check: one answer to one case, and every input that can be read from them."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import ValidationError

from fairsweep_definitions.checks.core.commands import RunCommand
from fairsweep_definitions.checks.core.judging import Judge
from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.outcomes import Outcome, Trace, TracedCall
from fairsweep_definitions.data.results import Result
from fairsweep_definitions.data.transcripts import text_of, unread_in
from fairsweep_definitions.environments.final_state import AnswerWithState, FinalState

Turn = tuple[str, str]

# Scores a subject again under a top-level check, with this judge and as this later scoring.
Rescore = Callable[["Subject", str, str | None, int], Awaitable[Result]]

MISSING = {
    "context": "Neither the case nor the answer has a context.",
    "expected": "The case has no reference answer (`expected`).",
    "criteria": "The case has no criteria.",
    "tool_calls": "The answer's tool calls are unknown.",
    "tool_definitions": "Neither the case nor the answer has tool definitions (`tools`).",
    "expected_tools": "The case has no expected tools.",
    "history": "There is no conversation history.",
    "plan": "The answer has no plan.",
    "reasoning": "The answer has no reasoning.",
    "system_prompt": "The system prompt is unknown.",
    "trace": "No model call was traced.",
}
_ANY_OF = "Each of these is a full reference answer. Matching any one of them is enough."


class Side(NamedTuple):
    """One arm in a comparison. `foregone` is its result if its outcome leaves nothing to read."""

    arm: str
    outcome: Outcome
    foregone: Result | None


@dataclass(slots=True)
class Subject:
    """An answer with its case, and the `results` so far. An unknown input is None."""

    case: Case
    answer: Answer
    outcome: Outcome
    system: str | None
    judge: Judge
    has_default_judge: bool
    call: Callable[..., Awaitable[Any]]
    rescore: Rescore
    run_command: RunCommand | None = None
    results: dict[str, Result] = field(default_factory=dict)
    state: FinalState | None = None
    # For each preference check, this answer's side and then its rivals'.
    sides: dict[str, list[Side]] = field(default_factory=dict)
    # The most calls of each check that may ask a model of its own accord.
    most_calls: dict[str, int] = field(default_factory=dict)

    async def answer_for_function(self) -> Answer:
        """A copy, so that a function which edits it cannot change another check's result."""
        answer = self.answer.model_copy(deep=True)
        if self.state is None:
            return answer
        state = await self.state.left()
        return AnswerWithState.model_construct(**dict(answer), state=state and loads(state))

    def lacks(self, inputs: tuple[str, ...]) -> str | None:
        """What is wrong with the first of these inputs that is missing."""
        for name in inputs:
            if name == "output" and (unread := unknown_output(self.answer)):
                return unread
            if name in MISSING and getattr(self, name) is None:
                unread = _unread(self.answer) if name == "tool_calls" else None
                return f"{MISSING[name]} {unread}" if unread else MISSING[name]
        return None

    @property
    def input(self) -> str:
        return self.case.input

    @property
    def output(self) -> str:
        return self.answer.output

    @property
    def expected(self) -> str | None:
        """The reference as a judge is shown it."""
        golds = list(dict.fromkeys(filter(_unless_blank, self.case.golds)))
        if len(golds) < 2:
            return next(iter(golds), None)
        return "\n".join([_ANY_OF, *(f"- {gold}" for gold in golds)])

    @property
    def criteria(self) -> str | None:
        return _unless_blank(self.case.criteria)

    @property
    def plan(self) -> str | None:
        return _unless_blank(self.answer.plan)

    @property
    def reasoning(self) -> str | None:
        return _unless_blank(self.answer.reasoning)

    @property
    def context(self) -> list[str] | None:
        """What the arm was given and what it retrieved. An empty retrieval is a known context."""
        passages = list(dict.fromkeys([*self.case.context, *(self.answer.context or ())]))
        return passages if passages or self.answer.context is not None else None

    @property
    def tool_calls(self) -> list[ToolCall] | None:
        return self.answer.tool_calls

    @property
    def tool_definitions(self) -> list[dict[str, Any]] | None:
        return self.answer.tools or self.case.tools or None

    @property
    def expected_tools(self) -> list[dict[str, Any]] | None:
        if self.case.expected_tools is None:
            return None
        return [tool.model_dump(exclude_none=True) for tool in self.case.expected_tools]

    @property
    def given_history(self) -> list[Turn]:
        """The part of the conversation that is the same for every arm."""
        return _turns(self.case.history)

    @property
    def history(self) -> list[Turn] | None:
        """The case's history and turns, then the answer's transcript up to its last exchange."""
        if not (self.case.history or self.outcome.dialogue or self.answer.messages):
            return None
        given = _turns([*self.case.history, *self.outcome.dialogue])
        own = _turns(self.answer.messages or [])
        if own[: len(given)] == given:
            own = own[len(given) :]
        said = self.answer.output_with_thinking or self.output
        for last in (("assistant", said), ("user", self.input)):
            if own and own[-1] == last:
                own.pop()
        return given + own or None

    @property
    def system_prompt(self) -> str | None:
        if self.system:
            return self.system
        if (trace := self.trace) and trace.systems:
            return "\n\n".join(trace.systems)
        turns = _turns([*self.case.history, *(self.answer.messages or [])], ("system", "developer"))
        return "\n\n".join(dict.fromkeys(text for _, text in turns)) or None

    @property
    def trace(self) -> Trace | None:
        """The gateway's record of the agent's calls, or else the answer's `metadata.trace`."""
        trace = self.outcome.trace
        if not (trace and trace.calls) and "trace" in self.answer.metadata:
            try:
                trace = Trace.model_validate(self.answer.metadata["trace"])
            except ValidationError:
                return None  # Agents keep traces of their own shape under this name too.
        return trace if trace and trace.calls else None

    @property
    def chat_requests(self) -> list[TracedCall]:
        return [call for call in self.trace.calls if not _is_embedding(call)] if self.trace else []

    @property
    def system_prompts_sent(self) -> list[str | None]:
        """The system prompt of each chat request."""
        systems = self.trace.systems if self.trace else []
        return [
            None if call.system is None else systems[call.system] for call in self.chat_requests
        ]

    @property
    def cost_usd(self) -> float | None:
        for total in (self.outcome.cost_usd, self.answer.cost_usd):
            if total is not None:
                return total
        calls = [call for call in self.trace.calls if call.ok] if self.trace else []
        costs = [call.cost_usd for call in calls if call.cost_usd is not None]
        return sum(costs) if calls and len(costs) == len(calls) else None


def _unread(answer: Answer) -> str | None:
    unread = unread_in(answer.messages or [])
    return unread and f"Its transcript holds {unread}, which is not understood."


def unknown_output(answer: Answer) -> str | None:
    """Why an answer that seems to have no text may have had some."""
    unread = None if answer.output or answer.output_with_thinking else _unread(answer)
    return unread and f"The answer's text is unknown. {unread}"


def _is_embedding(call: TracedCall) -> bool:
    """It read tokens and wrote nothing."""
    wrote = call.finish_reason or call.output_tokens
    return bool(call.input_tokens) and not wrote and call.system is None


def _unless_blank(text: str | None) -> str | None:
    return text if text and not text.isspace() else None


def _turns(
    messages: list[dict[str, Any]], roles: tuple[str, ...] = ("user", "assistant")
) -> list[Turn]:
    turns = []
    for message in messages:
        content = message.get("content")
        if isinstance(content, list):
            content = text_of(message)
        if content and message.get("role") in roles:
            turns.append((message["role"], str(content)))
    return turns
