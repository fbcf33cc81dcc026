"""An environment in use: as its try holds it, and as a Python agent does."""

import time
from collections.abc import Awaitable, Callable
from typing import Any

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.states import frozen
from fairsweep_definitions.environments.base import EnvironmentFault, ToolError
from fairsweep_definitions.environments.opening import OpenEnvironment
from fairsweep_definitions.runtime.threads import on_loop
from fairsweep_workers.arms.turns import calls_after_input, told, within_limit
from fairsweep_workers.gateway.channel import AgentChannel, ChannelClosed


class TryEnvironment:
    """It records each call. The environment's time, and its faults, are not the agent's."""

    def __init__(
        self,
        opened: OpenEnvironment,
        channel: AgentChannel,
        retry_behind: Callable[[BaseException], Exception | None],
    ) -> None:
        self.opened, self.channel, self._retry_behind = opened, channel, retry_behind
        self._calls: list[ToolCall] = []

    async def call(self, name: str, arguments: Any) -> ToolCall:
        """Raises ChannelClosed, or a tool's Retry."""
        call = ToolCall.model_validate({"name": name, "arguments": arguments, "executed": True})
        self._calls.append(call)
        began = time.monotonic()
        try:
            call.result = await self.aside(lambda: self.opened.call(name, call.arguments))
        except ToolError as error:
            if retry := self._retry_behind(error):
                raise retry from None
            call.error = str(error)
        call.duration_ms = round((time.monotonic() - began) * 1000, 1)
        return call

    async def aside(self, step: Callable[[], Awaitable[Any]]) -> Any:
        if self.channel.closed.done():
            raise ChannelClosed
        self.channel.clock.enter()
        try:
            return await step()
        except EnvironmentFault as fault:
            raise self.channel.fail("environment", str(fault)) from None
        finally:
            self.channel.clock.leave(0)

    def complete(self, answer: Answer) -> None:
        """Give a turn's answer the calls that were really made, beside those of other tools."""
        made, self._calls = self._calls, []
        others = [call for call in calls_after_input(answer) if call.name not in self.opened.names]
        seen = {call.name for call in made}
        answer.tool_calls = within_limit(made) + [each for each in others if each.name not in seen]
        answer.tools = answer.tools or self.opened.tools


class Environment:
    """One try's environment. Await its methods in async code; anywhere else they block.

    Any other attribute is that of your own object.
    """

    def __init__(self, used: TryEnvironment) -> None:
        self._used = used
        self.tools: list[dict[str, Any]] = loads(frozen(used.opened.tools, sort=False))

    def call(self, name: str, arguments: dict[str, Any] | str | None = None) -> Any:
        """The tool's result, or the text that tells a model of its error."""
        return on_loop(self._call(name, arguments), self._used.channel.loop)

    def state(self) -> Any:
        """A copy of the state."""
        return on_loop(self._state(), self._used.channel.loop)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._used.opened.backend.instance, name)

    async def _call(self, name: str, arguments: dict[str, Any] | str | None) -> Any:
        call = await self._used.call(name, arguments)
        return loads(frozen(call.result, sort=False)) if call.error is None else told(call)

    async def _state(self) -> Any:
        state = await self._used.aside(self._used.opened.state)
        return state and loads(state)
