"""Passing a request that an agent wrote through the gateway, as if it were the provider."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from weakref import WeakKeyDictionary

from fairsweep_definitions.data.encoding import dumps, loads, loads_or_none
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.gateway.calls import Call, Route
from fairsweep_workers.gateway.channel import AgentChannel, ChannelClosed
from fairsweep_workers.gateway.prices import asked_tier, listed_price
from fairsweep_workers.gateway.protocols.base import Family, Json
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS, protocol_at
from fairsweep_workers.gateway.providers import settle_model, unset_keys
from fairsweep_workers.gateway.usage import STANDARD

_FORWARDED_HEADERS = ("anthropic-version", "anthropic-beta")
_FORWARDED_QUERIES = ("alt=sse", "beta=true")
# OpenAI's and Anthropic's SDKs count their resends of a request in this header.
_RESEND_HEADER = "x-stainless-retry-count"
_LACKED = 404


class Relayed(NamedTuple):
    """The HTTP reply that an agent gets."""

    status: int
    content_type: str
    body: bytes

    @property
    def headers(self) -> dict[str, str]:
        # The gateway has done all the retrying that is worth doing.
        return {"content-type": self.content_type, "x-should-retry": "false"}


class Incoming(NamedTuple):
    """An agent's request, in a protocol that the gateway speaks."""

    route: Route
    request: Json
    model_name: str | None
    is_resend: bool
    # Where its client was sending it, if that is no model of the definition.
    model: PlannedModel | None = None


@dataclass(eq=False)
class _Purchase:
    """A call whose reply no client has had yet."""

    incoming: Incoming
    task: asyncio.Task[Relayed]
    waiting: int = 0


_undelivered: WeakKeyDictionary[AgentChannel, list[_Purchase]] = WeakKeyDictionary()


def refusal(status: int, message: str) -> Relayed:
    """An error in a shape that every SDK can read."""
    error = {"message": f"fairsweep: {message}", "type": "fairsweep", "code": "fairsweep"}
    return Relayed(status, "application/json", dumps({"type": "error", "error": error}))


def read_request(
    method: str, url_path: str, query: str, headers: Mapping[str, str], content: bytes
) -> Incoming | Relayed:
    """The request, or the refusal of one that cannot be metered."""
    found = protocol_at(url_path)
    if found is None or method != "POST":
        endings = ", ".join(ending for each in PROTOCOLS.values() for ending in each.endings)
        return refusal(_LACKED, f"only POST to {endings} is metered, not {url_path[:200]}")
    request = loads_or_none(content)
    if not isinstance(request, dict):
        return refusal(400, "the request must be a JSON object")
    if request.get("background"):
        return refusal(_LACKED, "a request with `background` cannot be metered")
    protocol, ending = found
    name = protocol.model_named(url_path, request)
    if not str(name).isprintable():
        return refusal(400, "`model` must be a model's name")
    if kept := [pair for pair in query.split("&") if pair in _FORWARDED_QUERIES]:
        ending += "?" + "&".join(kept)
    forwarded = {header: headers[header] for header in _FORWARDED_HEADERS if header in headers}
    if not all(value.isascii() and value.isprintable() for value in forwarded.values()):
        return refusal(400, "a header holds characters that cannot be sent on")
    route = Route(protocol, ending, forwarded, content)
    is_resend = headers.get(_RESEND_HEADER, "0") != "0"
    return Incoming(route, request, str(name) if name else None, is_resend)


def turn_away(channel: AgentChannel, method: str, refused: Relayed) -> Relayed:
    """Give the refusal from `read_request`. What the gateway lacks is not held against an agent."""
    if refused.status == _LACKED:
        channel.note_lack(method, loads(refused.body)["error"]["message"])
    return refused


