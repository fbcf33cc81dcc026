"""What an agent is given, and the exception with which it reports a fault that is not its own."""

import asyncio
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from fairsweep_workers.gateway.protocols.base import Family
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS

if TYPE_CHECKING:
    from anthropic import Anthropic, AsyncAnthropic
    from google.genai import Client as GeminiClient
    from openai import AsyncOpenAI, OpenAI

    from fairsweep_workers.arms.environment import Environment
    from fairsweep_workers.gateway.channel import AgentChannel
    from fairsweep_workers.workspaces.workspace import Workspace


class Retry(Exception):
    """Raise this when the infrastructure failed and the agent did not.

    The answer starts again, up to `limits.attempts` times, and is then not measured.
    """


class RetryLater(Retry):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class NoModel(LookupError):
    """The definition does not give the agent the model that it asks for."""


class NoWorkspace(AttributeError):
    """The agent asks for a workspace or an environment, and the definition gives none."""


@dataclass(kw_only=True)
class Request:
    """One turn of one case, without its gold. `model` is the name of the arm's model."""

    id: str
    input: str
    context: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    tools: list[dict[str, Any]] = field(default_factory=list)
    rep: int = 1
    session: str = ""
    system: str | None = None
    params: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    model: str | None = None
    images: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._channel: AgentChannel | None = None
        self._alias: str | None = None
        self._workspace: Workspace | None = None
        self._environment: Environment | None = None

    @property
    def environment(self) -> "Environment":
        """This try's own environment, whose calls are recorded."""
        if self._environment is None:
            raise NoWorkspace("there is no environment: add `environment` to the definition")
        return self._environment

    @property
    def workspace(self) -> "Workspace":
        """This task's own folder, to read, write and run commands in."""
        if self._workspace is None:
            raise NoWorkspace("there is no workspace: add `workspace: {}` to the definition")
        return self._workspace

    @cached_property
    def openai(self) -> "AsyncOpenAI":
        """A metered async client for the arm's model."""
        return cast("AsyncOpenAI", self._client("openai", self._alias, sync=False))

    @cached_property
    def openai_sync(self) -> "OpenAI":
        """A metered blocking client for the arm's model."""
        return cast("OpenAI", self._client("openai", self._alias, sync=True))

    @cached_property
    def anthropic(self) -> "AsyncAnthropic":
        """A metered async client of Anthropic's."""
        return cast("AsyncAnthropic", self._client("anthropic", self._alias, sync=False))

    @cached_property
    def anthropic_sync(self) -> "Anthropic":
        """A metered blocking client of Anthropic's."""
        return cast("Anthropic", self._client("anthropic", self._alias, sync=True))

    @cached_property
    def gemini(self) -> "GeminiClient":
        """A metered client of Google's. It blocks, and its `aio` is async."""
        return cast("GeminiClient", self._client("gemini", self._alias, sync=True))

    def client(self, name: str, *, sync: bool | None = None) -> Any:
        """A metered client for another model of the definition; pass `name` as the `model`.

        It is of the SDK of that model's provider. It is async when asked for from async code and
        blocking otherwise, unless `sync` says.
        """
        channel, _ = self._reach(name)
        family = PROTOCOLS[channel.gateway.models[name].protocol].family
        return self._client(family, name, sync=not _is_async_code() if sync is None else sync)

    def _client(self, family: Family, alias: str | None, *, sync: bool) -> Any:
        from fairsweep_workers.gateway.clients import new_client

        try:
            return new_client(family, *self._reach(alias), sync=sync)
        except ImportError:
            fix = f"pip install 'fairsweep[{family}]'"
            raise NoModel(f"the {family} SDK is not installed: {fix}") from None

    def _reach(self, alias: str | None) -> tuple["AgentChannel", str]:
        if self._channel is None or alias is None:
            raise NoModel("this arm has no model: give it `model: NAME` in the definition")
        if alias not in self._channel.gateway.models:
            known = ", ".join(self._channel.gateway.models) or "none"
            raise NoModel(
                f"the model {alias!r} is not in the definition, or its provider is not set up."
                f" Models that are: {known}"
            )
        return self._channel, alias


def _is_async_code() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def connect(
    request: Request,
    channel: "AgentChannel",
    alias: str | None,
    workspace: "Workspace | None" = None,
    environment: "Environment | None" = None,
) -> None:
    if environment:
        request._environment, request.tools = environment, environment.tools
    request._channel, request._alias, request._workspace = channel, alias, workspace


def as_data(request: Request) -> dict[str, Any]:
    """The request as templates, `http` arms and `command` arms get it."""
    data = {item.name: getattr(request, item.name) for item in fields(request)}
    if not request.images:
        del data["images"]  # A service may refuse a key that it does not know.
    return data
