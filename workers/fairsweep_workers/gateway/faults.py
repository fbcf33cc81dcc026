"""Telling a provider's errors apart, and reading how long it asks us to wait."""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Literal

from fairsweep_workers.gateway.usage import as_mapping

Status = Literal[
    "ok", "throttled", "server_error", "network", "timeout", "malformed", "too_large",
    "rejected", "filtered", "wrong_address", "no_credit", "bad_key", "bad_model",
]  # fmt: skip

WORTH_RETRYING: frozenset[Status] = frozenset({"server_error", "network", "timeout", "malformed"})
STOPS_THE_RUN: frozenset[Status] = frozenset({"no_credit", "bad_key", "bad_model"})

_NO_CREDIT = {"insufficient_quota", "credit_balance_exhausted", "billing_not_active"}
_SPEND_LIMIT = re.compile(r"(spend|usage|billing|budget|credit).*_limit_(exceeded|reached)$")
_FILTERED = {"content_filter", "content_policy_violation", "responsibleaipolicyviolation"}
_NO_MODEL = {"model_not_found", "deploymentnotfound"}
_HTTP_STATUS = re.compile(r"[45][0-9]{2}")
_TOKEN_LIMIT = re.compile(r"Request too large.*Limit ([0-9]{1,12}), Requested ([0-9]{1,12})")
_MESSAGE_LENGTH = 500
_YEAR_S = 365 * 24 * 3600


def excerpt(body: bytes) -> str:
    return body[:_MESSAGE_LENGTH].decode(errors="replace").strip()


def classify(http_status: int, error: object, body: bytes) -> tuple[Status, str]:
    """The kind of an error reply, and a message for the user."""
    fields = as_mapping(error)
    named = (
        fields.get("type"),
        fields.get("code"),
        as_mapping(fields.get("innererror")).get("code"),
    )
    codes = {str(code)[:100].lower() for code in named if code}
    said = str(fields.get("message") or error or excerpt(body))[:_MESSAGE_LENGTH]
    for name in ("code", "param"):
        if (value := str(fields.get(name) or "")[:100]) not in said:
            said += f" ({name}: {value})"
    message = f"HTTP {http_status}: {said}"
    if http_status < 300:
        # Routers put the upstream status in the body of a 200.
        otherwise = 429 if "rate_limit_exceeded" in codes else 502
        http_status = max(map(int, filter(_HTTP_STATUS.fullmatch, codes)), default=otherwise)
    if "flagged_input" in as_mapping(fields.get("metadata")):
        return "filtered", message
    return _by_code(codes) or _by_http_status(http_status, said), message


def _by_code(codes: set[str]) -> Status | None:
    """The message cannot decide: throttling and an empty account use much the same words."""
    if codes & _NO_CREDIT or any(map(_SPEND_LIMIT.search, codes)):
        return "no_credit"
    if codes & _FILTERED:
        return "filtered"
    return "bad_model" if codes & _NO_MODEL else None


def _by_http_status(http_status: int, said: str) -> Status:
    if http_status == 402:
        return "no_credit"
    if http_status in (401, 403):
        return "bad_key"
    if http_status == 429:
        # A request above a whole minute's tokens can never pass, and would block its model.
        sizes = _TOKEN_LIMIT.search(said)
        return "rejected" if sizes and int(sizes[2]) > int(sizes[1]) else "throttled"
    if http_status < 400 or http_status in (404, 405, 407):
        return "wrong_address"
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
        if 0 <= seconds < _YEAR_S:
            return seconds
    return None
