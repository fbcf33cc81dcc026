"""Asking a command: a process for each turn, with the request on stdin and the answer on stdout."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from fairsweep_workers.arms.external import read_answer
from fairsweep_workers.arms.request import Request, Retry, as_data
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.gateway.transport import TooLarge
from fairsweep_workers.processes.groups import ProcessGroup
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_SHOWN_STDERR = 1000


async def ask_command(
    command: list[str],
    folder: Path,
    environment: dict[str, str],
    secrets: Secrets,
    request: Request,
) -> Answer:
    stdin = dumps(as_data(request)) + b"\n"
    try:
        process = await ProcessGroup.start(command, environment, folder, stdin)
    except OSError as error:
        raise Retry(f"the command cannot be started: {error}") from None
    with closing(process):
        await process.wait()
    if len(process.stdout) > MAX_REPLY_BYTES:
        raise TooLarge
    if code := process.exit_code:
        raise _failure(code, f"exited with {code}", secrets.hide(process.stderr()))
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
