"""Features of the providers' requests and replies, in the shapes that their SDKs declare."""

import json

import pytest

from fairsweep_definitions.schema.models import Model
from fairsweep_workers.gateway.calls import Call, ModelQuirks, Route
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS, protocol_at
from fairsweep_workers.gateway.providers import settle_model

USAGE = {"input_tokens": 1000, "output_tokens": 100}
CLAUDE = {"max_tokens": 100, "messages": [{"role": "user", "content": "Hello"}]}


def payload(path, request):
    protocol, ending = protocol_at(path)
    settings = Model(model="m", provider=protocol.family, context_window=200_000)
    model = settle_model("m", settings)
    route = Route(protocol, ending, {}, json.dumps(request).encode())
    return Call("m", model, "agent", request, route).payload(ModelQuirks.of(model))


def read(protocol, **document):
    return PROTOCOLS[protocol].read_reply(200, {}, json.dumps({"usage": USAGE} | document).encode())


@pytest.mark.parametrize(
    ("edit", "most_output"),
    [
        ("clear_thinking_20251015", 100),
        ("clear_tool_uses_20250919", 100),
        ("compact_20260112", 200),
    ],
)
def test_only_an_edit_that_compacts_reserves_a_second_pass(edit, most_output):
    sent = payload("/v1/messages", CLAUDE | {"context_management": {"edits": [{"type": edit}]}})
    assert sent.most_output == most_output
    assert (sent.most_input > 1.5 * len(sent.body)) == (most_output == 200)


@pytest.mark.parametrize("is_in_input", [False, True])
@pytest.mark.parametrize(
    ("tool", "is_hosted"),
    [
        ({"type": "shell"}, False),
        ({"type": "shell", "environment": {"type": "local"}}, False),
        ({"type": "shell", "environment": {"type": "container_auto"}}, True),
        ({"type": "tool_search", "execution": "client"}, False),
        ({"type": "tool_search"}, True),
        ({"type": "custom", "name": "exec"}, False),
        ({"type": "web_search"}, True),
    ],
)
def test_a_tool_is_hosted_if_the_provider_runs_it_wherever_it_is_offered(
    tool, is_hosted, is_in_input
):
    offer = {"tools": [tool]}
    request = {"input": [{"type": "additional_tools", **offer}]} if is_in_input else offer
    assert PROTOCOLS["responses"].hosted_tool(request) == (tool["type"] if is_hosted else None)


def test_a_call_of_the_shell_is_a_tool_call():
    reply = read("responses", output=[{"type": "shell_call", "action": {"commands": ["ls"]}}])
    assert reply.tool_calls == [("shell", {"commands": ["ls"]})]


def test_the_old_function_call_is_a_tool_call_whole_or_streamed():
    call = {"name": "rm", "arguments": "{}"}
    whole = read("chat", choices=[{"message": {"function_call": call}}])
    pieces = [{"delta": {"function_call": {key: value}}} for key, value in call.items()]
    pieces.append({"delta": {}, "finish_reason": "function_call"})
    body = "".join(f"data: {json.dumps({'choices': [piece]})}\n\n" for piece in pieces).encode()
    streamed = PROTOCOLS["chat"].read_reply(200, {"content-type": "text/event-stream"}, body)
    assert whole.tool_calls == streamed.tool_calls == [("rm", "{}")]
    assert streamed.finish_reason == "tool_calls"


@pytest.mark.parametrize(
    ("code", "status"),
    [
        ("bio_policy", "filtered"),
        ("misalignment_policy_violation", "filtered"),
        ("image_content_policy_violation", "filtered"),
        ("invalid_base64_image", "rejected"),
        ("image_too_large", "rejected"),
        ("data_residency_mismatch", "bad_setup"),
        ("server_error", "server_error"),
    ],
)
def test_a_failed_response_is_known_by_its_code(code, status):
    reply = read("responses", status="failed", output=[], error={"code": code, "message": "No."})
    assert reply.status == status


def test_a_compaction_is_billed_and_gets_no_cap_and_repeats_no_call():
    sent = payload("/v1/responses/compact", {"model": "m", "input": "Hello"})
    assert (sent.path, json.loads(sent.body).keys()) == ("responses/compact", {"model", "input"})
    assert sent.most_output == 128_000
    reply = read("responses_compact", output=[{"type": "function_call", "name": "rm"}])
    assert (reply.status, reply.usage[:2], reply.tool_calls) == ("ok", (1000, 100), [])


def test_a_reply_that_the_provider_paused_is_unfinished():
    late = {"reason": "reasoning_deadline_exceeded"}
    replies = [
        read("messages", content=[], stop_reason="pause_turn"),
        read("gemini", candidates=[{"finishReason": "CONTINUATION"}]),
        read("responses", output=[], status="incomplete", incomplete_details=late),
    ]
    assert [reply.finish_reason for reply in replies] == ["unfinished"] * 3


@pytest.mark.parametrize(("kind", "fills_window"), [("continue", True), ("create", False)])
def test_a_thread_that_continues_may_fill_the_window(kind, fills_window):
    sent = payload("/v1/messages", CLAUDE | {"thread": {"type": kind}})
    assert sent.most_input == (200_000 if fills_window else len(sent.body))


def test_the_twelve_hour_cache_reserves_its_input_twice():
    sent = payload("/v1/responses", {"input": "Hello", "prompt_cache_options": {"ttl": "12h"}})
    assert sent.most_input == 2 * len(sent.body)


def test_counting_a_responses_input_is_free():
    sent = payload("/v1/responses/input_tokens", {"model": "m", "input": "Hello"})
    assert (sent.path, sent.most_input, sent.most_output) == ("responses/input_tokens", 0, 0)
    assert read("responses_count", input_tokens=7).usage.reported_usd == 0
