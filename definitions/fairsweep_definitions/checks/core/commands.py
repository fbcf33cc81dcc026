"""The seam between a check and a sandbox: a command goes in and its result comes back."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fairsweep_definitions.data.changes import Changes


@dataclass(frozen=True, slots=True)
class CommandResult:
    """How a command ended. `limit` says which limit ended it, if one did."""

    exit_code: int
    stdout: str
    stderr: str
    limit: str | None = None

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    @property
    def ending(self) -> str:
        """What the command did, to follow a subject such as "the command"."""
        return self.limit or f"exited with {self.exit_code}"

    def last_words(self, length: int) -> str:
        """The end of the output, which is where test runners and tracebacks put the verdict."""
        text = self.output.strip()
        return text if len(text) <= length else f"…{text[-length:]}"


@dataclass(frozen=True, slots=True)
class CheckCommand:
    """A command to run on a fresh copy of an answer's state, with `copy` and `files` on top."""

    words: list[str]
    changes: Changes
    copy: str | None
    files: dict[str, str]
    timeout_s: float


class WorkspaceError(Exception):
    """A workspace or its sandbox could not be made ready, which says nothing about the agent."""


RunCommand = Callable[[CheckCommand], Awaitable[CommandResult]]
