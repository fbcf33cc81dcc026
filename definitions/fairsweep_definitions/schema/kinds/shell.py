"""`agent: shell`: a model's tool loop, with a shell in the task's workspace or container."""

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.kinds.kind import Draft, Kind, Turn

SHELL = "shell"


class ShellArm(Kind):
    paid = is_metered = is_supervised = runs_code = True
    sees_only_prompt = reaches_environment = loops = True

    def has_workspace(self, definition: Definition) -> bool:
        return True

    def check(self, draft: Draft) -> None:
        if self.arm.model is None:
            fix = "Add `model: NAME` to the arm, with a key of `models`."
            raise InputError("a shell needs a model", fix=fix)

    async def answer(self, turn: Turn) -> Answer:
        return await turn.ask_model()
