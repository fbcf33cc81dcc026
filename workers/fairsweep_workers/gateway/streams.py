"""Streamed replies. The gateway reads one to its end, so that it is billed and retried whole."""

import re
from collections.abc import Iterator
from typing import Any

from fairsweep_definitions.encoding import loads
from fairsweep_workers.gateway.usage import as_mapping

_EVENT_BREAK = re.compile(rb"\r?\n\r?\n")
_END = re.compile(rb"^data: ?\[DONE\]", re.MULTILINE)
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def is_stream(content_type: str) -> bool:
    return content_type.startswith("text/event-stream")


def whole_of_stream(body: bytes) -> dict[str, Any]:
    """A stream shaped like a reply that was not streamed. One that broke off has no choices."""
    whole: dict[str, Any] = {}
    pieces: list[dict[str, Any]] = []
    for _, chunk in _events(body):
        if chunk.get("type") in _FINAL_EVENTS and isinstance(chunk.get("response"), dict):
            return dict(chunk["response"])
        if chunk.get("type") == "error":
            whole["error"] = chunk
        whole |= {key: chunk[key] for key in ("model", "usage", "error") if chunk.get(key)}
        pieces += [choice for choice in _mappings(chunk.get("choices")) if not choice.get("index")]
    reason = next(filter(None, (piece.get("finish_reason") for piece in reversed(pieces))), None)
    if reason or (pieces and _END.search(body)):
        deltas = [as_mapping(piece.get("delta")) for piece in pieces]
        whole["choices"] = [{"message": _message(deltas), "finish_reason": reason}]
    return whole


def without_usage_chunk(body: bytes) -> bytes:
    """Drop the chunk with no choices, which breaks an agent that did not ask for it."""
    kept = [raw for raw, chunk in _events(body) if chunk.get("choices") or not chunk.get("usage")]
    return b"".join(raw + b"\n\n" for raw in kept)


def _message(deltas: list[dict[str, Any]]) -> dict[str, Any]:
    """Some servers stream unasked, so a model arm or a judge may need the message itself."""
    functions: dict[str, list[dict[str, Any]]] = {}
    for delta in deltas:
        for call in _mappings(delta.get("tool_calls")):
            pieces = functions.setdefault(str(call.get("index")), [])
            pieces.append(as_mapping(call.get("function")))
    calls = [{"function": _joined(pieces, "name", "arguments")} for pieces in functions.values()]
    texts = _joined(deltas, "content", "refusal", "reasoning", "reasoning_content")
    return {**texts, "tool_calls": calls}


def _joined(pieces: list[dict[str, Any]], *keys: str) -> dict[str, str]:
    return {
        key: "".join(piece[key] for piece in pieces if isinstance(piece.get(key), str))
        for key in keys
    }


def _mappings(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _events(body: bytes) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for raw in filter(None, _EVENT_BREAK.split(body)):
        data = b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:"))
        try:
            chunk = as_mapping(loads(data))
        except (ValueError, RecursionError):
            chunk = {}
        yield raw, chunk
