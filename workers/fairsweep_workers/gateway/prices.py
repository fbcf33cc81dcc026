"""Rates, from the definition or the genai-prices table, and what tokens cost at them."""

import functools
import math
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from fairsweep_definitions.schema.models import Price
from fairsweep_definitions.schema.plan import PlannedModel, Rates
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.usage import STANDARD, tier_named

_NANO_FOR_A_TOKEN_AT_ONE_DOLLAR = NANO // 1_000_000
_TABLE_PROVIDERS = {
    "openai": "openai",
    "azure": "azure",
    "foundry": "azure",
    "anthropic": "anthropic",
    "gemini": "google",
}
# The table lists a batch's rates as it does a service tier's.
BATCH = "batch"
_CHARGES_THE_MAKERS_PRICE = "https://openrouter.ai/"
# A cache is written at these multiples of the input rate. OpenAI's 12 hours cost as an hour does.
_CACHE_WRITE = 1.25
_CACHE_WRITE_FOR_AN_HOUR = 2
# A model that charges for one of these on an ordinary call cannot be priced by its tokens.
_OTHER_CHARGES = ("requests_kcount", "output_reasoning_mtok", "output_audio_mtok")


class Listing(NamedTuple):
    """An entry of the price table. Without `has_tier`, the rates are the standard ones."""

    entry: str
    rates: list[Rates]
    context_window: int | None
    has_tier: bool


def to_nano(dollars: float) -> int:
    return round(dollars * NANO)


def declared_rates(price: Price, protocol: str) -> list[Rates]:
    cached = price.input if price.cached_input is None else price.cached_input
    written = price.cache_write
    if written is None and protocol == "messages":
        written = price.input * _CACHE_WRITE
    return [Rates(input=price.input, output=price.output, cached_input=cached, cache_write=written)]


def asked_tier(settings: Mapping[str, Any]) -> str:
    """The service tier that a request, or a model's options, ask for."""
    named = settings.get("speed") or settings.get("service_tier") or settings.get("serviceTier")
    return (named and tier_named(named)) or STANDARD


def listed_price(model: PlannedModel) -> PlannedModel:
    """The model with the table's rates, or with none if the table does not price it."""
    found = listing(model, model.model, asked_tier(model.options))
    if found is None:
        return model.model_copy(update={"rates": [], "priced_as": None})
    window = model.context_window or found.context_window
    listed: dict[str, object] = {
        "rates": found.rates,
        "priced_as": found.entry,
        "context_window": window,
    }
    if model.batch and (batched := batch_rates(model)):
        listed["batch_discount"] = _least_discount(found.rates[0], batched[0])
    return model.model_copy(update=listed)


def batch_rates(model: PlannedModel) -> list[Rates] | None:
    """The table's rates for a batch, if it has any of their own."""
    found = listing(model, model.model, BATCH)
    return found.rates if found and found.has_tier else None


def _least_discount(direct: Rates, batched: Rates) -> float:
    """Of the rates that a reservation goes by, so that it covers the bill."""
    pairs = zip(_dearest(direct), _dearest(batched), strict=True)
    return 1 - max((paid / full for full, paid in pairs if full), default=1)


def _dearest(rates: Rates) -> tuple[float, float]:
    """The most that a token of input costs, and one of output."""
    return (
        max(rates.input, rates.cached_input, rates.cache_write or 0),
        max(rates.output, rates.output_image or 0),
    )


def listing(at: PlannedModel, name: str, tier: str) -> Listing | None:
    """The table's entry for the model `name`, at the provider of another."""
    return _listing(at.provider, at.base_url, name.removeprefix("models/"), tier)


@functools.lru_cache(maxsize=1024)
def _listing(provider_name: str, base_url: str, name: str, tier: str) -> Listing | None:
    from genai_prices.data_snapshot import get_snapshot

    # The address is the better witness: `openai` is often pointed at another provider.
    ways: list[tuple[str, str | None, str | None]] = [(name, None, base_url)]
    if provider_name in _TABLE_PROVIDERS:
        ways.append((name, _TABLE_PROVIDERS[provider_name], None))
    maker, _, own_name = name.partition("/")
    if own_name and base_url.startswith(_CHARGES_THE_MAKERS_PRICE):
        ways.append((own_name, maker, None))
    for known_as, *known_by in ways:
        try:
            provider, entry = get_snapshot().find_provider_model(known_as, None, *known_by)
            break
        except LookupError:
            continue
    else:
        return None
    keys = ("service_tier", "speed", "processing")
    context: Any = None if tier == STANDARD else dict.fromkeys(keys, tier)
    now = datetime.now(UTC)
    # Some prices vary with the hour. The dearest is frozen, so that the budget holds at any hour.
    by_hour = [_rates(entry.get_prices(now + timedelta(hours=hour), context)) for hour in range(24)]
    if not all(by_hour):
        return None
    dearest = max(by_hour, key=lambda rates: rates[0].input + rates[0].output)
    has_tier = tier == STANDARD or by_hour[0] != _rates(entry.get_prices(now))
    return Listing(f"{provider.id}/{entry.id}", dearest, entry.context_window, has_tier)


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
    if prices.output_image_mtok is not None:
        columns["output_image"] = prices.output_image_mtok
    starts = {tier.start for price in columns.values() for tier in getattr(price, "tiers", ())}
    return [
        Rates(above=start, **{name: _rate_from(price, start) for name, price in columns.items()})
        for start in sorted({0, *starts})
    ]


def _rate_from(price: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(price, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(price, "base", price))


def cost_of(
    rates: list[Rates],
    input_tokens: int,
    output_tokens: int,
    cached: int = 0,
    written: int = 0,
    for_an_hour: int = 0,
    output_image: int = 0,
) -> int:
    """Nano-dollars. Tokens read from the cache or `written` to it are parts of the input."""
    tier = rates[0]
    for higher in rates:
        if input_tokens > higher.above:
            tier = higher
    if not (cached or written or output_image):
        dollars = input_tokens * tier.input + output_tokens * tier.output
        return round(dollars * _NANO_FOR_A_TOKEN_AT_ONE_DOLLAR)
    cached = min(cached, input_tokens)
    written = min(written, input_tokens - cached)
    output_image = 0 if tier.output_image is None else min(output_image, output_tokens)
    for_an_hour = min(for_an_hour, written)
    dollars = (
        (input_tokens - cached - written) * tier.input
        + cached * tier.cached_input
        + (written - for_an_hour) * (tier.input if tier.cache_write is None else tier.cache_write)
        + for_an_hour * tier.input * _CACHE_WRITE_FOR_AN_HOUR
        + (output_tokens - output_image) * tier.output
        + output_image * (tier.output_image or 0)
    )
    return round(dollars * _NANO_FOR_A_TOKEN_AT_ONE_DOLLAR)


def most_cost_of(
    rates: list[Rates], input_tokens: int, output_tokens: int, markup: float = 1
) -> int:
    """The most that a call within these bounds can cost. It is 0 for an unpriced model."""
    most = 0.0
    for tier in rates:
        if tier.above <= input_tokens:
            for_input, for_output = _dearest(tier)
            most = max(most, input_tokens * for_input + output_tokens * for_output)
    return math.ceil(most * markup * _NANO_FOR_A_TOKEN_AT_ONE_DOLLAR)
