"""What the stand-in's protocols share.

Each protocol is a module with `ENDINGS`, the paths that it serves; `refuse(request, body)`, the
error for a request that the real provider would refuse; `whole(body, said, used)`, a reply as
JSON data; and `stream(body, said, used)`, the same as events.
"""

import json
from dataclasses import dataclass, field

from aiohttp import web

OUTPUT_TOKENS = 20
PRICE = {"input": 1.0, "output": 4.0}


@dataclass
class Said:
    """A reply in any protocol. `ending` is stop, length or filtered; `calls` are (name, arguments).

    `choice` holds fields that replace those of a chat completion's choice.
    """

    text: str = ""
    thinking: str = ""
    calls: list = field(default_factory=list)
    ending: str = "stop"
    choice: dict = field(default_factory=dict)


@dataclass
class Used:
    """The cache's tokens are parts of `input`. `reasoning` is billed on top of `output`."""

    model: str
    input: int
    output: int
    reasoning: int = 0
    cached: int = 0
    written: int = 0


def error(status, code, headers=None, message=None):
    body = {"error": {"message": message or code, "type": code, "code": code}}
    return web.json_response(body, status=status, headers=headers)


def prompt_of(body):
    return body.get("messages") or body.get("input") or body.get("contents") or ""


def id_for(name, body):
    """Clients merge or drop what has an id that they have seen, so each turn has its own."""
    turns = [turn for turn in prompt_of(body) if isinstance(turn, dict)]
    earlier = sum(turn.get("role") == "assistant" for turn in turns)
    return f"{name}_{earlier}" if earlier else name


def is_canary(body):
    """Whether this is the request with which the gateway asks if a model is down."""
    return last_user_text(body).startswith("Reply with OK. (")


def last_user_text(body):
    said = prompt_of(body)
    if isinstance(said, str):
        return said
    asked = [each for each in said if isinstance(each, dict) and each.get("role") == "user"]
    content = asked[-1].get("content") or asked[-1].get("parts") or "" if asked else ""
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def named_events(*events):
    return "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
