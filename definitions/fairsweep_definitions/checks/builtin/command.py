"""The `command` check: a program decides, in a sandbox, on a fresh copy of what the agent left."""

from functools import partial
from typing import Any

from pydantic import Field

from fairsweep_definitions.checks.builtin.supplied import ALL_GOLD
from fairsweep_definitions.checks.builtin.text import Extracting
from fairsweep_definitions.checks.core.check import Reading, Setup, basic_check
from fairsweep_definitions.checks.core.commands import CheckCommand, WorkspaceError
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import REASON_LENGTH
from fairsweep_definitions.checks.matchers.patterns import last_capture, search_aside
from fairsweep_definitions.checks.matchers.python_tests import MARK, slot_in, testing
from fairsweep_definitions.data.cases import Case, oracle_values
from fairsweep_definitions.data.changes import Changes
from fairsweep_definitions.data.results import Result, errored, not_measured
from fairsweep_definitions.loading.workspace_start import files_for, folder_for
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.fields import Command, Seconds
from fairsweep_definitions.templates import render

_ANY_BLOCK = "So:\n```python\npass\n```\n"


@basic_check("command")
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

    def _marked(self, case: Case, changes: Changes) -> CheckCommand | None:
        """The command with a mark for the output, unless its templates need a real one."""
        try:
            return self.command_for(case, MARK, changes)
        except ValueError:
            return None

    def _command(self, case: Case, output: str, changes: Changes) -> CheckCommand:
        command_for = partial(self.command_for, case, changes=changes)
        if (marked := self._marked(case, changes)) and (slot := slot_in(marked)):
            return testing(output, slot, marked, command_for)
        return command_for(output)

    async def evaluate(self, subject: Subject, setup: Setup) -> Result:
        """An `extract` that takes any fenced block asks for the code, which is found without it."""
        marked = self.extract and self._marked(subject.case, Changes())
        if self.extract and "`" in self.extract and marked and slot_in(marked):
            taken = await search_aside(last_capture, self.extract, _ANY_BLOCK)
            if taken and taken.strip() == "pass":
                return await self.model_copy(update={"extract": None}).evaluate(subject, setup)
        return await super().evaluate(subject, setup)

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        changes = subject.outcome.changes or Changes()
        if changes.problem:
            return errored(f"The changed files were not stored: {changes.problem}.", "workspace")
        if subject.run_command is None:
            return not_measured("There is no sandbox here to run it in.")
        command = await in_thread(self._command, subject.case, subject.output, changes)
        try:
            result = await subject.run_command(command)
        except WorkspaceError as error:
            return errored(str(error), "workspace")
        reason = result.last_words(REASON_LENGTH)
        if result.limit or (result.exit_code and not reason):
            reason = f"The command {result.ending}.\n{reason}".strip()
        return Reading(result.exit_code == 0, reason, details={"exit_code": result.exit_code})
