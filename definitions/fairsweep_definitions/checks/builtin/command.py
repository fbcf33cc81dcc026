"""The `command` check: a program decides, in a sandbox, on a fresh copy of what the agent left."""

from typing import Any

from pydantic import Field

from fairsweep_definitions.checks.builtin.supplied import ALL_GOLD
from fairsweep_definitions.checks.builtin.text import Extracting
from fairsweep_definitions.checks.core.check import Reading, Setup, basic_check
from fairsweep_definitions.checks.core.commands import CheckCommand, WorkspaceError
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import REASON_LENGTH
from fairsweep_definitions.data.cases import Case, oracle_values
from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.data.results import Result, errored, not_measured
from fairsweep_definitions.loading.workspace_start import files_for, folder_for
from fairsweep_definitions.schema.fields import Command, Seconds
from fairsweep_definitions.templates import render


@basic_check(
    "command",
    recommendation="Read the output of the failed commands beside the files that were changed.",
)
class RunsCommand(Extracting):
    """The program `run` exits with 0, in a sandbox that holds the agent's work and `files`."""

    reads_gold = ALL_GOLD

    run: Command = Field(description="The program and its arguments, each a template.")
    files: dict[str, str] = Field(default={}, description="Templates, by path.")
    copy_from: str | None = Field(
        default=None, alias="copy", description="A template for a folder to lay on top."
    )
    timeout_s: Seconds = Field(default=60, description="Past this, it fails.")

    def command_for(self, case: Case, output: str, changes: Changes) -> CheckCommand:
        """Raises ValueError if a template does not fit."""
        whole = oracle_values(case)
        values: dict[str, Any] = whole | {"output": output}
        return CheckCommand(
            words=[render(word, values) for word in self.run],
            changes=changes,
            copy=self.copy_from and folder_for(self.copy_from, whole),
            files=files_for(self.files, values),
            timeout_s=self.timeout_s,
        )

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        changes = subject.outcome.changes or Changes()
        if changes.problem:
            return errored(f"The changed files were not stored: {changes.problem}.", "workspace")
        if subject.run_command is None:
            return not_measured("There is no sandbox here to run it in.")
        command = self.command_for(subject.case, subject.output, changes)
        try:
            result = await subject.run_command(command)
        except WorkspaceError as error:
            return errored(str(error), "workspace")
        reason = result.last_words(REASON_LENGTH)
        if result.limit or (result.exit_code and not reason):
            reason = f"The command {result.ending}.\n{reason}".strip()
        return Reading(result.exit_code == 0, reason, details={"exit_code": result.exit_code})
