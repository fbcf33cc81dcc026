"""Passing a request that an agent wrote through the gateway, as if it were the provider."""

from typing import Any, NamedTuple

from fairsweep_definitions.encoding import digest, dumps, loads
from fairsweep_definitions.plan import PlannedModel
from fairsweep_definitions.threads import in_thread
from fairsweep_workers.gateway.calls import PATHS, Call
from fairsweep_workers.gateway.channel import AgentChannel, ChannelClosed
from fairsweep_workers.gateway.prices import listed_price
from fairsweep_workers.gateway.streams import is_stream, without_usage_chunk
from fairsweep_workers.gateway.usage import as_mapping

_looked_up: dict[str, PlannedModel] = {}


class Relayed(NamedTuple):
    status: int
    content_type: str
    body: bytes

    @property
    def headers(self) -> dict[str, str]:
        # The gateway has done all the retrying that is worth doing.
        return {"content-type": self.content_type, "x-should-retry": "false"}


def refusal(status: int, message: str) -> Relayed:
    error = {"message": f"fairsweep: {message}", "type": "fairsweep", "code": "fairsweep"}
    return Relayed(status, "application/json", dumps({"error": error}))


async def relay(
    channel: AgentChannel, alias: str, method: str, url_path: str, content: bytes
) -> Relayed:
    path = next((path for path in PATHS if url_path.endswith(f"/{path}")), None)
    if path is None or method != "POST":
        return refusal(404, f"only POST to {', '.join(PATHS)} is metered, not {url_path}")
    try:
        request = loads(content)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict) or request.get("background"):
        return refusal(400, "the request must be a JSON object, without `background`")
    if not str(request.get("model")).isprintable():
        return refusal(400, "`model` must be a model's name")
    alias, model = await _model_for(channel.gateway.models, alias, request)
    try:
        reply = await channel.call_detached(Call(alias, model, "agent", request, path, own=True))
    except ChannelClosed:
        why = channel.failure.message if channel.failure else channel.refusal or "the task is over"
        return refusal(403, f"the call was refused: {why}")
    body = reply.body
    wants_usage = as_mapping(request.get("stream_options")).get("include_usage")
    if path == "chat/completions" and is_stream(reply.content_type) and not wants_usage:
        body = without_usage_chunk(body)
    status = reply.http_status or 502
    return Relayed(status if reply.status == "ok" else max(status, 400), reply.content_type, body)


async def _model_for(
    models: dict[str, PlannedModel], alias: str, request: dict[str, Any]
) -> tuple[str, PlannedModel]:
    """The model that the request names: the client's own, another of the run's, or a new one."""
    asked = str(request.get("model") or alias)
    for name in (alias, *models):
        if asked in (name, models[name].model, models[name].sent_as):
            alias, model = name, models[name]
            break
    else:
        blank: dict[str, Any] = {"options": {}, "context_window": None, "rpm": None, "tpm": None}
        model = models[alias].model_copy(update={"model": asked, "sent_as": asked, **blank})
        return asked, await _priced(model, request.get("service_tier"))
    if model.priced_as and request.get("service_tier"):
        model = await _priced(model, request["service_tier"])
    return alias, model


async def _priced(model: PlannedModel, tier: object) -> PlannedModel:
    if tier:
        model = model.model_copy(update={"options": model.options | {"service_tier": tier}})
    key = digest(model.model_dump())
    if key not in _looked_up:
        _looked_up[key] = await in_thread(listed_price, model)
    return _looked_up[key]
