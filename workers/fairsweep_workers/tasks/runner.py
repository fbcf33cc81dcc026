"""The one task function: get an answer, make it durable, score it. Both ways to run call it."""

import dataclasses
import os
import time
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from fairsweep_definitions.checks.core.commands import CheckCommand, CommandResult, WorkspaceError
from fairsweep_definitions.checks.core.judging import Interrupted, Judge
from fairsweep_definitions.checks.scoring.suite import Suite
from fairsweep_definitions.data.answers import to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.data.outcomes import INSTRUMENT_FAILURES, Outcome, failed
from fairsweep_definitions.data.results import Result, errored
from fairsweep_definitions.runtime.user_code import digest_file
from fairsweep_definitions.schema.endpoints import is_secret_variable
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.arms.agents import Agents, load_agents
from fairsweep_workers.arms.paid import PaidAnswer
from fairsweep_workers.coordinator.events import (
    Answered,
    Assignment,
    Finished,
    ReleaseCause,
    Rephrasing,
    Vetted,
    released,
)
from fairsweep_workers.coordinator.protocol import Coordinator, OldestSend
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.journal.journal import JournalledGateway
from fairsweep_workers.tasks.judge import TaskJudge
from fairsweep_workers.tasks.machine import Machine
from fairsweep_workers.tasks.perturbation import (
    answer_perturbed,
    buy_rephrasing,
    lacks_rephrasing,
    store_rephrasings,
)
from fairsweep_workers.tasks.vetting import vet
from fairsweep_workers.workspaces.harbor import without_agent
from fairsweep_workers.workspaces.hidden_keys import hide_keys, restore_keys
from fairsweep_workers.workspaces.workspaces import Workspaces

log = structlog.get_logger()


def changed_files(plan: Plan, folder: Path) -> list[str]:
    """The agents' and checks' files that are missing under `folder`, or differ from the plan's."""
    expected: dict[str, str] = {}
    for benchmark, part in plan.parts.items():
        home = plan.members[benchmark].folder if benchmark else "."
        owners = [(arm.folder, arm.code) for arm in part.arms.values()]
        owners += [(".", check.code) for check in part.checks.values()]
        owners += [(".", part.workspace.code), (".", part.environment_code)]
        for place, code in owners:
            expected |= {os.path.normpath(Path(home, place, name)): code[name] for name in code}
    return sorted(
        name
        for name, digest in expected.items()
        if not (folder / name).is_file() or digest_file(folder / name) != digest
    )


