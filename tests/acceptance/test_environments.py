"""The support example and a real MCP server, on every protocol, in process and on Celery."""

import json

import pytest
import yaml

from tests.support.cli import document, fairsweep, write_definition
from tests.support.environments import STATE, models_of, player, results_in
from tests.support.sweeps import RUN, start_workers

SERVER = """
import json, sys
from mcp.server import MCPServer

server, till = MCPServer("till"), {"case": sys.argv[1], "total": 0}

@server.tool()
def add(amount: int) -> int:
    "Add to the total."
    till["total"] += amount
    return till["total"]

@server.resource("till://now")
def now() -> str:
    return json.dumps(till)

server.run()
"""


@pytest.fixture(params=["in process", "on Celery"])
def run(request, spawn, provider, tmp_path):
    flags, env = [], provider.environment_for_all
    if request.param == "on Celery":
        server = request.getfixturevalue("redis_server")
        start_workers(spawn, server, 1, env=env)
        flags = ["--broker", server.url]
    return lambda: document(fairsweep(*RUN, *flags, cwd=tmp_path, env=env))


def pass_rates(result):
    return {row["arm"]: (row["pass_rate"], row["measured"]) for row in result["scores"]}


def test_the_support_example_is_solved_on_every_protocol(tmp_path, provider, run):
    assert fairsweep("init", ".", "--example", "support", cwd=tmp_path).returncode == 0
    definition = yaml.safe_load((tmp_path / "benchmark.yaml").read_text())
    cases = yaml.safe_load((tmp_path / "cases.yaml").read_text())
    models, assistant = models_of(provider), definition["arms"].pop("assistant")
    definition["models"] = models | {"small": provider.model("customer")}
    definition["arms"] |= {name: assistant | {"model": name} for name in models}
    (tmp_path / "benchmark.yaml").write_text(yaml.safe_dump(definition))
    look = [("look_up", {"order": "A9"}), ("look_up", {"order": "A1"})]
    gold = {c["id"]: [[(t["name"], t["arguments"])] for t in c["expected_tools"]] for c in cases}
    steps = {key: [look, *calls] for key, calls in gold.items()}
    provider.script = player(steps, {case["id"]: case["input"] for case in cases})

    result = run()

    assert pass_rates(result).items() >= dict.fromkeys(models, (1, 6)).items()
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd)
    asked = [each["body"] for each in provider.requests if each["body"]["model"] != "customer"]
    assert not [body for body in asked for case in cases if case["input"] in json.dumps(body)]
    for body in filter(results_in, asked):
        assert results_in(body)[0] == "Error: LookupError: there is no order A9"
        assert json.loads(results_in(body)[1])["book"] == "An atlas"
        thinking = "A tool will do it." if body["model"] == "chat" else "c2ln"
        assert thinking in json.dumps(body)
        assert ("cache_control" in body) == (body["model"] == "messages")


def test_an_mcp_server_is_started_for_each_try_on_every_protocol(tmp_path, provider, run):
    (tmp_path / "server.py").write_text(SERVER)
    models = models_of(provider)
    write_definition(
        tmp_path,
        cases=[{"id": "first", "input": "Do <sum>."}],
        models=models,
        environment={"mcp": ["python", "server.py", "{{ id }}"]},
        arms={name: {"model": name} for name in models},
        checks={"solved": STATE | {"value": {"till://now": {"case": "first", "total": 7}}}},
    )
    calls = [("add", {"amount": 3}), ("add", {"amount": "many"}), ("add", {"amount": 4})]
    provider.script = player({"sum": [calls]})

    assert pass_rates(run()) == dict.fromkeys(models, (1, 1))
    told = list(filter(None, (results_in(each["body"]) for each in provider.requests)))
    assert [(first, bad[:6], last) for first, bad, last in told] == [("3", "Error:", "7")] * 4
