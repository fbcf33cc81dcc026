"""Requests, streams and reservations on each protocol."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_definitions.schema.models import Model
from fairsweep_workers.gateway.calls import Call, ModelQuirks, Route
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.providers import settle_model
from tests.support.provider import Said, chat, gemini, messages, responses
from tests.support.provider.common import Used, named_events

STAND_INS = {"chat": chat, "responses": responses, "messages": messages, "gemini": gemini}
SETTINGS = {
    "chat": {},
    "responses": {"api": "responses"},
    "messages": {"provider": "anthropic"},
    "gemini": {"provider": "gemini"},
}
STREAM = {"content-type": "text/event-stream"}
ASKING = {"messages": [], "stream_options": {"include_usage": True}}
QUESTION = {"messages": [{"role": "user", "content": "Hello?"}]}
TEXT = st.text(max_size=20).map(str.strip)
CALLS = st.lists(st.tuples(st.sampled_from("ab"), st.dictionaries(TEXT, TEXT)), max_size=2)


def payload(protocol, request, *, own=False, name="m"):
    usual = {"model": name, "base_url": "http://127.0.0.1", "max_output_tokens": 10}
    model = settle_model("m", Model(**usual, price={"input": 1, "output": 1}, **SETTINGS[protocol]))
    spoken = PROTOCOLS[protocol]
    route = Route(spoken, spoken.endings[0], {}, json.dumps(request).encode()) if own else None
    return Call("m", model, "agent", request, route).payload(ModelQuirks.of(model))


@pytest.mark.parametrize("protocol", STAND_INS)
@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(said=st.builds(Said, TEXT, TEXT, CALLS))
def test_a_stream_reads_as_the_whole_reply_does(protocol, said):
    used, stand_in = Used("m", 100, 20, reasoning=5, cached=30), STAND_INS[protocol]
    whole = json.dumps(stand_in.whole(ASKING, said, used))
    for headers, body in (({}, whole), (STREAM, stand_in.stream(ASKING, said, used))):
        reply = PROTOCOLS[protocol].read_reply(200, headers, body.encode())
        calls = [(n, json.loads(a) if isinstance(a, str) else a) for n, a in reply.tool_calls]
        assert (reply.text, reply.reasoning, calls) == (said.text, said.thinking, said.calls)
        assert (reply.usage[:3], reply.answered_by) == ((100, 25, 30), "m")
        assert reply.finish_reason == ("tool_calls" if calls else "stop")


@pytest.mark.parametrize("protocol", STAND_INS)
def test_a_stream_that_breaks_off_is_no_answer_and_its_cost_is_unknown(protocol):
    body = STAND_INS[protocol].stream(ASKING, Said("A long answer."), Used("m", 100, 20))
    broken = body[: body.index("nswer.")].encode()
    reply = PROTOCOLS[protocol].read_reply(200, STREAM, broken)
    assert (reply.status, reply.usage, reply.maybe_billed) == ("malformed", None, True)


def test_an_error_can_follow_a_200():
    opening = {"type": "message_start", "message": {"usage": {"input_tokens": 9}}}
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    reply = PROTOCOLS["messages"].read_reply(200, STREAM, named_events(opening, failure).encode())
    assert (reply.status, reply.maybe_billed) == ("overloaded", True)


@pytest.mark.parametrize(
    ("protocol", "spelled"),
    [
        ("chat", '"image_url":{"url":"data:image/png;base64,AAAA'),
        ("responses", '"type":"input_image","image_url":"data:image/png;base64,AAAA'),
        ("messages", '"source":{"type":"base64","media_type":"image/png","data":"AAAA'),
        ("gemini", '"inlineData":{"mimeType":"image/png","data":"AAAA'),
    ],
)
def test_a_picture_is_reserved_by_its_tokens_and_not_by_its_bytes(protocol, spelled):
    def with_pictures(count, size):
        image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * size}}
        content = [{"type": "text", "text": "What is it?"}, *[image] * count]
        return payload(protocol, {"messages": [{"role": "user", "content": content}]})

    small, large, two = with_pictures(1, 8), with_pictures(1, 400_000), with_pictures(2, 8)
    assert spelled.encode() in small.body
    assert 4_784 < small.most_input == large.most_input < 20_000
    assert two.most_input > 2 * 4_784
    assert large.likely_input < 2_000


@pytest.mark.parametrize(
    ("protocol", "name", "sent", "billed"),
    [
        ("messages", "m", {"tools": [{"name": "weather", "input_schema": {}}]}, 655),
        ("chat", "anthropic/claude", {"tools": [{"type": "function"}]}, 655),
        ("responses", "m", {"input": "Hi", "reasoning": {"mode": "pro"}}, 1_549),
        ("chat", "grok-4", QUESTION, 687),
        ("chat", "groq/compound", QUESTION, 115_886),
        ("gemini", "m", {"cachedContent": "cachedContents/a"}, 1_000_000),
        ("messages", "m", {"messages": [{"content": [{"type": "document"}]}]}, 1_000_000),
    ],
)
def test_input_that_a_provider_is_known_to_add_is_reserved(protocol, name, sent, billed):
    assert payload(protocol, sent, own=True, name=name).most_input >= billed
    assert payload(protocol, QUESTION).most_input < 200


def test_an_agents_request_that_needs_no_change_is_sent_byte_for_byte():
    request = {"max_tokens": 5, "model": "m", **QUESTION}
    assert payload("messages", request, own=True).body == json.dumps(request).encode()


def test_a_tools_result_is_tied_to_its_call_on_each_protocol():
    call = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a":1}'}}
    said = [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": "2"},
        {"role": "user", "content": "And?"},
    ]
    sent = {name: json.loads(payload(name, {"messages": said}).body) for name in STAND_INS}
    assert sent["responses"]["input"][:2] == [
        {"type": "function_call", "call_id": "c1", "name": "add", "arguments": '{"a":1}'},
        {"type": "function_call_output", "call_id": "c1", "output": "2"},
    ]
    assert [turn["content"] for turn in sent["messages"]["messages"]] == [
        [{"type": "tool_use", "id": "c1", "name": "add", "input": {"a": 1}}],
        [
            {"type": "tool_result", "tool_use_id": "c1", "content": "2"},
            {"type": "text", "text": "And?"},
        ],
    ]
    assert [turn["parts"] for turn in sent["gemini"]["contents"]] == [
        [{"functionCall": {"name": "add", "args": {"a": 1}}}],
        [{"functionResponse": {"name": "add", "response": {"output": "2"}}}, {"text": "And?"}],
    ]


@pytest.mark.parametrize(
    ("protocol", "tool", "hosted"),
    [
        ("messages", {"name": "mine"}, None),
        ("messages", {"type": "bash_20250124"}, None),
        ("messages", {"type": "web_search_20250305"}, "web_search_20250305"),
        ("gemini", {"function_declarations": []}, None),
        ("gemini", {"google_search": {}}, "googleSearch"),
    ],
)
def test_a_tool_that_the_provider_runs_is_known(protocol, tool, hosted):
    assert PROTOCOLS[protocol].hosted_tool({"tools": [tool]}) == hosted
