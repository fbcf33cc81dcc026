"""A model that plays given tool calls, and a user who asks for them, on any protocol."""

import json
import re

from tests.support.provider import Said
from tests.support.provider.common import prompt_of

STATE = {"type": "state", "floor": {"not_derivable": "Any state could be left."}}


def models_of(provider, **settings):
    """One model for each protocol, named for it."""
    root = provider.url.removesuffix("/v1")
    return {
        "chat": provider.model("chat", **settings),
        "responses": provider.model("gpt-5-player", api="responses", **settings),
        "messages": provider.model("messages", provider="anthropic", base_url=root, **settings),
        "gemini": provider.model("gemini", provider="gemini", base_url=root, **settings),
    }


def results_in(body):
    """The text of each tool result in a request."""
    results = []
    for turn in prompt_of(body):
        if turn.get("role") == "tool" or turn.get("type") == "function_call_output":
            results.append(turn.get("content", turn.get("output")))
        parts = turn.get("parts") or turn.get("content")
        for part in parts if isinstance(parts, list) else ():
            if part.get("type") == "tool_result":
                results.append(part["content"])
            if "functionResponse" in part:
                results += part["functionResponse"]["response"].values()
    return results


def player(steps_of, part_of=None):
    """`steps_of` maps a key to replies, each a list of calls. `part_of` maps it to a user's part.

    The user says the key, as <key>, and is then done.
    """

    def script(body):
        text = json.dumps(body)
        if "You play a person" in text:
            key = next(key for key, part in part_of.items() if json.dumps(part)[1:-1] in text)
            return "[DONE]" if f"<{key}>" in text else f"Please do <{key}>."
        made = len(results_in(body))
        for calls in steps_of[re.search(r"<([\w-]+)>", json.dumps(prompt_of(body)))[1]]:
            if made <= 0:
                return Said(thinking="A tool will do it.", calls=calls)
            made -= len(calls)
        return Said("It is done.", thinking="No more is needed.")

    return script
