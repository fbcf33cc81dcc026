"""An agent's file: how to run a published program on a task, and read what it said."""

from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from fairsweep_definitions.data.values import Text
from fairsweep_definitions.errors.mistakes import unknown
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.runtime.folders import inner_path
from fairsweep_definitions.schema.fields import Command, PathText, about
from fairsweep_definitions.templates import is_template, names_in

REQUEST_VARIABLES = (
    "id", "input", "context", "history", "tools", "metadata", "images",
    "rep", "session", "system", "params", "model",
)  # fmt: skip
_VARIABLES = (*REQUEST_VARIABLES, "task", "sdk", "proxy", "home")


class AgentFile(BaseModel):
    """How to run an agent's program. `command`, `stdin`, `env` and `home` hold templates."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    command: Command = Field(description="The program and its arguments. An empty one is dropped.")
    version: Command | None = about("A command that prints the program's version.")
    sdk: Literal["openai", "anthropic", "gemini"] | None = about("Whose API it calls, if one only.")
    one_model: bool = about("Send every call to the arm's model, whichever it asks for.", False)
    stdin: Text = about("What the program reads.", "")
    env: dict[str, Text] = about("Its variables, besides the proxy's.", dict)
    home: dict[PathText, Text] = about("Files to write in its home folder, by path.", dict)
    result_file: PathText | None = about("Where in its home it leaves its result. Default: stdout.")
    output: Text | None = about("A template over `result`, read as JSON. Default: it is the text.")

    def templates(self) -> Iterator[tuple[str, str]]:
        """Each that is filled in before the program starts, after its place."""
        texts = {f"command.{index}": word for index, word in enumerate(self.command)}
        texts |= {f"env.{name}": value for name, value in self.env.items()}
        texts |= {f"home.{path}": text for path, text in self.home.items()} | {"stdin": self.stdin}
        return ((place, text) for place, text in texts.items() if is_template(text))

    def variables(self) -> set[str]:
        return {name for _, template in self.templates() for name in names_in(template)}

    def check_templates(self) -> None:
        known = [(*each, _VARIABLES) for each in self.templates()]
        for place, template, given in [*known, ("output", self.output or "", ("result",))]:
            with at(place):
                if strangers := sorted(names_in(template).difference(given)):
                    raise unknown("template variable", strangers[0], given, "")
        paths = {f"home.{path}": path for path in self.home} | {"result_file": self.result_file}
        for place, path in paths.items():
            with at(place):
                inner_path(path or "result")
