"""An `http` arm: a service, whose calls the gateway never sees."""

from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.schema.endpoints import check_url
from fairsweep_definitions.schema.kinds.kind import Agent, Draft, Turn


class HttpArm(Agent):
    def declare(self) -> None:
        self.url = self.value

    def check(self, draft: Draft) -> None:
        check_url(self.value, "")

    async def answer(self, turn: Turn) -> Answer:
        return await turn.post(self.value)
