"""Telling providers' errors apart, and reading how long they ask us to wait.

Routers and compatible endpoints pass one provider's errors on in another's protocol, so a single
table serves them all. A status alone misleads: an empty account can be a 400, a 403 or a 429.
"""

import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any, Literal, NamedTuple

from fairsweep_workers.gateway.usage import as_mapping, mappings_in

Status = Literal[
    "ok", "throttled", "overloaded", "server_error", "network", "timeout", "malformed",
    "too_large", "over_limit", "rejected", "filtered", "bad_generation", "forbidden",
    "wrong_address", "no_credit", "bad_key", "bad_model", "bad_setup",
]  # fmt: skip

# Whose trouble it is. `case` ends one case unmeasured. `unknown` may be one request's or the whole
# set-up's, which only the model's other replies can show.
Fault = Literal["account", "throttle", "outage", "case", "agent", "unknown"]

STOPS_THE_RUN: frozenset[Status] = frozenset({"no_credit", "bad_key", "bad_model", "bad_setup"})
WORTH_RETRYING: frozenset[Status] = frozenset(
    {"overloaded", "server_error", "network", "timeout", "malformed"}
)
FAULTS: dict[Status, Fault] = {
    **dict.fromkeys(STOPS_THE_RUN, "account"),
    **dict.fromkeys(WORTH_RETRYING, "outage"),
    "throttled": "throttle",
    "too_large": "case",
    "over_limit": "case",
    "rejected": "agent",
    "filtered": "agent",
    "bad_generation": "agent",
    "forbidden": "unknown",
    "wrong_address": "unknown",
}


class Diagnosis(NamedTuple):
    """What an error means. One that is not recognised is known by its HTTP status alone."""

    status: Status
    message: str
    is_recognised: bool = True


def _patterns(**by_status: str) -> list[tuple[Any, re.Pattern[str]]]:
    return [(status, re.compile(text, re.IGNORECASE)) for status, text in by_status.items()]


_BY_CODE = _patterns(
    no_credit=r"insufficient_quota|credit_balance_exhausted|billing_(not_active|error|disabled)"
    r"|.*(spend|usage|billing|budget|credit).*_limit_(exceeded|reached)",
    filtered=r"content_filter|\w+_policy(_violation)?|responsibleaipolicyviolation",
    bad_model=r"model_not_found|deploymentnotfound|model_decommissioned|invalid_model",
    bad_key=r"api_key_\w+|invalid_api_key|authentication_error|permission_error|unauthenticated"
    r"|account_deactivated|consumer_suspended|service_disabled",
    bad_setup=r"unsupported_country_region_territory|operationnotsupported"
    r"|data_residency_mismatch",
    bad_generation=r"tool_use_failed|json_validate_failed|output_parse_failed",
    overloaded=r"overloaded_error|server_is_overloaded|capacity_exceeded",
    rejected=r"context_length_exceeded|string_above_max_length|request_too_large"
    r"|invalid_(base64_)?image\w*|image_(file_)?(too_large|too_small|parse_error|not_found)"
    r"|unsupported_image_media_type|empty_image_file",
)
# Whole phrases only: throttling and an empty account use much the same words.
_BY_PHRASE = _patterns(
    no_credit=r"credit balance is too low|reached your specified (workspace )?API usage limits"
    r"|used all available credits|doesn't have any credits|credits are depleted"
    r"|exceeded its monthly spending cap|free-models-per-day",
    bad_key=r"incorrect API key|API key (not valid|expired|was reported as leaked)"
    r"|organization has been disabled",
    bad_model=r"not a valid model ID|try pulling it|^model: \S+$|model not (found|exist)"
    r"|\bmodel \S+ (does not exist|is no longer available)|models/\S+ is not found",
    bad_setup=r"tools with reasoning_effort are not supported|only supported in v1/responses"
    r"|not a chat model|location is not supported|organization must be verified",
    filtered=r"content violates usage guidelines|blocked by content filtering"
    r"|flagged as potentially violating|content exists risk",
    rejected=r"context (length|window|size)|prompt is too long|maximum prompt length"
    r"|exceeds the maximum number of tokens|token limit reached|reduce the length of the messages",
)
# An error inside a 200 has no status of its own, unless it names one.
_STATUS_OF_CODE = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "invalid_request_error": 400,
    "invalid_prompt": 400,
}
_HTTP_STATUS = re.compile(r"[45][0-9]{2}")
_TOKEN_LIMIT = re.compile(r"Request too large.*Limit ([0-9]{1,12}), Requested ([0-9]{1,12})")
_USE_RESPONSES = " For a model arm or a judge, give the model `api: responses`."
_MESSAGE_LENGTH = 500
_YEAR_S = 365 * 24 * 3600


