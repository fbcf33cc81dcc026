"""Asking a published agent: its program is run as its file says, and its last message is read."""

from dataclasses import replace
from typing import Any

from fairsweep_definitions.checks.core.commands import CommandResult
from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.encoding import dumps, loads
from fairsweep_definitions.runtime.folders import inner_path
from fairsweep_definitions.schema.agent_file import AgentFile
from fairsweep_definitions.templates import render
from fairsweep_workers.arms.command import check_exit, filled, filled_words, template_values
from fairsweep_workers.arms.conversation import BadTemplate
from fairsweep_workers.arms.request import Request
from fairsweep_workers.gateway.protocols.base import calls_of
from fairsweep_workers.gateway.replies import text_of
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.files import Files
from fairsweep_workers.workspaces.workspace import OpenWorkspace


async def ask_agent(
    file: AgentFile,
    workspace: OpenWorkspace,
    secrets: Secrets,
    values: dict[str, Any],
    command: Command,
) -> Answer:
    """`command` says where the program and the proxy are. The file gives the rest."""
    values = values | {"home": workspace.sandbox.home_path(workspace.folder)}
    home = Files(workspace.folder.home)
    for path, text in file.home.items():
        home.write(inner_path(path).as_posix(), filled(text, values).encode(errors="replace"))
    variables = {name: filled(value, values) for name, value in file.env.items()}
    command = replace(
        command,
        words=list(filter(None, filled_words(file.command, values))),
        stdin=filled(file.stdin, values).encode(errors="replace"),
        environment=command.environment | variables,
    )
    result = await workspace.run(command)
    check_exit(result, secrets)
    return to_answer(_output(file, result, home))


def agent_values(request: Request, *, has_prompt: bool) -> dict[str, Any]:
    """A program starts afresh for each turn, so its `task` holds all that came before."""
    parts = [] if has_prompt else [f"<context>\n{text}\n</context>" for text in request.context]
    for message in request.history:
        role = message.get("role", "user")
        parts.append(f"<earlier_message from={role}>\n{text_of(message.get('content'))}")
        for _, name, arguments in calls_of(message):
            parts[-1] += f"[called {name} with {dumps(arguments).decode()}]"
        parts[-1] += "\n</earlier_message>"
    return template_values(request) | {"task": "\n\n".join([*parts, request.input])}


def _output(file: AgentFile, result: CommandResult, home: Files) -> str:
    text = result.stdout
    try:
        if file.result_file:
            text = home.read(inner_path(file.result_file).as_posix()).decode(errors="replace")
        if file.output is None:
            return text.removesuffix("\n")
        return render(file.output, {"result": loads(text)})
    except (OSError, ValueError) as error:
        raise BadTemplate(f"the agent's result is not as its file says: {error}") from None
