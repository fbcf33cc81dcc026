"""A task runner that sends nothing: it takes the real path up to each call, and notes the call."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from fairsweep_definitions.checks.core.commands import CheckCommand, CommandResult
from fairsweep_definitions.checks.core.judging import Judge, Question, Ruling
from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome, Verification, failed
from fairsweep_definitions.environments.base import EnvironmentFault
from fairsweep_workers.arms.conversation import DONE, BadTemplate, converse, user_call
from fairsweep_workers.arms.model import chat_request
from fairsweep_workers.arms.request import Request
from fairsweep_workers.arms.shell import SHELL_TOOL
from fairsweep_workers.coordinator.events import Assignment, Rephrasing
from fairsweep_workers.coordinator.protocol import Coordinator
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.tasks.judge import judge_request
from fairsweep_workers.tasks.perturbation import longest_rephrasing
from fairsweep_workers.tasks.runner import LoadedPlan, TaskRunner

MOCK = "MOCK"
MOCK_OUTPUT = f"{MOCK}: a stand-in answer"

_BARE = Answer(output=MOCK_OUTPUT, tool_calls=[])
_FULL = Answer(
    output=MOCK_OUTPUT,
    tool_calls=[ToolCall(name=MOCK, result=MOCK, executed=True)],
    plan=MOCK,
    reasoning=MOCK,
)


class UnsentCall(NamedTuple):
    """A call that a real run would make. `vote` counts the earlier askings of a question."""

    arm: str
    case: str
    call: Call
    vote: int = 0


@dataclass(frozen=True)
class Rehearsal:
    """A dry run's settings. A `thorough` one sets every check to work; any other, the fewest."""

    thorough: bool
    on_call: Callable[[UnsentCall], None] = lambda _: None


class RehearsalRunner(TaskRunner):
    def __init__(self, loaded: LoadedPlan, coordinator: Coordinator, rehearsal: Rehearsal) -> None:
        super().__init__(loaded, coordinator)
        self._rehearsal, self._starting = rehearsal, asyncio.Lock()
        self._offered: list[dict[str, Any]] | None = None

    async def buy(self, case: Case, caller: Caller) -> Outcome:
        name, rep = caller.assignment["arm"], caller.assignment["rep"]
        arm = self.plan.arms[name]
        settings, answer = arm.settings, _FULL if self._rehearsal.thorough else _BARE
        if self._rehearsal.thorough and arm.kind.is_agent and not case.context:
            answer = answer.model_copy(update={"context": [MOCK]})

        try:
            tools = await self._tools(case)
        except EnvironmentFault as fault:
            return failed("environment", str(fault))
        if arm.kind.loops and arm.kind.has_workspace(self.plan.definition):
            tools = [*(tools or ()), SHELL_TOOL]

        async def agent(request: Request) -> Answer:
            request.tools = tools or request.tools
            if settings.model and arm.kind.is_metered:
                chat = chat_request(request, settings.prompt is not None)
                call = Call(settings.model, self.plan.models[settings.model], "agent", chat)
                self._rehearsal.on_call(UnsentCall(name, case.id, call))
            return answer

        async def user(dialogue: list[dict[str, str]]) -> str:
            is_first = not dialogue
            self._rehearsal.on_call(UnsentCall(name, case.id, user_call(self.plan, case, dialogue)))
            return MOCK_OUTPUT if self._rehearsal.thorough or is_first else DONE

        try:
            conversation = await converse(agent, self.plan, name, case, rep, MOCK, user)
        except BadTemplate as error:
            return failed("crashed", str(error))
        answer, dialogue = conversation.answer, conversation.dialogue
        return Outcome(answer=answer, dialogue=dialogue, verification=self._verification())

    async def _tools(self, case: Case) -> list[dict[str, Any]] | None:
        """One environment is started, whose tools stand for every case's."""
        if environments := self.loaded.suite.environments:
            async with self._starting:
                if self._offered is None:
                    async with environments.fresh(case) as opened:
                        self._offered = opened.tools
        return self._offered

    async def without_agent(self, case: Case, assignment: Assignment) -> Outcome:
        return Outcome(answer=_BARE, verification=self._verification())

    def _verification(self) -> Verification:
        rewards = {"reward": float(self._rehearsal.thorough)}
        return Verification(rewards=rewards, log=f"{MOCK}: no tests were run")

    def rival_outcomes(self, assignment: Assignment) -> dict[str, Outcome]:
        """Equal answers need no judge, and the stand-ins are all equal."""
        outcomes = super().rival_outcomes(assignment)
        for number, (arm, outcome) in enumerate(outcomes.items()):
            if outcome.answer and self.plan.arms[arm].paid:
                outcome.answer.output += f" {number}"
        return outcomes

    async def rephrase(self, call: Call, caller: Caller) -> tuple[Rephrasing, list[str]]:
        assignment, text = caller.assignment, call.request["messages"][-1]["content"]
        self._rehearsal.on_call(UnsentCall(assignment["arm"], assignment["case"]["id"], call))
        length = longest_rephrasing(text) if self._rehearsal.thorough else 0
        return Rephrasing(text=text.ljust(length), fault=None), []

    async def run_command(
        self, case: Case, arm: str, rep: int, command: CheckCommand
    ) -> CommandResult:
        return CommandResult(int(not self._rehearsal.thorough), f"{MOCK}: no command was run", "")

    def judge(self, caller: Caller) -> Judge:
        arm, case = caller.assignment["arm"], caller.assignment["case"]["id"]
        asked: set[Question] = set()

        async def mock_judge(question: Question) -> Ruling:
            alias = question.judge or self.plan.judge
            if alias in self.plan.models and question not in asked:
                request = judge_request(question)
                call = Call(alias, self.plan.models[alias], "judge", request, check=question.check)
                self._rehearsal.on_call(UnsentCall(arm, case, call, question.vote))
            asked.add(question)
            score = 1.0 if self._rehearsal.thorough else 0.0
            return Ruling(score, f"{MOCK}: no judge was asked", model=MOCK)

        return mock_judge
