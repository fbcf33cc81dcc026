"""Runs that buy in batches, in process."""

import json

import pytest

import fairsweep
from fairsweep.stopping.waves import wave_reach
from tests.support.cli import document
from tests.support.cli import fairsweep as command
from tests.support.provider import Said, error, gemini, last_user_text
from tests.support.sweeps import NO_FLOOR, RUBRIC, all_done, status

ON = {"openai": {}, "anthropic": {"provider": "anthropic"}, "gemini": {"provider": "gemini"}}
on_each_provider = pytest.mark.parametrize("settings", ON.values(), ids=ON)


def is_booked(sweep):
    return sweep.run.result["cost"]["total_usd"] == pytest.approx(sweep.provider.bill_usd)


@pytest.mark.parametrize("settings", [*ON.values(), {"api": "responses"}], ids=[*ON, "responses"])
def test_each_turn_and_all_the_rulings_take_one_batch(batched, provider, settings):
    sweep = batched(judged=True, **settings)
    sweep["checks"]["clear"] = RUBRIC | {"criteria": "It is clear."}
    for number, case in enumerate(sweep["cases"]):
        case |= {"turns": [f"Look up {number}. " * 30], "tools": [{"name": "look_up"}]}
    asks = Said("Looking.", calls=[("look_up", {"what": 1})])
    provider.script = lambda body: asks if last_user_text(body).startswith("Look up") else None

    assert sweep.buy() == {"adder": 12, "judge": 12}

    assert provider.batches.sizes == [6, 6, 12]
    assert provider.requests == [] and provider.batches.files == {}
    assert sweep.outputs() == {case["id"]: case["expected"] for case in sweep["cases"]}
    cost = sweep.run.result["cost"]
    assert cost["total_usd"] == pytest.approx(provider.rebate_usd) and is_booked(sweep)
    assert cost["wasted_usd"] == cost["unconfirmed_usd"] == 0
    assert [row["state"] != "" and row["held_usd"] for row in status(sweep.out)["batches"]] == [
        0
    ] * 3


def test_a_batched_call_is_shown_and_has_no_latency(batched, tmp_path):
    sweep = batched(1)
    sweep["cases"][0]["turns"] = ["Hello. " * 100]
    sweep["checks"]["quick"] = {"type": "latency", "floor": NO_FLOOR}
    sweep.buy()
    shown = command("export", "run", "--format", "calls", cwd=tmp_path).stdout.splitlines()
    last = json.loads(shown[1])
    assert last["request"]["messages"][0]["content"] == "Hello. " * 100
    assert (last["text"], last["latency_ms"]) == ("1000", None)
    assert sweep.score("quick")["measured"] == 0


@on_each_provider
def test_only_failed_rows_are_sent_again(batched, provider, settings):
    sweep, tries = batched(**settings), []
    sweep["limits"] = {"attempts": 3}

    def script(body):
        tries.append(said := last_user_text(body))
        if "is 1 " in said or ("is 2 " in said and tries.count(said) == 1):
            return error(500, "server_error")
        return error(400, "bad", message="prompt is too long") if "is 3 " in said else None

    provider.script = script
    assert sweep.buy() == {"adder": 4}
    assert provider.batches.sizes == [6, 2, 1]
    assert sweep.run.result["tasks"]["errored"] == 2 and is_booked(sweep)

    provider.script = None
    assert sweep.buy(retry_errors=True) == {"adder": 2}
    assert sweep.run.result["tasks"] == all_done(6)


@on_each_provider
def test_only_expired_rows_are_sent_again(batched, provider, settings):
    sweep = batched(**settings)
    provider.batches.finishes = lambda job: 4 if job.id == "batch_0" else 6
    sweep.buy()
    cost = sweep.run.result["cost"]
    assert sweep.run.result["tasks"] == all_done(6)
    if settings == ON["gemini"]:
        assert provider.batches.sizes == [6, 6]
        assert cost["total_usd"] < provider.bill_usd <= cost["total_usd"] + cost["unconfirmed_usd"]
    else:
        assert provider.batches.sizes == [6, 2] and is_booked(sweep)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [((400, "odd"), "rejected"), ((500, "down"), "outage"), ((401, "invalid_api_key"), "bad_key")],
)
def test_a_model_that_fails_every_row_stops_the_run(batched, provider, failure, cause):
    sweep = batched(12)
    provider.script = lambda body: error(*failure)
    sweep.buy()
    result = sweep.run.result
    assert (result["stop_cause"], result["tasks"]["pending"]) == (cause, 12)
    assert provider.batches.files == {}


def test_a_server_with_no_batch_api_says_so(batched, provider):
    sweep = batched()
    provider.batches.before = lambda step: error(404, "no_such_path")
    sweep.buy()
    assert sweep.run.result["stop_cause"] == "bad_setup"
    assert "Remove its `batch`" in sweep.run.result["stop_detail"]


def test_one_row_that_gets_a_whole_batch_refused_is_found(batched, provider):
    sweep = batched(8, provider="gemini")
    original, refused = gemini.refuse, error(400, "bad", message="prompt is too long")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            gemini,
            "refuse",
            lambda request, body: (
                gemini.error(400, "INVALID_ARGUMENT", json.loads(refused.body)["error"]["message"])
                if "is 5 " in last_user_text(body)
                else original(request, body)
            ),
        )
        assert sweep.buy() == {"adder": 7}
    assert sweep.run.result["tasks"]["errored"] == 1


