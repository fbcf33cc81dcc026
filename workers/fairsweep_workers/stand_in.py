"""A task runner that sends nothing: it takes the real path up to each call, and notes the call."""

from dataclasses import dataclass

from fairsweep_definitions.answers import Answer
from fairsweep_definitions.cases import Case
from fairsweep_definitions.judging import Judge, Question, Ruling
from fairsweep_definitions.outcomes import Outcome
from fairsweep_workers.arms.conversation import converse
from fairsweep_workers.arms.model import chat_request
from fairsweep_workers.coordinator.protocol import Coordinator
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.judge import judge_request
from fairsweep_workers.request import Request
from fairsweep_workers.task import Kit, TaskRunner

MOCK = "MOCK"


@dataclass
class NotedCall:
    arm: str
    call: Call


class StandInRunner(TaskRunner):
    """`noted`, if given, collects the calls that a real run would have made first."""

    def __init__(
        self, kit: Kit, coordinator: Coordinator, noted: list[NotedCall] | None = None
    ) -> None:
        super().__init__(kit, coordinator)
        self._noted = noted

    async def buy(self, case: Case, caller: Caller) -> Outcome:
        name = caller.assignment["arm"]
        settings = self.plan.arms[name].settings

        async def agent(request: Request) -> Answer:
            if settings.model in self.plan.models:
                chat = chat_request(request, settings.prompt is not None)
                self._note(
                    name, Call(settings.model, self.plan.models[settings.model], "agent", chat)
                )
            return Answer(output=f"{MOCK}: a stand-in answer", tool_calls=[])

        talk = await converse(agent, self.plan, name, case, caller.assignment["rep"], MOCK)
        return Outcome(answer=talk.answer, dialogue=talk.dialogue)

    def judge(self, caller: Caller) -> Judge:
        asked: set[Question] = set()

        async def stand_in(question: Question) -> Ruling:
            alias = question.judge or self.plan.judge
            if alias in self.plan.models and question not in asked:
                call = Call(alias, self.plan.models[alias], "judge", judge_request(question))
                self._note(caller.assignment["arm"], call)
            asked.add(question)
            return Ruling(1.0, f"{MOCK}: no judge was asked", model=MOCK)

        return stand_in

    def _note(self, arm: str, call: Call) -> None:
        if self._noted is not None:
            self._noted.append(NotedCall(arm, call))
