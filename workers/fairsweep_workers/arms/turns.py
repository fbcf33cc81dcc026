"""The tool calls of a conversation, each once, though a turn may return the whole transcript."""

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.data.transcripts import Message, calls_in, text_of
from fairsweep_definitions.errors.limits import MAX_ANSWER_BYTES

_EARLIER = "earlier_"


def calls_of_turns(answers: list[Answer], inputs: list[str]) -> list[ToolCall]:
    """`inputs` are what the agent was given on each turn."""
    calls: list[ToolCall] = []
    previous: list[Message] = []
    for answer, said in zip(answers, inputs, strict=True):
        own, messages = answer.tool_calls or [], answer.messages or []
        repeated = calls_in(messages[: _start_of_turn(messages, previous, said)]) if calls else []
        # An agent can list only the turn's own calls beside a whole transcript.
        if repeated and len(own) >= len(calls_in(messages)):
            old, own = own[: len(repeated)], own[len(repeated) :]
            own = [call for call in old if not _take_over(call, calls)] + own
        calls += own
        previous = messages
    return calls


def _start_of_turn(messages: list[Message], previous: list[Message], said: str) -> int:
    """After the last transcript or, if that was trimmed or rewritten, at this turn's input."""
    if 0 < len(previous) < len(messages) and messages[: len(previous)] == previous:
        return len(previous)
    # A result that came from `request.history` is of an earlier turn, as is all before it.
    ids = (str(each.get("tool_call_id")) for each in messages)
    first = max((at + 1 for at, each in enumerate(ids) if each.startswith(_EARLIER)), default=0)
    later = enumerate(messages[first:], first)
    asked = {at: text_of(each) for at, each in later if each.get("role") == "user"}
    exact = [at for at, text in asked.items() if text.strip() == said.strip()]
    return max(exact or [at for at, text in asked.items() if said.strip() in text], default=first)


def _take_over(call: ToolCall, calls: list[ToolCall]) -> bool:
    """Whether it is among the earlier calls. One that awaited approval gets its result now."""
    same = [
        at
        for at, each in enumerate(calls)
        if (each.name, each.arguments) == (call.name, call.arguments)
    ]
    if same and call.executed and call not in calls and not calls[same[-1]].executed:
        calls[same[-1]] = call
    return bool(same)


def calls_after_input(answer: Answer) -> list[ToolCall]:
    """The last turn's calls, for when the earlier answers are not at hand."""
    calls, messages = answer.tool_calls or [], answer.messages or []
    asked = [at for at, message in enumerate(messages) if message.get("role") == "user"]
    if asked and len(calls) == len(calls_in(messages)):
        return calls[len(calls_in(messages[: asked[-1]])) :]
    return calls


def told(call: ToolCall) -> str:
    """How a call ended, as a model is told it."""
    if call.error is not None:
        return f"Error: {call.error}"
    if call.result is None:
        return "(not run)" if call.executed is False else "(no result)"
    return call.result if isinstance(call.result, str) else dumps(call.result).decode()


def as_messages(calls: list[ToolCall], earlier: int) -> list[Message]:
    """Each call, and then its result. `earlier` calls have had their ids."""
    messages: list[Message] = []
    for number, call in enumerate(calls, earlier + 1):
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        function = {"name": call.name, "arguments": dumps(arguments).decode()}
        asked = {"id": f"{_EARLIER}{number}", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": "", "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": asked["id"], "content": told(call)})
    return messages


def within_limit(calls: list[ToolCall]) -> list[ToolCall]:
    """Results that a stored answer has no room for are cut."""
    if sum(len(told(call)) for call in calls) > MAX_ANSWER_BYTES // 2:
        share = MAX_ANSWER_BYTES // 8 // len(calls)
        for call in calls:
            if call.error is None and len(text := told(call)) > share:
                call.result = f"{text[:share]} [cut]"
    return calls
