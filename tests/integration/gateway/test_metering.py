"""What a launch, a result and `doctor` say about providers and about unseen spend."""

import asyncio

import pytest
from aiohttp import web

from fairsweep.doctor import examine
from tests.support.processes import RedisServer, free_port
from tests.support.provider import gemini, messages

SILENT = "def answer(request): return '1000'"
ASKING = """
    async def answer(request):
        await request.openai.chat.completions.create(**chat(request))
        return "1000"
"""


@pytest.fixture
def keys(provider, monkeypatch):
    for name, value in provider.environment_for_all.items():
        if not name.startswith("OPENAI"):
            monkeypatch.setenv(name, value)


def findings(target=None, broker=None):
    return {each.subject: each[1:] for each in asyncio.run(examine(target, broker))}


def test_a_launch_names_each_key_that_an_arm_could_spend_with(trial, keys, monkeypatch, capsys):
    monkeypatch.setenv("XAI_API_KEY", "test-key-not-real")
    command = {"command": ["echo", "1000"]}
    arms = {"plain": {"model": "adder"}, "loose": command, "proxied": command | {"model": "adder"}}
    trial(arms=arms, limits={"budget_usd": 1})
    said = " ".join(capsys.readouterr().err.split())
    assert "arm loose inherits ANTHROPIC_API_KEY, GEMINI_API_KEY, XAI_API_KEY" in said
    assert "arm proxied inherits XAI_API_KEY" in said
    assert "arm plain inherits" not in said


@pytest.mark.parametrize(("agent", "warned"), [(SILENT, True), (ASKING, False)])
def test_an_arm_with_a_model_that_sent_nothing_is_not_called_metered(trial, agent, warned):
    warnings = " ".join(trial(agent=agent).result["warnings"])
    assert ("solver has a model, but sent nothing" in warnings) == warned


@pytest.mark.parametrize(("served", "warned"), [("other", True), ("adder-2026-01-01", False)])
def test_another_model_that_answered_is_named(trial, provider, served, warned):
    provider.serves = served
    warnings = " ".join(trial().result["warnings"])
    assert (f"{served} answered 1 call made to adder" in warnings) == warned


def test_doctor_tries_each_providers_key(provider, keys):
    async def models(request):
        if "x-goog-api-key" in request.headers:
            return gemini.error(400, "INVALID_ARGUMENT", "No.", {"reason": "API_KEY_INVALID"})
        assert {"x-api-key", "anthropic-version"} <= set(request.headers)
        return web.json_response({"data": []})

    provider.routes["GET .*/models"] = models
    found = findings()
    assert found["provider of anthropic"] == ("ok", f"anthropic at {provider.url} answers.")
    assert found["provider of gemini"][0] == "problem"
    assert "refuses the key in GEMINI_API_KEY" in found["provider of gemini"][1]


def test_doctor_finds_a_model_that_is_gone_or_going(trial, provider):
    async def entry(request):
        if request.path.endswith("gone"):
            return messages.error(404, "not_found_error", "model: gone")
        return web.json_response({"shutdown_date": "2031-01-14"})

    provider.routes["GET .*/models/.+"] = entry
    gone = findings(trial.write(model={"name": "gone", "provider": "anthropic"}))
    assert gone["provider of adder"] == ("problem", f"{provider.url} does not serve gone.")
    going = findings(trial.write(model={"provider": "openai"}))
    assert "ends on 2031-01-14" in going["provider of adder"][1]


@pytest.mark.parametrize("kind", ["cluster", "replica"])
def test_doctor_refuses_a_redis_that_is_not_one_primary(tmp_path, redis_server, kind):
    options = {
        "cluster": ("--cluster-enabled", "yes", "--cluster-port", str(free_port())),
        "replica": ("--replicaof", "127.0.0.1", str(redis_server.port)),
    }
    server = RedisServer(tmp_path, *options[kind]).start()
    try:
        state, detail = findings(broker=server.url)["broker"]
    finally:
        server.kill()
    assert (state, kind in detail) == ("problem", True)
