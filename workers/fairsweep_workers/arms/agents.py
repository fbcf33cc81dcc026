"""The ways in which this worker answers a request, of which each paid kind of arm picks one."""

import importlib
import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.environments.opening import Environments
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.runtime.user_code import load_function
from fairsweep_definitions.schema.agent_file import AgentFile
from fairsweep_definitions.schema.kinds.kind import Kind
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.arms.agent_program import agent_values, ask_agent
from fairsweep_workers.arms.blocking import ArmConduct, LoopGuard, on_own_loop
from fairsweep_workers.arms.command import (
    ask_command,
    ask_in_sandbox,
    filled_words,
    template_values,
)
from fairsweep_workers.arms.conversation import Agent
from fairsweep_workers.arms.environment import Environment, TryEnvironment
from fairsweep_workers.arms.model import ask_model, chat_request
from fairsweep_workers.arms.own_clients.meter import Meter, metering
from fairsweep_workers.arms.request import Request, connect
from fairsweep_workers.arms.tool_loop import ToolLoop
from fairsweep_workers.coordinator.events import ReleaseCause, arm_in_run
from fairsweep_workers.gateway.channel import AgentChannel, ChannelClosed
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.secrets import BROKER_VARIABLES, BYPASS_VARIABLES
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.versions import installed_agent
from fairsweep_workers.workspaces.workspace import OpenWorkspace, Workspace
from fairsweep_workers.workspaces.workspaces import Workspaces

if TYPE_CHECKING:
    from fairsweep_workers.gateway.loopback import LoopbackProxy


def load_agents(plan: Plan, folder: Path) -> dict[str, Callable[..., Any]]:
    """Import the Python agents, and all that is slow to import, before any agent's clock runs."""
    specs = {name: arm.kind.function for name, arm in plan.arms.items() if arm.kind.function}
    if plan.models or any(arm.kind.url or arm.kind.is_metered for arm in plan.arms.values()):
        importlib.import_module("fairsweep_workers.gateway.loopback")
    if specs:
        from fairsweep_workers.arms.own_clients.hooks import install_hooks

        install_hooks()
    if specs and plan.models:
        from fairsweep_workers.gateway.clients import import_sdks

        import_sdks(plan.models.values())
    load = cache(load_function)
    return {name: load(spec, folder / plan.arms[name].folder) for name, spec in specs.items()}


class Agents:
    def __init__(
        self,
        functions: dict[str, Callable[..., Any]],
        folder: Path,
        workspaces: Workspaces,
        environments: Environments | None,
    ) -> None:
        self.environments = environments
        self.functions, self.folder, self.workspaces = functions, folder, workspaces
        self._conduct: dict[str, ArmConduct] = {}

    @cached_property
    def loopback(self) -> "LoopbackProxy":
        from fairsweep_workers.gateway.loopback import LoopbackProxy

        return LoopbackProxy()

    def folder_of(self, arm: str) -> Path:
        return Path(os.path.normpath(self.folder / self.workspaces.plan.arms[arm].folder))

    def blocks(self, arm: str) -> bool:
        """Whether the arm has been found to block this process's event loop."""
        return arm in self._conduct and self._conduct[arm].blocks

    def on(
        self,
        channel: AgentChannel,
        kind: Kind,
        workspace: OpenWorkspace | None,
        environment: TryEnvironment | None,
    ) -> Agent:
        if workspace:
            workspace.on_fault = partial(channel.fail, "workspace")
        loop = None
        if kind.loops and (workspace or environment):
            loop = ToolLoop(channel, str(kind.arm.model), environment, workspace)
        turn = partial(_Turn, self, channel, kind, workspace, environment, loop)
        return lambda request: kind.answer(turn(request))

    async def close(self) -> None:
        if "loopback" in vars(self):
            await self.loopback.close()

    async def watched(self, channel: AgentChannel, start: Callable[[], Awaitable[Any]]) -> Any:
        caller = channel.caller
        if caller.assignment.get("moved"):
            return await in_thread(on_own_loop, start)
        name = caller.assignment["arm"]
        if self.blocks(name) and not (caller.continuing or caller.has_cost_hold):
            channel.refuse(ReleaseCause.BLOCKING)
            raise ChannelClosed
        if name not in self._conduct:
            self._conduct[name] = ArmConduct(arm_in_run(caller.assignment), self.folder_of(name))
        with LoopGuard.running().watching(channel, self._conduct[name]):
            return await start()


