"""Python agents: their metered clients, their limits, and whose fault a failure was."""

import pytest

from tests.support.cli import document, fairsweep, sums
from tests.support.provider import error
from tests.support.trials import in_turn

ASYNC = """
    async def answer(request):
        reply = await request.openai.chat.completions.create(**chat(request))
        return reply.choices[0].message.content
"""
SYNC = ASYNC.replace("async ", "").replace("await request.openai", "request.openai_sync")
SWALLOWING = """
    def answer(request):
        for _ in range(request.params.get("calls", 1)):
            try:
                request.openai_sync.chat.completions.create(**chat(request))
            except Exception:
                pass
        return "1000"
"""
CALLS = {
    "chat": ASYNC,
    "blocking chat": SYNC,
    "a loop of its own": ASYNC.replace("def answer", "def work")
    + "    def answer(request): return asyncio.run(work(request))",
    "chat stream": """
        async def answer(request):
            stream = await request.openai.chat.completions.create(**chat(request), stream=True)
            return "".join([chunk.choices[0].delta.content or "" async for chunk in stream])
    """,
    "chat stream with usage": """
        def answer(request):
            *chunks, last = request.openai_sync.chat.completions.create(
                **chat(request), stream=True, stream_options={"include_usage": True}
            )
            assert last.usage.completion_tokens == 20
            return chunks[0].choices[0].delta.content
    """,
    "responses": """
        async def answer(request):
            reply = await request.openai.responses.create(model=request.model, input=request.input)
            return reply.output_text
    """,
    "responses stream": """
        def answer(request):
            events = request.openai_sync.responses.create(
                model=request.model, input=request.input, stream=True
            )
            return "".join(event.delta for event in events if event.type.endswith(".delta"))
    """,
    "embeddings": """
        async def answer(request):
            reply = await request.client("vectors").embeddings.create(model="vectors", input="a")
            return "1000" if reply.data[0].embedding == [0.6, 0.8] else "wrong"
    """,
    "another model, blocking": """
        def answer(request):
            said = chat(request) | {"model": "user"}
            reply = request.client("user").chat.completions.create(**said)
            return str(int(reply.choices[0].message.content) - 1)
    """,
}


@pytest.mark.parametrize("name", CALLS)
def test_every_kind_of_call_is_capped_and_metered(trial, provider, monkeypatch, name):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-provider")
    names = {"adder": "adder", "vectors": "embedder", "user": "wrong"}
    models = {alias: provider.model(model) for alias, model in names.items()}
    done = trial(agent=CALLS[name], models=models, limits={"budget_usd": 1})
    assert (done.output, provider.billed) == ("1000", 1)
    assert (done.cost["unpriced_calls"], done.cost["unconfirmed_usd"]) == (0, 0)
    [request] = provider.requests
    cap = request["body"].get("max_tokens") or request["body"].get("max_output_tokens")
    assert cap == (None if name == "embeddings" else 20)
    assert "authorization" not in request["headers"]


def test_the_client_adds_no_retries_of_its_own(trial, provider):
    provider.spares_canaries = True
    provider.script = lambda body: error(503, "overloaded")
    assert trial(agent=ASYNC, limits={"attempts": 2}).failure == "provider"
    assert len(provider.requests) == 2


@pytest.mark.parametrize("status", [503, 404])
def test_an_agent_that_swallows_a_providers_fault_is_not_measured(trial, provider, status):
    provider.spares_canaries = True
    provider.script = in_turn(None, error(status, "down"))
    done = trial(agent=SWALLOWING, arm={"params": {"calls": 3}}, limits={"attempts": 1})
    assert (done.check["state"], len(provider.requests)) == ("not_measured", 2)
    assert done.cost["wasted_usd"] == done.cost["total_usd"] > 0


def test_an_agent_that_swallows_a_refusal_stays_pending(trial, provider):
    done = trial(agent=SWALLOWING, arm={"params": {"calls": 10}}, limits={"budget_usd": 0.0005})
    assert (done.first["status"], done.first["answer"]) == ("pending", None)
    assert 0 < provider.billed < 10
    assert done.cost["total_usd"] > done.cost["wasted_usd"] == 0


def test_a_rejected_request_is_the_agents_to_cope_with(trial, provider):
    provider.script = lambda body: error(400, "context_length_exceeded")
    assert trial(agent=SWALLOWING).check["passed"]
    assert trial(agent=ASYNC).failure == "agent_error"


@pytest.mark.parametrize(
    "reply",
    [
        lambda body: error(400, "content_filter"),
        lambda body: {"message": {"content": ""}, "finish_reason": "content_filter"},
    ],
)
def test_an_agent_left_with_nothing_by_a_filter_counts_as_filtered(trial, provider, reply):
    provider.script = reply
    done = trial(agent=ASYNC, on_filtered="pass")
    assert (done.failure, done.check["passed"]) == ("filtered", True)


