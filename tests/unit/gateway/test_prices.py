"""Frozen rates agree with the price table's own calculation."""

from datetime import UTC, datetime

import pytest
from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot
from hypothesis import given, settings
from hypothesis import strategies as st

from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.prices import cost_of, listed_price, most_cost_of


def listed(name, provider="openai", base_url="http://127.0.0.1/v1", **options):
    names = {"model": name, "sent_as": name, "identity": name}
    return listed_price(
        PlannedModel(provider=provider, base_url=base_url, options=options, **names)
    )


OPENAI = next(provider for provider in get_snapshot().providers if provider.id == "openai")
PRICED = [entry.id for entry in OPENAI.models if listed(entry.id).rates]
TOKENS = st.one_of(st.integers(0, 1_000_000), st.sampled_from([200_000, 272_000, 272_001]))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    name=st.sampled_from(PRICED),
    tier=st.sampled_from([None, "flex", "priority"]),
    tokens_in=TOKENS,
    tokens_out=TOKENS,
    shares=st.tuples(st.floats(0, 0.5), st.floats(0, 0.5)),
)
def test_a_cost_is_the_tables_and_never_above_its_reservation(
    name, tier, tokens_in, tokens_out, shares
):
    options = {"service_tier": tier} if tier else {}
    cached, written = (int(tokens_in * share) for share in shares)
    usage = Usage(
        input_tokens=tokens_in,
        output_tokens=tokens_out,
        cache_read_tokens=cached,
        cache_write_tokens=written,
    )
    prices = OPENAI.find_model(name).get_prices(datetime.now(UTC), options)
    rates = listed(name, **options).rates
    cost = cost_of(rates, tokens_in, tokens_out, cached, written)
    assert cost == pytest.approx(float(prices.calc_price(usage)["total_price"] * NANO), abs=1)
    assert cost <= most_cost_of(rates, tokens_in, tokens_out)


def test_the_match_is_shown_and_the_address_beats_the_providers_name():
    assert listed("gpt-4o-2024-08-06").priced_as == "openai/gpt-4o"
    assert listed("deepseek-chat", base_url="https://api.deepseek.com/v1").priced_as.startswith(
        "deepseek/"
    )


@pytest.mark.parametrize(
    ("name", "provider", "base_url"),
    [
        ("home-made", "openai", "http://127.0.0.1/v1"),
        ("whisper-1", "openai", "http://127.0.0.1/v1"),
        ("gpt-4o", "openai-compatible", "http://127.0.0.1/v1"),
        ("sonar", "openai-compatible", "https://api.perplexity.ai"),
    ],
)
def test_a_model_that_tokens_do_not_price_is_unpriced_and_not_free(name, provider, base_url):
    assert listed(name, provider, base_url).rates == []
