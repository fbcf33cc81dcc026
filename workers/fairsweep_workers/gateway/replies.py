"""Reading what a provider sent back: its usage, and what kind of success or failure it is."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from fairsweep_definitions.encoding import loads
from fairsweep_workers.gateway.calls import Path
from fairsweep_workers.gateway.streams import is_stream, whole_of_stream

Status = Literal[
    "ok", "throttled", "server_error", "network", "timeout", "malformed",
    "too_large", "rejected", "filtered", "no_credit", "bad_key", "bad_model",
]  # fmt: skip

WORTH_RETRYING: frozenset[Status] = frozenset({"server_error", "network", "timeout", "malformed"})
STOPS_THE_RUN: frozenset[Status] = frozenset({"no_credit", "bad_key", "bad_model"})

_NO_CREDIT = {"insufficient_quota", "credit_balance_exhausted", "billing_not_active"}
_SPEND_WORDS = ("spend", "usage", "billing", "budget", "credit")
_FILTERED = {"content_filter", "content_policy_violation", "responsibleaipolicyviolation"}
_NO_MODEL = {"model_not_found", "deploymentnotfound"}
_CONTENT = {"chat/completions": "choices", "responses": "output", "embeddings": "data"}
_MESSAGE_LENGTH = 500
_MOST_TOKENS = 10**10


class Usage(NamedTuple):
    input: int
    output: int
    cached: int
    reported_usd: float | None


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
    # The gateway fills in the rest, over all the sends of the call.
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
    def finish_reason(self) -> str | None:
        if self.status != "ok":
            return "content_filter" if self.status == "filtered" else None
        if "choices" in self.document:
            reason = self.choice.get("finish_reason")
        else:
            reason = _mapping(self.document.get("incomplete_details")).get("reason", "stop")
        return "length" if reason == "max_output_tokens" else reason and str(reason)


def text_of(content: object) -> str:
    """The text of a message's content, which may be a list of parts."""
    if isinstance(content, list):
        return "".join(text_of(_mapping(part).get("text")) for part in content)
    return content if isinstance(content, str) else ""


def read_reply(path: Path, http_status: int, headers: Mapping[str, str], body: bytes) -> Reply:
    content_type = headers.get("content-type", "application/json")
    try:
        document = whole_of_stream(body) if is_stream(content_type) else _mapping(loads(body))
    except (ValueError, RecursionError):
        document = {}
    reply = Reply("ok", "", True, http_status, content_type, body, document, _usage(document))
    if http_status >= 300 or document.get("error"):
        reply.status, reply.message = _classify(http_status, document.get("error"), body)
        reply.maybe_billed = is_stream(content_type) and http_status < 300
        reply.retry_after_s = retry_after(headers)
    elif not _has_content(path, document):
        reply.status = "malformed"
        reply.message = f"the reply holds no {_CONTENT[path]}: {_excerpt(body)}"
    return reply


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _excerpt(body: bytes) -> str:
    return body[:_MESSAGE_LENGTH].decode(errors="replace").strip()


def _has_content(path: Path, document: dict[str, Any]) -> bool:
    content = document.get(_CONTENT[path])
    if not isinstance(content, list):
        return False
    if path != "chat/completions":
        document.pop("choices", None)
        return True
    choice = _mapping(content[0]) if content else {}
    if choice.get("finish_reason") == "content_filter":
        choice["message"] = _mapping(choice.get("message"))
    failed = choice.get("error") or choice.get("finish_reason") == "error"
    return isinstance(choice.get("message"), dict) and not failed


def _number(value: object) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return value if is_number and 0 <= value < _MOST_TOKENS else None  # type: ignore[operator, return-value]


def _usage(document: dict[str, Any]) -> Usage | None:
    usage = _mapping(document.get("usage"))
    tokens_in = _number(usage.get("prompt_tokens", usage.get("input_tokens")))
    tokens_out = _number(usage.get("completion_tokens", usage.get("output_tokens")))
    if tokens_out is None and "data" in document:
        tokens_out = 0
    if tokens_in is None or tokens_out is None:
        return None
    details = _mapping(usage.get("prompt_tokens_details") or usage.get("input_tokens_details"))
    cached = _number(details.get("cached_tokens")) or 0
    return Usage(int(tokens_in), int(tokens_out), int(cached), _number(usage.get("cost")))


def _classify(http_status: int, error: object, body: bytes) -> tuple[Status, str]:
    """Only structured fields decide: throttling and an empty account use much the same words."""
    fields = _mapping(error)
    inner = _mapping(fields.get("innererror"))
    codes = {
        str(code).lower() for code in (fields.get("type"), fields.get("code"), inner.get("code"))
    }
    said = str(fields.get("message") or error or _excerpt(body))[:_MESSAGE_LENGTH]
    if fields.get("param"):
        said += f" (parameter {fields['param']})"
    if http_status < 300:
        # Routers put the upstream status in the body of a 200.
        http_status = next(
            (int(code) for code in codes if code.isdecimal() and len(code) == 3), 502
        )
        http_status = 429 if "rate_limit_exceeded" in codes else http_status
    return _status(http_status, codes, fields), f"HTTP {http_status}: {said}"


def _status(http_status: int, codes: set[str], fields: dict[str, Any]) -> Status:
    over_spend = any(
        code.endswith(("_limit_exceeded", "_limit_reached")) and word in code
        for code in codes
        for word in _SPEND_WORDS
    )
    if http_status == 402 or codes & _NO_CREDIT or over_spend:
        return "no_credit"
    if codes & _FILTERED or "flagged_input" in _mapping(fields.get("metadata")):
        return "filtered"
    if codes & _NO_MODEL:
        return "bad_model"
    if http_status in (401, 403):
        return "bad_key"
    if http_status == 429:
        return "throttled"
    return "server_error" if http_status >= 500 or http_status in (408, 409) else "rejected"


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The wait that the provider asks for, in seconds, or None if it is absent or junk."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        text = headers.get(name, "")
        try:
            seconds = float(text) * scale
        except ValueError:
            try:
                seconds = parsedate_to_datetime(text).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    return None
