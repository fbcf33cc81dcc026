"""A reply is priced as its provider prices it. Expected figures are the price table's own."""

import json

import pytest
from genai_prices import Usage, calc_price

from fairsweep_definitions.schema.models import Model
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.billing import Bill, bill, in_batch
from fairsweep_workers.gateway.model_names import is_same_model
from fairsweep_workers.gateway.prices import most_cost_of
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.providers import settle_model

PRICE = {"input": 1, "output": 4}
TOKENS = {"input_tokens": 1000, "output_tokens": 100}
DECLARED = 1_400_000


def model(name, provider="openai", **settings):
    return settle_model("m", Model(model=name, provider=provider, **settings))


def billed(asked, others=(), is_batched=False, **document):
    body = json.dumps({"usage": TOKENS} | document).encode()
    reply = PROTOCOLS[asked.protocol].read_reply(200, {}, body)
    return bill(asked, reply, {other.model: other for other in others}, is_batched=is_batched)


def listed(name, provider="openai", context=None, **tokens):
    usage = Usage(**TOKENS | tokens)
    price = calc_price(usage, name, provider_id=provider, price_context=context).total_price
    return round(price * NANO)


def test_the_tier_that_served_a_reply_prices_it():
    name, priority = "gpt-5.6-sol", {"service_tier": "priority"}
    dearer = listed(name, context=priority)
    assert billed(model(name), service_tier="priority").cost == dearer > listed(name)
    assert billed(model(name, options=priority), service_tier="default").cost == listed(name)
    assert billed(model(name, options=priority)).cost == dearer
    moved = billed(model(name, price=PRICE), service_tier="priority").cost
    assert moved == DECLARED * dearer / listed(name)


def test_a_dearer_tier_with_no_known_price_is_not_billed_as_the_ordinary_one():
    found = billed(model("home-made", price=PRICE), service_tier="priority")
    assert found == Bill(DECLARED, unconfirmed=DECLARED, unpriced=True)


def test_anthropics_fast_mode_has_its_own_price():
    fast = billed(model("claude-opus-5-5", "anthropic"), usage=TOKENS | {"speed": "fast"}).cost
    assert fast == listed("claude-opus-5-5", "anthropic", {"speed": "fast"})
    assert fast > listed("claude-opus-5-5", "anthropic")


def test_the_model_that_answered_prices_it():
    dearer = listed("gpt-5.6-sol")
    assert billed(model("gpt-6-luna"), model="gpt-5.6-sol").cost == dearer
    assert (
        billed(model("free", price={"input": 0, "output": 0}), model="gpt-5.6-sol").cost == dearer
    )
    mine = model("mine", price=PRICE)
    assert billed(model("gpt-6-luna"), [mine], model="mine").cost == DECLARED
    assert billed(mine, model="an-alias").cost == DECLARED


def test_a_routers_fallback_that_only_its_maker_lists_is_not_free():
    free = {"base_url": "https://openrouter.ai/api/v1", "price": {"input": 0, "output": 0}}
    found = billed(model("maker/small:free", None, **free), model="x-ai/grok-4")
    assert found.cost == listed("grok-4", "x-ai") > 0


