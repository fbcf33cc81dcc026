"""Runs the framework examples of docs/agents.md, and checks that all their calls were metered.

The frameworks are no dependency of fairsweep, so give them an environment of their own. It also
needs Node. Nothing is sent anywhere but to the stand-in provider on loopback:

    python3 -m venv /tmp/frameworks
    /tmp/frameworks/bin/pip install -e . openai-agents 'pydantic-ai-slim[openai]'
    /tmp/frameworks/bin/python -m tests.benchmarks.frameworks
"""

import json
import math
import os
import re
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from fairsweep import open_run
from fairsweep.ledger.reader import Ledger
from tests.support.cli import document, fairsweep
from tests.support.provider import Provider, last_user_text

PAGE = Path(__file__).parents[2] / "docs" / "agents.md"
FILE_BLOCK = re.compile(r"^```\w*\n(?:#|//) file: (\S+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
# The examples' model costs $0.15 and $0.60 for a million tokens.
PRICE = {"input_tokens": 0.1e-6, "output_tokens": 0.5e-6}
ARMS_WITH_TOOLS = ("agents-sdk", "pydantic-ai")
# Two cases: two calls each for the arms with a tool, and one for the two commands.
CALLS = 12


def write_examples(folder):
    for name, text in FILE_BLOCK.findall(PAGE.read_text()):
        (folder / name).write_text(text)


def use_the_tool(body):
    """Asks for `add` when it is offered, and then repeats the tool's result."""
    last = body["messages"][-1]
    if last["role"] == "tool":
        return last["content"]
    if not body.get("tools"):
        return None
    a, b = map(int, re.findall(r"\d+", last_user_text(body)))
    function = {"name": "add", "arguments": json.dumps({"a": a, "b": b})}
    calls = [{"id": "call-1", "type": "function", "function": function}]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"message": message, "finish_reason": "tool_calls"}


def main():
    provider = Provider().start()
    provider.script = use_the_tool
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = provider.environment | {"PATH": path}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_examples(folder)
        arguments = ("run", "frameworks.yaml", "--out", "run", "--json")
        result = document(fairsweep(*arguments, cwd=folder, env=variables))
        case = next(iter(open_run(folder / "run").rows()))["case"]
        with Ledger.open(folder / "run") as ledger:
            outcomes = ledger.outcomes(case)
    provider.stop()

    bill = sum(provider.counts[side] * rate for side, rate in PRICE.items())
    for package in ("openai-agents", "pydantic-ai-slim"):
        print(package, version(package))
    for score in result["scores"]:
        print(f"{score['arm']}: pass rate {score['pass_rate']}")
    print(
        f"{provider.billed} calls; billed ${bill:.8f}, counted ${result['cost']['total_usd']:.8f}"
    )

    assert [score["pass_rate"] for score in result["scores"]] == [1, 1, 1, 1]
    for arm in ARMS_WITH_TOOLS:
        assert [call.name for call in outcomes[arm, 1].answer.tool_calls] == ["add"]
    assert provider.billed == CALLS
    assert math.isclose(result["cost"]["total_usd"], bill)


if __name__ == "__main__":
    main()
