"""Buying one answer: the agent's deadline, its own retries, the spend it reports, and blame."""

import asyncio
import secrets
from collections.abc import Awaitable
from functools import partial

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import INSTRUMENT_FAILURES, Failure, Outcome, failed
from fairsweep_definitions.data.states import LeftState
from fairsweep_definitions.environments.base import EnvironmentFault
from fairsweep_definitions.environments.opening import OpenEnvironment
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.arms.agents import Agents
from fairsweep_workers.arms.blame import blame, details_of, retry_behind
from fairsweep_workers.arms.conversation import Agent, Conversation, ask_user, converse
from fairsweep_workers.arms.environment import TryEnvironment
from fairsweep_workers.arms.request import Request, Retry, RetryLater
from fairsweep_workers.arms.supervision import DETAILS_LENGTH, latency_ms, supervised
from fairsweep_workers.coordinator.events import Receipt, ReleaseCause, Unserved
from fairsweep_workers.coordinator.protocol import SendRequest
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.channel import AgentChannel, ChannelClosed
from fairsweep_workers.gateway.prices import to_nano
from fairsweep_workers.gateway.sending import back_off
from fairsweep_workers.gateway.usage import MOST_DOLLARS
from fairsweep_workers.journal.journal import JournalledGateway
from fairsweep_workers.workspaces.harbor import OpenTask
from fairsweep_workers.workspaces.workspace import OpenWorkspace

_REPORTED = "reported"
_MESSAGE_LENGTH = 2000
_LONGEST_SERVICE_WAIT_S = 60.0


