"""Rates, from the definition or the genai-prices table, and what tokens cost at them."""

import math
from datetime import UTC, datetime, timedelta
from typing import Any

from fairsweep_definitions.definition import Price
from fairsweep_definitions.plan import PlannedModel, Rates
from fairsweep_workers.coordinator.events import NANO

_NANO_FOR_A_TOKEN_AT_ONE_DOLLAR = NANO // 1_000_000
_TABLE_PROVIDERS = {"openai": "openai", "azure": "azure", "foundry": "azure"}
# A model that charges for one of these on an ordinary call cannot be priced by its tokens.
_OTHER_CHARGES = ("requests_kcount", "output_reasoning_mtok", "output_audio_mtok")


def to_nano(dollars: float) -> int:
    return round(dollars * NANO)


def declared_rates(price: Price) -> list[Rates]:
    cached = price.input if price.cached_input is None else price.cached_input
    return [Rates(input=price.input, output=price.output, cached_input=cached)]


def listed_price(model: PlannedModel) -> PlannedModel:
    """The model with the table's rates, or with none if the table does not price it."""
    from genai_prices.data_snapshot import get_snapshot

    unpriced = model.model_copy(update={"rates": [], "priced_as": None})
    provider_id = _TABLE_PROVIDERS.get(model.provider)
    # The address is the better witness: `openai` is often pointed at another provider.
    for known_by in ((None, model.base_url), *([(provider_id, None)] if provider_id else [])):
        try:
            provider, entry = get_snapshot().find_provider_model(model.model, None, *known_by)
            break
        except LookupError:
            continue
    else:
        return unpriced
    tier = model.options.get("service_tier")
    now = datetime.now(UTC)
    # Some prices vary with the hour. The dearest is frozen, so that the budget holds at any hour.
    by_hour = [
        _rates(entry.get_prices(now + timedelta(hours=hour), tier and {"service_tier": tier}))
        for hour in range(24)
    ]
    if not all(by_hour):
        return unpriced
    found = {
        "rates": max(by_hour, key=lambda rates: rates[0].input + rates[0].output),
        "priced_as": f"{provider.id}/{entry.id}",
        "context_window": model.context_window or entry.context_window,
    }
    return model.model_copy(update=found)


def _rates(prices: Any) -> list[Rates]:
    if prices.input_mtok is None or any(getattr(prices, name) for name in _OTHER_CHARGES):
        return []
    cached = prices.input_mtok if prices.cache_read_mtok is None else prices.cache_read_mtok
    columns = {
        "input": prices.input_mtok,
        "output": prices.output_mtok or 0,
        "cached_input": cached,
    }
    if prices.cache_write_mtok is not None:
        columns["cache_write"] = prices.cache_write_mtok
    starts = {tier.start for price in columns.values() for tier in getattr(price, "tiers", ())}
    return [
        Rates(above=start, **{name: _rate_from(price, start) for name, price in columns.items()})
        for start in sorted({0, *starts})
    ]


def _rate_from(price: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))


def cost_of(
    rates: list[Rates], input_tokens: int, output_tokens: int, cached: int = 0, written: int = 0
) -> int:
    """Nano-dollars. Tokens read from the cache or `written` to it are parts of the input."""
    tier = next((tier for tier in reversed(rates) if input_tokens > tier.above), rates[0])
    cached = min(cached, input_tokens)
    written = 0 if tier.cache_write is None else min(written, input_tokens - cached)
    dollars = (
        (input_tokens - cached - written) * tier.input
        + cached * tier.cached_input
        + written * (tier.cache_write or 0)
        + output_tokens * tier.output
    )
    return round(dollars * _NANO_FOR_A_TOKEN_AT_ONE_DOLLAR)


def most_cost_of(rates: list[Rates], input_tokens: int, output_tokens: int) -> int:
    """The most that a call within these bounds can cost. It is 0 for an unpriced model."""
    costs = [
        input_tokens * max(tier.input, tier.cached_input, tier.cache_write or 0)
        + output_tokens * tier.output
        for tier in rates
        if tier.above <= input_tokens
    ]
    return math.ceil(max(costs, default=0) * _NANO_FOR_A_TOKEN_AT_ONE_DOLLAR)
