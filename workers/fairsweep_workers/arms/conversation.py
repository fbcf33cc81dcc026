"""Taking an arm through a case's turns, and then its input."""

import copy
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from fairsweep_definitions.answers import Answer
from fairsweep_definitions.cases import Case, visible
from fairsweep_definitions.plan import Plan
from fairsweep_definitions.templates import render
from fairsweep_workers.arms.request import Request, as_data

Agent = Callable[[Request], Awaitable[Answer]]


class BadTemplate(Exception):
    """The arm's `prompt` does not fit this case, which is no fault of the agent."""


class Conversation(NamedTuple):
    answer: Answer
    dialogue: list[dict[str, str]]


async def converse(
    agent: Agent, plan: Plan, arm: str, case: Case, rep: int, session: str
) -> Conversation:
    """The last answer, with the tool calls and reported cost of all the turns."""
    settings = plan.arms[arm].settings
    model = plan.models.get(settings.model or "")
    given = visible(case, plan.definition.expose) | {"params": settings.params}
    turns = given.pop("turns")
    dialogue: list[dict[str, str]] = []
    answers: list[Answer] = []
    for said in (*turns, case.input):
        values: dict[str, Any] = given | {"input": said, "history": case.history + dialogue}
        # Only a Python agent could change what the next task is given.
        request = Request(
            **(copy.deepcopy(values) if settings.python else values),
            rep=rep,
            session=session,
            system=str(settings.system) if settings.system is not None else None,
            model=model.model if model else None,
        )
        if isinstance(settings.prompt, str):
            try:
                request.input = render(settings.prompt, as_data(request))
            except ValueError as error:
                raise BadTemplate(f"the arm's prompt failed: {error}") from None
        answers.append(await agent(request))
        dialogue.append({"role": "user", "content": said})
        dialogue.append({"role": "assistant", "content": answers[-1].output})
    return Conversation(_joined(answers) if turns else answers[0], dialogue[:-2])


def _joined(answers: list[Answer]) -> Answer:
    known = all(answer.tool_calls is not None for answer in answers)
    calls = [call for answer in answers for call in answer.tool_calls or ()]
    whole: dict[str, Any] = {"tool_calls": calls if known else None, "usage": None}
    for name in ("cost_usd", "latency_ms"):
        reported = [
            getattr(answer, name) for answer in answers if getattr(answer, name) is not None
        ]
        whole[name] = sum(reported) if reported else None
    return answers[-1].model_copy(update=whole)
