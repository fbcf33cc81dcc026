"""Which of a task's HTTP requests call a model, and how each goes through the gateway."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple, get_args
from urllib.parse import SplitResult, parse_qs

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.plan import KeyHeader, PlannedModel
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.protocols.registry import protocol_at
from fairsweep_workers.gateway.providers import KEY_VARIABLES, settle_model
from fairsweep_workers.gateway.relay import (
    Incoming,
    Relayed,
    is_called,
    models_of,
    read_request,
    refusal,
    relay,
)

_SDK_USER_AGENT = re.compile(r"(OpenAI|Anthropic)\w*/Python|google-genai-sdk/|litellm/")
# Moderation, uploads and signing in cost nothing.
_FREE_PATH = re.compile(r"/(moderations|files|uploads|token)(/|$)")
_KNOWN_QUERIES = {"alt", "beta", "key"}


class Sent(NamedTuple):
    """A POST that a client is about to send. The names of its headers ignore case."""

    url: SplitResult
    headers: Mapping[str, str]
    content: bytes


def may_spend(method: str, url: SplitResult, headers: Mapping[str, str]) -> bool:
    """Whether the request's body is worth reading."""
    return method == "POST" and bool(protocol_at(url.path) or _is_sdks_purchase(url, headers))


def _is_sdks_purchase(url: SplitResult, headers: Mapping[str, str]) -> bool:
    is_sdks = _SDK_USER_AGENT.search(headers.get("user-agent", ""))
    return bool(is_sdks) and not _FREE_PATH.search(url.path)


@dataclass
class Meter:
    """One turn's meter. `is_trusted` says that the arm has reserved what it spends elsewhere."""

    channel: AgentChannel
    alias: str | None
    is_trusted: bool
    process: int = field(default_factory=os.getpid)

    def takes(self, sent: Sent) -> bool:
        """Other services have a `/messages` too, but their requests name no model."""
        if _is_sdks_purchase(sent.url, sent.headers):
            return True
        found, request = protocol_at(sent.url.path), loads_or_none(sent.content)
        if found is None or not isinstance(request, dict):
            return False
        return bool(found[0].model_named(sent.url.path, request))

    def submit(self, sent: Sent) -> Future[Relayed | None]:
        """From any thread: the reply, or None if the client is to send the request itself."""
        if self.channel.closed.done():
            # A thread cannot be cancelled, and one that retries on any Exception would never end.
            raise asyncio.CancelledError
        return asyncio.run_coroutine_threadsafe(self._relay(sent), self.channel.loop)

    async def _relay(self, sent: Sent) -> Relayed | None:
        url = sent.url
        incoming = read_request("POST", url.path, url.query, sent.headers, sent.content)
        if not isinstance(incoming, Incoming) or not incoming.model_name:
            fix = "Set the arm's max_cost_usd, and report that spend as cost_usd."
            return self._unmetered(sent, f"fairsweep cannot price that request. {fix}")
        if alias := self._declared(incoming):
            return await relay(self.channel, alias, incoming)
        try:
            model = await in_thread(_model_at, sent, incoming)
        except SetupError as error:
            return self._unmetered(sent, str(error))
        if not model.rates and self.is_trusted:
            return None
        self.channel.gateway.secrets.read(model.key_env or "")
        alias = f"{incoming.model_name}@{_host(url)}"
        return await relay(self.channel, alias, incoming._replace(model=model))

    def _declared(self, incoming: Incoming) -> str | None:
        """The model of the definition that the request names, the arm's own first."""
        models, family = self.channel.gateway.models, incoming.route.protocol.family
        for name in models_of(family, models, self.alias or next(iter(models))) if models else ():
            if is_called(str(incoming.model_name), name, models[name]) and not models[name].batch:
                return name
        return None

    def _unmetered(self, sent: Sent, why: str) -> Relayed | None:
        channel = self.channel
        if self.is_trusted or channel.gateway.limits.budget_usd is None:
            return None
        arm, address = channel.caller.assignment["arm"], _host(sent.url) + sent.url.path
        detail = f"Arm {arm} calls {address}, where the budget could not hold: {why}"
        detail = channel.gateway.secrets.hide_in_data(detail)
        channel.refuse(
            channel.gateway.admission.halt(channel.caller, StopCause.UNPRICED, detail).cause
        )
        return refusal(403, detail)


def _host(url: SplitResult) -> str:
    return url.netloc.rpartition("@")[2]


def _model_at(sent: Sent, incoming: Incoming) -> PlannedModel:
    """A model that the definition does not name, at the client's address and with its key."""
    url, name, family = sent.url, str(incoming.model_name), incoming.route.protocol.family
    fix, query = f"Add {name} to the definition's `models`.", parse_qs(url.query)
    if query.keys() - _KNOWN_QUERIES or "/publishers/" in url.path:
        raise SetupError("fairsweep cannot send to that address.", fix=fix)
    header = next((each for each in get_args(KeyHeader) if each in sent.headers), None)
    key = sent.headers[header].removeprefix("Bearer ") if header else query.get("key", [""])[0]
    # A key is never stored, so a model knows its key by the variable that holds it.
    holders = [variable for variable, value in os.environ.items() if key and value.strip() == key]
    if key and not holders:
        raise SetupError("its key is in no environment variable.", fix=fix)
    ending = incoming.route.ending.partition("?")[0]
    path = url.path.rpartition("/models/")[0] if family == "gemini" else url.path[: -len(ending)]
    base_url = f"{url.scheme}://{url.netloc}{path}".rstrip("/")
    settings = {
        "model": name,
        "provider": _provider(family, base_url, header),
        "base_url": base_url,
        "api_key_env": min(holders, key=lambda each: each not in KEY_VARIABLES, default=None),
        "allow_http": True,
    }
    model = settle_model(name, Model.model_validate(settings))
    return model.model_copy(update={"base_url": base_url, "key_header": header or model.key_header})


def _provider(family: str, base_url: str, key_header: str | None) -> str:
    if key_header == "api-key" and family == "openai":
        return "azure"
    openais = ("https://api.openai.com/v1", os.environ.get("OPENAI_BASE_URL", "").rstrip("/"))
    return "openai-compatible" if family == "openai" and base_url not in openais else family


current_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)


@contextmanager
def metering(meter: Meter | None) -> Iterator[None]:
    """Meter this code, and the tasks and threads that it starts."""
    token = current_meter.set(meter)
    try:
        yield
    finally:
        current_meter.reset(token)
