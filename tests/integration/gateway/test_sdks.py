"""Agents that bring Anthropic's or Google's real SDK, in this process and through the proxy."""

import asyncio
import sys

import pytest

from fairsweep_workers.gateway import loopback
from tests.support.provider import Said, gemini

CLAUDE, GEMINI = {"provider": "anthropic"}, {"provider": "gemini"}
ANTHROPIC = """
    async def answer(request):
        asking = chat(request) | {"max_tokens": 50, "extra_headers": {"anthropic-beta": "new"}}
        counted = await request.anthropic.messages.count_tokens(**chat(request))
        reply = await request.anthropic.messages.create(**asking, system="Be brief.")
        async with request.anthropic.messages.stream(**asking) as stream:
            streamed = await stream.get_final_message()
        blocking = await asyncio.to_thread(request.anthropic_sync.messages.create, **asking)
        assert counted.input_tokens == reply.usage.input_tokens
        return " ".join(each.content[-1].text for each in (reply, streamed, blocking))
"""
GOOGLE = """
    async def answer(request):
        asking = {"model": request.model, "contents": request.input}
        models = request.gemini.aio.models
        counted = await models.count_tokens(**asking)
        reply = await models.generate_content(**asking, config={"system_instruction": "Be brief."})
        stream = await models.generate_content_stream(**asking)
        chunks = [chunk.text or "" async for chunk in stream]
        other = request.client("adder").models
        blocking = await asyncio.to_thread(other.generate_content, **asking)
        assert counted.total_tokens == reply.usage_metadata.prompt_token_count
        return " ".join((reply.text, "".join(chunks), blocking.text))
"""
# The proxy's clients run in this process, since a process that imports an SDK is slow to start.
THROUGH_THE_PROXY = """
    from fairsweep_workers.arms.own_clients.meter import metering
    from fairsweep_workers.gateway.loopback import LoopbackProxy

    async def answer(request):
        proxy = LoopbackProxy()
        async with proxy.environment(request._channel, "adder") as variables:
            try:
                with metering(None):  # as in a command, which only the proxy meters
                    return await work(request, variables)
            finally:
                await proxy.close()

    def anthropic_client(variables, **settings):
        import anthropic
        key, url = variables["ANTHROPIC_API_KEY"], variables["ANTHROPIC_BASE_URL"]
        return anthropic.AsyncAnthropic(api_key=key, base_url=url, **settings)

    def google_client(variables, **settings):
        from google import genai
        options = {"base_url": variables["GOOGLE_GEMINI_BASE_URL"], **settings}
        return genai.Client(api_key=variables["GEMINI_API_KEY"], http_options=options)
"""
STREAMS = {
    "anthropic": """
    async def work(request, variables):
        async with anthropic_client(variables, max_retries=0) as client:
            async with client.messages.stream(**chat(request), max_tokens=50) as stream:
                return await stream.get_final_text()
    """,
    "gemini": """
    async def work(request, variables):
        client = google_client(variables)
        chunks = client.models.generate_content_stream(model="adder", contents=request.input)
        return await asyncio.to_thread(lambda: "".join(chunk.text for chunk in chunks))
    """,
    "openai": """
    async def work(request, variables):
        import openai
        key, url = variables["OPENAI_API_KEY"], variables["OPENAI_BASE_URL"]
        async with openai.AsyncOpenAI(api_key=key, base_url=url) as client:
            stream = await client.chat.completions.create(**chat(request), stream=True)
            return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
    """,
}


@pytest.fixture(autouse=True)
def no_certificates(monkeypatch, tmp_path):
    """The SDKs refuse the empty file of certificates that the other tests are given."""
    monkeypatch.delenv("SSL_CERT_FILE")
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


@pytest.mark.parametrize(
    ("agent", "model"), [(ANTHROPIC, CLAUDE), (GOOGLE, GEMINI)], ids=["anthropic", "google"]
)
def test_each_way_of_calling_is_metered_and_counting_tokens_is_free(trial, provider, agent, model):
    provider.script = lambda body: Said("1000", thinking="Hm.")
    done = trial(agent=agent, model=model, limits={"budget_usd": 1, "max_calls": 3})
    assert (done.output, provider.billed) == ("1000 1000 1000", 3)
    assert (done.cost["unpriced_calls"], done.cost["unconfirmed_usd"]) == (0, 0)
    headers = provider.requests[-1]["headers"]
    assert headers.get("anthropic-beta") == ("new" if model is CLAUDE else None)
    assert "metered-by-fairsweep" not in headers.values()


@pytest.mark.parametrize(
    ("name", "advice"),
    [("adder", "its provider is openai-compatible"), ("claude-x", "ANTHROPIC_API_KEY is not set")],
)
def test_an_sdk_with_no_model_to_reach_is_explained_and_not_scored(trial, provider, name, advice):
    agent = f"""
        async def answer(request):
            await request.anthropic.messages.create(model={name!r}, messages=[], max_tokens=5)
    """
    done = trial(agent=agent)
    assert (done.check["state"], provider.requests) == ("not_measured", [])
    assert advice in done.message


