"""Agents outside this process: an HTTP service, and a command."""

import asyncio
import contextlib
import os
import signal
from pathlib import Path

import aiohttp

from fairsweep_definitions.answers import Answer, to_answer
from fairsweep_definitions.encoding import dumps, loads
from fairsweep_definitions.limits import MAX_REPLY_BYTES
from fairsweep_workers.gateway.line import Line, LineClosed
from fairsweep_workers.gateway.replies import retry_after
from fairsweep_workers.gateway.wire import CONNECT_SECONDS, TooLarge, proxy_for, read_bounded
from fairsweep_workers.request import Request, Retry, as_data

# A 500 is not here: it is how a service says that its agent raised.
_PASSING_FAULTS = (408, 429, 502, 503, 504)
_WRONG_ADDRESS = (401, 403, 404, 405)
_ANSWER_KEYS = ("output", "messages", "tool_calls")
_EXCERPT = 1000


class RetryLater(Retry):
    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


async def ask_service(line: Line, url: str, request: Request) -> Answer:
    try:
        async with line.gateway.session.post(
            url,
            data=dumps(as_data(request)),
            headers={"content-type": "application/json"},
            timeout=aiohttp.ClientTimeout(total=None, connect=CONNECT_SECONDS),
            proxy=proxy_for(url),
            allow_redirects=False,
        ) as response:
            body = await read_bounded(response.content)
    except aiohttp.ClientError as error:
        raise Retry(f"the service cannot be reached: {type(error).__name__}: {error}") from None
    if response.status < 300:
        return _read_answer(body)
    message = f"HTTP {response.status}: {body[:_EXCERPT].decode(errors='replace')}"
    if response.status in _PASSING_FAULTS:
        raise RetryLater(message, retry_after(response.headers) or 0)
    misaddressed = response.status < 400 or response.status in _WRONG_ADDRESS
    line.fail("provider" if misaddressed else "agent_error", message)
    raise LineClosed


async def ask_command(
    line: Line, command: list[str], folder: Path, environment: dict[str, str], request: Request
) -> Answer:
    pipe = asyncio.subprocess.PIPE
    try:
        # Its own session keeps Ctrl-C from it, and lets a time-out end its children too.
        process = await asyncio.create_subprocess_exec(
            *command,
            cwd=folder,
            env=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
    except OSError as error:
        raise Retry(f"the command cannot be started: {error}") from None
    assert process.stdin and process.stdout and process.stderr
    try:
        process.stdin.write(dumps(as_data(request)) + b"\n")
        process.stdin.close()
        output, complaint = await asyncio.gather(_all_of(process.stdout), _end_of(process.stderr))
        code = await process.wait()
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    message = f"the command exited with {code}: {complaint}"
    if code == os.EX_TEMPFAIL:
        raise Retry(message)
    if code:
        raise ChildProcessError(message)
    return _read_answer(output.removesuffix(b"\n"))


async def _all_of(stream: asyncio.StreamReader) -> bytes:
    try:
        await stream.readexactly(MAX_REPLY_BYTES + 1)
    except asyncio.IncompleteReadError as ended:
        return ended.partial
    raise TooLarge


async def _end_of(stream: asyncio.StreamReader) -> str:
    end = b""
    while chunk := await stream.read(2**16):
        end = (end + chunk)[-_EXCERPT:]
    return end.decode(errors="replace").strip()


def _read_answer(body: bytes) -> Answer:
    """An answer object or a JSON string. Anything else, other JSON too, is the output as text."""
    try:
        value = loads(body)
    except (ValueError, RecursionError):
        value = None
    is_answer = isinstance(value, dict) and any(key in value for key in _ANSWER_KEYS)
    return to_answer(
        value if is_answer or isinstance(value, str) else body.decode(errors="replace")
    )
