"""One trace in OpenTelemetry's GenAI conventions, as a case and the answer that it got."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from fairsweep.traces.otlp import Span
from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.transcript_formats import OUTPUT_TOOL, to_chat
from fairsweep_definitions.data.transcripts import Message, calls_in, last_reply, text_of, unread_in

_MODEL_CALLS = ("chat", "generate_content", "text_completion")
_AGENTS = ("invoke_agent", "invoke_workflow")
_TOOL = "execute_tool"
_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_OLDER_CONTENT = ("gen_ai.prompt", "gen_ai.completion")
_MEDIA = ("blob", "uri", "file")


class Skip(StrEnum):
    """Why a trace cannot be scored."""

    NO_CONTENT = "recorded without its content"
    OLDER_FORM = "recorded in a form older than `gen_ai.input.messages`"
    UNREADABLE = "its messages are cut short, too large or malformed"
    UNFINISHED = "unfinished: the span that it began with is not in the files"
    FAILED = "ended in an error, with no answer"


class SkippedError(Exception):
    """A trace that cannot be scored."""

    def __init__(self, reason: Skip) -> None:
        self.reason = reason


def uses_a_model(spans: list[Span]) -> bool:
    return any(key.startswith("gen_ai.") for span in spans for key in span.attributes)


def is_finished(spans: list[Span]) -> bool:
    """A span is exported as it ends, so a call whose parent is absent may have more to follow."""
    present = {"", *(span.id for span in spans)}
    return all(span.parent in present or _operation(span) in _AGENTS for span in spans)


def read_trace(spans: list[Span]) -> tuple[dict[str, Any], Answer]:
    """The fields of the case, and its answer. Raises SkippedError."""
    try:
        return _read(spans)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise SkippedError(Skip.UNREADABLE) from None


def _read(spans: list[Span]) -> tuple[dict[str, Any], Answer]:
    calls = [span for span in spans if _operation(span) in _MODEL_CALLS]
    agents = [span for span in spans if _operation(span) in _AGENTS]
    # What a tool asked of a model is not the conversation with the user.
    main = _outside_tools(calls or agents, spans)
    if any(span.error for span in main[-1:] + _outside_tools(agents, spans)[-1:]):
        raise SkippedError(Skip.FAILED)
    answered = [span for span in calls or agents if not span.error]
    if not main or not all(span.attributes.keys() >= {_INPUT, _OUTPUT} for span in answered):
        keys = (key for span in spans for key in span.attributes)
        is_older = any(key.startswith(_OLDER_CONTENT) for key in keys)
        raise SkippedError(Skip.OLDER_FORM if is_older else Skip.NO_CONTENT)
    first, last = next(span for span in main if not span.error), main[-1]
    asked = _messages(first, _INPUT)
    turn = max((n for n, message in enumerate(asked) if message["role"] == "user"), default=None)
    if turn is None:
        raise SkippedError(Skip.NO_CONTENT)
    reply = _messages(last, _OUTPUT)
    case = {
        "input": text_of(asked[turn]),
        "history": [message for message in asked[:turn] if message["role"] != "system"],
        "metadata": {
            "service": first.service,
            "agent": first.attributes.get("gen_ai.agent.name"),
            "model": last.attributes.get("gen_ai.response.model"),
            "started": datetime.fromtimestamp(first.start_ns / 1e9, UTC).isoformat(),
        },
    }
    timed = [span for span in spans if _operation(span)]
    answer = {
        "output": last_reply(reply),
        "messages": [*_instructions(last), *_messages(last, _INPUT), *reply],
        # An agent's own span need not list its calls, so their absence there shows nothing.
        "tool_calls": _tool_calls(answered, spans) if calls else None,
        "tools": _structured(last, "gen_ai.tool.definitions") or None,
        "usage": _usage(answered),
        "latency_ms": (max(span.end_ns for span in timed) - timed[0].start_ns) / 1e6,
    }
    read = to_answer(answer)
    # Left to itself, an answer would take its calls from messages that include the history.
    if answer["tool_calls"] is None:
        read.messages = read.tool_calls = None
    return case, read


def _operation(span: Span) -> Any:
    return span.attributes.get("gen_ai.operation.name")


def _outside_tools(chosen: list[Span], spans: list[Span]) -> list[Span]:
    inside = {span.id for span in spans if _operation(span) == _TOOL}
    while more := {span.id for span in spans if span.parent in inside} - inside:
        inside |= more
    return [span for span in chosen if span.id not in inside]


def _structured(span: Span, key: str) -> Any:
    """The attribute, which an SDK without structured values writes as JSON text."""
    value = span.attributes.get(key, [])
    return loads(value) if isinstance(value, str) else value


def _instructions(span: Span) -> list[Message]:
    parts = _structured(span, "gen_ai.system_instructions")
    return to_chat([{"role": "system", "parts": list(map(_part, parts))}]) if parts else []


def _messages(span: Span, key: str) -> list[Message]:
    written = _structured(span, key)
    parted = [{"role": each["role"], "parts": list(map(_part, each["parts"]))} for each in written]
    return to_chat(parted)


def _part(part: dict[str, Any]) -> dict[str, Any]:
    """The part in a shape that `to_chat` reads."""
    kind = part["type"]
    if kind == "text":
        if part.get("content") is None:
            raise SkippedError(Skip.NO_CONTENT)
        return {"type": "text", "text": part["content"]}
    if kind == "tool_call" and part["name"] == OUTPUT_TOOL:
        return {"part_kind": "tool-call", "tool_name": OUTPUT_TOOL, "args": part.get("arguments")}
    if kind in ("tool_call_response", "server_tool_call_response"):
        content = part.get("response", part.get("result", part.get(kind)))
        return {"type": "tool_result", "id": part.get("id"), "content": content}
    return {"type": "file", "file": part.get("mime_type")} if kind in _MEDIA else part


def _tool_calls(answered: list[Span], spans: list[Span]) -> list[dict[str, Any]] | None:
    """Every call that a model asked for or that ran, also inside another agent."""
    runs = [span for span in spans if _operation(span) == _TOOL]
    returned = {
        message.get("tool_call_id"): message["content"]
        for span in answered
        for message in _messages(span, _INPUT)
        if message["role"] == "tool"
    }
    timed: list[tuple[int, dict[str, Any]]] = []
    for span in answered:
        reply = _messages(span, _OUTPUT)
        if unread_in(reply):
            return None
        ids = [request["id"] for message in reply for request in message.get("tool_calls", [])]
        for call_id, call in zip(ids, calls_in(reply), strict=True):
            if call_id and call_id in returned:
                call |= {"result": returned[call_id], "executed": True}
            if run := next((run for run in runs if _ran(run, call_id, call["name"])), None):
                runs.remove(run)
                call = _call_of(run) | call
            timed.append((span.end_ns, call))
    timed += [(run.start_ns, _call_of(run)) for run in runs]
    return [call for _, call in sorted(timed, key=lambda each: each[0])]


def _ran(run: Span, call_id: object, name: str) -> bool:
    same_id = call_id is None or run.attributes.get("gen_ai.tool.call.id", call_id) == call_id
    return same_id and run.attributes.get("gen_ai.tool.name") == name


def _call_of(run: Span) -> dict[str, Any]:
    return {
        "name": run.attributes["gen_ai.tool.name"],
        "arguments": run.attributes.get("gen_ai.tool.call.arguments"),
        "result": run.attributes.get("gen_ai.tool.call.result"),
        "error": run.error,
        "executed": True,
        "duration_ms": (run.end_ns - run.start_ns) / 1e6,
    }


def _usage(answered: list[Span]) -> dict[str, int] | None:
    """The tokens of all calls, or None if one call does not give them."""
    try:
        return {
            kind: sum(span.attributes[f"gen_ai.usage.{kind}"] for span in answered)
            for kind in ("input_tokens", "output_tokens")
        }
    except KeyError:
        return None