def test_an_sdk_that_is_not_installed_is_explained_and_not_scored(trial, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    done = trial(agent="def answer(request): request.anthropic", model=CLAUDE)
    assert done.check["state"] == "not_measured"
    assert "fairsweep[anthropic]" in done.message


def test_a_provider_outside_the_definition_is_metered_with_this_process_key(
    trial, provider, monkeypatch
):
    for name, value in provider.environment_for_all.items():
        monkeypatch.setenv(name, value)
    agent = """
        async def answer(request):
            asking = chat(request) | {"model": "claude-haiku-4-5", "max_tokens": 50}
            return (await request.anthropic.messages.create(**asking)).content[0].text
    """
    provider.price["output"] = 5.0
    assert trial(agent=agent, limits={"budget_usd": 1}).output == "1000"


def test_a_command_gets_the_proxy_for_every_sdk_and_no_way_round_it(trial, monkeypatch):
    bypasses = (
        "ANTHROPIC_AUTH_TOKEN",
        "GOOGLE_GENAI_USE_VERTEXAI",
        "CODEX_API_KEY",
        "ANTHROPIC_AWS_API_KEY",
        "CLAUDE_CODE_USE_MANTLE",
        "CLAUDE_CODE_USE_ANTHROPIC_AWS",
        "GOOGLE_GENAI_USE_GCA",
    )
    for name in (*bypasses, "ANTHROPIC_API_KEY", "GOOGLE_API_KEY"):
        monkeypatch.setenv(name, "real")
    lines = trial(arm={"command": ["env"]}, model=CLAUDE).output.splitlines()
    given = dict(line.split("=", 1) for line in lines if "=" in line)
    assert given.keys().isdisjoint(bypasses)
    assert (
        given["ANTHROPIC_API_KEY"] == given["GOOGLE_API_KEY"] == given["OPENAI_API_KEY"] != "real"
    )
    assert given["ANTHROPIC_BASE_URL"] == given["GOOGLE_GEMINI_BASE_URL"]
    assert given["ANTHROPIC_MODEL"] == "adder"


@pytest.mark.parametrize("sdk", STREAMS)
def test_a_stream_that_is_kept_alive_still_brings_its_answer_or_its_error(
    trial, provider, monkeypatch, sdk
):
    monkeypatch.setattr(loopback, "KEEP_ALIVE_S", 0.001)
    settings = {"agent": THROUGH_THE_PROXY + STREAMS[sdk], "model": {"provider": sdk}}
    provider.latency = 0.05
    assert trial(**settings).output == "1000"
    provider.script = lambda body: gemini.error(400, "INVALID_ARGUMENT", "prompt is too long")
    done = trial(**settings)
    assert done.failure == "agent_error"
    assert "prompt is too long" in done.message


# The provider holds the call until the client has given up twice.
IMPATIENT = {
    "the SDK's own resends": """
    async def work(request, variables):
        async def hook(sent):
            if sent.headers["x-stainless-retry-count"] == "2":
                open(request.params["file"], "w").close()

        import httpx2
        http_client = httpx2.AsyncClient(event_hooks={"request": [hook]})
        settings = {"timeout": 0.2, "max_retries": 50, "http_client": http_client}
        async with anthropic_client(variables, **settings) as client:
            return (await client.messages.create(**chat(request), max_tokens=50)).content[0].text
    """,
    "a loop that hangs up": """
    async def work(request, variables):
        async with anthropic_client(variables, max_retries=0) as client:
            for _ in range(2):
                asking = client.messages.create(**chat(request), max_tokens=50)
                await asyncio.wait([task := asyncio.create_task(asking)], timeout=0.2)
                task.cancel()
                await asyncio.sleep(0.2)
            open(request.params["file"], "w").close()
            return (await client.messages.create(**chat(request), max_tokens=50)).content[0].text
    """,
}


@pytest.mark.parametrize("name", IMPATIENT)
def test_a_client_that_gives_up_and_asks_again_buys_one_reply(trial, provider, name):
    file = trial.folder / "given-up"

    async def script(body):
        while not file.exists():
            await asyncio.sleep(0.02)

    provider.script = script
    agent = THROUGH_THE_PROXY + IMPATIENT[name]
    done = trial(agent=agent, model=CLAUDE, arm={"params": {"file": str(file)}})
    assert (done.output, provider.billed) == ("1000", 1)


def test_equal_requests_that_are_all_awaited_are_samples_and_each_is_bought(trial, provider):
    agent = """
        async def answer(request):
            ask = lambda: request.openai.chat.completions.create(**chat(request))
            await asyncio.gather(ask(), ask(), ask())
            return (await ask()).choices[0].message.content
    """
    assert (trial(agent=agent).output, provider.billed) == ("1000", 4)
