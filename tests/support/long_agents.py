"""Agents of many calls, and a provider whose every reply is new, so a reply bought twice shows."""

import itertools

# It grows one conversation through `post`, without an SDK, which would cost most of a test's CPU.
LONG_AGENT = """
import json
from fairsweep_workers.gateway.relay import read_request, relay

async def post(request, messages):
    content = json.dumps({"model": request.model, "messages": messages}).encode()
    incoming = read_request("POST", "/v1/chat/completions", "", {}, content)
    relayed = await relay(request._channel, "adder", incoming)
    return json.loads(relayed.body)["choices"][0]["message"]["content"]

async def answer(request):
    messages = [{"role": "user", "content": request.input}]
    for step in range(request.params.get("calls", 20)):
        messages.append({"role": "assistant", "content": await post(request, messages)})
        messages.append({"role": "user", "content": f"Step {step}. " + "Go on. " * 40})
    return " ".join(message["content"] for message in messages[1::2])
"""


def numbered_replies():
    """A script that gives each agent's request a reply of its own."""
    numbers = itertools.count(1)
    return lambda body: None if "judge" in body["model"] else f"r{next(numbers)}"
