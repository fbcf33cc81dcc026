"""Vetting a case before anything is bought for it: its solution must pass, and nothing must not."""

from collections.abc import Awaitable, Callable

from fairsweep_definitions.checks.builtin.verifier import NO_REWARD
from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.data.results import Result
from fairsweep_definitions.schema.definition import Arm
from fairsweep_definitions.schema.kinds import kind_of
from fairsweep_workers.coordinator.events import Assignment, Vetting
from fairsweep_workers.sandboxes.images import ImageError
from fairsweep_workers.workspaces.harbor import without_agent
from fairsweep_workers.workspaces.workspaces import Workspaces

Score = Callable[[Outcome], Awaitable[dict[str, Result]]]


async def vet(workspaces: Workspaces, case: Case, assignment: Assignment, score: Score) -> Vetting:
    """Raises WorkspaceError if the machine or a registry failed, which says nothing of the case."""
    plan = workspaces.plan
    assert plan.vetting
    task, oracle = plan.workspace.tasks.get(case.id), kind_of(Arm(oracle=plan.vetting.oracle))

    async def outcome_of(*, solves: bool) -> Outcome:
        if task:
            arm, rep = assignment["arm"], assignment["rep"]
            return await without_agent(workspaces, case, arm, rep, solves=solves)
        return oracle.free_outcome(case, None) if solves else Outcome(answer=Answer(output=""))

    try:
        if task.has_solution if task else case.golds or plan.vetting.oracle is not True:
            solved = await outcome_of(solves=True)
            results = _finished(await score(solved))
            if short := [name for name, result in results.items() if not result.passed]:
                return Vetting(problem=f"its solution fails {short[0]}", log=_log(solved, results))
        untouched = await outcome_of(solves=False)
    except ImageError as error:
        if task and not task.file.environment.docker_image:
            return Vetting(problem="its image does not build", log=str(error))
        raise
    results = _finished(await score(untouched))
    if results and all(result.passed for result in results.values()):
        problem = f"doing nothing passes {', '.join(results)}"
        return Vetting(problem=problem, log=_log(untouched, results))
    return Vetting(problem=None, log="")


def _finished(results: dict[str, Result]) -> dict[str, Result]:
    for result in results.values():
        if result.status == "ERROR" and result.details["cause"] != NO_REWARD:
            raise WorkspaceError(result.reason)
    return results


def _log(outcome: Outcome, results: dict[str, Result]) -> str:
    parts = [outcome.answer.output if outcome.answer else ""]
    if found := outcome.verification:
        rewards = ", ".join(f"{name} = {value:g}" for name, value in found.rewards.items())
        parts += [found.log, f"The tests gave {rewards}." if rewards else ""]
    parts += (each.reason for each in results.values() if not (found and each.state == "measured"))
    return "\n\n".join(filter(None, map(str.strip, parts)))