class LoadedPlan:
    """A plan with its users' code imported. Making one is slow, and can raise InputError."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan, self.folder = plan, folder
        self.functions = load_agents(plan, folder)
        self.suite = Suite(plan, folder)


class TaskRunner:
    """The runner of one run's tasks in one process. Make it on the event loop, and close it."""

    def __init__(
        self,
        loaded: LoadedPlan,
        coordinator: Coordinator,
        is_contended: Callable[[], bool] = lambda: False,
    ) -> None:
        self.loaded, self.plan, self.coordinator = loaded, loaded.plan, coordinator
        limits = self.plan.definition.limits
        self._gateway = JournalledGateway(self.plan.models, limits, coordinator, is_contended)
        self._workspaces = Workspaces(self.plan, loaded.folder)
        self._machine = Machine(self.plan, loaded.folder, self._workspaces.settings)
        self._agents = Agents(
            loaded.functions, loaded.folder, self._workspaces, loaded.suite.environments
        )
        environment = self.plan.definition.environment
        passed = [*self._workspaces.settings.env, *(environment.env if environment else ())]
        for name in filter(is_secret_variable, passed):
            self._gateway.secrets.read(name)
        if (notify := self.plan.definition.notify) and notify.url_env:
            self._gateway.secrets.variables.add(notify.url_env)
            self._gateway.secrets.read(notify.url_env)

    async def close(self) -> None:
        self._machine.lookout.close()
        await self._agents.close()
        await self._gateway.close()

    async def run(self, assignment: Assignment) -> None:
        """Start at the first missing stage. The last event is `finished` or `released`."""
        caller = Caller(assignment)
        if self.plan.models and self.plan.definition.store_calls:
            with self._gateway.journalling(caller):
                await self._run(assignment, caller)
        else:
            await self._run(assignment, caller)

    async def _run(self, assignment: Assignment, caller: Caller) -> None:
        case = Case.model_validate(assignment["case"])
        began = time.monotonic()
        try:
            if assignment.get("vets"):
                outcome = await self._vet(case, caller)
            elif "stored" in assignment:
                outcome = Outcome.model_validate(assignment["stored"])
            else:
                outcome = await self._answer(case, caller)
            if assignment.get("waits") and not assignment.get("vets"):
                raise Interrupted(ReleaseCause.LACKS_RIVAL_ANSWER)
            results = await self._machine.score(self._score(case, outcome, caller), caller)
        except Interrupted as interrupted:
            if journal := self._gateway.journal_of(caller):
                journal.hand_in_queued()
            self.coordinator.record(released(assignment, interrupted.cause, interrupted.subject))
        else:
            event = self._finished(assignment, outcome, results)
            event["seconds"] = round(time.monotonic() - began, 3)
            self.coordinator.record(event)

    def oldest_send(self) -> OldestSend | None:
        """Any thread may ask."""
        wait = self._workspaces.sandbox.waits.longest()
        return self._gateway.oldest_send() or (OldestSend(*wait) if wait else None)

    async def buy(self, case: Case, caller: Caller) -> Outcome:
        paid = PaidAnswer(self.plan, self._gateway, self._agents, caller)
        return await self._machine.answer(paid.outcome(case), caller)

    def judge(self, caller: Caller) -> Judge:
        return TaskJudge(self._gateway, caller, self.plan.judge)

    def rival_outcomes(self, assignment: Assignment) -> dict[str, Outcome]:
        stored = assignment.get("rivals", {})
        return {arm: Outcome.model_validate(outcome) for arm, outcome in stored.items()}

    async def rephrase(self, call: Call, caller: Caller) -> tuple[Rephrasing, list[str]]:
        return await buy_rephrasing(self._gateway, call, caller)

    async def run_command(
        self, case: Case, arm: str, rep: int, command: CheckCommand
    ) -> CommandResult:
        changes = restore_keys(command.changes, self._gateway.secrets)
        return await self._workspaces.run_check(
            case, arm, rep, dataclasses.replace(command, changes=changes)
        )

    async def without_agent(self, case: Case, assignment: Assignment) -> Outcome:
        """A free arm's outcome on a Harbor task."""
        arm, rep = assignment["arm"], assignment["rep"]
        kind = self.plan.arms[arm].kind
        solves = kind.in_container == "solves"
        try:
            outcome = await without_agent(self._workspaces, case, arm, rep, solves=solves)
        except WorkspaceError as error:
            return failed("workspace", str(error))
        if not solves:
            outcome.answer = kind.free_outcome(case, None).answer
        return outcome

    async def _vet(self, case: Case, caller: Caller) -> Outcome:
        """Raises Interrupted once the case is vetted, and otherwise gives the reason why not."""
        assignment, checks = (
            caller.assignment,
            self.plan.vetting.checks if self.plan.vetting else [],
        )
        run_command = partial(self.run_command, case, assignment["arm"], assignment["rep"])
        score = partial(
            self.loaded.suite.score_leaves, checks, case, self.judge(caller), run_command
        )
        try:
            found = await self._machine.vet(vet(self._workspaces, case, assignment, score), caller)
        except WorkspaceError as error:
            return failed("workspace", f"the case could not be vetted: {error}")
        found = self._gateway.secrets.hide_in_data(found)
        self.coordinator.record(Vetted(kind="vetted", task=assignment["task"], vetting=found))
        raise Interrupted(ReleaseCause.VETTED)

    async def _answer(self, case: Case, caller: Caller) -> Outcome:
        assignment = caller.assignment
        arm = self.plan.arms[assignment["arm"]]
        try:
            if lacks_rephrasing(assignment.get("rephrasings", {})):
                await store_rephrasings(self.plan, self._gateway, case, caller, self.rephrase)
            if arm.settings.perturb:
                outcome = await answer_perturbed(self.plan, case, caller, self.buy)
            elif arm.paid:
                outcome = await self.buy(case, caller)
            elif self.plan.workspace.tasks:
                outcome = await self._machine.answer(self.without_agent(case, assignment), caller)
            else:
                outcome = arm.kind.free_outcome(case, _given(assignment))
        except Exception as error:
            log.error(
                "arm_crashed", arm=assignment["arm"], case=case.id, error=type(error).__name__
            )
            outcome = failed("crashed", f"{type(error).__name__}: {error}")
        if outcome.changes:
            outcome.changes = hide_keys(outcome.changes, self._gateway.secrets)
        plain = outcome.model_dump(exclude_defaults=True)
        stored = self._gateway.secrets.hide_in_data(plain)
        journal = self._gateway.journal_of(caller)
        self.coordinator.record(
            Answered(
                kind="answered",
                task=assignment["task"],
                offer=assignment["offer"],
                failure=outcome.failure.kind if outcome.failure else None,
                outcome=stored,
                wasted=caller.wasted.copy(),
                served=journal.served if journal else [],
            )
        )
        if arm.paid:
            await self.coordinator.flush()
        return outcome if stored is plain else Outcome.model_validate(stored)

    async def _score(self, case: Case, outcome: Outcome, caller: Caller) -> dict[str, Result]:
        arm = caller.assignment["arm"]
        try:
            return await self.loaded.suite.score(
                arm,
                case,
                outcome,
                self.judge(caller),
                partial(self.run_command, case, arm, caller.assignment["rep"]),
                self.rival_outcomes(caller.assignment),
            )
        except Exception as error:
            log.error("scoring_crashed", arm=arm, case=case.id, error=type(error).__name__)
            return all_crashed(self.plan, arm, f"{type(error).__name__}: {error}")

    def _finished(
        self, assignment: Assignment, outcome: Outcome, results: dict[str, Result]
    ) -> Finished:
        stored: dict[str, dict[str, Any]] = {
            name: found.stored() for name, found in results.items()
        }
        return finished(assignment, outcome, self._gateway.secrets.hide_in_data(stored))