async def relay(channel: AgentChannel, alias: str, incoming: Incoming) -> Relayed:
    """Cancel this when the client hangs up. If it asks again, it gets the reply that was bought.

    Equal requests whose clients are all waiting are samples, and each is bought.
    """
    purchases = _undelivered.setdefault(channel, [])
    equal = [each for each in purchases if each.incoming[:3] == incoming[:3]]
    purchase = min(equal, key=lambda each: each.waiting, default=None)
    if purchase is None or (purchase.waiting and not incoming.is_resend):
        purchase = _Purchase(incoming, channel.detach(_buy(channel, alias, incoming)))
        purchases.append(purchase)
    purchase.waiting += 1
    try:
        relayed = await asyncio.shield(purchase.task)
    finally:
        purchase.waiting -= 1
    if purchase in purchases:
        purchases.remove(purchase)
        channel.undelivered.pop(id(purchase.incoming), None)
    return relayed


async def _buy(channel: AgentChannel, alias: str, incoming: Incoming) -> Relayed:
    try:
        alias, model = await _model_for(channel.gateway.models, alias, incoming)
    except SetupError as error:
        channel.fail("crashed", str(error))
        return refusal(403, str(error))
    try:
        call = Call(alias, model, "agent", incoming.request, incoming.route)
        channel.undelivered[id(incoming)] = call
        reply = await channel.call(call)
    except ChannelClosed:
        cause = channel.refusal.cause if channel.refusal else "the task is over"
        why = channel.failure.message if channel.failure else cause
        return refusal(403, f"the call was refused: {why}")
    status = reply.http_status or 502
    body = call.protocol.for_agent(incoming.request, reply)
    return Relayed(status if reply.status == "ok" else max(status, 400), reply.content_type, body)


def models_of(family: Family, models: Mapping[str, PlannedModel], first: str) -> list[str]:
    """The run's models that an SDK can reach, beginning with the arm's own if it is one."""
    names = dict.fromkeys((first, *models))
    return [name for name in names if PROTOCOLS[models[name].protocol].family == family]


async def _model_for(
    models: dict[str, PlannedModel], alias: str, incoming: Incoming
) -> tuple[str, PlannedModel]:
    """The model that the request names: the client's own, another of the run's, or a new one."""
    if incoming.model:
        return alias, await _priced(incoming.model, asked_tier(incoming.request))
    family, asked = incoming.route.protocol.family, incoming.model_name or alias
    reachable, tier = models_of(family, models, alias), asked_tier(incoming.request)
    named = [name for name in (alias, *models) if is_called(asked, name, models[name])]
    if named and all(models[name].batch for name in named):
        raise SetupError(
            f"the agent called {asked}, which has `batch`, and its own calls cannot wait for one",
            fix="Declare the model a second time under `models`, without `batch`.",
        )
    if name := next((name for name in named if name in reachable and not models[name].batch), None):
        is_repriced = models[name].priced_as and tier != STANDARD
        return name, await _priced(models[name], tier) if is_repriced else models[name]
    if named:
        raise SetupError(
            f"the agent called {asked} with the {family} SDK, and its provider is"
            f" {models[named[0]].provider}",
            fix="Use that provider's SDK, or change the model's `provider`: nothing is translated.",
        )
    if not reachable:
        return asked, await _priced(await in_thread(_from_environment, family, asked), tier)
    blank: Json = {"options": {}, "context_window": None, "rpm": None, "tpm": None}
    model = models[reachable[0]].model_copy(update={"model": asked, "sent_as": asked, **blank})
    return asked, await _priced(model, tier)


def is_called(asked: str, alias: str, model: PlannedModel) -> bool:
    return asked in (alias, model.model, model.sent_as, model.sent_as.removeprefix("models/"))


def _from_environment(family: Family, name: str) -> PlannedModel:
    """A model of a provider that the definition does not mention, with this process's key."""
    model = settle_model(name, Model(model=name, provider=family))
    if unset := unset_keys({name: model}):
        raise SetupError(
            f"the agent called {name} with the {family} SDK, and {unset[0]} is not set",
            fix=f"Set it, or add the model to the definition with `provider: {family}`.",
        )
    return model


async def _priced(model: PlannedModel, tier: str) -> PlannedModel:
    """The first look at the price table is slow, so it is taken off the event loop."""
    if tier != STANDARD:
        key = "speed" if model.protocol == "messages" else "service_tier"
        model = model.model_copy(update={"options": model.options | {key: tier}})
    return await in_thread(listed_price, model)
