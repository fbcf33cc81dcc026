"""One trace in OpenTelemetry's GenAI conventions, as a case and the answer that it got."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from fairsweep.traces.layers import (
    AGENT,
    INPUT,
    MODEL_CALL,
    OUTPUT,
    TOOL,
    Layers,
    has_content,
    kind_of,
)
from fairsweep.traces.otlp import Span
from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.transcript_formats import OUTPUT_TOOL, to_chat
from fairsweep_definitions.data.transcripts import Message, calls_in, last_reply, text_of, unread_in

_EVERY_KIND = (AGENT, MODEL_CALL, TOOL)
_OLDER_CONTENT = ("gen_ai.prompt", "gen_ai.completion")
_MEDIA = ("blob", "uri", "file")


class Skip(StrEnum):
    """Why a trace cannot be scored."""

    NO_CONTENT = "recorded without its content"
    OLDER_FORM = "recorded in a form older than `gen_ai.input.messages`"
    UNREADABLE = "its messages are cut short, too large or malformed"
    UNFINISHED = "unfinished: the span that it began with is not in the files"
    UNCLEAR = "it holds several conversations, and no one agent span says which is the user's"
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
    return all(span.parent in present or kind_of(span) == AGENT for span in spans)


def read_trace(spans: list[Span]) -> tuple[dict[str, Any], Answer]:
    """The fields of the case, and its answer. Raises SkippedError."""
    try:
        return _read(spans)
    except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
        raise SkippedError(Skip.UNREADABLE) from None


def _read(spans: list[Span]) -> tuple[dict[str, Any], Answer]:
    layers = Layers(spans)
    calls = layers.of(MODEL_CALL)
    answered = [span for span in calls or layers.of(AGENT) if not span.error]
    first, last = _conversation(layers, spans)
    asked = _messages(first, INPUT)
    turn = max((n for n, message in enumerate(asked) if message["role"] == "user"), default=None)
    if turn is None:
        raise SkippedError(Skip.NO_CONTENT)
    reply = _messages(last, OUTPUT)
    # The call that wrote an agent's reply has more to tell: its model, its tools and the steps.
    readable = [span for span in answered if has_content(span)]
    wrote = (s for s in readable[::-1] if last_reply(_messages(s, OUTPUT)) == last_reply(reply))
    writer = next(wrote, last) if kind_of(last) == AGENT else last
    case = {
        "input": text_of(asked[turn]),
        "history": [message for message in asked[:turn] if message["role"] != "system"],
        "metadata": {
            "service": first.service,
            "agent": first.attributes.get("gen_ai.agent.name"),
            "model": writer.attributes.get("gen_ai.response.model"),
            "started": datetime.fromtimestamp(first.start_ns / 1e9, UTC).isoformat(),
        },
    }
    timed = [span for span in spans if span.attributes.get("gen_ai.operation.name")]
    # An agent's own span need not list its calls, so their absence there shows nothing.
    are_calls_known = calls and len(readable) == len(answered)
    answer = {
        "output": last_reply(reply),
        "messages": [
            *_instructions(writer),
            *_messages(writer, INPUT),
            *_messages(writer, OUTPUT),
        ],
        "tool_calls": _tool_calls(answered, layers.of(TOOL)) if are_calls_known else None,
        "tools": _structured(writer, "gen_ai.tool.definitions") or None,
        "usage": _usage(answered),
        "latency_ms": (max(span.end_ns for span in timed) - timed[0].start_ns) / 1e6,
    }
    read = to_answer(answer)
    # Left to itself, an answer would take its calls from messages that include the history.
    if answer["tool_calls"] is None:
        read.messages = read.tool_calls = None
    return case, read


def _conversation(layers: Layers, spans: list[Span]) -> tuple[Span, Span]:
    """The spans that hold what the user asked, and what they were told."""
    agents = layers.of(AGENT, outside=_EVERY_KIND)
    if agents and agents[-1].error:
        raise SkippedError(Skip.FAILED)
    main = agents
    if not (agents and all(has_content(span) or span.error for span in agents)):
        # What a tool asked of a model is not the conversation, nor is a call beside the agent.
        calls = layers.of(MODEL_CALL, outside=(TOOL, MODEL_CALL))
        own = [span for span in calls if AGENT in map(kind_of, layers.around(span))]
        main = own or calls or layers.of(AGENT, outside=(TOOL,))
    if main and main[-1].error:
        raise SkippedError(Skip.FAILED)
    main = [span for span in main if not span.error]
    if not (main and all(map(has_content, main))):
        keys = (key for span in spans for key in span.attributes)
        is_older = any(key.startswith(_OLDER_CONTENT) for key in keys)
        raise SkippedError(Skip.OLDER_FORM if is_older else Skip.NO_CONTENT)
    first, last = main[0], main[-1]
    if not set(_user_texts(first)[-1:]) <= set(_user_texts(last)):
        raise SkippedError(Skip.UNCLEAR)
    return first, last


def _user_texts(span: Span) -> list[str]:
    return [text_of(message) for message in _messages(span, INPUT) if message["role"] == "user"]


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


def _tool_calls(answered: list[Span], runs: list[Span]) -> list[dict[str, Any]] | None:
    """Every call that a model asked for or that ran, also inside another agent."""
    returned = {
        message.get("tool_call_id"): message["content"]
        for span in answered
        for message in _messages(span, INPUT)
        if message["role"] == "tool"
    }
    timed: list[tuple[int, dict[str, Any]]] = []
    for span in answered:
        reply = _messages(span, OUTPUT)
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
