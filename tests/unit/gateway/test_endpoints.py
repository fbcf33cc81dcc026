"""Where a model's calls would go. Settling a model opens no connection."""

import pytest

from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.planning.prepare import prepare
from fairsweep_definitions.schema.models import Model
from fairsweep_workers.gateway.providers import settle_model, settle_models
from tests.support.cli import sums
from tests.support.sweeps import EXACT


def address(**settings):
    return settle_model("mine", Model(model="m", **settings)).base_url


def test_a_key_goes_over_plain_http_only_to_loopback_unless_the_model_opts_in():
    remote = "http://models.invalid/v1"
    with pytest.raises(SetupError, match="MY_KEY would go to mine over plain HTTP"):
        address(base_url=remote, api_key_env="MY_KEY")
    assert address(base_url=remote, api_key_env="MY_KEY", allow_http=True) == remote
    assert address(base_url=remote) == remote
    for host in ("localhost", "127.0.0.1", "[::1]"):
        assert address(base_url=f"http://{host}:1/v1", api_key_env="MY_KEY")


def test_a_services_key_is_held_to_the_same_rule():
    def settle(**settings):
        arms = {"mine": {"http": "http://agent.invalid/", "api_key_env": "MY_KEY", **settings}}
        definition = {"name": "test", "cases": sums(1), "arms": arms, "checks": {"right": EXACT}}
        settle_models(prepare(definition).plan)

    settle(allow_http=True)
    with pytest.raises(SetupError, match="MY_KEY would go to mine over plain HTTP"):
        settle()


@pytest.mark.parametrize(
    ("endpoint", "problem"),
    [
        ("http://127.0.0.1.invalid/v1", "plain HTTP"),
        ("models.invalid/v1", "not a plain http"),
        ("https://me:hunter2@models.invalid/v1", "not a plain http"),
    ],
)
def test_an_endpoint_from_the_environment_is_held_to_the_same_rules(monkeypatch, endpoint, problem):
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-not-real")
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint)
    with pytest.raises(SetupError, match=problem) as refused:
        address()
    assert "hunter2" not in str(refused.value)


@pytest.mark.parametrize("path", ["", "/", "/openai", "/openai/v1/", "/models/chat/completions"])
def test_any_spelling_of_an_azure_endpoint_reaches_its_v1_api(monkeypatch, path):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"https://mine.invalid{path}")
    assert address(provider="azure") == "https://mine.invalid/openai/v1"


def test_bitdeer_and_openai_have_default_endpoints():
    assert address(provider="bitdeer") == "https://api-inference.bitdeer.ai/v1"
    assert address(provider="openai") == "https://api.openai.com/v1"


@pytest.mark.parametrize(
    ("provider", "path", "settled"),
    [
        ("anthropic", "", "/v1"),
        ("anthropic", "/v1/messages", "/v1"),
        ("anthropic", "/anthropic/", "/anthropic/v1"),
        ("gemini", "/", "/v1beta"),
        ("gemini", "/v1beta/models", "/v1beta"),
        ("gemini", "/v1", "/v1"),
    ],
)
def test_a_native_address_may_have_its_version_or_not(provider, path, settled):
    root = "https://mine.invalid"
    assert address(provider=provider, base_url=root + path) == root + settled


def test_a_model_with_no_provider_goes_to_one_that_can_serve_it(monkeypatch):
    def chosen(name):
        model = settle_model("mine", Model(model=name, price={"input": 1, "output": 1}))
        return model.provider, model.key_env

    monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key-not-real")
    monkeypatch.setenv("GOOGLE_API_KEY", "test-key-not-real")
    with pytest.raises(SetupError, match="no provider is set up"):
        chosen("gpt-x")
    monkeypatch.setenv("OPENAI_API_KEY", "test-key-not-real")
    assert chosen("gpt-x") == ("openai", "OPENAI_API_KEY")
    assert chosen("claude-x") == ("anthropic", "ANTHROPIC_API_KEY")
    assert chosen("gemini-x") == ("gemini", "GOOGLE_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://router.invalid/v1")
    assert chosen("claude-x") == ("openai", "OPENAI_API_KEY")


def test_only_an_api_other_than_chat_changes_what_a_model_is():
    def identity(**settings):
        return settle_model("mine", Model(model="m", provider="openai", **settings)).identity

    assert identity() == identity(api="chat") != identity(api="responses")
    with pytest.raises(SetupError, match="anthropic does not speak"):
        address(provider="anthropic", api="responses")