@dataclass
class _Turn:
    agents: Agents
    channel: AgentChannel
    kind: Kind
    workspace: OpenWorkspace | None
    environment: TryEnvironment | None
    loop: ToolLoop | None
    request: Request

    @property
    def _name(self) -> str:
        return self.channel.caller.assignment["arm"]

    async def ask_model(self) -> Answer:
        if self.loop:
            return await self.loop.answer(self.request, has_prompt=self.kind.arm.prompt is not None)
        chat = chat_request(self.request, self.kind.arm.prompt is not None)
        return await ask_model(self.channel, str(self.kind.arm.model), chat)

    async def post(self, url: str) -> Answer:
        from fairsweep_workers.arms.service import ask_service

        return await ask_service(self.channel, url, self.kind.arm, self.request)

    async def call_function(self, reference: str) -> Answer:
        arm = self.kind.arm
        with metering(Meter(self.channel, arm.model, is_trusted=arm.max_cost_usd is not None)):
            return await self._call(self.agents.functions[self._name])

    async def _call(self, function: Callable[..., Any]) -> Answer:
        request = self.request
        hide = self.channel.gateway.secrets.hide_in_data
        workspace = Workspace(self.workspace, hide) if self.workspace else None
        environment = Environment(self.environment) if self.environment else None
        connect(request, self.channel, self.kind.arm.model, workspace, environment)
        if inspect.iscoroutinefunction(function):
            return to_answer(await self.agents.watched(self.channel, lambda: function(request)))
        returned = await in_thread(function, request)
        if inspect.isawaitable(returned):
            return to_answer(await self.agents.watched(self.channel, lambda: returned))
        return to_answer(returned)

    async def run_command(self, command: list[str]) -> Answer:
        if not self.kind.is_metered:
            return await self._run(command, {})
        async with self._metered() as proxy:
            return await self._run(command, proxy)

    async def run_agent(self, file: AgentFile) -> Answer:
        assert self.workspace is not None
        arm, gateway = self.kind.arm, self.channel.gateway
        assignment = self.channel.caller.assignment
        self.channel.clock.enter()  # trying the program in a new image is not the agent's time
        try:
            name, case = assignment["arm"], assignment["case"]["id"]
            installation = await installed_agent(self.agents.workspaces, name, case)
        except SetupError as error:
            raise self.channel.fail("workspace", str(error)) from None
        finally:
            self.channel.clock.leave(0)
        async with self._metered(one_model=file.one_model) as proxy:
            values = agent_values(self.request, has_prompt=arm.prompt is not None)
            values["sdk"] = PROTOCOLS[gateway.models[str(arm.model)].protocol].family
            values["proxy"] = self.agents.loopback.url
            command = Command(
                file.command,
                environment=_reaching(proxy, {}),
                proxy_port=self.agents.loopback.port,
                shown_for=file.command,
                installation=installation,
            )
            return await ask_agent(file, self.workspace, gateway.secrets, values, command)

    @asynccontextmanager
    async def _metered(self, *, one_model: bool = False) -> AsyncIterator[dict[str, str]]:
        """An error before any call is not scored until the program is known to work at all."""
        channel, caller = self.channel, self.channel.caller
        loopback, alias = self.agents.loopback, str(self.kind.arm.model)
        async with loopback.environment(channel, alias, one_model=one_model) as proxy:
            try:
                yield proxy
            except ChildProcessError as error:
                has_started = channel.has_called or caller.assignment.get("can_start")
                if has_started or not caller.in_run:
                    raise
                channel.refuse(ReleaseCause.NO_START, str(error))
                raise ChannelClosed from None

    async def _run(self, command: list[str], proxy: dict[str, str]) -> Answer:
        """`proxy` holds the variables that point a metered command at the gateway."""
        secrets = self.channel.gateway.secrets
        words = filled_words(command, template_values(self.request))
        if self.workspace:
            port = self.agents.loopback.port if proxy else None
            confined = Command(
                words, environment=_reaching(proxy, {}), proxy_port=port, shown_for=command
            )
            return await ask_in_sandbox(self.workspace, secrets, self.request, confined)
        hidden = (
            secrets.variables | BYPASS_VARIABLES if self.kind.withholds_keys else BROKER_VARIABLES
        )
        inherited = {name: value for name, value in os.environ.items() if name not in hidden}
        environment = _reaching(proxy, inherited)
        folder = self.agents.folder_of(self._name)
        return await ask_command(words, folder, environment, secrets, self.request)


def _reaching(proxy: dict[str, str], environment: dict[str, str]) -> dict[str, str]:
    """The environment with the gateway's variables, and no other proxy on the way there."""
    if not proxy:
        return environment
    bypassed = environment.get("no_proxy") or environment.get("NO_PROXY")
    no_proxy = f"{bypassed},127.0.0.1" if bypassed and bypassed != "*" else bypassed
    return environment | dict.fromkeys(("no_proxy", "NO_PROXY"), no_proxy or "127.0.0.1") | proxy
