"""The tool of `agent: shell`: one command line at a time, in the task's sandbox."""

from typing import Any

from fairsweep_definitions.data.answers import ToolCall
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_USUAL_S = 120
_MOST_SHOWN = 16_000
# Models write for bash, which a small image may lack.
_IN_BEST_SHELL = 'command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1"'

SHELL_TOOL: dict[str, Any] = {
    "name": "shell",
    "description": "Run a command line in the task's folder, and get its output. Files are kept"
    " between calls, but each call is a new shell with no input.",
    "parameters": {
        "type": "object",
        "properties": {
            "command": {"type": "string"},
            "timeout_s": {"type": "number", "description": f"Default: {_USUAL_S}."},
        },
        "required": ["command"],
    },
}


async def run_shell(workspace: OpenWorkspace, asked: ToolCall) -> ToolCall:
    call = asked.model_copy(update={"executed": True})
    arguments = asked.arguments if isinstance(asked.arguments, dict) else {}
    line, seconds = arguments.get("command"), arguments.get("timeout_s") or _USUAL_S
    if not (isinstance(line, str) and isinstance(seconds, int | float) and seconds > 0):
        call.error = "bad arguments. `command` must be text, and `timeout_s` a number above 0"
        return call
    words = ["sh", "-c", _IN_BEST_SHELL, "sh", line]
    result = await workspace.run_for_agent(Command(words, seconds))
    output, half = result.output, _MOST_SHOWN // 2
    if (over := len(output) - _MOST_SHOWN) > 0:
        output = f"{output[:half]}\n[{over:,} characters are left out]\n{output[-half:]}"
    call.result = f"{output}\n[The command {result.ending}.]".lstrip()
    return call
