"""An `agent` arm: a published program, run in a sandbox as its file says."""

from contextlib import suppress

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.origin import at
from fairsweep_definitions.schema.agent_file import AgentFile
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.kinds.kind import Agent, Draft, Turn
from fairsweep_definitions.schema.prompts import check_word, inlined
from fairsweep_definitions.templates import names_in

_TRIAL = {"task": "task", "sdk": "openai", "proxy": "http://127.0.0.1", "home": "/home"}


class AgentArm(Agent):
    runs_code = is_metered = withholds_keys = True

    def declare(self) -> None:
        if isinstance(self.value, AgentFile):
            self.agent_file, self.command = self.value, self.value.command
        else:
            self.agent_name = self.value

    def has_workspace(self, definition: Definition) -> bool:
        return True

    def check(self, draft: Draft) -> None:
        if self.arm.model is None:
            fix = "Add `model: NAME` to the arm, with a key of `models`."
            raise InputError("an agent needs a model", fix=fix)
        self.value.check_templates()
        self._refuse_what_is_not_passed(draft)
        for place, template in self.value.templates():
            with at(place):
                check_word(template, self.arm, draft.cases, draft.definition.expose, **_TRIAL)

    def _refuse_what_is_not_passed(self, draft: Draft) -> None:
        """Two arms that differ only in what never arrives would be one arm, measured twice."""
        used, workspace = self.value.variables(), draft.definition.workspace
        for text in workspace.files.values() if workspace else ():
            with suppress(InputError, ValueError):  # A wrong file is named where it is planned.
                used |= names_in(inlined(text, draft.folder))
        given = {
            "system": self.arm.system,
            "params": self.arm.params,
            "images": any(case.images for case in draft.cases),
        }
        if used.isdisjoint(("task", "input", "prompt")):
            fix = 'Add `stdin: "{{ task }}"` to its file, or use `task` in its command.'
            raise InputError("the agent is never given its task", fix=fix)
        in_prompt = names_in(str(self.arm.prompt or ""))
        for name, value in given.items():
            if value and name not in used | in_prompt:
                raise InputError(
                    f"`{name}` would never reach this agent",
                    fix=f"Remove it, or write an agent's file that uses `{{{{ {name} }}}}`.",
                )

    async def answer(self, turn: Turn) -> Answer:
        return await turn.run_agent(self.value)
