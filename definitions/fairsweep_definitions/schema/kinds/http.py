"""An `http` arm: a service, whose calls the gateway never sees."""

from pathlib import Path

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.endpoints import check_url
from fairsweep_definitions.schema.kinds.kind import Agent, Turn


class HttpArm(Agent):
    def declare(self) -> None:
        self.url = self.value

    def check(self, definition: Definition, cases: list[Case], folder: Path) -> None:
        check_url(self.value, "")

    async def answer(self, turn: Turn) -> Answer:
        return await turn.post(self.value)
