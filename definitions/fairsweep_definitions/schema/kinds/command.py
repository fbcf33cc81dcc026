"""A `command` arm: a program, in a sandbox if the definition has a workspace."""

import os
import shutil

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.kinds.kind import Agent, Draft, Turn
from fairsweep_definitions.schema.prompts import check_word
from fairsweep_definitions.templates import is_template


class CommandArm(Agent):
    runs_code = True

    def declare(self) -> None:
        self.command = self.value
        # Without the real keys, a metered command cannot spend behind the gateway's back.
        self.is_metered = self.withholds_keys = self.arm.model is not None

    def check(self, draft: Draft) -> None:
        """A sandbox has programs of its own, which are looked for when it is tried."""
        program, folder = self.value[0], draft.folder
        if any("\0" in word for word in self.value):
            raise InputError("a command cannot hold NUL", fix="Remove it.")
        for index, word in enumerate(self.value):
            with at(str(index)):
                check_word(word, self.arm, draft.cases, draft.definition.expose)
        if is_template(program):
            return
        is_beside = os.sep in program and (folder / program).exists()
        is_here = is_beside or not self.has_workspace(draft.definition)
        if is_here and not shutil.which(folder / program if os.sep in program else program):
            raise InputError(
                f"the program {quoted(program)} is missing here, or is not executable",
                fix="Give each word as an item, as in [node, agent.js], and a script as ./NAME."
                " For a program that only the workers have, start the list with `env`.",
            )

    async def answer(self, turn: Turn) -> Answer:
        return await turn.run_command(self.value)
