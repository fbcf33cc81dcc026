"""A model that calls tools until it answers. One loop lasts for all the turns of a try."""

from typing import Any

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_workers.arms.environment import TryEnvironment
from fairsweep_workers.arms.model import answer_in, chat_request
from fairsweep_workers.arms.portable_tools import portable
from fairsweep_workers.arms.request import Request
from fairsweep_workers.arms.shell import SHELL_TOOL, run_shell
from fairsweep_workers.arms.turns import told, within_limit
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.channel import AgentChannel
from fairsweep_workers.gateway.protocols.base import ToolResult
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_CUT_OFF = "your reply reached its limit of tokens, so its calls were not run"


class ToolLoop:
    def __init__(
        self,
        channel: AgentChannel,
        alias: str,
        environment: TryEnvironment | None,
        shell: OpenWorkspace | None,
    ) -> None:
        self._channel, self._alias = channel, alias
        self._environment, self._shell = environment, shell
        model = channel.gateway.models[alias]
        self._protocol = PROTOCOLS[model.protocol]
        options = self._protocol.loop_options(model) | model.options
        self._model = model.model_copy(update={"options": options})
        self._chat: dict[str, Any] = {}
        self._real_names: dict[str, str] = {}
        # Replies stay as the provider wrote them, with their thinking and signatures.
        self._messages: list[dict[str, Any]] = []

    async def answer(self, request: Request, *, has_prompt: bool) -> Answer:
        own = self._environment.opened.tools if self._environment else []
        request.tools = [*own, SHELL_TOOL] if self._shell else own
        # The context is in the first message, which is kept.
        chat = chat_request(request, has_prompt or bool(self._messages))
        if self._messages:
            self._messages.append(chat["messages"][-1])
        else:
            self._chat, self._real_names = portable(chat)
            self._messages += self._chat["messages"]
        calls: list[ToolCall] = []
        thoughts: list[str | None] = []
        while True:
            sent = self._chat | {"messages": [*self._messages]}
            reply = await self._channel.call_detached(Call(self._alias, self._model, "agent", sent))
            said = answer_in(reply, self._real_names, self._channel, self._alias)
            thoughts.append(said.reasoning)
            if said.tool_calls:
                # A tool may take long, or bring the process down.
                await self._flush()
            is_cut = reply.finish_reason == "length"
            made = [await self._run(asked, is_cut) for asked in said.tool_calls or ()]
            results = [ToolResult(told(each), each.error is not None) for each in made]
            self._messages += self._protocol.carried_on(reply, results)
            calls += made
            if not made:
                reasoning = "\n\n".join(filter(None, thoughts)) or None
                whole = {
                    "tool_calls": within_limit(calls),
                    "reasoning": reasoning,
                    "tools": request.tools,
                }
                return said.model_copy(update=whole)

    async def _flush(self) -> None:
        self._channel.clock.enter()
        try:
            await self._channel.gateway.coordinator.flush()
        finally:
            self._channel.clock.leave(0)

    async def _run(self, asked: ToolCall, is_cut: bool) -> ToolCall:
        if is_cut:
            return asked.model_copy(update={"executed": False, "error": _CUT_OFF})
        if self._shell and asked.name == SHELL_TOOL["name"]:
            return await run_shell(self._shell, asked)
        if self._environment:
            return await self._environment.call(asked.name, asked.arguments)
        return asked.model_copy(update={"executed": False, "error": "the only tool is `shell`"})
