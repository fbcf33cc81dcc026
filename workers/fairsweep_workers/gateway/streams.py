"""Streamed replies. The gateway reads one to its end, so that it is billed and retried whole."""

import re
from collections.abc import Iterator
from typing import Any

from fairsweep_definitions.encoding import loads

_EVENT_BREAK = re.compile(rb"\r?\n\r?\n")
_FINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")


def is_stream(content_type: str) -> bool:
    return content_type.startswith("text/event-stream")


def whole_of_stream(body: bytes) -> dict[str, Any]:
    """The model, usage, error and finish of a stream, shaped like a reply that was not streamed."""
    whole: dict[str, Any] = {}
    for _, chunk in _events(body):
        if chunk.get("type") in _FINAL_EVENTS and isinstance(chunk.get("response"), dict):
            return dict(chunk["response"])
        if chunk.get("type") == "error":
            whole["error"] = chunk
        whole |= {key: chunk[key] for key in ("model", "usage", "error") if chunk.get(key)}
        choices = chunk.get("choices")
        for choice in choices if isinstance(choices, list) else ():
            if isinstance(choice, dict) and choice.get("finish_reason"):
                whole["choices"] = [{"message": {}, "finish_reason": choice["finish_reason"]}]
    return whole


def without_usage_chunk(body: bytes) -> bytes:
    """Drop the chunk with no choices, which breaks an agent that did not ask for it."""
    kept = [raw for raw, chunk in _events(body) if chunk.get("choices") or not chunk.get("usage")]
    return b"".join(raw + b"\n\n" for raw in kept)


def _events(body: bytes) -> Iterator[tuple[bytes, dict[str, Any]]]:
    for raw in filter(None, _EVENT_BREAK.split(body)):
        data = b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:"))
        try:
            chunk = loads(data)
        except ValueError:
            chunk = {}
        yield raw, chunk if isinstance(chunk, dict) else {}
