"""The one way out of a sandbox that has no network: a socket file that leads to the proxy."""

import asyncio
import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from fairsweep_workers.sandboxes.sandbox import BRIDGE, Command, TaskFolder

_FORWARDER = Path(__file__).with_name("forwarder.py")
_CHUNK = 2**16


@contextlib.asynccontextmanager
async def bridged(
    command: Command, folder: TaskFolder, python: list[str]
) -> AsyncIterator[list[str]]:
    """Yields the words to put before the sandbox's first process, for it to reach the proxy."""
    port = command.proxy_port
    if port is None:
        yield []
        return
    writers: set[asyncio.StreamWriter] = set()

    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        writers.add(writer)
        with contextlib.suppress(OSError), contextlib.closing(writer):
            from_proxy, to_proxy = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_pass_on(reader, to_proxy), _pass_on(from_proxy, writer))
        writers.discard(writer)

    name = secrets.token_hex(2)
    shutil.copyfile(_FORWARDER, folder.bridge / _FORWARDER.name)
    with _short_path(folder.bridge) as short:
        server = await asyncio.start_unix_server(connect, short / name)
    # A container's user may be anyone. On this machine the task's folder keeps others out.
    (folder.bridge / name).chmod(0o666)
    (folder.bridge / _FORWARDER.name).chmod(0o644)
    try:
        yield [*python, "-I", "-S", f"{BRIDGE}/{_FORWARDER.name}", str(port), f"{BRIDGE}/{name}"]
    finally:
        server.close()
        for writer in writers:
            writer.close()
        (folder.bridge / name).unlink(missing_ok=True)


@contextlib.contextmanager
def _short_path(folder: Path) -> Iterator[Path]:
    """A socket's path holds about 100 bytes, and TMPDIR alone can be longer."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield Path(f"/proc/self/fd/{descriptor}") if sys.platform == "linux" else folder
    finally:
        os.close(descriptor)


async def _pass_on(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while chunk := await reader.read(_CHUNK):
            writer.write(chunk)
            await writer.drain()
