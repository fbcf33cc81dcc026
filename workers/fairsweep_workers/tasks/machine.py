"""Keeping the machine's trouble out of a task's answer and results: it is tried again instead."""

from collections.abc import Awaitable
from pathlib import Path

import structlog

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.data.outcomes import Outcome, failed
from fairsweep_definitions.data.results import Result, errored
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import ReleaseCause, Vetting
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.processes.lookout import Lookout, Trouble, Watch

log = structlog.get_logger()


class Machine:
    """The machine on which one run's agents and checks do their work."""

    def __init__(self, plan: Plan, folder: Path, settings: WorkspaceSettings) -> None:
        self._plan, self.lookout = plan, Lookout(folder, settings.disk_mb * MEGABYTE)
        checks = plan.checks.items()
        commands = {check.root for name, check in checks if name in plan.workspace.commands}
        functions = {check.root for _, check in checks if check.code}
        self._commands = {name for name, check in checks if check.root in commands}
        self._functions = {name for name, check in checks if check.root in functions}

    async def answer(self, answering: Awaitable[Outcome], caller: Caller) -> Outcome:
        kind = self._plan.arms[caller.assignment["arm"]].kind
        if not (kind.runs_code or self._plan.workspace.tasks or self._plan.definition.environment):
            return await answering
        with self.lookout.watching() as watch:
            outcome = await answering
            if failure := outcome.failure:
                watch.hear(failure.message + failure.details)
            trouble = await self.lookout.trouble_in(
                watch,
                is_exposed=bool(failure) or kind.has_workspace(self._plan.definition),
                failed_here=bool(failure and kind.function),
            )
        if trouble and await self._spoils(trouble, watch, caller):
            return failed("crashed", trouble.message)
        return outcome

    async def vet(self, vetting: Awaitable[Vetting], caller: Caller) -> Vetting:
        with self.lookout.watching() as watch:
            found = await vetting
            trouble = await self.lookout.trouble_in(watch, is_exposed=bool(found["problem"]))
        if trouble and found["problem"] and await self._spoils(trouble, watch, caller):
            raise WorkspaceError(trouble.message)
        return found

    async def score(
        self, scoring: Awaitable[dict[str, Result]], caller: Caller
    ) -> dict[str, Result]:
        if not (self._commands or self._functions):
            return await scoring
        with self.lookout.watching() as watch:
            results = await scoring
            broken = {name for name, result in results.items() if result.status == "ERROR"}
            failing = {name for name, result in results.items() if result.status == "FAIL"}
            trouble = await self.lookout.trouble_in(
                watch,
                is_exposed=bool(broken & (self._commands | self._functions)),
                failed_here=bool((broken | failing) & self._functions),
            )
        spoilt = results.keys() & (self._commands | self._functions)
        if trouble and spoilt and await self._spoils(trouble, watch, caller):
            return results | {name: errored(trouble.message, "crashed") for name in spoilt}
        return results

    async def _spoils(self, trouble: Trouble, watch: Watch, caller: Caller) -> bool:
        """Raises Interrupted if the task can be tried again."""
        if not caller.in_run or caller.assignment.get("last_try"):
            return trouble.is_signal or not watch.passed_own_limit
        log.info("task_put_back", task=caller.assignment["task"], reason=trouble.message)
        if not trouble.is_signal:
            await self.lookout.wait_for_room()
        raise Interrupted(cause_of(trouble))


def cause_of(trouble: Trouble) -> ReleaseCause:
    return ReleaseCause.SIGNALLED if trouble.is_signal else ReleaseCause.MACHINE_SHORT
