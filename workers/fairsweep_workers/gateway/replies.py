"""Reading what a provider sent back: its usage first, and then whether it holds a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from fairsweep_definitions.encoding import loads
from fairsweep_workers.gateway.calls import Path
from fairsweep_workers.gateway.faults import Status, classify, excerpt, retry_after
from fairsweep_workers.gateway.streams import is_stream, whole_of_stream
from fairsweep_workers.gateway.usage import Usage, as_mapping, read_usage

_CONTENT = {"chat/completions": "choices", "responses": "output", "embeddings": "data"}
_NAME_LENGTH = 200


@dataclass(slots=True)
class Reply:
    """`maybe_billed` says that the provider may charge for it although no usage came."""

    status: Status
    message: str = ""
    maybe_billed: bool = False
    http_status: int | None = None
    content_type: str = "application/json"
    body: bytes = b""
    document: dict[str, Any] = field(default_factory=dict)
    usage: Usage | None = None
    retry_after_s: float | None = None
    # The gateway fills in the rest. `receipts` and `cost` cover all the sends of the call.
    receipts: list[str] = field(default_factory=list)
    cost: int | None = None
    latency_s: float = 0.0

    @property
    def choice(self) -> dict[str, Any]:
        """The first choice of a good chat completion."""
        choice: dict[str, Any] = self.document["choices"][0]
        return choice

    @property
    def text(self) -> str:
        message = self.choice["message"]
        return text_of(message.get("content")) or text_of(message.get("refusal"))

    @property
    def answered_by(self) -> str | None:
        name = self.document.get("model")
        return name[:_NAME_LENGTH] if isinstance(name, str) else None

    @property
    def finish_reason(self) -> str | None:
        if self.status != "ok":
            return "content_filter" if self.status == "filtered" else None
        if "choices" in self.document:
            reason = self.choice.get("finish_reason")
        else:
            reason = as_mapping(self.document.get("incomplete_details")).get("reason", "stop")
        if not isinstance(reason, str):
            return None
        return "length" if reason in ("max_output_tokens", "max_tokens") else reason


def text_of(content: object) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, list):
        texts = (as_mapping(part).get("text") for part in content)
        return "".join(text for text in texts if isinstance(text, str))
    return content if isinstance(content, str) else ""


def read_reply(path: Path, http_status: int, headers: Mapping[str, str], body: bytes) -> Reply:
    content_type = headers.get("content-type", "application/json")
    try:
        document = whole_of_stream(body) if is_stream(content_type) else as_mapping(loads(body))
    except (ValueError, RecursionError):
        document = {}
    usage = read_usage(document.get("usage"), has_output=path != "embeddings")
    reply = Reply("ok", "", True, http_status, content_type, body, document, usage)
    if http_status >= 300 or document.get("error"):
        reply.status, reply.message = classify(http_status, document.get("error"), body)
        # A stream that fails part of the way has already produced tokens.
        reply.maybe_billed = is_stream(content_type) and http_status < 300
        reply.retry_after_s = retry_after(headers)
    elif not _has_content(path, document):
        reply.status = "malformed"
        reply.message = f"the reply holds no usable {_CONTENT[path]}: {excerpt(body)}"
    return reply


def _has_content(path: Path, document: dict[str, Any]) -> bool:
    content = document.get(_CONTENT[path])
    if not isinstance(content, list):
        return False
    if path != "chat/completions":
        document.pop("choices", None)
        return True
    choice = as_mapping(content[0]) if content else {}
    if choice.get("finish_reason") == "content_filter":
        choice["message"] = as_mapping(choice.get("message"))
    failed = choice.get("error") or choice.get("finish_reason") == "error"
    return isinstance(choice.get("message"), dict) and not failed
