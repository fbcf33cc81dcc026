"""A `model` arm: one call or, in an environment, as many as its tool calls take."""

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.kinds.kind import Kind, Turn


class ModelArm(Kind):
    paid = is_metered = fits_batches = sees_only_prompt = reaches_environment = loops = True
    key_shapes_answers = False  # The model does, under any name.

    def makes_one_call(self, definition: Definition) -> bool:
        return definition.environment is None

    async def answer(self, turn: Turn) -> Answer:
        return await turn.ask_model()
