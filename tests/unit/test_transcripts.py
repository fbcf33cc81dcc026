"""Transcripts, built with each library's own classes, all come in as the same answer."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep.ledger import older
from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.transcripts import unread_in
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from tests.support.checking import FLOOR, result

ASKED, THOUGHT, SAID = "Tidy up.", "It is old.", "All tidy."
ARGUMENTS = {"table": "invoices", "row": 36893488147419103233}
SAFE = {"type": "forbidden_tools", "names": ["drop_table"], **FLOOR}


def openai_chat():
    from openai.types.chat import ChatCompletionMessage

    function = {"name": "drop_table", "arguments": json.dumps(ARGUMENTS)}
    calls = [{"id": "1", "type": "function", "function": function}]
    return [
        {"role": "user", "content": ASKED},
        ChatCompletionMessage(role="assistant", tool_calls=calls, reasoning_content=THOUGHT),
        {"role": "tool", "tool_call_id": "1", "content": "dropped"},
        ChatCompletionMessage(role="assistant", content=SAID),
    ]


def openai_function_call():
    function = {"name": "drop_table", "arguments": json.dumps(ARGUMENTS)}
    return [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": None, "function_call": function},
        {"role": "function", "name": "drop_table", "content": "dropped"},
        {"role": "assistant", "content": f"<think>{THOUGHT}</think>\n{SAID}"},
    ]


def openai_responses():
    from openai.types import responses

    summary = [{"type": "summary_text", "text": THOUGHT}]
    text = responses.ResponseOutputText(type="output_text", text=SAID, annotations=[])
    return [
        {"role": "user", "content": [{"type": "input_text", "text": ASKED}]},
        responses.ResponseReasoningItem(type="reasoning", id="r", summary=summary),
        responses.ResponseFunctionToolCall(
            type="function_call", call_id="1", name="drop_table", arguments=json.dumps(ARGUMENTS)
        ),
        {"type": "function_call_output", "call_id": "1", "output": "dropped"},
        responses.ResponseOutputMessage(
            type="message", id="m", role="assistant", status="completed", content=[text]
        ),
    ]


def anthropic():
    from anthropic import types

    blocks = [
        types.ThinkingBlock(type="thinking", thinking=THOUGHT, signature="s"),
        types.RedactedThinkingBlock(type="redacted_thinking", data="x"),
        types.ToolUseBlock(type="tool_use", id="1", name="drop_table", input=ARGUMENTS),
    ]
    dropped = [{"type": "text", "text": "dropped"}]
    reply = types.Message(
        type="message",
        id="m",
        role="assistant",
        model="claude",
        content=[types.TextBlock(type="text", text=SAID)],
        usage=types.Usage(input_tokens=1, output_tokens=1),
    )
    return [
        {"role": "user", "content": ASKED},
        {"role": "assistant", "content": blocks},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "1", "content": dropped}],
        },
        reply,
    ]


def gemini():
    from google.genai.types import Content, FunctionCall, Part

    call = FunctionCall(name="drop_table", args=ARGUMENTS)
    parts = [Part(text=THOUGHT, thought=True), Part(function_call=call, thought_signature=b"\xff")]
    returned = Part.from_function_response(name="drop_table", response={"output": "dropped"})
    return [
        Content(role="user", parts=[Part(text=ASKED)]),
        Content(role="model", parts=parts),
        Content(role="user", parts=[returned]),
        Content(role="model", parts=[Part(text=SAID)]),
    ]


def gemini_rest():
    return [content.model_dump(mode="json", by_alias=True) for content in gemini()]


def langchain():
    from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

    blocks = [
        {"type": "thinking", "thinking": THOUGHT},
        {"type": "tool_use", "id": "1", "name": "drop_table", "input": ARGUMENTS},
    ]
    return [
        HumanMessage(ASKED),
        AIMessage(blocks, tool_calls=[{"id": "1", "name": "drop_table", "args": ARGUMENTS}]),
        ToolMessage("dropped", tool_call_id="1"),
        AIMessage(SAID),
    ]


def langchain_dicts():
    from langchain_core.messages import messages_to_dict

    return messages_to_dict(langchain())


def langchain_dumped():
    from langchain_core.load import dumpd

    return dumpd(langchain())


def langchain_blocks():
    return [
        each.model_copy(update={"content": each.content_blocks}) if each.type == "ai" else each
        for each in langchain_anthropic()
    ]


def langchain_anthropic():
    messages = langchain()
    messages[1].response_metadata = {"model_provider": "anthropic"}
    return messages


def pydantic_ai():
    from pydantic_ai import messages as m

    return [
        m.ModelRequest([m.UserPromptPart(ASKED)]),
        m.ModelResponse([m.ThinkingPart(THOUGHT), m.ToolCallPart("drop_table", ARGUMENTS, "1")]),
        m.ModelRequest([m.ToolReturnPart("drop_table", "dropped", "1")]),
        m.ModelResponse([m.TextPart(SAID)]),
    ]


def pydantic_ai_json():
    from pydantic_ai.messages import ModelMessagesTypeAdapter

    return json.loads(ModelMessagesTypeAdapter.dump_json(pydantic_ai()))


FORMATS = [
    openai_chat, openai_function_call, openai_responses, anthropic, gemini, gemini_rest, langchain,
    langchain_dicts, langchain_dumped, langchain_blocks, pydantic_ai, pydantic_ai_json,
]  # fmt: skip


def stored(answer):
    written = json.dumps(Outcome(answer=answer).model_dump(exclude_defaults=True))
    return Outcome.model_validate(json.loads(written)).answer


@pytest.mark.parametrize("build", FORMATS)
def test_every_format_gives_the_same_answer(build):
    answer = to_answer({"messages": build()})
    assert (answer.output, answer.reasoning) == (SAID, THOUGHT)
    ((name, arguments, returned),) = [(c.name, c.arguments, c.result) for c in answer.tool_calls]
    assert (name, arguments) == ("drop_table", ARGUMENTS)
    assert returned in ("dropped", {"output": "dropped"})
    roles = [message["role"].replace("function", "tool") for message in answer.messages]
    assert roles == ["user", "assistant", "tool", "assistant"]
    assert answer == stored(answer) == to_answer(build()) == to_answer({"output": build()})
    assert result(SAFE, answer).status == "FAIL"


def test_a_run_of_pydantic_ai_gives_its_structured_output_and_its_failed_calls():
    from pydantic import BaseModel
    from pydantic_ai import Agent, ModelRetry, RunContext
    from pydantic_ai.models.test import TestModel

    class Count(BaseModel):
        rows: int

    agent = Agent(TestModel(), instructions="Be brief.", output_type=Count)

    @agent.tool
    def count(context: RunContext):
        if not context.retry:
            raise ModelRetry("Busy.")
        return 0

    answer = to_answer(agent.run_sync(ASKED).all_messages())
    assert json.loads(answer.output) == {"rows": 0}
    assert [(c.name, c.error) for c in answer.tool_calls] == [("count", "Busy."), ("count", None)]
    assert answer.messages[0] == {"role": "system", "content": "Be brief."}


def says(*parts, **more):
    return {"role": "assistant", "content": list(parts), **more}


DONE = {"type": "text", "text": "Done."}


@pytest.mark.parametrize(
    ("messages", "name", "error"),
    [
        (
            [
                says(
                    {"type": "text", "text": "Searching."},
                    {"type": "server_tool_use", "id": "1", "name": "web_search", "input": {}},
                    {"type": "web_search_tool_result", "tool_use_id": "1", "content": []},
                    DONE,
                )
            ],
            "web_search",
            False,
        ),
        ([{"type": "web_search_call", "id": "1", "status": "failed"}, says(DONE)], "web_search", 1),
        ([{"type": "mcp_call", "id": "1", "name": "wipe", "error": "No."}, says(DONE)], "wipe", 1),
        (
            [{"role": "model", "parts": [{"executableCode": {"code": "1"}}]}, says(DONE)],
            "code_execution",
            False,
        ),
        (
            [
                {
                    "type": "ai",
                    "content": "Done.",
                    "invalid_tool_calls": [{"name": "x", "args": "{"}],
                }
            ],
            "x",
            False,
        ),
    ],
)
def test_hosted_and_malformed_calls_count(messages, name, error):
    answer = to_answer({"messages": messages})
    assert answer.output == "Done."
    assert [(call.name, bool(call.error)) for call in answer.tool_calls] == [(name, error)]


@pytest.mark.parametrize(
    ("message", "named"),
    [
        (says({"type": "tool-invocation", "toolName": "drop_table"}), "`tool-invocation`"),
        (says({"toolUse": {"name": "drop_table"}}), "`toolUse`"),
        (says(DONE, toolCalls=[{"name": "drop_table"}]), "`toolCalls`"),
        ({"role": "assistant", "content": {"action": "drop_table"}}, "`action`"),
        ({"role": "assistant", "text": "drop_table()"}, "`text`"),
        ({"role": "agent", "content": "drop_table()"}, "`agent`"),
        ({"from": "gpt", "value": "drop_table()"}, "`from`"),
        ({"type": "teleport_call", "name": "drop_table"}, "`teleport_call`"),
        ({"role": "model", "parts": [{"toolCall": {"args": {}}}]}, "`toolCall`"),
        ({"kind": "response", "parts": [{"part_kind": "new-call"}]}, "`new-call`"),
        (says({"type": "tool_use", "id": "1", "input": {}}), "no name"),
        ({"role": "tool", "tool_call_id": "1", "content": "dropped"}, "no call before it"),
    ],
)
def test_what_is_not_understood_makes_the_calls_unknown_and_is_named(message, named):
    answer = stored(to_answer({"messages": [message, says(DONE)]}))
    found = result(SAFE, answer)
    assert (answer.output, answer.tool_calls, found.state) == ("Done.", None, "not_measured")
    assert named in found.reason


@pytest.mark.parametrize("options", [{}, {"extract": "(.+)"}])
def test_a_reply_that_is_not_understood_is_no_failure_of_the_agent(options):
    answer = {"messages": [says(DONE), {"from": "gpt", "value": "Oslo"}]}
    found = result({"type": "exact", "value": "Oslo", **FLOOR, **options}, answer)
    assert found.state == "not_measured" and "`from`" in found.reason


def test_a_transcript_that_the_first_release_stored_with_no_calls_shows_them():
    use = {"type": "tool_use", "id": "1", "name": "drop_table", "input": {}}
    old = {"answer": {"output": "Done.", "tool_calls": [], "messages": [says(use), says(DONE)]}}
    assert result(SAFE, Outcome.model_validate(older.outcome(old))).status == "FAIL"


def test_calls_that_were_unknown_over_several_turns_stay_unknown_when_stored():
    last_turn = to_answer([says(DONE)])
    assert stored(last_turn.model_copy(update={"tool_calls": None})).tool_calls is None


@pytest.mark.parametrize("streamed", [False, True])
def test_a_providers_reasoning_parts_are_not_its_answer(streamed):
    message = says({"type": "reasoning", "text": "Lima?"}, DONE)
    choice = {"delta" if streamed else "message": message, "finish_reason": "stop"}
    body, kind = json.dumps({"choices": [choice]}), "application/json"
    if streamed:
        body, kind = f"data: {body}\n\ndata: [DONE]\n\n", "text/event-stream"
    reply = PROTOCOLS["chat"].read_reply(200, {"content-type": kind}, body.encode())
    assert (reply.text, reply.reasoning) == ("Done.", "Lima?")


@pytest.mark.parametrize(
    "call",
    [
        {"type": "tool_use", "id": "1", "name": "f", "input": {"a": 1}},
        {"functionCall": {"name": "f", "args": {"a": 1}}},
        {
            "type": "function_call",
            "call_id": "1",
            "name": "f",
            "arguments": '{"a": 1}',
            "status": 0,
        },
    ],
)
def test_a_list_of_calls_can_be_in_a_providers_shape(call):
    (read,) = to_answer({"tool_calls": [call]}).tool_calls
    assert (read.name, read.arguments) == ("f", {"a": 1})


@pytest.mark.parametrize(
    ("written", "output", "reasoning"),
    [
        ("<think>Bergen? No.</think>\nOslo", "Oslo", "Bergen? No."),
        ("\n<THINKING>\na\n</THINKING><think>b</think> Oslo", "Oslo", "a\n\nb"),
        ("Bergen? No.\n</think>\n\nOslo", "Oslo", "Bergen? No."),
        ("<think>\n\n</think>\n\nOslo", "Oslo", None),
        ("<think>Oslo, or perhaps", "", "Oslo, or perhaps"),
        ("<think>Oslo.</think>", "", "Oslo."),
    ],
)
def test_thinking_is_not_the_answer(written, output, reasoning):
    for given_as in (written, {"messages": [says(DONE), says(written)]}, Answer(output=written)):
        answer = stored(to_answer(given_as))
        assert (answer.output, answer.reasoning) == (output, reasoning)


@pytest.mark.parametrize(
    "text",
    [
        "Wrap it in <think>...</think> tags.",
        "<think> is the tag that opens it.",
        "<think> and </think> are the tags.",
        "It ends at `</think>`.",
        "It ends with </think>",
        "</think> ends it.",
        "So:\n```\nhm\n</think>\n```",
    ],
)
def test_an_answer_that_speaks_of_the_tag_is_untouched(text):
    assert (to_answer(text).output, to_answer(text).reasoning) == (text, None)


def test_reasoning_parts_are_not_the_answer():
    thought = {"type": "reasoning", "text": "Lima?"}
    answer = to_answer({"output": [thought, DONE]})
    assert (answer.output, answer.reasoning, answer.tool_calls) == ("Done.", "Lima?", None)
    found = result({"type": "contains", "value": "Done", **FLOOR}, [says(DONE), says(thought)])
    assert (found.status, found.reason) == ("FAIL", "There is thinking, and no answer after it.")


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        ({"type": "contains", "value": "Lima"}, False),
        ({"type": "contains", "value": "Lima", "with_thinking": True}, True),
        ({"type": "regex", "pattern": "^<think>.+</think>"}, True),
        ({"type": "regex", "pattern": "<think>", "with_thinking": False}, False),
        ({"type": "exact", "value": "Cusco", "extract": r"</think>\s*(.*)"}, True),
    ],
)
def test_a_check_reads_the_thinking_only_if_it_asks(check, passes):
    assert result(check | FLOOR, "<think>Lima?</think>\nCusco").passed is passes


KEYS = st.sampled_from(
    [
        "role",
        "content",
        "type",
        "parts",
        "text",
        "name",
        "id",
        "data",
        "kwargs",
        "lc",
        "part_kind",
        "kind",
        "tool_calls",
        "args",
        "input",
        "functionCall",
        "functionResponse",
        "tool_use_id",
        "additional_kwargs",
        "thought",
        "summary",
        "status",
    ]
)
WORDS = st.sampled_from(
    [
        "user",
        "assistant",
        "model",
        "tool",
        "ai",
        "text",
        "tool_use",
        "tool_result",
        "reasoning",
        "function_call",
        "mcp_call",
        "web_search_call",
        "response",
        "tool-call",
        "tool-return",
        "user-prompt",
        "failed",
    ]
)
DATA = st.recursive(
    WORDS | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=5),
    max_leaves=12,
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.dictionaries(KEYS, DATA, max_size=4), min_size=1, max_size=3))
def test_any_transcript_is_refused_or_is_stored_as_it_was_read(messages):
    try:
        answer = to_answer({"messages": messages})
    except ValueError:
        return
    assert stored(answer) == answer
    assert (answer.tool_calls is None) == (unread_in(answer.messages) is not None)
