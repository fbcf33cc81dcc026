"""The simulated user: a model that writes each next message, until it has what it came for."""

import re
from typing import Any

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.gateway.calls import Call, failure_of
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.replies import text_of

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
_DONE = re.compile(r"\[\s*DONE\s*\]|\A\W*DONE\W*\Z")
_OTHER_SIDE = {"user": "assistant", "assistant": "user"}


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
    if turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": _OPENING})
    system = _RULES.format(instructions=user.instructions_for(case).strip())
    chat = {"messages": [{"role": "system", "content": system}, *turns]}
    return Call(user.model, plan.models[user.model], "user", chat)


async def ask_user(
    channel: AgentChannel, plan: Plan, case: Case, dialogue: list[dict[str, str]]
) -> str | None:
    """The user's next message, or None when it is done. Raises ChannelClosed if it failed."""
    call = user_call(plan, case, dialogue)
    reply = await channel.call_aside(call)
    said, problem = reply.text.strip(), failure_of(reply, call)
    if problem or not said:
        why = problem or "its reply was empty"
        raise channel.fail("user", f"the simulated user ({call.alias}) broke off, as {why}")
    return None if _DONE.search(said) else said
