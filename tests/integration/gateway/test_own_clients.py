"""Python agents that make their own clients: the ledger is the bill, and the budget holds."""

import openai
import pytest
from aiohttp import web

from tests.support.cli import sums
from tests.support.own_clients import SDKS, assert_finished, assert_held_and_then_finished

BUDGET = {"budget_usd": 1}
ASKING = """
    import openai
    def answer(request):
        client = openai.OpenAI(**request.params.get("client", {}))
        asking = chat(request) | {"model": request.params["model"], "max_tokens": 20}
        return client.chat.completions.create(**asking).choices[0].message.content
"""
DRAWING = """
    import openai
    def answer(request):
        openai.OpenAI().images.generate(model="painter", prompt="a sum")
        return "1000"
"""


@pytest.fixture(autouse=True)
def keys(provider, monkeypatch, tmp_path):
    monkeypatch.delenv("SSL_CERT_FILE")
    for name, value in (provider.environment | {"SSL_CERT_DIR": str(tmp_path)}).items():
        monkeypatch.setenv(name, value)


def without_model(**params):
    return {"agent": ASKING, "arm": {"model": None, "params": params}}


def test_every_sdk_is_metered(tmp_path, provider):
    assert_finished(tmp_path, provider, SDKS)


def test_on_celery_a_budget_holds_it(tmp_path, provider):
    assert_held_and_then_finished(tmp_path, provider, {"openai": SDKS["openai"]}, "--workers", "1")


def test_a_model_outside_the_definition_goes_where_its_client_sends_it(
    trial, provider, monkeypatch
):
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url.replace("/v1", "/other/v1"))
    monkeypatch.setenv("MINE", "another-key-not-real")
    provider.price |= {"input": 0.15, "output": 0.6}
    settings = without_model(model="gpt-4o-mini", client={"api_key": "another-key-not-real"})
    assert trial(**settings, limits=BUDGET).output == "1000"
    [request] = provider.requests
    assert request["path"] == "/other/v1/chat/completions"
    assert request["headers"]["authorization"] == "Bearer another-key-not-real"


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        (without_model(model="unheard-of"), "has no known price"),
        (without_model(model="gpt-4o", client={"api_key": "typed-in"}), "Add gpt-4o to the"),
        ({"agent": DRAWING}, "max_cost_usd"),
    ],
)
def test_a_call_that_a_budget_could_not_hold_stops_the_run_unsent(
    trial, provider, settings, advice
):
    done = trial(**settings, limits=BUDGET)
    assert (done.first["status"], provider.requests) == ("pending", [])
    assert advice in done.stop[1]


@pytest.mark.parametrize("settings", [{}, {"limits": BUDGET, "arm": {"max_cost_usd": 0.1}}])
def test_it_is_sent_with_no_budget_or_with_money_reserved(trial, provider, settings):
    async def draw(request):
        return web.json_response({"data": []})

    provider.routes["POST .*/generations"] = draw
    assert trial(agent=DRAWING, beyond_bill=None, **settings).output == "1000"


def test_another_services_messages_are_untouched(trial, provider):
    async def chat_room(request):
        return web.Response(text=(await request.json())["text"])

    provider.routes["POST .*/messages"] = chat_room
    agent = """
        import httpx
        def answer(request):
            url = os.environ["OPENAI_BASE_URL"] + "/messages"
            return httpx.post(url, json={"text": "1000"}).text
    """
    assert trial(agent=agent, limits=BUDGET).output == "1000"


def test_a_call_from_outside_a_task_is_untouched_while_one_runs(trial, provider):
    def ask_from_outside():
        said = [{"role": "user", "content": "outside"}]
        openai.OpenAI().chat.completions.create(model="adder", messages=said)

    async def script(body):
        if body["messages"][0]["content"] != "outside":
            await provider._loop.run_in_executor(None, ask_from_outside)

    provider.script = script
    done = trial(**without_model(model="adder"), beyond_bill=None)
    assert (done.sends, provider.billed) == (["ok"], 2)
    assert provider.requests[1]["headers"]["user-agent"].startswith("OpenAI/Python")


@pytest.mark.parametrize("call", ["ask(request)", "POOL.submit(ask, request).result()"])
def test_an_async_agent_may_wait_for_a_blocking_client(trial, provider, call):
    agent = ASKING.replace("def answer", "def ask") + (
        "    from concurrent.futures import ThreadPoolExecutor\n"
        "    POOL = ThreadPoolExecutor()\n"
        f"    async def answer(request): return {call}\n"
    )
    done = trial(agent=agent, arm={"params": {"model": "adder"}}, cases=sums(2), limits=BUDGET)
    assert (done.result["scores"][0]["pass_rate"], provider.billed) == (1, 2)