def all_crashed(plan: Plan, arm: str, message: str) -> dict[str, Result]:
    """The same error for each of the arm's checks."""
    result, roots = errored(message, "crashed"), plan.arms[arm].checks
    return {name: result for name, check in plan.checks.items() if check.root in roots}


def finished(
    assignment: Assignment, outcome: Outcome, results: dict[str, dict[str, Any]]
) -> Finished:
    failure = outcome.failure.kind if outcome.failure else None
    causes = [
        result.get("details", {}).get("cause")
        for result in results.values()
        if result["status"] == "ERROR"
    ]
    error = next(filter(None, causes), "check") if causes else None
    answer, calls = outcome.answer, outcome.trace.calls if outcome.trace else ()
    said = answer and [
        answer.output,
        [(call.name, call.arguments) for call in answer.tool_calls or ()],
        *((each.path, each.content) for each in (outcome.changes.files if outcome.changes else ())),
    ]
    return Finished(
        kind="finished",
        task=assignment["task"],
        offer=assignment["offer"],
        error=failure if failure in INSTRUMENT_FAILURES else error,
        failure=failure,
        cut_off=any(call.finish_reason == "length" for call in calls),
        output_digest=zlib.crc32(dumps(said)) if said else None,
        latency_ms=outcome.latency_ms,
        cost_usd=outcome.cost_usd,
        results=results,
    )


def _given(assignment: Assignment) -> Outcome | None:
    if "given" not in assignment:
        return None
    answer = to_answer(assignment["given"])
    return Outcome(answer=answer, latency_ms=answer.latency_ms, cost_usd=answer.cost_usd)
