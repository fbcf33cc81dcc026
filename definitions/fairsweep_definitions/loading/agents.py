"""Reading an agent's file: one that comes with fairsweep, by name, or the user's own, by path."""

from pathlib import Path

from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted, suggest, validated
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.files.decoding import require_file
from fairsweep_definitions.loading.definition import parse_file
from fairsweep_definitions.schema.agent_file import AgentFile
from fairsweep_definitions.schema.kinds.shell import SHELL

_BUILT_IN = Path(__file__).parents[1] / "agents"


def load_agent(name: str, folder: Path) -> AgentFile:
    built_in = {file.stem: file for file in sorted(_BUILT_IN.glob("*.yaml"))}
    if name not in built_in:
        if not Path(name).suffix:
            fix = f"{suggest(name, [*built_in, SHELL])} For your own, give its file: mine.yaml."
            raise InputError(f"no agent is called {quoted(name)}", fix=fix.strip())
        require_file(folder, name, "")
    path = built_in.get(name, folder / name)
    data, lines = parse_file(path)
    if not isinstance(data, dict):
        problem = f"an agent's file is a mapping with `command`, and this holds {describe(data)}"
        raise InputError(problem, file=path, fix=f"Start from a copy of one in {_BUILT_IN}.")
    with Origin(path, lines=lines).locating():
        agent = validated(AgentFile, data)
        agent.check_templates()
    return agent