def test_a_full_queue_makes_batches_smaller(batched, provider):
    sweep = batched(8)
    provider.batches.queue_rows = 5
    assert sweep.buy() == {"adder": 8}
    assert sweep.run.result["tasks"] == all_done(8) and provider.batches.files == {}


def test_a_judge_is_asked_again_after_a_refused_temperature_and_after_junk(batched, provider):
    sweep = batched(2, judged=True)

    def script(body):
        if "temperature" in body:
            return error(400, "unsupported_value", message="temperature is not supported")
        is_first = body["model"] == "judge" and "could not be read" not in str(body)
        return "Junk." if is_first else None

    provider.script = script
    assert sweep.buy() == {"adder": 2, "judge": 4}
    assert sweep.run.result["tasks"] == all_done(2) and is_booked(sweep)


@pytest.mark.parametrize("direct", ["", "adder", "judge"])
def test_the_budget_covers_every_open_batch_and_is_used_up(batched, provider, direct):
    sweep, budget, exposures = batched(60, judged=True), 0.006, []
    if direct:
        sweep["models"][direct]["batch"] = False

    def watch(step):
        now = status(sweep.out)
        exposures.append(now["cost"]["total_usd"] + sum(row["held_usd"] for row in now["batches"]))

    provider.batches.before = watch
    sweep.buy(budget_usd=budget)
    assert sweep.run.result["stop_cause"] == "budget"
    assert budget * 0.6 < provider.bill_usd < max(exposures) + budget / 4
    assert max(exposures) <= budget and provider.bill_usd <= budget and is_booked(sweep)

    sweep.buy(budget_usd=1)
    assert sweep.run.result["tasks"] == all_done(60) and provider.billed == 120


def test_turning_batch_on_or_off_outdates_nothing(batched):
    sweep = batched(2, judged=True)
    sweep.buy()
    for batch in (False, True):
        for model in sweep["models"].values():
            model["batch"] = batch
        assert sweep.buy() == {}
    assert sweep.run.result["tasks"] == all_done(2)


def test_a_declared_discount_prices_the_run_and_its_estimate(batched, provider, tmp_path):
    sweep = batched(price={"input": 1, "output": 4, "batch_discount": 0.2})
    sweep.buy()
    assert sweep.run.result["cost"]["total_usd"] == pytest.approx(provider.bill_usd * 2 * 0.8)
    highs = []
    for batch in (True, False):
        sweep["models"]["adder"]["batch"] = batch
        estimate = document(command("estimate", sweep.write(), "--json", cwd=tmp_path))
        highs.append(estimate["cost"]["high_usd"])
    assert highs[0] == pytest.approx(highs[1] * 0.8)


def test_stop_early_buys_in_growing_waves(batched, provider):
    sweep = batched(400)
    sweep["arms"]["other"] = {"model": "wrong"}
    sweep["stop_early"] = {"goal": "best"}
    # The worse arm is right on nine sums in ten, which takes a few waves to show.
    provider.script = lambda body: (
        str(number + 1000) if (number := int(last_user_text(body).split()[2])) % 10 else None
    )
    bought = sweep.buy()
    ends = [wave_reach(0)]
    while ends[-1] < bought["adder"]:
        ends.append(wave_reach(ends[-1]))
    waves = [end - start for start, end in zip([0, *ends], ends, strict=False)]
    assert len(waves) > 1 and ends[-1] == bought["adder"] < 400
    assert provider.batches.sizes == [size for size in waves for _ in sweep["arms"]]
    assert sweep.run.result["best"] == ["solver"] and sweep.run.result["status"] == "finished"


def test_a_prompt_that_changes_with_each_try_stops_the_run(batched):
    sweep = batched(2)
    sweep["arms"]["solver"]["prompt"] = "{{ input }} {{ session }}"
    assert sweep.buy() == {"adder": 2}
    assert "would never end" in sweep.run.result["stop_detail"]


AGENT = {"command": "cat", "model": "wrong"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"store_calls": False}, "Remove `store_calls: false`, or `batch`"),
        ({"arms": {"mine": AGENT}}, "arm mine makes its own calls"),
        (
            {
                "arms": {"mine": {"command": "cat"}},
                "user": {"model": "adder", "instructions": "Hi"},
            },
            "cannot wait hours for the simulated user",
        ),
    ],
)
def test_what_cannot_wait_for_a_batch_is_refused(batched, provider, change, message):
    sweep = batched()
    sweep.definition |= change
    with pytest.raises(fairsweep.InputError, match=message):
        sweep.buy()
    assert provider.batches.steps == [] and not sweep.out.exists()


def test_an_agent_that_names_a_batch_model_is_not_measured(
    batched, provider, tmp_path, monkeypatch
):
    monkeypatch.delenv("SSL_CERT_FILE")
    (tmp_path / "naming_agent.py").write_text(
        "async def answer(request):\n"
        "    said = [{'role': 'user', 'content': request.input}]\n"
        "    await request.openai.chat.completions.create(model='judge', messages=said)\n"
    )
    sweep = batched(1)
    sweep["models"]["adder"]["batch"] = False
    sweep["arms"]["solver"]["python"] = "naming_agent:answer"
    assert sweep.buy() == {}
    assert sweep.run.result["tasks"]["errored"] == 1
    assert "its own calls cannot wait" in str(list(sweep.run.rows()))
