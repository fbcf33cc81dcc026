"""A provider's reply, in the one form that all protocols are read into."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from fairsweep_workers.gateway.faults import FAULTS, Fault, Status
from fairsweep_workers.gateway.usage import Usage, as_mapping

# Server-sent events. The gateway reads a stream to its end, to bill and retry it whole.
EVENT_STREAM = "text/event-stream"

# The provider paused a reply, or gave up on it, for a cause that is not the request's cap.
UNFINISHED = "unfinished"

_EVENT_BREAK = re.compile(rb"\r?\n\r?\n")


class TooLarge(Exception):
    def __init__(self) -> None:
        super().__init__(f"the reply is over the limit of {MAX_REPLY_BYTES // 2**20} MB")


class ToolUse(NamedTuple):
    """A call that the model asks for. `arguments` is JSON text or data, as the protocol has it."""

    name: str
    arguments: Any


@dataclass(slots=True)
class Reply:
    """What came of one send.

    `finish_reason` is stop, length, tool_calls, content_filter, bad_generation or unfinished, or
    else the provider's own word. `maybe_billed` says that it may charge although no usage came.
    """

    status: Status
    message: str = ""
    maybe_billed: bool = False
    http_status: int | None = None
    content_type: str = "application/json"
    body: bytes = b""
    text: str = ""
    reasoning: str = ""
    tool_calls: list[ToolUse] = field(default_factory=list)
    finish_reason: str | None = None
    answered_by: str | None = None
    usage: Usage | None = None
    raw_usage: Any = None
    retry_after_s: float | None = None
    is_recognised: bool = True
    # The gateway fills in the rest. `receipts` and `cost` cover all the sends of the call.
    receipts: list[str] = field(default_factory=list)
    cost: int | None = None
    latency_s: float = 0.0
    sent: bytes = b""
    # For a reply from the journal, the agent's time that it took when it was bought.
    replayed_s: float | None = None
    # It came in a batch, so it has no latency.
    is_batched: bool = False

    @property
    def fault(self) -> Fault | None:
        return FAULTS.get(self.status) if self.is_recognised else "unknown"


def text_of(content: object) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, list):
        texts = (as_mapping(part).get("text") for part in content)
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def is_stream(content_type: str) -> bool:
    return content_type.startswith(EVENT_STREAM)


def events_in(body: bytes) -> Iterator[tuple[bytes, dict[str, Any]]]:
    """Each event's bytes, with its data. That is empty for a comment, or for what is not JSON."""
    for raw in filter(None, _EVENT_BREAK.split(body)):
        data = b"\n".join(line[5:] for line in raw.splitlines() if line.startswith(b"data:"))
        # Gemini breaks a stream off with a bare error object.
        yield raw, as_mapping(loads_or_none(data or raw))
