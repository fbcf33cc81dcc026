"""Server-sent events. The gateway reads a stream to its end, to bill and retry it whole."""

import re
from collections.abc import Iterator
from typing import Any

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_workers.gateway.usage import as_mapping

EVENT_STREAM = "text/event-stream"

_EVENT_BREAK = re.compile(rb"\r?\n\r?\n")


def is_stream(content_type: str) -> bool:
    return content_type.startswith(EVENT_STREAM)


def events_in(body: bytes) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """Each event's bytes, with its data. That is empty for a comment, or for what is not JSON."""
    for raw in filter(None, _EVENT_BREAK.split(body)):
        data = b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:"))
        # Gemini breaks a stream off with a bare error object.
        yield raw, as_mapping(loads_or_none(data or raw))
