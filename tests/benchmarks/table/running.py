"""The rows that run a benchmark: each kind of arm, each costly check, and the Python API."""

import importlib
import json
import random
import re
import sys
import time
from pathlib import Path

import fairsweep
from tests.benchmarks import speed
from tests.benchmarks.table import floors
from tests.benchmarks.table.measure import (
    RUN,
    Peer,
    Trial,
    command,
    program,
    prose,
    row,
    then_measured,
    write_lines,
)
from tests.support import real_agents
from tests.support.cli import sums, write_definition
from tests.support.provider import Said
from tests.support.sweeps import EXACT, NO_FLOOR, RUBRIC, write_sweep
from tests.support.workspaces import ANY_ANSWER, command_check

OWN_CODE = """
def add(request):
    return str(sum(map(int, request.input[8:-1].split("+"))))

def is_right(case, answer):
    return answer.output == case.expected

class Till:
    tools = [{"name": "ring", "description": "Ring it up.", "parameters": {"type": "object"}}]
    def __init__(self, case):
        self.rung = 0
    def call(self, name, arguments):
        self.rung += 1
        return "Rung."
    def state(self):
        return {"rung": self.rung}
"""
ORACLE = {"oracle": True}


def run_of(bench, cases, arms, checks=None, **definition):
    """Its folder, and the work of running it."""
    folder = bench.folder()
    (folder / "own.py").write_text(OWN_CODE)
    write_lines(folder / "answers.jsonl", map(_recorded, cases))
    file = write_lines(folder / "cases.jsonl", cases)
    checks = checks or {"correct": EXACT}
    write_definition(folder, cases=file, arms=arms, checks=checks, **definition)
    return folder, then_measured(command(folder, *RUN), folder)


def _recorded(case):
    return {"case": case["id"], "output": case["expected"], **case.get("metadata", {})}


def paid_run_of(bench, cases, arms, checks=None, script=None, **definition):
    provider = bench.provider
    provider.script = script
    models = {"adder": provider.model(), "judge": provider.model("judge")}
    return run_of(bench, cases, arms, checks, models=models, judge="judge", **definition)[1]


@row("start: run, with imports", 1, "task")
def start(bench, size):
    folder, _ = run_of(bench, sums(size), {"it": ORACLE})
    libraries = "import asyncio, numpy, pydantic.main, scipy.special, structlog, typer, yaml"
    work = then_measured(program(folder, sys.executable, "-m", "fairsweep", *RUN), folder)
    return Trial(
        work, Peer("its libraries' imports", program(".", sys.executable, "-c", libraries))
    )


def free_arms(name, arms, checks=None):
    @row(f"arm: {name}", 400, "cases")
    def trial(bench, size):
        folder, work = run_of(bench, sums(size), arms, checks)
        return Trial(work, floors.storing(folder))


REPLAY = {"replay": "answers.jsonl"}
free_arms("constant and oracle", {"same": {"constant": "1000"}, "gold": ORACLE})
free_arms("replay and shuffle", {"it": REPLAY, "mixed": {"shuffle": "it"}})
free_arms("python", {"it": {"python": "own:add"}})


def beside_pydantic_evals(name, agent):
    @row(f"arm: {name}, with imports", 50, "cases")
    def trial(bench, size):
        folder, provider = bench.folder(), bench.lean_provider
        write_sweep(folder, provider, size, judged=True, agent=agent, concurrency=64)
        script = Path(speed.__file__).with_name("peers") / speed.PEERS["pydantic-evals"][0]
        peer = program(folder, speed.peer_python("pydantic-evals"), script, provider.url, size, 64)
        work = then_measured(program(folder, sys.executable, "-m", "fairsweep", *RUN), folder)
        return Trial(work, Peer("pydantic-evals", peer))


beside_pydantic_evals("model", None)
beside_pydantic_evals("openai agent", speed.AGENT)


@row("arm: http", 150, "cases")
def service(bench, size):
    url = bench.lean_provider.url
    arms = {"it": {"http": f"{url}/service"}}
    return Trial(run_of(bench, sums(size), arms)[1], floors.posting(url, size))


@row("arm: command", 20, "cases")
def bare_command(bench, size):
    work = run_of(bench, sums(size), {"it": {"command": ["cat"]}}, {"any": ANY_ANSWER})[1]
    return Trial(work, floors.starting("subprocess", ["cat"], size))


def in_workspace(name, **arm):
    @row(f"arm: {name}", 6, "cases")
    def trial(bench, size):
        arms = {"it": {"command": ["cat"], **arm}}
        work = paid_run_of(bench, sums(size), arms, {"any": ANY_ANSWER}, workspace={})
        return Trial(work, floors.sandboxes(size))


in_workspace("command in a workspace")
in_workspace("the same with a model", model="adder")


def calling_once(tool, arguments):
    def script(body):
        is_first = body["messages"][-1]["role"] != "tool"
        return Said(calls=[(tool, arguments)]) if is_first and body.get("tools") else Said("Done.")

    return script


@row("arm: agent: shell", 6, "cases")
def shell(bench, size):
    arms = {"it": {"agent": "shell", "model": "adder"}}
    script = calling_once("shell", {"command": "echo made > file"})
    work = paid_run_of(bench, sums(size), arms, {"made": command_check("test -e file")}, script)
    return Trial(work, floors.sandboxes(2 * size))


@row("arm: agent: claude-code", 1, "case")
def published_agent(bench, size):
    folder, provider = bench.folder(), bench.provider
    provider.script = real_agents.mender("claude-code")
    real_agents.define(folder, "claude-code", size)
    work = command(folder, *RUN, variables=real_agents.environment(provider))
    claude = real_agents.TOOLS / "claude-code/node_modules/.bin/claude"
    return Trial(then_measured(work, folder), floors.sandboxes(size, claude, "--version"))


