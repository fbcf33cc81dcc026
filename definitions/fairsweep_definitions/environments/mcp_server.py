"""An environment that is an MCP server on stdio. Its resources are its state."""

import asyncio
import os
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters, stdio_client
from mcp.types import CONNECTION_CLOSED, TextContent, TextResourceContents

from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.data.states import frozen
from fairsweep_definitions.environments.base import Backend, EnvironmentFault, ToolError, described

_LAST_WORDS = 500


class McpBackend(Backend):
    def __init__(self, words: list[str], variables: dict[str, str], folder: Path) -> None:
        self._server = StdioServerParameters(
            command=words[0], args=words[1:], env=variables, cwd=folder
        )
        self._stderr = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self._is_over = asyncio.Event()
        self._connected: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._holding = asyncio.create_task(self._hold())

    async def _hold(self) -> None:
        """The SDK's client must be entered and left by one task."""
        async with Client(stdio_client(self._server, self._stderr)) as client:
            self._connected.set_result(client)
            await self._is_over.wait()

    async def start(self) -> list[dict[str, Any]]:
        endings: list[asyncio.Future[Any]] = [self._connected, self._holding]
        await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
        if self._holding.done() and (error := self._holding.exception()):
            raise self._fault(error)
        self._client = self._connected.result()
        return [
            {"name": tool.name, "description": tool.description or "", "parameters": schema}
            for tool in await _every(self._client.list_tools, "tools")
            if (schema := tool.input_schema) is not None
        ]

    async def call(self, name: str, arguments: dict[str, Any]) -> Any:
        try:
            result = await self._client.call_tool(name, arguments)
        except MCPError as error:
            if error.code == CONNECTION_CLOSED:
                raise self._fault(error) from None
            raise ToolError(error.message) from None
        except Exception as error:
            raise self._fault(error) from None
        text = "\n".join(map(_text_of, result.content))
        if result.is_error:
            raise ToolError(text or "the tool failed")
        return text if result.content else result.structured_content

    async def state(self) -> bytes | None:
        if not self._client.server_capabilities.resources:
            return None
        state = {}
        for resource in await _every(self._client.list_resources, "resources"):
            read = await self._client.read_resource(str(resource.uri), cache_mode="bypass")
            parts = [_data_in(part) for part in read.contents]
            state[str(resource.uri)] = parts[0] if len(parts) == 1 else parts
        return frozen(state) if state else None

    async def close(self) -> None:
        self._is_over.set()
        if not self._connected.done():
            self._holding.cancel()
        try:
            await asyncio.shield(asyncio.gather(self._holding, return_exceptions=True))
        finally:
            self._stderr.close()

    def _fault(self, error: BaseException) -> EnvironmentFault:
        file = self._stderr.fileno()
        end = os.pread(file, _LAST_WORDS, max(os.fstat(file).st_size - _LAST_WORDS, 0))
        last_lines = end.decode(errors="replace").strip().splitlines()[-3:]
        return EnvironmentFault(" ".join([f"the MCP server: {described(error)}.", *last_lines]))


async def _every(listing: Callable[..., Awaitable[Any]], key: str) -> list[Any]:
    items, cursor = [], None
    while True:
        page = await listing(cursor=cursor, cache_mode="bypass")
        items += getattr(page, key)
        if not (cursor := page.next_cursor):
            return items


def _text_of(part: Any) -> str:
    part = getattr(part, "resource", part)
    if isinstance(part, TextContent | TextResourceContents):
        return part.text
    return f"[{getattr(part, 'uri', None) or part.type}: not text, so it is not shown]"


def _data_in(part: Any) -> Any:
    if not isinstance(part, TextResourceContents):
        return part.blob
    try:
        return loads(part.text)
    except ValueError:
        return part.text
