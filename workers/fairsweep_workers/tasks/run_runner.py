"""All of a run's tasks in one process: each goes to the task runner of its own benchmark."""

from collections.abc import Callable
from pathlib import Path

from fairsweep_definitions.runtime.user_code import keep_importable
from fairsweep_definitions.schema.plan import Plan
from fairsweep_workers.coordinator.events import Assignment
from fairsweep_workers.coordinator.protocol import Coordinator, OldestSend
from fairsweep_workers.tasks.runner import LoadedPlan, TaskRunner

MakeRunner = Callable[[LoadedPlan, Coordinator], TaskRunner]


class LoadedRun:
    """Each benchmark's plan with its code imported. It is slow, and can raise InputError."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self.plan = plan
        self.parts = {
            name: LoadedPlan(part, plan.folder_of(name, folder))
            for name, part in plan.parts.items()
        }
        if plan.members and plan.runs_users_code:
            keep_importable([folder, *(part.folder for part in self.parts.values())])


class RunRunner:
    """Make it on the event loop, and close it."""

    def __init__(self, loaded: LoadedRun, make: MakeRunner, coordinator: Coordinator) -> None:
        self.plan = loaded.plan
        self._runners = {name: make(part, coordinator) for name, part in loaded.parts.items()}

    async def run(self, assignment: Assignment) -> None:
        name = assignment["arm"]
        if benchmark := self.plan.arms[name].benchmark:
            assignment = assignment.copy()
            assignment["arm"], assignment["arm_in_run"] = self.plan.own_name(name), name
        await self._runners[benchmark].run(assignment)

    def oldest_send(self) -> OldestSend | None:
        sends = (runner.oldest_send() for runner in self._runners.values())
        return max(filter(None, sends), default=None)

    async def close(self) -> None:
        for runner in self._runners.values():
            await runner.close()
