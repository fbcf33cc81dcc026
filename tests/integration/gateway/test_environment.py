"""Providers from the environment, and where a key may go."""

import sys

import pytest

from fairsweep_definitions.errors import SetupError
from tests.support.cli import fairsweep
from tests.support.provider import PRICE, error
from tests.support.sweeps import EXACT, RUBRIC

KEY = "sk-test/0123456789+not-real"
BEARER = ("/v1/chat/completions", "authorization", f"Bearer {KEY}")
AZURE = ("/openai/v1/chat/completions", "api-key", KEY)
# Each provider's variables for its endpoint, key and model, in the order of preference.
PROVIDERS = {
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_DEPLOYMENT"),
    "bitdeer": ("BITDEER_ENDPOINT", "BITDEER_API_KEY", "BITDEER_MODEL"),
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY", "OPENAI_MODEL"),
    "foundry": ("FOUNDRY_ENDPOINT", "FOUNDRY_API_KEY", "FOUNDRY_MODEL"),
    "openai-compatible": tuple(f"OPENAI_COMPATIBLE_{x}" for x in ("ENDPOINT", "API_KEY", "MODEL")),
}
AZURE_JUDGE = tuple(f"AZURE_OPENAI_JUDGE_{name}" for name in ("ENDPOINT", "API_KEY", "DEPLOYMENT"))
FROM_ENVIRONMENT = {"adder": {"price": PRICE}}


@pytest.fixture
def set_up(monkeypatch, provider):
    def set_up(variables, model):
        speaks_azure = variables[0].startswith(("AZURE", "FOUNDRY"))
        endpoint = provider.url.removesuffix("v1") if speaks_azure else provider.url
        for name, value in zip(variables, (endpoint, KEY, model), strict=True):
            monkeypatch.setenv(name, value)

    return set_up


def sent(provider, header):
    request = provider.requests[-1]
    return request["body"]["model"], (request["path"], header, request["headers"].get(header))


@pytest.mark.parametrize("name", PROVIDERS)
def test_the_first_provider_whose_variables_are_all_present_is_used(trial, provider, set_up, name):
    names = list(PROVIDERS)
    for later in names[names.index(name) :]:
        set_up(PROVIDERS[later], later)
    trial(models=FROM_ENVIRONMENT)
    protocol = AZURE if name in ("azure", "foundry") else BEARER
    assert sent(provider, protocol[1]) == (name, protocol)


def test_the_definition_beats_the_choice_which_beats_the_order(
    trial, provider, set_up, monkeypatch
):
    for name, variables in PROVIDERS.items():
        set_up(variables, name)
    monkeypatch.setenv("AI_INFERENCE_PROVIDER", "foundry")
    trial(models=FROM_ENVIRONMENT)
    trial(models={"adder": {"provider": "openai", "price": PRICE}})
    assert [request["body"]["model"] for request in provider.requests] == ["foundry", "openai"]


def test_a_deployment_is_called_by_its_name_and_priced_as_its_model(trial, provider, set_up):
    set_up(PROVIDERS["azure"], "unused")
    models = {"adder": {"model": "gpt-4o", "provider": "azure", "deployment": "eval-eu"}}
    done = trial(models=models, beyond_bill=None)
    assert sent(provider, "api-key") == ("eval-eu", AZURE)
    assert done.cost["total_usd"] == pytest.approx(2.5 * provider.bill_usd)


def test_the_azure_judge_is_the_judge_when_the_definition_names_none(trial, provider, set_up):
    set_up(PROVIDERS["openai"], "openai-judge")
    set_up(AZURE_JUDGE, "azure-judge")
    assert trial(judged=True, judge=None, beyond_bill=None).check["score"] == 1
    assert sent(provider, "api-key") == ("azure-judge", AZURE)
    trial(judged=True)
    assert sent(provider, "api-key")[0] == "judge"


def test_with_a_base_url_no_key_is_sent_unless_one_is_named(trial, provider, set_up):
    set_up(PROVIDERS["openai"], "unused")
    trial()
    assert KEY not in str(provider.requests)
    trial(model={"api_key_env": "OPENAI_API_KEY"})
    assert sent(provider, "authorization") == ("adder", BEARER)


@pytest.mark.parametrize(
    ("variables", "missing"),
    [
        ({}, ["OPENAI_API_KEY"]),
        ({"AI_INFERENCE_PROVIDER": "azure"}, PROVIDERS["azure"]),
        ({"AI_INFERENCE_PROVIDER": "acme"}, PROVIDERS),
        ({"FOUNDRY_API_KEY": KEY}, ["FOUNDRY_ENDPOINT", "FOUNDRY_MODEL"]),
        ({"AZURE_OPENAI_JUDGE_API_KEY": KEY}, AZURE_JUDGE[::2]),
    ],
)
def test_an_incomplete_provider_is_refused_with_what_is_missing(
    trial, monkeypatch, variables, missing
):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(SetupError) as refused:
        trial(judged=True, judge=None)
    assert all(name in str(refused.value) for name in missing)
    assert KEY not in str(refused.value)


def test_a_missing_key_exits_3_and_sends_nothing(trial, provider):
    path = trial.write(model={"api_key_env": "FAIRSWEEP_TEST_KEY"})
    done = fairsweep("run", path, cwd=trial.folder)
    assert (done.returncode, provider.requests) == (3, [])
    assert "FAIRSWEEP_TEST_KEY" in done.stderr


def test_a_key_that_is_echoed_reaches_no_file_log_or_report(trial, provider):
    agent = """
        def answer(request):
            key = os.environ["MY_KEY"]
            if request.params:
                return {"output": key, "metadata": {key: key}}
            raise RuntimeError("." * 1950 + key * 5)
    """
    leak = "import os, sys; sys.exit(os.environ['MY_KEY'] * 3 + '.' * 980)"

    def echo(body):
        if body["model"] == "judge":
            return f'{{"explanation": "{KEY}", "score": 1}}'
        response = error(500, "broken", message=f"you sent {KEY}")
        response.body = response.body.replace(b"/", b"\\/")
        return response

    provider.script, provider.spares_canaries = echo, True
    path = trial.write(
        agent=agent,
        models={name: provider.model(name, api_key_env="MY_KEY") for name in ("adder", "judge")},
        judge="judge",
        arms={
            "model": {"model": "adder"},
            "raises": {"python": "agent:answer"},
            "returns": {"python": "agent:answer", "params": {"leak": True}},
            "exits": {"command": [sys.executable, "-c", leak]},
        },
        checks={"correct": EXACT, "sound": RUBRIC},
        limits={"attempts": 1},
    )
    done = fairsweep("run", path, "--out", "run", "--json", cwd=trial.folder, env={"MY_KEY": KEY})
    files = [file.read_bytes() for file in (trial.folder / "run").rglob("*") if file.is_file()]
    everything = b"".join(files) + (done.stdout + done.stderr).encode()
    assert b"you sent [key hidden]" in everything
    assert not any(part.encode() in everything for part in (KEY[:7], KEY[8:18], KEY[-8:]))