@pytest.mark.parametrize(("on_agent_error", "passed"), [("fail", False), ("exclude", None)])
def test_an_agent_that_spends_and_raises_is_billed_and_counts_as_the_definition_says(
    trial, provider, on_agent_error, passed
):
    agent = ASYNC.replace("return reply.choices[0].message.content", r'int("\u2028\0"); pass')
    done = trial(agent=agent, on_agent_error=on_agent_error)
    assert (done.failure, done.check["passed"], provider.billed) == ("agent_error", passed, 1)
    assert done.message.startswith("ValueError at agent.py:9: ")


@pytest.mark.parametrize("kind", ["def", "async def"])
@pytest.mark.parametrize(
    "ending",
    [
        "sys.exit(1)",
        "raise asyncio.CancelledError",
        "raise BaseException('\\u2028\\0\\ud800')",
        "return None",
    ],
)
def test_no_way_of_ending_takes_the_run_with_it(trial, kind, ending):
    done = trial(agent=f"{kind} answer(request): {ending}")
    assert (done.failure, done.tasks["done"]) == ("agent_error", 1)


@pytest.mark.parametrize(
    ("agent", "arm", "advice"),
    [
        (SYNC.replace("def ", "async def "), {}, "await request.openai"),
        (ASYNC, {"model": None}, "this arm has no model"),
        ("def answer(request): request.client('nobody')", {}, "Models that are: adder"),
    ],
)
def test_a_mistake_in_reaching_the_model_is_explained_and_not_scored(trial, agent, arm, advice):
    done = trial(agent=agent, arm=arm)
    assert done.check["state"] == "not_measured"
    assert advice in done.message


@pytest.mark.parametrize(
    "raised",
    ["retry", "RuntimeError('the tool failed') from retry", "ExceptionGroup('tools', [retry])"],
)
def test_retry_starts_the_answer_again_in_a_new_session(trial, provider, raised):
    agent = f"""
        sessions = set()
        def answer(request):
            request.openai_sync.chat.completions.create(**chat(request))
            sessions.add(request.session)
            retry = fairsweep.Retry("the sandbox is down")
            if len(sessions) < 2:
                raise {raised}
            return "1000"
    """
    done = trial(agent=agent)
    assert (done.output, provider.billed, done.cost["wasted_usd"]) == ("1000", 1, 0)


def test_retry_that_never_ends_is_not_measured(trial):
    agent = "def answer(request): raise fairsweep.Retry('the sandbox is down')"
    done = trial(agent=agent, limits={"attempts": 2})
    assert done.check["state"] == "not_measured"
    assert "the sandbox is down" in done.message


def test_max_calls_ends_an_agent_that_would_call_for_ever(trial, provider):
    done = trial(agent=SWALLOWING, arm={"params": {"calls": 10**9}}, limits={"max_calls": 3})
    assert (done.check["passed"], provider.billed) == (False, 3)
    assert "limits.max_calls" in done.message


def test_a_stuck_agent_fails_and_holds_neither_the_run_nor_the_exit(trial):
    agent = """
        def answer(request):
            if request.id == "sum-0":
                threading.Event().wait()
            return "1001"
    """
    path = trial.write(agent=agent, arm={"model": None}, cases=sums(2), limits={"timeout_s": 2})
    result = document(fairsweep("run", path, "--json", cwd=trial.folder))
    assert (result["tasks"]["done"], result["scores"][0]["pass_rate"]) == (2, 0.5)


def test_waiting_and_failed_sends_do_not_use_the_agents_time(trial, provider):
    provider.script = in_turn(error(429, "slow", {"retry-after": "3.1"}), error(503, "down"))
    assert trial(agent=SYNC, limits={"timeout_s": 3}).output == "1000"


def test_sends_that_succeed_use_the_agents_time(trial, provider):
    provider.latency = 0.2
    settings = {"model": {"timeout_s": 60}, "limits": {"timeout_s": 0.5}}
    done = trial(agent=SWALLOWING, arm={"params": {"calls": 50}}, **settings)
    assert (done.failure, done.check["passed"]) == ("timeout", False)
    assert provider.billed <= 3


def test_a_call_that_the_agent_stops_waiting_for_is_still_on_the_bill(trial, provider):
    agent = """
        async def answer(request):
            call = asyncio.create_task(request.openai.chat.completions.create(**chat(request)))
            while not os.path.exists(request.params["sent"]):
                await asyncio.sleep(0.01)
            call.cancel()
            return "1000"
    """
    sent = trial.folder / "sent"
    provider.latency, provider.script = 0.3, lambda body: sent.touch()
    assert trial(agent=agent, arm={"params": {"sent": str(sent)}}).sends == ["ok"]
