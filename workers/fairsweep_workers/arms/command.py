"""Asking a command: a process for each turn, with the request on stdin and the answer on stdout."""

import os
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from fairsweep_definitions.checks.core.commands import CommandResult
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors.limits import MAX_REPLY_BYTES
from fairsweep_definitions.templates import is_template, render
from fairsweep_workers.arms.conversation import BadTemplate
from fairsweep_workers.arms.external import read_answer
from fairsweep_workers.arms.request import Request, Retry, as_data
from fairsweep_workers.gateway.replies import TooLarge
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.processes.groups import ProcessGroup
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_SHOWN_STDERR = 1000


def template_values(request: Request) -> dict[str, Any]:
    return as_data(request) | {"images": request.images, "system": request.system or ""}


def filled(text: str, values: dict[str, Any]) -> str:
    try:
        return render(text, values) if is_template(text) else text
    except ValueError as error:
        raise BadTemplate(f"the arm's command failed: {error}") from None


def filled_words(words: list[str], values: dict[str, Any]) -> list[str]:
    words = [filled(word, values) for word in words]
    if any("\0" in word for word in words):
        raise BadTemplate("a word of the arm's command would hold NUL: give that text on stdin")
    return words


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
    check_exit(result, secrets)
    return read_answer(result.stdout.removesuffix("\n").encode())


def check_exit(result: CommandResult, secrets: Secrets) -> None:
    if result.exit_code:
        complaint = result.stderr if result.stderr.strip() or result.limit else result.stdout
        raise _failure(result.exit_code, result.ending, secrets.hide(complaint.encode()))


def _failure(code: int, ending: str, stderr: bytes) -> Exception:
    complaint = stderr[-_SHOWN_STDERR:].decode(errors="replace").strip()
    message = f"the command {ending}: {complaint}"
    error = Retry(message) if code == os.EX_TEMPFAIL else ChildProcessError(message)
    vars(error)["stderr_of_command"] = stderr.decode(errors="replace")
    return error
