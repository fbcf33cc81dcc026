"""Asking a command: a process for each turn, with the request on stdin and the answer on stdout."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from fairsweep_definitions.runtime.timing.process_time import timing_process
from fairsweep_definitions.runtime.timing.stopwatch import current_stopwatch
from fairsweep_workers.arms.external import read_answer
from fairsweep_workers.arms.request import Request, Retry, as_data
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.gateway.transport import TooLarge
from fairsweep_workers.processes import orphans
from fairsweep_workers.processes.stderr_readers import showing_stderr
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.opened import OpenWorkspace

_STDOUT = 1
_KEPT_STDERR = 2**16
_SHOWN_STDERR = 1000
_LAST_OUTPUT_S = 0.1


class _Process(asyncio.SubprocessProtocol):
    """A running command and its output. Its children end with it, or they would hold its pipes."""

    def __init__(self) -> None:
        self.stdout, self.stderr = bytearray(), b""
        self.ended = asyncio.Event()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._group: int | None = transport.get_pid()
        orphans.end_with_me(transport.get_pid())

    def pipe_data_received(self, descriptor: int, data: bytes) -> None:
        if descriptor != _STDOUT:
            self.stderr = (self.stderr + data)[-_KEPT_STDERR:]
        elif len(self.stdout) <= MAX_REPLY_BYTES:
            self.stdout += data
        else:
            self.kill()

    def process_exited(self) -> None:
        self.kill()
        # A child that has left the group can hold the pipes for ever. The answer is in them by now.
        asyncio.get_running_loop().call_later(_LAST_OUTPUT_S, self.ended.set)

    def connection_lost(self, error: Exception | None) -> None:
        self.ended.set()

    def kill(self) -> None:
        group, self._group = self._group, None
        if group is not None:
            orphans.end_now(group)


async def ask_command(
    command: list[str],
    folder: Path,
    environment: dict[str, str],
    secrets: Secrets,
    request: Request,
) -> Answer:
    try:
        # Its own session keeps Ctrl-C from it, and lets a time-out end its children too.
        transport, process = await asyncio.get_running_loop().subprocess_exec(
            _Process, *command, cwd=folder, env=environment, start_new_session=True
        )
    except OSError as error:
        raise Retry(f"the command cannot be started: {error}") from None
    try:
        stdin = transport.get_pipe_transport(0)
        assert isinstance(stdin, asyncio.WriteTransport)
        stdin.write(dumps(as_data(request)) + b"\n")
        stdin.close()
        with (
            timing_process(transport.get_pid(), current_stopwatch.get()),
            showing_stderr(lambda: process.stderr),
        ):
            await process.ended.wait()
    finally:
        process.kill()
        transport.close()
    if len(process.stdout) > MAX_REPLY_BYTES:
        raise TooLarge
    if code := transport.get_returncode():
        raise _failure(code, f"exited with {code}", secrets.hide(process.stderr))
    return read_answer(bytes(process.stdout).removesuffix(b"\n"))


async def ask_in_sandbox(
    workspace: OpenWorkspace, secrets: Secrets, request: Request, command: Command
) -> Answer:
    result = await workspace.run(replace(command, stdin=dumps(as_data(request)) + b"\n"))
    if result.exit_code:
        raise _failure(result.exit_code, result.ending, secrets.hide(result.stderr.encode()))
    return read_answer(result.stdout.removesuffix("\n").encode())


def _failure(code: int, ending: str, stderr: bytes) -> Exception:
    complaint = stderr[-_SHOWN_STDERR:].decode(errors="replace").strip()
    message = f"the command {ending}: {complaint}"
    error = Retry(message) if code == os.EX_TEMPFAIL else ChildProcessError(message)
    vars(error)["stderr_of_command"] = stderr.decode(errors="replace")
    return error
