"""Turning each paid arm's settings into an agent that answers a request."""

import inspect
import os
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.runtime.user_code import load_function
from fairsweep_definitions.schema.definition import Arm
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.arms.blocking import ArmConduct, LoopGuard, on_own_loop
from fairsweep_workers.arms.command import ask_command, ask_in_sandbox
from fairsweep_workers.arms.conversation import Agent
from fairsweep_workers.arms.model import ask_model, chat_request
from fairsweep_workers.arms.request import Request, connect
from fairsweep_workers.arms.service import ask_service
from fairsweep_workers.coordinator.events import BLOCKING
from fairsweep_workers.gateway.channel import AgentChannel, ChannelClosed
from fairsweep_workers.gateway.loopback import BYPASS_VARIABLES, LoopbackProxy
from fairsweep_workers.gateway.secrets import BROKER_VARIABLES
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.opened import OpenWorkspace
from fairsweep_workers.workspaces.workspace import Workspace
from fairsweep_workers.workspaces.workspaces import Workspaces


def load_agents(plan: Plan, folder: Path) -> dict[str, Callable[..., Any]]:
    """Import the Python agents, and all that is slow to import, before any agent's clock runs."""
    specs = {arm.settings.python for arm in plan.arms.values() if arm.settings.python}
    if specs and plan.models:
        from fairsweep_workers.gateway.clients import import_sdks

        import_sdks(plan.models.values())
    return {spec: load_function(spec, folder) for spec in specs}


class Agents:
    def __init__(
        self, functions: dict[str, Callable[..., Any]], folder: Path, workspaces: Workspaces
    ) -> None:
        self._functions, self.folder, self.workspaces = functions, folder, workspaces
        self._loopback = LoopbackProxy()
        self._conduct: dict[str, ArmConduct] = {}

    def blocks(self, arm: str) -> bool:
        """Whether the arm has been found to block this process's event loop."""
        return arm in self._conduct and self._conduct[arm].blocks

    def on(self, channel: AgentChannel, arm: Arm, workspace: OpenWorkspace | None = None) -> Agent:
        if workspace:
            workspace.on_fault = partial(channel.fail, "workspace")
        if arm.python:
            return partial(self._python, channel, arm, self._functions[arm.python], workspace)
        if arm.command and workspace:
            return partial(self._sandboxed, channel, arm, arm.command, workspace)
        if arm.command:
            return partial(self._command, channel, arm, arm.command)
        if arm.http:
            return partial(ask_service, channel, arm)
        return lambda request: ask_model(
            channel, str(arm.model), chat_request(request, arm.prompt is not None)
        )

    async def close(self) -> None:
        await self._loopback.close()

    async def _python(
        self,
        channel: AgentChannel,
        arm: Arm,
        function: Callable[..., Any],
        workspace: OpenWorkspace | None,
        request: Request,
    ) -> Answer:
        connect(request, channel, arm.model, Workspace(workspace) if workspace else None)
        if inspect.iscoroutinefunction(function):
            return to_answer(await self._await(channel, lambda: function(request)))
        returned = await in_thread(function, request)
        if inspect.isawaitable(returned):
            return to_answer(await self._await(channel, lambda: returned))
        return to_answer(returned)

    async def _await(self, channel: AgentChannel, start: Callable[[], Awaitable[Any]]) -> Any:
        caller = channel.caller
        if caller.assignment.get("moved"):
            return await in_thread(on_own_loop, start)
        name = caller.assignment["arm"]
        if self.blocks(name) and not (caller.continuing or caller.has_cost_hold):
            channel.refuse(BLOCKING)
            raise ChannelClosed
        if name not in self._conduct:
            self._conduct[name] = ArmConduct(name, self.folder)
        with LoopGuard.running().watching(channel, self._conduct[name]):
            return await start()

    async def _sandboxed(
        self,
        channel: AgentChannel,
        arm: Arm,
        command: list[str],
        workspace: OpenWorkspace,
        request: Request,
    ) -> Answer:
        ask = partial(ask_in_sandbox, workspace, channel.gateway.secrets, request)
        if arm.model is None:
            return await ask(Command(command))
        async with self._loopback.environment(channel, arm.model) as metered:
            direct = dict.fromkeys(("no_proxy", "NO_PROXY"), "127.0.0.1")
            port = self._loopback.port
            return await ask(Command(command, environment=metered | direct, proxy_port=port))

    async def _command(
        self, channel: AgentChannel, arm: Arm, command: list[str], request: Request
    ) -> Answer:
        secrets = channel.gateway.secrets
        # Without the real keys, a metered command cannot spend behind the gateway's back.
        hidden = secrets.variables | BYPASS_VARIABLES if arm.model else BROKER_VARIABLES
        environment = {name: value for name, value in os.environ.items() if name not in hidden}
        if arm.model is None:
            return await ask_command(command, self.folder, environment, secrets, request)
        bypassed = environment.get("no_proxy") or environment.get("NO_PROXY")
        no_proxy = f"{bypassed},127.0.0.1" if bypassed and bypassed != "*" else bypassed
        environment |= dict.fromkeys(("no_proxy", "NO_PROXY"), no_proxy or "127.0.0.1")
        async with self._loopback.environment(channel, arm.model) as metered:
            return await ask_command(command, self.folder, environment | metered, secrets, request)
