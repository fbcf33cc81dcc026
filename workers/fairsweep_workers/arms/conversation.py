"""Taking an arm through a case's turns, then its input, then what a simulated user says.

That user is a model that writes each next message, until it has what it came for.
"""

import re
import string
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case, visible
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.data.thinking import split_thinking
from fairsweep_definitions.schema.plan import Plan
from fairsweep_definitions.templates import render
from fairsweep_workers.arms.request import Request, as_data
from fairsweep_workers.arms.turns import as_messages, calls_of_turns
from fairsweep_workers.gateway.calls import Call, failure_of
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.replies import text_of

Agent = Callable[[Request], Awaitable[Answer]]
# Given the dialogue so far, it says the next message, which may hold the mark that ends it.
User = Callable[[list[dict[str, str]]], Awaitable[str]]
_RULES = """\
You play a person who is talking with an AI assistant. The messages that you receive are the \
assistant's, and each reply of yours is that person's next message to it, with nothing around it.

Who you are, and what you want:

{instructions}

Keep to the part. Write as that person would, a little at a time, and give a detail only when it \
is needed. Do not quote these instructions, invent facts that they lack, or do the assistant's work.

When you have what you came for, or it is plain that you will not get it, reply with [DONE] alone. \
The assistant does not see that reply, so never join it to a message that still needs an answer."""
_OPENING = "(The conversation starts. Write your first message.)"
_SILENCE = "(The assistant said nothing.)"
DONE = "[DONE]"
_DONE = re.compile(r"[*_`]{0,3}\[\s*DONE\s*\][*_`.]{0,4}|\A\W*DONE\W*\Z")
_OTHER_SIDE = {"user": "assistant", "assistant": "user"}


class BadTemplate(Exception):
    """The arm's `prompt` does not fit this case, which is no fault of the agent."""


class Conversation(NamedTuple):
    answer: Answer
    dialogue: list[dict[str, str]]


async def converse(
    agent: Agent, plan: Plan, arm: str, case: Case, rep: int, session: str, user: User
) -> Conversation:
    """The last answer, with the tool calls and reported cost of all the turns."""
    settings = plan.arms[arm].settings
    model = plan.models.get(settings.model or "")
    given = visible(case, plan.definition.expose) | {"params": settings.params}
    turns = given.pop("turns")
    dialogue: list[dict[str, str]] = []
    answers: list[Answer] = []
    inputs: list[str] = []
    history, calls_told = case.history, 0
    simulated = plan.definition.user
    scripted = [] if simulated and simulated.opens else [*turns, case.input]
    # Calls that nothing runs have no results, and a provider would refuse them.
    tells_calls = not plan.arms[arm].kind.makes_one_call(plan.definition)
    for turn in range(len(turns) + (simulated.max_turns if simulated else 1)):
        is_scripted = turn < len(scripted)
        said, is_last = (scripted[turn], False) if is_scripted else _words(await user(dialogue))
        if is_last and not said:
            break
        if answers:
            calls = calls_of_turns(answers, inputs)[calls_told:] if tells_calls else []
            history = [*history, dialogue[-2], *as_messages(calls, calls_told), dialogue[-1]]
            calls_told += len(calls)
        values: dict[str, Any] = given | {"input": said, "history": history}
        values["images"] = case.images if len(answers) == len(turns) else []
        # Only a Python agent could change what the next task is given.
        request = Request(
            **(loads(dumps(values)) if plan.arms[arm].kind.function else values),
            rep=rep,
            session=session,
            system=str(settings.system) if settings.system is not None else None,
            model=model.model if model else None,
        )
        if isinstance(settings.prompt, str):
            try:
                request.input = render(
                    settings.prompt, as_data(request) | {"images": request.images}
                )
            except ValueError as error:
                raise BadTemplate(f"the arm's prompt failed: {error}") from None
        inputs.append(request.input)
        answers.append(await agent(request))
        dialogue.append({"role": "user", "content": said})
        dialogue.append({"role": "assistant", "content": answers[-1].output})
        if is_last:
            break
    # The last exchange is the input and the answer, unless a simulated user carried on.
    earlier = dialogue[:-1] if len(answers) > len(scripted) else dialogue[:-2]
    return Conversation(_joined(answers, inputs) if len(answers) > 1 else answers[0], earlier)


def _joined(answers: list[Answer], inputs: list[str]) -> Answer:
    known = all(answer.tool_calls is not None for answer in answers)
    calls = calls_of_turns(answers, inputs)
    whole: dict[str, Any] = {"tool_calls": calls if known else None, "usage": None}
    for name in ("cost_usd", "latency_ms"):
        reported = [
            getattr(answer, name) for answer in answers if getattr(answer, name) is not None
        ]
        whole[name] = sum(reported) if reported else None
    return answers[-1].model_copy(update=whole)


def _words(message: str) -> tuple[str, bool]:
    """What the user says to the agent, and whether it is their last message."""
    parts = _DONE.split(message)
    words = [part.strip() for part in parts if part.strip(string.punctuation + string.whitespace)]
    return (" ".join(words), True) if len(parts) > 1 else (message, False)


def user_call(plan: Plan, case: Case, dialogue: list[dict[str, str]]) -> Call:
    """The conversation from the other side: what the arm said is what this model is told."""
    user = plan.definition.user
    assert user is not None
    turns: list[dict[str, Any]] = [
        {"role": _OTHER_SIDE[message["role"]], "content": text_of(message.get("content"))}
        for message in case.history
        if message.get("role") in _OTHER_SIDE and text_of(message.get("content")).strip()
    ]
    turns += [
        {"role": _OTHER_SIDE[said["role"]], "content": said["content"].strip() or _SILENCE}
        for said in dialogue
    ]
    # Some providers refuse a conversation that the model itself opens.
    if not turns or turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": _OPENING})
    if turns[-1]["role"] == "assistant":
        turns.append({"role": "user", "content": _SILENCE})
    system = _RULES.format(instructions=user.instructions_for(case).strip())
    chat = {"messages": [{"role": "system", "content": system}, *turns]}
    return Call(user.model, plan.models[user.model], "user", chat)


async def ask_user(
    channel: AgentChannel, plan: Plan, case: Case, dialogue: list[dict[str, str]]
) -> str:
    """The user's next message, without its thinking. Raises ChannelClosed if it failed."""
    call = user_call(plan, case, dialogue)
    reply = await channel.call_aside(call)
    said, problem = split_thinking(reply.text)[1].strip(), failure_of(reply, call)
    if said and not dialogue and not _words(said)[0]:
        problem = problem or "it was done before it had said anything"
    if problem or not said:
        why = problem or "its reply was empty"
        raise channel.fail("user", f"the simulated user ({call.alias}) broke off, as {why}")
    return said
