"""The seam that a class, plain functions and an MCP server all stand behind."""

from abc import ABC, abstractmethod
from typing import Any


class EnvironmentFault(Exception):
    """The environment did not work, which says nothing about the agent."""


class ToolError(Exception):
    """A call failed in a way that its caller is told of."""


class Backend(ABC):
    """One try's environment. `close` is called even if `start` failed."""

    # The user's own object, if there is one.
    instance: Any = None

    @abstractmethod
    async def start(self) -> list[dict[str, Any]]:
        """Returns the definitions of its tools."""

    @abstractmethod
    async def call(self, name: str, arguments: dict[str, Any]) -> Any: ...

    @abstractmethod
    async def state(self) -> bytes | None:
        """Its state as JSON, or None if it shows none."""

    @abstractmethod
    async def close(self) -> None: ...


def described(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, EnvironmentFault | ToolError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
