"""What a provider bills for a reply: by the cost that it reports, or the model and tier served."""

from collections.abc import Mapping
from typing import NamedTuple

from fairsweep_definitions.schema.plan import PlannedModel, Rates
from fairsweep_workers.gateway.model_names import is_same_model
from fairsweep_workers.gateway.prices import asked_tier, batch_rates, cost_of, listing, to_nano
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.usage import STANDARD, Usage

_DEARER_TIERS = ("priority", "fast", "ultrafast")


class Bill(NamedTuple):
    """A reply's cost in nano-dollars. `unconfirmed` is what an unknown price may add to it."""

    cost: int = 0
    unconfirmed: int = 0
    unpriced: bool = False


def bill(
    model: PlannedModel,
    reply: Reply,
    models: Mapping[str, PlannedModel],
    *,
    is_batched: bool = False,
) -> Bill:
    """`models` are the run's, one of which may price a model that answered in this one's place."""
    usage = reply.usage
    if usage is None:
        return Bill(unpriced=reply.status == "ok")
    if usage.reported_usd is not None:
        return Bill(to_nano(usage.reported_usd))
    cost, unconfirmed, unpriced = Bill()
    for name, step in usage.steps or ((None, usage),):
        served = _served(model, name or reply.answered_by, models)
        part = _bill(served, step, None if name else usage.tier)
        if is_batched and served.priced_as and (rates := batch_rates(served)):
            part = Bill(_cost(rates, step))
        elif is_batched:
            part = Bill(
                in_batch(model, part.cost), in_batch(model, part.unconfirmed), part.unpriced
            )
        cost += round(part.cost * usage.markup)
        unconfirmed += round(part.unconfirmed * usage.markup)
        unpriced |= part.unpriced
    return Bill(cost, unconfirmed, unpriced)


def in_batch(model: PlannedModel, amount: int) -> int:
    """What a direct call's nano-dollars come to in a batch."""
    return round(amount * (1 - model.batch_discount))


def _served(
    model: PlannedModel, name: str | None, models: Mapping[str, PlannedModel]
) -> PlannedModel:
    """The model whose price applies. A name that nothing prices is taken for an alias."""
    if not name or is_same_model(model, name):
        return model
    for other in models.values():
        if other.base_url == model.base_url and other.rates and is_same_model(other, name):
            return other
    tier = asked_tier(model.options)
    if model.rates and model.key_header == "api-key" and not listing(model, model.model, tier):
        # An Azure deployment's name is the user's own, and so is the price that they gave it.
        return model
    if not (found := listing(model, name, tier)):
        return model
    return model.model_copy(update={"model": name, "rates": found.rates, "priced_as": found.entry})


def _bill(model: PlannedModel, usage: Usage, served_tier: str | None) -> Bill:
    if not model.rates:
        return Bill(unpriced=True)
    cost, asked = _cost(model.rates, usage), asked_tier(model.options)
    tier = served_tier or asked
    if tier == asked and (tier == STANDARD or not model.priced_as):
        return Bill(cost)
    found = listing(model, model.model, tier)
    if not (found and found.has_tier):
        # Most such tiers cost twice the standard, and the budget must allow for it.
        return Bill(cost, cost, unpriced=True) if tier in _DEARER_TIERS else Bill(cost)
    if model.priced_as:
        return Bill(cost if tier == asked else _cost(found.rates, usage))
    # A declared price is for the tier that was asked for, and moves as the table's does.
    usual = listing(model, model.model, asked) or found
    return Bill(round(cost * _cost(found.rates, usage) / (_cost(usual.rates, usage) or 1)))


def _cost(rates: list[Rates], usage: Usage) -> int:
    written, for_an_hour = usage.cache_written, usage.written_for_an_hour
    return cost_of(
        rates, usage.input, usage.output, usage.cached, written, for_an_hour, usage.output_image
    )
