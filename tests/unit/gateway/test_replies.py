"""No reply, however odd, breaks the reader or passes for more than it is."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_workers.gateway.faults import retry_after
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS

SEEDED = settings(derandomize=True, deadline=None, max_examples=75, database=None)
CHAT = PROTOCOLS["chat"]
STREAM = {"content-type": "text/event-stream"}
JUNK = st.sampled_from([
    None, True, -1, 0, 7, 1e300, 10**30, float("nan"), "", "²⁰⁰", "\ud800", [], [[]], {}, {"a":
    1},
])  # fmt: skip


def mapping(**fields):
    """These fields, any of which may be missing or junk, as may the whole."""
    optional = {name: value | JUNK for name, value in fields.items()}
    return st.fixed_dictionaries({}, optional=optional) | JUNK


def items(item):
    return st.lists(item, max_size=2)


COUNT = st.integers(0, 1000)
CODE = st.sampled_from(["insufficient_quota", "content_filter", 429, "503", 200])
DETAIL = mapping(reason=JUNK, retryDelay=JUNK, violations=items(mapping(quotaId=JUNK)))
ERROR = mapping(
    code=CODE, type=CODE, message=JUNK, innererror=mapping(code=CODE), details=items(DETAIL)
)
KIND = st.sampled_from([
    "text", "tool_use", "message", "reasoning", "function_call", "error", "message_start",
    "message_delta", "content_block_start", "content_block_delta", "response.completed",
])  # fmt: skip
BLOCK = mapping(type=KIND, text=JUNK, thinking=JUNK, name=JUNK, input=JUNK, content=JUNK)
PART = mapping(text=JUNK, thought=JUNK, functionCall=mapping(name=JUNK, args=JUNK))
CANDIDATE = mapping(content=mapping(parts=items(PART)), finishReason=st.just("STOP"), index=JUNK)
CALL = mapping(index=COUNT, function=mapping(name=JUNK, arguments=JUNK))
MESSAGE = mapping(content=items(mapping(text=JUNK)), refusal=JUNK, tool_calls=items(CALL))
REASON = st.sampled_from(["stop", "length", "content_filter", "error"])
DOCUMENT = mapping(
    model=JUNK,
    error=st.none() | ERROR,
    choices=items(mapping(message=MESSAGE, delta=MESSAGE, finish_reason=REASON, index=JUNK)),
    output=items(BLOCK),
    type=KIND,
    content=items(BLOCK),
    content_block=BLOCK,
    message=mapping(usage=JUNK),
    delta=BLOCK,
    stop_reason=JUNK,
    candidates=items(CANDIDATE),
    promptFeedback=mapping(blockReason=JUNK),
    usageMetadata=mapping(promptTokenCount=COUNT, thoughtsTokenCount=COUNT, serviceTier=JUNK),
    data=JUNK,
    incomplete_details=mapping(reason=JUNK),
    usage=mapping(
        prompt_tokens=COUNT,
        completion_tokens=COUNT,
        total_tokens=COUNT,
        cost=JUNK,
        cost_in_usd_ticks=JUNK,
        input_tokens=COUNT,
        output_tokens=COUNT,
        iterations=items(mapping(model=JUNK, input_tokens=COUNT, cache_creation=JUNK)),
        prompt_tokens_details=mapping(cached_tokens=COUNT),
    ),
)


def stream(*chunks):
    return "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks).encode()


def check(reply, http_status):
    assert isinstance(reply.finish_reason, str | None)
    assert isinstance(reply.answered_by, str | None)
    assert (reply.status == "ok") == (reply.message == "")
    assert (reply.status == "ok") == (reply.fault is None)
    if reply.status == "ok":
        assert http_status == 200
        assert isinstance(reply.text, str)
        assert isinstance(reply.reasoning, str)
    if reply.usage:
        assert all(0 <= (amount or 0) < 10**10 for amount in reply.usage[:6])


@SEEDED
@given(st.sampled_from([200, 200, 302, 400, 429, 500]), DOCUMENT)
def test_any_document_is_read(http_status, document):
    for protocol in PROTOCOLS.values():
        check(protocol.read_reply(http_status, {}, json.dumps(document).encode()), http_status)


@SEEDED
@given(items(DOCUMENT), st.binary(max_size=20))
def test_any_stream_is_read(chunks, tail):
    for protocol in PROTOCOLS.values():
        check(protocol.read_reply(200, STREAM, stream(*chunks) + tail), 200)


@SEEDED
@given(st.lists(st.text(), min_size=1, max_size=5))
def test_a_stream_is_its_pieces_with_or_without_its_usage(pieces):
    chunks = [{"choices": [{"delta": {"content": piece}}]} for piece in pieces]
    usage = {"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 2}}
    done = b"data: [DONE]\n\n"
    reply = CHAT.read_reply(200, STREAM, stream(*chunks, usage) + done)
    assert (reply.text, reply.usage[:2]) == ("".join(pieces), (3, 2))
    assert CHAT.for_agent({}, reply) == stream(*chunks) + done
    assert CHAT.read_reply(200, STREAM, stream(*chunks)).status == "malformed"


@pytest.mark.parametrize(
    ("http_status", "error", "status"),
    [
        (429, {"type": "credit_balance_exhausted"}, "no_credit"),
        (429, {"code": "billing_not_active"}, "no_credit"),
        (400, {"code": "billing_hard_limit_reached"}, "no_credit"),
        (429, {"code": "rate_limit_exceeded", "message": "Check your billing quota."}, "throttled"),
        (429, {"message": "Request too large: Limit 250000, Requested 546."}, "throttled"),
        (200, {"code": 429}, "throttled"),
        (200, {"code": 402}, "no_credit"),
        (403, {"code": 403, "metadata": {"flagged_input": "..."}}, "filtered"),
        (400, {"innererror": {"code": "ResponsibleAIPolicyViolation"}}, "filtered"),
    ],
)
def test_an_error_is_classified_by_its_fields(http_status, error, status):
    body = json.dumps({"error": error}).encode()
    assert CHAT.read_reply(http_status, {}, body).status == status


def test_a_routers_fee_is_added_to_what_the_users_own_key_was_charged():
    usage = {"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}
    body = json.dumps({"usage": usage}).encode()
    assert CHAT.read_reply(200, {}, body).usage.reported_usd == 5.25


def test_deep_nesting_is_malformed():
    assert CHAT.read_reply(200, {}, b"[" * 100_000).status == "malformed"


@pytest.mark.parametrize("text", ["", "soon", "nan", "inf", "-1", "1e99", "Mon, 99 Foo 99999"])
def test_a_wait_that_is_junk_is_no_wait(text):
    assert retry_after({"retry-after": text}) is None


def test_a_wait_of_a_day_is_kept():
    assert retry_after({"retry-after": "86400"}) == 86400