def excerpt(body: bytes) -> str:
    return body[:_MESSAGE_LENGTH].decode(errors="replace").strip()


def classify(http_status: int, document: dict[str, Any], body: bytes) -> Diagnosis:
    """The meaning of an error reply. `document` is the body as JSON, or empty."""
    fields = _error_fields(document)
    codes = _codes(fields)
    said = str(fields.get("message") or document.get("error") or excerpt(body))[:_MESSAGE_LENGTH]
    message = f"HTTP {http_status}: {said}"
    for name in ("code", "param"):
        if (value := str(fields.get(name) or "")[:100]) not in message:
            message += f" ({name}: {value})"
    if http_status < 300:
        named = (int(code) for code in codes if _HTTP_STATUS.fullmatch(code))
        implied = (_STATUS_OF_CODE[code] for code in codes if code in _STATUS_OF_CODE)
        http_status = max((*named, *implied), default=502)
    if status := _recognise(http_status, fields, codes, said):
        needs_responses = status == "bad_setup" and "v1/responses" in said
        return Diagnosis(status, message + _USE_RESPONSES * needs_responses)
    status = _by_http_status(http_status)
    return Diagnosis(status, message, is_recognised=status != "rejected")


def _error_fields(document: dict[str, Any]) -> dict[str, Any]:
    """`error` may be an object or a text, or its fields may lie at the top."""
    error = document.get("error")
    if isinstance(error, dict):
        return error
    return {**document, "message": error or document.get("detail") or document.get("message")}


def _details(fields: dict[str, Any]) -> list[dict[str, Any]]:
    details = fields.get("details")
    return [details] if isinstance(details, dict) else mappings_in(details)


def _codes(fields: dict[str, Any]) -> set[str]:
    named = [fields.get(name) for name in ("type", "code", "status")]
    named.append(as_mapping(fields.get("innererror")).get("code"))
    named += [detail.get("reason") or detail.get("error_code") for detail in _details(fields)]
    return {str(code)[:100].lower() for code in named if code}


def _recognise(
    http_status: int, fields: dict[str, Any], codes: set[str], said: str
) -> Status | None:
    if "flagged_input" in as_mapping(fields.get("metadata")):
        return "filtered"
    found: list[Status] = [kind for kind, code in _BY_CODE if any(map(code.fullmatch, codes))]
    if http_status < 500:
        found += [kind for kind, phrase in _BY_PHRASE if phrase.search(said)]
    if http_status == 429:
        # Only an empty account, or a request above a whole minute's tokens, is not worth the wait.
        if "no_credit" in found or _is_quota_spent(fields):
            return "no_credit"
        sizes = _TOKEN_LIMIT.search(said)
        return "over_limit" if sizes and int(sizes[2]) > int(sizes[1]) else None
    if http_status == 413 and "rate_limit_exceeded" in codes:
        return "over_limit"
    # A refusal of one prompt, or an empty account, may come under the code for any refusal.
    return min(found, key=lambda status: status not in ("filtered", "no_credit"), default=None)


def _quotas(fields: dict[str, Any]) -> list[dict[str, Any]]:
    return [quota for detail in _details(fields) for quota in mappings_in(detail.get("violations"))]


def _is_quota_spent(fields: dict[str, Any]) -> bool:
    return any(
        "PerDay" in str(quota.get("quotaId")) or str(quota.get("quotaValue")) == "0"
        for quota in _quotas(fields)
    )


def _by_http_status(http_status: int) -> Status:
    exact: dict[int, Status] = {
        401: "bad_key",
        402: "no_credit",
        403: "forbidden",
        429: "throttled",
        498: "overloaded",
        529: "overloaded",
    }
    if http_status in exact:
        return exact[http_status]
    if http_status < 400 or http_status in (404, 405, 407):
        return "wrong_address"
    return "server_error" if http_status >= 500 or http_status in (408, 409, 499) else "rejected"


def retry_delay(document: dict[str, Any]) -> float | None:
    """The wait that Google asks for in an error's body, in seconds."""
    for detail in _details(_error_fields(document)):
        if delay := detail.get("retryDelay"):
            return retry_after({"retry-after": str(delay).removesuffix("s")})
    return None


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