@row("arm: tools in an environment", 40, "cases")
def tool_loop(bench, size):
    cases = [case | {"expected_tools": [{"name": "ring", "arguments": {}}]} for case in sums(size)]
    arms, checks = {"it": {"model": "adder"}}, {"rung": {"type": "state", "floor": NO_FLOOR}}
    script = calling_once("ring", {})
    work = paid_run_of(bench, cases, arms, checks, script, environment="own:Till")
    return Trial(work, floors.posting(bench.provider.url, 2 * size))


@row("arm: with a simulated user", 25, "cases")
def simulated_user(bench, size):
    user = {"model": "adder", "instructions": "Ask again.", "max_turns": 3}
    arms, checks = {"it": {"model": "adder"}}, {"any": ANY_ANSWER}
    work = paid_run_of(bench, sums(size), arms, checks, lambda _: Said("Go on."), user=user)
    return Trial(work, floors.posting(bench.provider.url, 5 * size))


def code_check(name, size, check, floor, case_of, **options):
    """`case_of(draw, n)` gives a case's fields. Those in its `metadata` are the answer's."""

    @row(f"check: {name}", size, "cases", **options)
    def trial(bench, size):
        draw = random.Random(size)
        cases = [case | case_of(draw, n) for n, case in enumerate(sums(size))]
        checks = {"it": {"type": name, "floor": NO_FLOOR, **check}}
        folder, work = run_of(bench, cases, {"it": REPLAY}, checks)
        return Trial(work, floors.storing(folder, *floor))


def after_prose(ending, **fields):
    return lambda draw, n: {"metadata": {"output": f"{prose(draw, 300)}. {ending(n)}"}, **fields}


def _output(case):
    return case["metadata"]["output"]


def _tool_case(draw, _):
    calls = [{"name": f"tool{n % 4}", "arguments": {"text": prose(draw, 8)}} for n in range(12)]
    return {"expected_tools": calls, "metadata": {"tool_calls": draw.sample(calls, len(calls))}}


def _math_floor(case):
    library = importlib.import_module("math_verify")
    return library.verify(library.parse(case["expected"]), library.parse(_output(case)))


SCHEMA = {"type": "array", "items": {"type": "object", "required": ["word"]}}
A_SEARCH = ("re.findall, SQLite", lambda case: re.findall(r"\d+", _output(case)))
code_check("number", 150, {}, A_SEARCH, after_prose(lambda n: f"It comes to {n + 1000:,}."))
code_check(
    "choice",
    150,
    {"options": ["Red", "Green", "Blue", "Grey"]},
    A_SEARCH,
    after_prose(lambda n: f"The answer is {'AB'[n % 2]}.", expected="A"),
)
code_check("f1_score", 150, {}, A_SEARCH, lambda draw, _: _same_prose(prose(draw, 300)))
code_check(
    "math",
    10,
    {},
    ("math-verify", _math_floor),
    after_prose(lambda n: rf"$\boxed{{\frac{{{2 * n + 2000}}}{{2}}}}$"),
    clock=time.monotonic,  # its process is not waited for, so its CPU time would go uncounted
)
code_check(
    "json_schema",
    100,
    {"schema": SCHEMA},
    (
        "jsonschema",
        lambda case: (
            importlib.import_module("jsonschema")
            .Draft202012Validator(SCHEMA)
            .validate(json.loads(_output(case)))
        ),
    ),
    lambda draw, _: {"metadata": {"output": json.dumps([{"word": prose(draw, 3)}] * 30)}},
)
code_check("tools", 100, {}, (), _tool_case)
code_check("python", 200, {"function": "own:is_right"}, (), lambda *_: {})


def _same_prose(text):
    return {"expected": text, "metadata": {"output": text}}


def judged_check(name, size, calls, check, script=None):
    @row(f"check: {name}", size, "cases")
    def trial(bench, size):
        arms = {"old": {"constant": "No idea."}, "new": REPLAY}
        work = paid_run_of(bench, sums(size), arms, {"it": check, "correct": EXACT}, script)
        return Trial(work, floors.posting(bench.provider.url, calls * size))


judged_check("rubric", 50, 2, RUBRIC)
judged_check(
    "preference",
    50,
    2,
    {"type": "preference", "criteria": "The right sum.", "against": "old"},
    lambda _: '{"explanation": "Both will do.", "winner": "tie"}',
)
judged_check("a preset", 10, 10, {"preset": "user-experience"})


@row("check: command", 6, "cases")
def tests_in_a_sandbox(bench, size):
    work = run_of(bench, sums(size), {"it": REPLAY}, {"it": command_check("true")})[1]
    return Trial(work, floors.sandboxes(size, "sh", "-c", "true"))


@row("suite: four benchmarks", 100, "cases")
def suite(bench, size):
    folder, work = run_of(bench, sums(4 * size), {})
    each = {"cases": write_lines(folder / "each.jsonl", sums(size)), "checks": {"correct": EXACT}}
    arms = {"same": {"constant": "1000"}, "gold": ORACLE}
    write_definition(folder, benchmarks=dict.fromkeys("abcd", each), arms=arms)
    return Trial(work, floors.storing(folder))


@row("api: run and rows", 400, "cases")
def from_python(bench, size):
    folder, _ = run_of(bench, sums(size), {"it": ORACLE})

    def work():
        definition = {"name": "sums", "arms": {"it": ORACLE}, "checks": {"correct": EXACT}}
        definition["cases"] = [fairsweep.Case(**case) for case in sums(size)]
        fairsweep.run(definition, out=folder / "out", quiet=True)
        assert sum(each["passed"] for each in fairsweep.open_run(folder / "out").rows()) == size

    return Trial(work, floors.storing(folder))
