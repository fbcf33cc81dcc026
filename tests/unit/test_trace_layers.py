"""Traces with calls beside the conversation, and with steps that several layers recorded."""

import pytest

from fairsweep.traces.genai import Skip, SkippedError, read_trace
from fairsweep.traces.otlp import Span

ASKED, SAID = "Is the pool open?", "Until nine."
LOOK = {"type": "tool_call", "id": "a", "name": "hours", "arguments": {}}


def span(name, parent, operation, asked=None, said=None, *, at=1, tokens=7, error=None, **more):
    attributes = {"operation.name": operation} | {k.replace("_", "."): v for k, v in more.items()}
    if asked:
        part = {"type": "text", "content": said} if isinstance(said, str) else said
        attributes["input.messages"] = [
            {"role": "user", "parts": [{"type": "text", "content": asked}]}
        ]
        attributes["output.messages"] = [{"role": "assistant", "parts": [part]}]
    if tokens:
        attributes |= {"usage.input_tokens": tokens, "usage.output_tokens": 1}
    attributes = {f"gen_ai.{key}": value for key, value in attributes.items()}
    return Span(name, parent, at, at + 2, error, None, attributes)


def with_side_calls(parent, **title):
    return [
        span("guard", parent, "chat", f"Is it safe? {ASKED}", "safe", at=2),
        span("main", "agent", "chat", ASKED, SAID, at=5),
        span("title", parent, "chat", "Name this chat.", "Pool", at=8, **title),
    ]


@pytest.mark.parametrize(
    "spans",
    [
        [span("agent", "", "invoke_agent", ASKED, SAID), *with_side_calls("agent")],
        [span("agent", "", "invoke_agent", ASKED, SAID), *with_side_calls("agent", error="429")],
        [span("agent", "", "invoke_agent"), *with_side_calls("")],
        [
            span("agent", "", "invoke_workflow", ASKED, SAID),
            span("namer", "agent", "invoke_agent", "Name this chat.", "Pool", at=3, tokens=2),
        ],
    ],
)
def test_side_calls_are_not_the_conversation(spans):
    case, answer = read_trace(spans)
    assert (case["input"], answer.output) == (ASKED, SAID)
    assert "Pool" not in str(answer.messages)


def test_calls_of_different_conversations_are_not_guessed_between():
    with pytest.raises(SkippedError) as skipped:
        read_trace(with_side_calls("agent"))
    assert skipped.value.reason == Skip.UNCLEAR


@pytest.mark.parametrize(
    ("others", "tokens", "calls"),
    [
        ([span("b", "a", "chat", ASKED, LOOK), span("c", "b", "chat", ASKED, LOOK)], 7, 1),
        ([span("http", "a", None, tokens=0), span("b", "http", "chat")], 7, 1),
        ([span("b", "a", "chat", error="500"), span("c", "a", "chat", ASKED, LOOK)], 7, 1),
        ([span("b", "", "chat", ASKED, LOOK, at=2, response_id="r")], 7, 1),
        ([span("b", "a", "chat", ASKED, LOOK, tokens=3),
          span("c", "a", "chat", ASKED, SAID, tokens=4)], 7, 1),
        ([span("t", "", "execute_tool", tool_name="hours"),
          span("u", "t", "execute_tool", tool_name="hours")], 7, 1),
        ([span("b", "a", "chat", "Is it safe?", "safe", tokens=2)], 9, 1),
        ([span("b", "", "chat", ASKED, LOOK, at=5)], 14, 2),
    ],
)  # fmt: skip
def test_each_step_counts_once_however_many_layers_record_it(others, tokens, calls):
    _, answer = read_trace([span("a", "", "chat", ASKED, LOOK, response_id="r"), *others])
    assert (answer.usage["input_tokens"], len(answer.tool_calls)) == (tokens, calls)
