"""Agents that make their own clients, as code that knows nothing of fairsweep does."""

from pathlib import Path

import certifi
import pytest

from tests.support.cli import document, fairsweep, sums, write_definition
from tests.support.sweeps import EXACT

# Each defines `make()`, and four ways to ask a client that it made.
SDKS = {
    "openai": """
import openai
def make(): return openai.OpenAI(), openai.AsyncOpenAI()
def whole(c, q): return c[0].chat.completions.create(**chat("gpt", q)).choices[0].message.content
def stream(c, q):
    events = c[0].responses.create(model="gpt", input=q, stream=True)
    return "".join(event.delta for event in events if event.type.endswith(".delta"))
async def awhole(c, q): return (await c[1].responses.create(model="gpt", input=q)).output_text
async def astream(c, q):
    chunks = await c[1].chat.completions.create(**chat("gpt", q), stream=True)
    return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])
""",
    "anthropic": """
import anthropic
def make(): return anthropic.Anthropic(), anthropic.AsyncAnthropic()
def whole(c, q): return c[0].messages.create(**chat("claude", q), max_tokens=20).content[0].text
def stream(c, q):
    with c[0].messages.stream(**chat("claude", q), max_tokens=20) as events:
        return events.get_final_text()
async def awhole(c, q):
    return (await c[1].messages.create(**chat("claude", q), max_tokens=20)).content[0].text
async def astream(c, q):
    async with c[1].messages.stream(**chat("claude", q), max_tokens=20) as events:
        return await events.get_final_text()
""",
    "google": """
from google import genai
make = genai.Client
def whole(c, q): return c.models.generate_content(model="gemini", contents=q).text
def stream(c, q):
    chunks = c.models.generate_content_stream(model="gemini", contents=q)
    return "".join(chunk.text or "" for chunk in chunks)
async def awhole(c, q):
    return (await c.aio.models.generate_content(model="gemini", contents=q)).text
async def astream(c, q):
    chunks = await c.aio.models.generate_content_stream(model="gemini", contents=q)
    return "".join([chunk.text or "" async for chunk in chunks])
""",
}
_LANGCHAIN = """
from langchain_{0} import {1}
def make(): return {1}(model="{2}", max_tokens=20)
def whole(c, q): return c.batch([q])[0].text
def stream(c, q): return "".join(chunk.text for chunk in c.stream(q))
async def awhole(c, q): return (await c.ainvoke(q)).text
async def astream(c, q): return "".join([chunk.text async for chunk in c.astream(q)])
"""
SDKS |= {
    "langchain_openai": _LANGCHAIN.format("openai", "ChatOpenAI", "gpt"),
    "langchain_anthropic": _LANGCHAIN.format("anthropic", "ChatAnthropic", "claude"),
    "langchain_google": _LANGCHAIN.format("google_genai", "ChatGoogleGenerativeAI", "gemini"),
}
_LITELLM = """
import litellm
def make(): return dict(max_tokens=20, api_base=os.environ["{1}"] + "{2}")
def whole(c, q): return litellm.completion(**chat("{0}", q), **c).choices[0].message.content
def stream(c, q):
    chunks = litellm.completion(**chat("{0}", q), **c, stream=True)
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)
async def awhole(c, q):
    return (await litellm.acompletion(**chat("{0}", q), **c)).choices[0].message.content
async def astream(c, q):
    chunks = await litellm.acompletion(**chat("{0}", q), **c, stream=True)
    return "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])
"""
LITELLM = {
    "litellm_openai": _LITELLM.format("openai/gpt", "OPENAI_BASE_URL", ""),
    "litellm_anthropic": _LITELLM.format("anthropic/claude", "ANTHROPIC_BASE_URL", ""),
    "litellm_google": _LITELLM.format("gemini/gemini", "GOOGLE_GEMINI_BASE_URL", "/v1beta"),
}
_HEAD = """
import asyncio, os, threading
from concurrent.futures import ThreadPoolExecutor
def chat(model, text): return {"model": model, "messages": [{"role": "user", "content": text}]}
"""
_AGENT = """
AT_IMPORT, POOL = make(), ThreadPoolExecutor(2)

async def answer(request):
    said, q, loop = [], request.input, asyncio.get_running_loop()
    for client in (AT_IMPORT, await asyncio.to_thread(make)):
        said += [await awhole(client, q), await astream(client, q)]
        said.append(await loop.run_in_executor(None, whole, client, q))
        said.append(await loop.run_in_executor(POOL, stream, client, q))
        thread = threading.Thread(target=lambda: said.append(whole(client, q)))
        thread.start()
        await asyncio.to_thread(thread.join)
    assert said == [said[0]] * 10, said
    return said[0]
"""
CALLS, CASES = 10, 2
_QUIET = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LANGSMITH_TRACING": "false"}


def sweep(folder, provider, sdks, *words):
    """Run an arm for each SDK, none of which has a `model`, and check the ledger by the bill."""
    for name, source in sdks.items():
        (folder / f"with_{name}.py").write_text(_HEAD + source + _AGENT)
    providers = {"gpt": "openai", "claude": "anthropic", "gemini": "gemini"}
    write_definition(
        folder,
        cases=sums(CASES),
        models={name: provider.model(name, provider=maker) for name, maker in providers.items()},
        arms={name: {"python": f"with_{name}:answer"} for name in sdks},
        checks={"correct": EXACT},
    )
    # The SDKs refuse the empty file of certificates that the other tests are given.
    first, end, _ = Path(certifi.where()).read_text().partition("-----END CERTIFICATE-----")
    (folder / "one.pem").write_text(first + end)
    certificates = {"SSL_CERT_FILE": str(folder / "one.pem")}
    environment = provider.environment_for_all | _QUIET | certificates
    words = ("run", "benchmark.yaml", "--out", "out", "--json", *words)
    result = document(fairsweep(*words, cwd=folder, env=environment))
    assert result["cost"]["total_usd"] == pytest.approx(provider.bill_usd, abs=1e-12)
    return result


def assert_held_and_then_finished(folder, provider, sdks, *words):
    """A short budget stops the sweep, and a larger one ends it with no call bought twice."""
    stopped = sweep(folder, provider, sdks, "--budget", "0.0005", *words)
    assert 0 < provider.bill_usd <= 0.0005
    assert stopped["tasks"]["pending"]
    assert_finished(folder, provider, sdks, *words)


def assert_finished(folder, provider, sdks, *words):
    result = sweep(folder, provider, sdks, "--budget", "1", *words)
    assert [score["pass_rate"] for score in result["scores"]] == [1] * len(sdks)
    assert provider.billed == CALLS * CASES * len(sdks)