def test_a_declared_price_stands_for_a_snapshot_and_for_a_deployment(monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", "https://mine.invalid")
    assert billed(model("gpt-6-luna", price=PRICE), model="gpt-6-luna-2026-09-01").cost == DECLARED
    assert billed(model("eval-eu", "azure", price=PRICE), model="gpt-5.6-sol").cost == DECLARED


def test_anthropic_writes_to_its_cache_at_more_than_the_input_rate():
    cache = {
        "cache_creation_input_tokens": 300,
        "cache_creation": {"ephemeral_1h_input_tokens": 100},
    }
    found = billed(model("mine", "anthropic", price=PRICE), usage=TOKENS | cache)
    assert found.cost == DECLARED + 200 * 1250 + 100 * 2000


def test_each_pass_is_billed_at_its_own_models_price():
    passes = [TOKENS, TOKENS | {"model": "claude-fable-5"}, TOKENS]
    found = billed(model("claude-sonnet-5", "anthropic"), usage=TOKENS | {"iterations": passes})
    own, advisor = (listed(name, "anthropic") for name in ("claude-sonnet-5", "claude-fable-5"))
    assert found.cost == 2 * own + advisor


def test_a_declared_price_stands_for_the_snapshot_behind_an_alias():
    alias = model("claude-sonnet-4-0", "anthropic", price=PRICE)
    assert billed(alias, model="claude-sonnet-4-20250514").cost == DECLARED


@pytest.mark.parametrize(("place", "cost"), [("us", 1_540_000), ("global", DECLARED)])
def test_inference_within_the_us_costs_a_tenth_more(place, cost):
    usage = TOKENS | {"inference_geo": place}
    assert billed(model("mine", "anthropic", price=PRICE), usage=usage).cost == cost


@pytest.mark.parametrize("price", [PRICE, PRICE | {"cache_write": 1.25}])
def test_openais_twelve_hour_cache_is_written_at_twice_the_input_rate(price):
    written = {"cache_write_tokens": 300, "cache_write_tokens_details": {"ttl_12h_tokens": 300}}
    usage = TOKENS | {"input_tokens_details": written}
    assert billed(model("mine", price=price), usage=usage).cost == DECLARED + 300_000


def test_geminis_pictures_have_their_own_rate_which_is_reserved():
    name = "gemini-3.1-flash-image-preview"
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 1200}
    usage["candidatesTokensDetails"] = [{"modality": "IMAGE", "tokenCount": 1120}]
    painter = model(name, "gemini")
    cost = billed(painter, usageMetadata=usage).cost
    assert cost == listed(name, "google", output_tokens=1200, output_image_tokens=1120)
    assert 0.067 * NANO < cost <= most_cost_of(painter.rates, 1000, 1200)


@pytest.mark.parametrize("cached", [0, 900])
@pytest.mark.parametrize(
    ("name", "maker", "address"),
    [
        ("grok-4.3", "x-ai", "https://api.x.ai/v1"),
        ("gpt-4o", "openai", "https://api.openai.com/v1"),
    ],
)
def test_a_batch_is_billed_at_the_tables_batch_rates(name, maker, address, cached):
    asked = model(name, None, base_url=address, batch=True)
    usage = TOKENS | {"input_tokens_details": {"cached_tokens": cached}}
    cost = billed(asked, is_batched=True, usage=usage).cost
    assert cost == listed(name, maker, {"processing": "batch"}, cache_read_tokens=cached)
    assert cost <= in_batch(asked, most_cost_of(asked.rates, 1000, 100))


def test_xais_ticks_are_the_bill():
    usage = TOKENS | {"cost_in_usd_ticks": 12_345_600}
    assert billed(model("mine", price=PRICE), usage=usage).cost == 1_234_560


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-5.4-mini", "gpt-5.4-mini-2026-03-17", True),
        ("anthropic/claude-sonnet-4.6", "anthropic/claude-4.6-sonnet-20260217", True),
        ("mistral-small-latest", "mistral-small-2603", True),
        ("gemini-3.5-flash", "models/gemini-3.5-flash-001", True),
        ("Maker/Small-135M", "Maker/Small-135M@main", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-5-20250929", False),
        ("gpt-5.4", "gpt-5.4-mini", False),
        ("gpt-5.4", "gpt-4.5", False),
        ("qwen3:8b", "qwen3:32b", False),
        ("google/gemini-flash:free", "x-ai/grok-4", False),
    ],
)
def test_a_snapshot_is_the_same_model_and_a_relative_is_not(asked, served, same):
    assert is_same_model(model(asked, price=PRICE), served) == same
