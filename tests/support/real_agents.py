"""The four published agents, and a stand-in model that has each of them mend a repository.

`make agents` installs them under `.tools`. Left alone each would contact its maker, so they run
only in bubblewrap with no network.
"""

import json
import math
import os
from pathlib import Path
from typing import NamedTuple

from genai_prices import Usage, calc_price

from tests.support.cli import document, fairsweep, write_definition
from tests.support.provider import Said
from tests.support.provider.common import prompt_of
from tests.support.workspaces import changed, command_check, reps, said, write_files

TOOLS = Path(__file__).parents[2] / ".tools"
# They hold what a shell, JSON, TOML, YAML or Jinja would take for its own.
SYSTEM = (
    'Run the "tests" before you stop.\nKeep {{ this }}, $HOME, @alice, C:\\new and 🙂 as they are.'
)
TASK = 'Mend "add" in calc.py, so that {{ 2 + 3 }} is 5 for @bob 🙂'
LAST_MESSAGE = "I mended add."
STEPS = ("cat calc.py", "sed -i 's/a - b/a + b/' calc.py")
CALLS = len(STEPS) + 1


class RealAgent(NamedTuple):
    version: str
    provider: str
    model: str
    shell_tool: str
    argument: str = "command"


AGENTS = {
    "claude-code": RealAgent("2.1.358", "anthropic", "claude-sonnet-4-6", "Bash"),
    "codex": RealAgent("0.177.3", "openai", "gpt-5.5", "exec_command", "cmd"),
    "gemini-cli": RealAgent("0.72.0", "gemini", "gemini-3.5-flash", "run_shell_command"),
    "mini-swe-agent": RealAgent("2.4.6", "openai", "gpt-5.4-mini", "bash"),
}


def environment(provider):
    """The stand-in for every provider, and the agents on the PATH."""
    folders = [TOOLS / name / "node_modules/.bin" for name in AGENTS] + [TOOLS / "mini/bin"]
    path = os.pathsep.join([os.environ["PATH"], *map(str, folders)])
    return provider.environment_for_all | {"PATH": path}


def step_of(body):
    """How many tool results the conversation holds."""
    text = json.dumps(prompt_of(body))
    marks = ('"tool_result"', '"function_call_output"', '"functionResponse"', '"role": "tool"')
    return sum(map(text.count, (*marks, '"function_response"')))


def mender(name):
    """A script for the stand-in: it reads the file, mends it, and says so."""
    agent = AGENTS[name]

    def script(body):
        if (step := step_of(body)) < len(STEPS):
            return Said("Next.", calls=[(agent.shell_tool, {agent.argument: STEPS[step]})])
        # mini-swe-agent ends only by this command.
        hand_in = ("bash", {"command": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"})
        return Said(LAST_MESSAGE, calls=[hand_in] * (name == "mini-swe-agent"))

    return script


def define(folder, name, cases=1, checks=None, **definition):
    """One arm, named as its agent is, on a model at its real price."""
    agent = AGENTS[name]
    write_files(folder, {"repo/calc.py": "def add(a, b):\n    return a - b\n"})
    tests = command_check("python3 -c 'from calc import add; assert add(2, 3) == 5'")
    no_shell = {"type": "forbidden_tools", "names": [agent.shell_tool]}
    no_shell["floor"] = {"not_derivable": "Any tool could be called."}
    return write_definition(
        folder,
        cases=[{"id": f"add-{number}", "input": TASK} for number in range(cases)],
        models={"it": {"provider": agent.provider, "model": agent.model}},
        workspace={"copy": "repo"},
        arms={name: {"agent": name, "model": "it", "system": SYSTEM}},
        checks={"tests": tests, "no_shell": no_shell} | (checks or {}),
        **definition,
    )


def run(folder, provider, *flags):
    """Returns the result document."""
    arguments = ("run", "benchmark.yaml", "--out", "out", "--json", *flags)
    done = fairsweep(*arguments, cwd=folder, env=environment(provider), timeout=900)
    return document(done)


def texts_in(value):
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in texts_in(item)]
    return [value] if isinstance(value, str) else []


def instructions_in(body):
    """What a request says with the authority of a system prompt, in any protocol."""
    roles = ("system", "developer")
    turns = [turn for turn in prompt_of(body) if turn.get("role") in roles]
    return texts_in([turns, body.get("system"), body.get("systemInstruction")])


def bill_usd(provider, name):
    """What the stand-in's tokens would cost at the real provider."""
    counts = {kind: provider.counts[kind] for kind in ("input_tokens", "output_tokens")}
    return float(calc_price(Usage(**counts), AGENTS[name].model).total_price)


def assert_mended(folder, provider, name, result, lost_calls=0):
    rep = reps(folder, "add-0")[name]
    assert said(rep) == LAST_MESSAGE, said(rep)
    assert list(changed(rep)) == ["calc.py"]
    scores = {score["check"]: score["pass_rate"] for score in result["scores"]}
    assert scores["tests"] == 1
    assert scores["no_shell"] == 0
    calls = rep["answer"]["tool_calls"]
    assert tuple(call["arguments"][AGENTS[name].argument] for call in calls[:2]) == STEPS
    assert "return a - b" in json.dumps(calls[0]["result"])
    assert calls[1]["executed"]
    assert provider.by_model == {AGENTS[name].model: CALLS + lost_calls}, provider.by_model
    first = provider.requests[0]["body"]
    assert any(SYSTEM in text for text in instructions_in(first)), "it did not get `system`"
    assert any(TASK in text for text in texts_in(prompt_of(first))), "it did not get its task"
    if lost_calls:
        return  # No receipt came for them, so the ledger holds them as unconfirmed.
    bill = bill_usd(provider, name)
    assert math.isclose(result["cost"]["total_usd"], bill), (result["cost"], bill, provider.counts)
