"""What each provider's errors mean. The replies are in the providers' shapes."""

import json

import pytest

from fairsweep_workers.gateway.protocols.registry import PROTOCOLS


def read(http_status, document, protocol="chat"):
    return PROTOCOLS[protocol].read_reply(http_status, {}, json.dumps(document).encode())


def anthropic(kind, message, **fields):
    return {"type": "error", "error": {"type": kind, "message": message, **fields}}


def google(status, message, *details):
    return {"error": {"status": status, "message": message, "details": details}}


def quota(name, value="100"):
    violation = {"violations": [{"quotaId": name, "quotaValue": value}]}
    return google("RESOURCE_EXHAUSTED", "Check your plan and billing details.", violation)


def plain(message, **fields):
    return {"error": {"message": message, **fields}}


INVALID = "invalid_request_error"
SPEND_CAP = {"error_code": "enforced_spend_limit_reached"}
ERRORS = {
    ("no_credit", "account"): [
        (400, anthropic(INVALID, "Your credit balance is too low to go on.")),
        (400, anthropic(INVALID, "You have reached your specified workspace API usage limits.")),
        (429, anthropic("rate_limit_error", "Over.", details=SPEND_CAP)),
        (403, {"code": "Denied", "error": "Your team has either used all available credits or"}),
        (429, {"code": "Exhausted", "error": "Your team has either used all available credits"}),
        (429, quota("GenerateRequestsPerDayPerProjectPerModel-FreeTier")),
        (429, [quota("GenerateRequestsPerDayPerProjectPerModel")]),
        (429, quota("GenerateRequestsPerMinutePerProjectPerModel-FreeTier", "0")),
    ],
    ("bad_key", "account"): [
        (400, google("INVALID_ARGUMENT", "No.", {"reason": "API_KEY_INVALID"})),
        (400, {"code": "Invalid argument", "error": "Incorrect API key provided: ab***cd."}),
        (401, {"detail": "Unauthorized"}),
        (403, anthropic("permission_error", "This key may not use it.")),
    ],
    ("bad_model", "account"): [
        (404, anthropic("not_found_error", "model: claude-gone")),
        (404, google("NOT_FOUND", "models/gemini-gone is not found for API version v1beta.")),
        (400, plain("maker/gone is not a valid model ID", code=400)),
        (404, plain('model "gone" not found, try pulling it first')),
        (400, {"object": "error", "message": "Invalid model: gone", "type": "invalid_model"}),
    ],
    ("bad_setup", "account"): [
        (400, plain("Function tools with reasoning_effort are not supported for it.")),
        (400, google("FAILED_PRECONDITION", "User location is not supported for the API use.")),
    ],
    ("throttled", "throttle"): [
        (429, quota("GenerateContentInputTokensPerModelPerMinute")),
        (429, anthropic("rate_limit_error", "Reduce the prompt's length, or try again later.")),
    ],
    ("overloaded", "outage"): [
        (529, anthropic("overloaded_error", "Overloaded")),
        (498, plain("No capacity.")),
        (200, {"choices": [{"message": {}, "finish_reason": "insufficient_system_resource"}]}),
    ],
    ("over_limit", "case"): [
        (429, plain("Request too large for it: Limit 30000, Requested 36278.")),
        (413, plain("Request too large for it", code="rate_limit_exceeded")),
    ],
    ("filtered", "agent"): [
        (403, {"error": "Content violates usage guidelines."}),
        (403, plain("Content violates usage guidelines.", type="permission_error")),
        (400, anthropic(INVALID, "Output blocked by content filtering policy")),
    ],
    ("rejected", "agent"): [
        (400, anthropic(INVALID, "prompt is too long: 250000 tokens > 200000 maximum")),
        (200, plain("Token limit reached", code=400)),
    ],
    ("rejected", "unknown"): [(400, plain("Something new.")), (422, {"detail": [{"loc": []}]})],
    ("forbidden", "unknown"): [(403, "<h1>Blocked</h1>")],
    ("wrong_address", "unknown"): [(404, anthropic("not_found_error", "File not found: f1"))],
}


@pytest.mark.parametrize(
    ("http_status", "document", "meaning"),
    [(*reply, meaning) for meaning, replies in ERRORS.items() for reply in replies],
)
def test_an_error_means_the_same_in_any_protocol(http_status, document, meaning):
    for protocol in ["chat"] if http_status == 200 else PROTOCOLS:
        reply = read(http_status, document, protocol)
        assert (reply.status, reply.fault) == meaning, protocol


def test_googles_wait_is_in_the_body():
    document = google("RESOURCE_EXHAUSTED", "Slow down.", {"retryDelay": "48s"})
    assert read(429, document, "gemini").retry_after_s == 48


@pytest.mark.parametrize(
    ("document", "status", "finish_reason"),
    [
        ({"promptFeedback": {"blockReason": "OTHER"}}, "ok", "content_filter"),
        ({"candidates": [{"finishReason": "RECITATION"}]}, "ok", "content_filter"),
        ({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}, "ok", "bad_generation"),
        ({"candidates": [{"finishReason": "OTHER"}]}, "server_error", None),
        ({"candidates": []}, "malformed", None),
    ],
)
def test_gemini_can_fail_inside_a_200(document, status, finish_reason):
    reply = read(200, document, "gemini")
    assert (reply.status, reply.finish_reason) == (status, finish_reason)