class PaidAnswer:
    """One task's try at getting an answer from a paid arm."""

    def __init__(
        self, plan: Plan, gateway: JournalledGateway, agents: Agents, caller: Caller
    ) -> None:
        self._plan, self._gateway, self._agents, self._caller = plan, gateway, agents, caller
        planned = plan.arms[caller.assignment["arm"]]
        self._arm, self._kind = planned.settings, planned.kind
        self._is_supervised = self._kind.is_supervised or agents.environments is not None
        self._journal = gateway.journal_of(caller)
        self._retry: Retry | None = None
        self._reported: list[float] = []
        self._receipts: list[str] = []

    async def outcome(self, case: Case) -> Outcome:
        """Raises Interrupted if the gateway refused a call, whatever the agent made of that."""
        if not self._is_supervised:
            return await self._converse(case)
        if stands := self._caller.assignment.get("stands"):
            outcome = Outcome.model_validate(stands)
            if "canary" in self._caller.assignment and not await self._canary_passes():
                raise self._unserved(outcome)
            return outcome
        outcome = await self._with_attempts(case)
        if self._caller.service_fault and self._caller.in_run:
            if "canary" in self._caller.assignment and await self._canary_passes():
                return await self._with_attempts(case)
            raise self._unserved(outcome)
        return outcome

    async def _canary_passes(self) -> bool:
        await self._with_attempts(Case.model_validate(self._caller.assignment["canary"]))
        self._gateway.write_off(self._caller, self._receipts.copy())
        return not self._caller.service_fault

    def _unserved(self, outcome: Outcome) -> Interrupted:
        """Leave it to the scheduler to judge whose fault a service's failure was."""
        caller = self._caller
        stored = self._gateway.secrets.hide_in_data(outcome.model_dump(exclude_defaults=True))
        offer, fault = caller.assignment["offer"], caller.service_fault
        self._gateway.coordinator.record(
            Unserved(kind="unserved", offer=offer, fault=fault, outcome=stored)
        )
        return Interrupted(ReleaseCause.SERVICE_FAILED)

    async def _with_attempts(self, case: Case) -> Outcome:
        outcome, attempts = await self._try_in_workspace(case), self._gateway.limits.attempts
        for failures in range(1, attempts):
            if self._retry is None:
                break
            if journal := self._journal:
                # If the same replies keep ending in Retry, the last attempt gets another last one.
                is_last = failures + 1 == attempts
                journal.start_again(renew_last=is_last and journal.has_only_replayed)
            asked = self._retry.seconds if isinstance(self._retry, RetryLater) else 0
            await asyncio.sleep(max(min(asked, _LONGEST_SERVICE_WAIT_S), back_off(failures)))
            outcome = await self._try_in_workspace(case)
        if self._kind.url and outcome.failure and outcome.failure.kind == "timeout":
            self._caller.service_fault = "timeout"
        return outcome

    async def _try_in_workspace(self, case: Case) -> Outcome:
        """Making the workspace, and storing what changed in it, is not the agent's time."""
        if not self._kind.has_workspace(self._plan.definition):
            return await self._try(case)
        arm, rep = self._caller.assignment["arm"], self._caller.assignment["rep"]
        self._retry = None
        try:
            async with self._agents.workspaces.for_agent(case, arm, rep) as workspace:
                if self._plan.workspace.tasks:
                    return await self._try_task(case, workspace)
                outcome = await self._try(case, workspace)
                if not (outcome.failure and outcome.failure.kind in INSTRUMENT_FAILURES):
                    outcome.changes = await workspace.changes()
                return outcome
        except WorkspaceError as error:
            return failed("workspace", str(error))

    async def _try_task(self, case: Case, workspace: OpenWorkspace) -> Outcome:
        """The tests need the agent's own container, so what they find is a part of the answer."""
        task = OpenTask(self._agents.workspaces, workspace, case)
        await task.prepare(with_skills=self._kind.agent_file is not None)
        outcome = await self._try(case, workspace)
        if not (outcome.failure and outcome.failure.kind in INSTRUMENT_FAILURES):
            outcome.verification = await task.verify(after_agent=True)
        return outcome

    async def _try(self, case: Case, workspace: OpenWorkspace | None = None) -> Outcome:
        """Starting the environment, and reading its state, is not the agent's time."""
        if self._agents.environments is None:
            return await self._converse(case, workspace)
        self._retry, outcome = None, Outcome()
        try:
            async with self._agents.environments.fresh(case) as opened:
                outcome = await self._converse(case, workspace, opened)
                if outcome.answer and opened.start and (end := await opened.state()):
                    outcome.state = await in_thread(LeftState.between, opened.start, end)
        except EnvironmentFault as fault:
            self._gateway.write_off(self._caller, self._receipts.copy())
            outcome.answer, outcome.failure = None, Failure(kind="environment", message=str(fault))
        return outcome

    async def _converse(
        self,
        case: Case,
        workspace: OpenWorkspace | None = None,
        opened: OpenEnvironment | None = None,
    ) -> Outcome:
        self._retry, self._reported, self._caller.service_fault = None, [], ""
        self._caller.continuing = self._caller.abandoned = False
        cost_hold = await self._cost_hold()
        environment = self._plan.workspace.environments.get(case.id)
        own_s = environment.timeout_s if environment else None
        channel = AgentChannel(self._gateway, self._caller, own_s)
        assignment = self._caller.assignment
        used = TryEnvironment(opened, channel, retry_behind) if opened else None
        agent = self._agents.on(channel, self._kind, workspace, used)
        agent = partial(self._turn, agent, channel, None if self._kind.loops else used)
        # A service may keep state by session, so no other try, or other run, has the same one.
        session = secrets.token_hex(12)
        user = partial(ask_user, channel, self._plan, case)
        talking = converse(
            agent, self._plan, assignment["arm"], case, assignment["rep"], session, user
        )
        guarded = self._guarded(talking, channel)
        conversation = await (supervised(guarded, channel) if self._is_supervised else guarded)
        own_ms = latency_ms(channel)
        await channel.close()
        self._settle(cost_hold, channel, is_complete=conversation is not None)
        self._caller.continuing = self._caller.abandoned = self._caller.has_cost_hold = False
        channel.refusal = channel.refusal or await self._gateway.check_rejections(self._caller)
        self._account_for(channel)
        if channel.refusal:
            raise channel.refusal
        conversation = None if channel.failure else conversation
        outcome = _outcome(channel, conversation, self._reported, own_ms)
        outcome.commands = list(workspace.commands) if workspace else []
        return outcome

    def _account_for(self, channel: AgentChannel) -> None:
        """Stored replies are no waste while their answer is only put off."""
        receipts = channel.receipts
        self._receipts += receipts
        if self._journal:
            self._journal.report_divergence()
            receipts = self._journal.without_kept(receipts) if channel.refusal else receipts
        if channel.refusal or (channel.failure and channel.failure.kind in INSTRUMENT_FAILURES):
            self._gateway.write_off(self._caller, receipts)

    async def _turn(
        self, agent: Agent, channel: AgentChannel, used: TryEnvironment | None, request: Request
    ) -> Answer:
        """What one turn reports that it spent counts, even if a later turn fails."""
        answer = await agent(request)
        if answer.cost_usd is not None:
            if answer.cost_usd >= MOST_DOLLARS:
                raise ValueError(f"a cost_usd of {answer.cost_usd:g} cannot be in dollars")
            self._reported.append(answer.cost_usd)
        if not (answer.output or answer.tool_calls) and channel.was_filtered:
            raise channel.fail("filtered", "the provider filtered it")
        if self._journal and self._journal.tool_log:
            self._journal.tool_log.complete(answer)
        if used:
            used.complete(answer)
        return answer

    async def _guarded(
        self, talking: Awaitable[Conversation], channel: AgentChannel
    ) -> Conversation | None:
        """The boundary at which an agent's exception becomes data."""
        try:
            return await talking
        except ChannelClosed:
            pass
        except (asyncio.CancelledError, GeneratorExit, KeyboardInterrupt):
            raise
        except BaseException as error:
            if not channel.closed.done():
                self._retry = retry_behind(error)
            kind, message = blame(
                error,
                self._agents.folder,
                was_filtered=channel.was_filtered,
                was_moved="moved" in self._caller.assignment,
            )
            message, details = self._gateway.secrets.hide_in_data([message, details_of(error)])
            channel.fail(kind, message[:_MESSAGE_LENGTH], details[-DETAILS_LENGTH:].strip())
        return None

    async def _cost_hold(self) -> Receipt | None:
        if self._arm.max_cost_usd is None:
            return None
        cost_hold = self._caller.new_reservation(
            "agent", _REPORTED, to_nano(self._arm.max_cost_usd)
        )
        await self._gateway.admission.wait(self._caller, SendRequest(cost_hold))
        self._caller.has_cost_hold = True
        return cost_hold

    def _settle(
        self, cost_hold: Receipt | None, channel: AgentChannel, *, is_complete: bool
    ) -> None:
        """Record what the arm says that it spent. If it does not say, its hold is unconfirmed."""
        reported = to_nano(sum(self._reported))
        if cost_hold is None and not reported:
            return
        receipt = (
            cost_hold.copy() if cost_hold else self._caller.new_reservation("agent", _REPORTED, 0)
        )
        receipt["status"], receipt["unreserved"] = _REPORTED, cost_hold is None
        # A metered arm's calls have their own receipts, but its code may crash before it reports.
        has_crashed = channel.failure and channel.failure.kind in ("agent_error", "timeout")
        may_owe = has_crashed and (self._kind.function or self._kind.command)
        is_all_metered = self._kind.is_metered and not may_owe
        is_known = (is_complete if self._reported else is_all_metered) or self._retry
        receipt["cost"] = reported
        receipt["unconfirmed"] = 0 if is_known else max(receipt["unconfirmed"] - reported, 0)
        channel.receipts.append(receipt["id"])
        self._gateway.coordinator.record(receipt)


def _outcome(
    channel: AgentChannel,
    conversation: Conversation | None,
    reported: list[float],
    own_ms: float | None,
) -> Outcome:
    answer = conversation.answer if conversation else None
    costs = [*(call.cost_usd for call in channel.trace.calls), *reported]
    known = [cost for cost in costs if cost is not None]
    reported_ms = answer.latency_ms if answer else None
    failure = channel.failure or Failure(kind="agent_error", message="the agent gave no answer")
    return Outcome(
        answer=answer,
        failure=None if answer else failure,
        trace=channel.trace if channel.trace.calls else None,
        dialogue=conversation.dialogue if conversation else [],
        latency_ms=own_ms if reported_ms is None else reported_ms,
        cost_usd=sum(known) if costs and len(known) == len(costs) else None,
    )
