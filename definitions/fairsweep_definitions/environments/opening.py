"""Making a fresh environment for a case, and holding it to the seam's rules."""

import asyncio
import copy
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from fairsweep_definitions.data.cases import GOLD, Case
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.states import frozen
from fairsweep_definitions.environments.base import Backend, EnvironmentFault, ToolError, described
from fairsweep_definitions.environments.classes import ClassBackend
from fairsweep_definitions.environments.functions import FunctionSet, FunctionTool
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.runtime.timing.stopwatch import TimeLimit
from fairsweep_definitions.runtime.user_code import load_function
from fairsweep_definitions.schema.environment import EnvironmentSettings
from fairsweep_definitions.templates import render

T = TypeVar("T")


def without_gold(case: Case) -> Case:
    """What an environment is made from. An agent can reach it, and gold shapes no answer."""
    return case.model_copy(update=dict.fromkeys(GOLD), deep=True)


def server_words(command: list[str], case: Case) -> list[str]:
    """Raises ValueError if a template does not fit. `python` is the one that has the SDK."""
    values = case.model_dump(exclude=set(GOLD))
    program, *arguments = (render(word, values) for word in command)
    return [sys.executable if program == "python" else program, *arguments]


class OpenEnvironment:
    """A started environment. Its calls run one at a time, in the order that they were made."""

    def __init__(self, backend: Backend, timeout_s: float) -> None:
        self.backend, self._timeout_s = backend, timeout_s
        self._lock = asyncio.Lock()
        self.tools: list[dict[str, Any]] = []
        self.names: list[str] = []
        self.start: bytes | None = None

    async def begin(self) -> None:
        tools = await self._step("could not start", self.backend.start)
        try:
            self.tools = loads(frozen(tools, sort=False))
            self.names = [tool.get("function", tool)["name"] for tool in self.tools]
        except (AttributeError, KeyError, TypeError):
            problem = "the environment's `tools` must be a list of definitions, each with a `name`"
            raise EnvironmentFault(problem) from None
        self.start = await self.state()

    async def call(self, name: str, arguments: object) -> Any:
        """The result as JSON data. Raises ToolError, or EnvironmentFault."""
        if name not in self.names:
            raise ToolError(f"there is no tool {quoted(name)}. There are: {', '.join(self.names)}")
        if not isinstance(arguments, dict):
            raise ToolError("bad arguments. They must be one JSON object")

        async def calling() -> Any:
            try:
                # A tool may keep what it is given, and change it later.
                result = await self.backend.call(name, copy.deepcopy(arguments))
            except EnvironmentFault:
                raise
            except (Exception, SystemExit) as error:
                raise ToolError(described(error)) from error
            return result if isinstance(result, str) else loads(frozen(result, sort=False))

        return await self._step(f"failed in {name}", calling)

    async def state(self) -> bytes | None:
        return await self._step("could not give its state", self.backend.state)

    async def close(self) -> None:
        """By now the answer is complete, and trouble here takes nothing from it."""
        self.start = None  # It can be large, and this object waits for the garbage collector.
        with suppress(Exception):
            async with TimeLimit(self._timeout_s):
                await self.backend.close()

    async def _step(self, failure: str, step: Callable[[], Awaitable[T]]) -> T:
        async with self._lock:
            limit = TimeLimit(self._timeout_s)
            try:
                async with limit:
                    return await step()
            except ToolError:
                raise
            except (Exception, SystemExit) as error:
                late = f"it passed limits.timeout_s, {self._timeout_s:g} s"
                why = late if limit.expired else described(error)
                raise EnvironmentFault(f"the environment {failure}: {why}") from error


class Environments:
    """The maker of a definition's environments. It imports their code, or raises InputError."""

    def __init__(self, declared: EnvironmentSettings, folder: Path, timeout_s: float) -> None:
        self._timeout_s = timeout_s
        self._make: Callable[[Case], Backend]
        self.can_have_state = True
        if declared.python:
            made = load_function(declared.python, folder)
            self.can_have_state = not isinstance(made, type) or hasattr(made, "state")
            self._make = partial(ClassBackend, made)
        elif declared.mcp:
            self._make = _server_maker(declared.mcp, declared.env, folder)
        else:
            tools = _function_tools(declared.functions, folder)
            self.can_have_state = any(tool.takes_state for tool in tools.values())
            self._make = partial(ClassBackend, partial(FunctionSet, tools))

    @asynccontextmanager
    async def fresh(self, case: Case) -> AsyncIterator[OpenEnvironment]:
        """Raises EnvironmentFault if it cannot start."""
        opened = OpenEnvironment(self._make(without_gold(case)), self._timeout_s)
        try:
            await opened.begin()
            yield opened
        finally:
            await opened.close()


def _function_tools(references: list[str], folder: Path) -> dict[str, FunctionTool]:
    tools = {}
    for reference in references:
        name = reference.rpartition(":")[2].rpartition(".")[2]
        if name in tools:
            raise InputError(f"two functions are called {quoted(name)}", fix="Rename one of them.")
        tools[name] = FunctionTool(name, load_function(reference, folder))
    return tools


def _server_maker(
    command: list[str], env: dict[str, str | None], folder: Path
) -> Callable[[Case], Backend]:
    try:
        from fairsweep_definitions.environments.mcp_server import McpBackend
    except ImportError:
        fix = "Run `pip install 'fairsweep[mcp]'`."
        raise InputError("the MCP SDK is not installed", fix=fix) from None

    def make(case: Case) -> Backend:
        if unset := [name for name in env if env[name] is None and name not in os.environ]:
            raise EnvironmentFault(f"environment.env lists {unset[0]}, which is not set")
        variables = {name: os.environ[name] if set_ is None else set_ for name, set_ in env.items()}
        return McpBackend(server_words(command, case), variables, folder)

    return make
