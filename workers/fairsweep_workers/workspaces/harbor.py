"""A Harbor task in its container: what is put there first, its solution, and its tests."""

import math
import os
from collections.abc import Mapping

from fairsweep_definitions.checks.core.commands import CommandResult, WorkspaceError
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_definitions.data.outcomes import Outcome, Verification, failed
from fairsweep_definitions.errors.mistakes import quoted
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_definitions.schema.harbor_task import host_variable
from fairsweep_workers.sandboxes.sandbox import Command
from fairsweep_workers.workspaces.workspace import OpenWorkspace
from fairsweep_workers.workspaces.workspaces import Workspaces

_LOG_LENGTH = 16_000
_ROOT, _IMAGES_USER = "0", ""
_OWN_WORK_S = 600
_PLANTED, _OTHERS_RUN = "planted", "others"

# `put FROM TO` makes a folder afresh, whatever the agent left in its place.
_PUT = """
put() { rm -rf "$2" && mkdir -p "$2" && cp -R "$1/." "$2" && chmod -R a+rX "$2"; }
[ ! -L /logs ] || rm /logs
mkdir -p /logs/agent /logs/artifacts /logs/verifier && chmod 777 /logs/* || exit
"""
_BEFORE_AGENT = f"""{_PUT}
[ -z "$1" ] || cp -R "$1/." . || exit
[ -z "$2" ] || {{ put "$2" /solution && chmod +x /solution/solve.sh; }} || exit
for skills in ${{3:+.claude/skills .agents/skills}}; do
    put "$3" "$4/$skills" && chmod a+rwx "$4/$skills/.." || exit
done
"""
# A process that outlives the agent could write a reward while the tests run. So if there is any,
# it is first shown a failing reward, and given time to answer. Two processes hold the container up.
_BEFORE_TESTS = f"""{_PUT}
empty() {{ rm -rf /logs/verifier && mkdir -m 777 /logs/verifier; }}
put "$1" /tests && chmod +x /tests/test.sh || exit
others=-2
for process in /proc/[0-9]*; do
    read -r line <"$process/stat" || continue
    set -- "$1" "$2" ${{line##*) }}
    case $3$process in Z*|?/proc/$$|?/proc/$PPID) ;; *) others=$((others + 1)) ;; esac
done 2>/dev/null
if [ -n "$2" ] && [ $others -gt 0 ]; then
    echo {_OTHERS_RUN}
    empty && echo 0 >/logs/verifier/reward.txt && sleep 2
    [ "$(cat /logs/verifier/reward.* 2>&1)" = 0 ] || {{ echo {_PLANTED}; exit 0; }}
fi
empty || exit
"""
# Scripts often have no first line to name their shell.
_IN_BASH = '"$(command -v bash || echo sh)" -c'
_SHOW_LOG = f"tail -c {_LOG_LENGTH} /logs/verifier/test-stdout.txt >&2"
# It prints the name of the reward's file, and then the file. Where other processes run, a
# reward.json that the tests never name is not theirs.
_TEST = f"""
{_IN_BASH} /tests/test.sh >/logs/verifier/test-stdout.txt 2>&1 </dev/null
cd /logs/verifier || exit 0
names="reward.json reward.txt"
[ -z "$1" ] || grep -rqs 'reward.json' /tests || names="reward.txt reward.json"
for name in $names; do
    [ ! -f $name ] || {{ echo $name; head -c 65536 $name; break; }}
done
{_SHOW_LOG}
"""
# With no agent to watch, and tests that run as root, one call of the engine does both.
_BEGUN = "begun "
_AT_ONCE = f"""
[ "$(id -u)" = 0 ] || exit
{_BEFORE_TESTS}
printf '{_BEGUN}'; set --
{_TEST}
"""


class OpenTask:
    """A task whose container has started. What goes wrong with that is a WorkspaceError."""

    def __init__(self, workspaces: Workspaces, opened: OpenWorkspace, case: Case) -> None:
        self._workspaces, self._opened = workspaces, opened
        planned = workspaces.plan.workspace
        self._task, self._environment = planned.tasks[case.id], planned.environments[case.id]
        # A key that is listed for the tests' sake must not reach the agent.
        opened.change_variables(planned.asked_for, self._filled(self._task.file.environment.env))

    async def prepare(self, *, with_solution: bool = False, with_skills: bool = False) -> None:
        await self._as_root(
            _BEFORE_AGENT,
            await self._staged("environment") if self._task.is_copied_in else "",
            await self._staged("solution") if with_solution else "",
            (with_skills and self._task.file.environment.skills_dir) or "",
            self._opened.sandbox.home_path(self._opened.folder),
        )

    async def solve(self) -> CommandResult:
        timeout_s = self._environment.timeout_s or self._workspaces.plan.definition.limits.timeout_s
        words = ["sh", "-c", f"exec {_IN_BASH} /solution/solve.sh"]
        variables = self._filled(self._task.file.solution.env)
        return await self._opened.run(Command(words, timeout_s, environment=variables))

    async def verify(self, *, after_agent: bool) -> Verification:
        """Stop the agent, and only then bring in the tests."""
        await self._opened.stop_agent()
        tests, phase = await self._staged("tests"), self._task.file.verifier
        user, variables = phase.user or _IMAGES_USER, self._filled(phase.env)

        def testing(script: str, word: str) -> Command:
            words = ["sh", "-c", script, "sh", word]
            return Command(words, phase.timeout_sec, environment=variables, user=user)

        result = None if after_agent else await self._opened.run(testing(_AT_ONCE, tests))
        if result is None or not result.stdout.startswith(_BEGUN):
            found = (await self._as_root(_BEFORE_TESTS, tests, "yes" * after_agent)).split()
            if _PLANTED in found:
                log = "The tests were not run: a process that the agent left writes rewards itself."
                return Verification(is_forged=True, log=log)
            result = await self._opened.run(testing(_TEST, "yes" * (_OTHERS_RUN in found)))
        if result.limit:
            so_far = await self._opened.run(
                Command(["sh", "-c", _SHOW_LOG], _OWN_WORK_S, user=user)
            )
            return Verification(problem=f"the tests' script {result.limit}", log=so_far.stderr)
        name, _, text = result.stdout.removeprefix(_BEGUN).partition("\n")
        try:
            return Verification(rewards=rewards_in(name, text), log=result.stderr)
        except ValueError as error:
            return Verification(problem=str(error), log=result.stderr)

    async def _staged(self, name: str) -> str:
        path = self._task.path(name)
        try:
            source = self._workspaces.sandbox.app_dir / path
            await in_thread(self._workspaces.require_unchanged, path, source)
            return await self._opened.stage(source)
        except OSError as error:
            raise WorkspaceError(f"{path} could not be copied: {error}") from None

    async def _as_root(self, script: str, *words: str) -> str:
        command = Command(["sh", "-c", script, "sh", *words], _OWN_WORK_S, user=_ROOT)
        result = await self._opened.run(command)
        if result.exit_code:
            said = result.last_words(_LOG_LENGTH) or result.ending
            raise WorkspaceError(f"the task's files could not be put in its container: {said}")
        return result.stdout

    def _filled(self, variables: Mapping[str, str]) -> dict[str, str]:
        """A task gets a variable of the host only if `workspace.env` lists it."""
        listed = self._workspaces.settings.env

        def filled(value: str) -> str:
            if (asked := host_variable(value)) is None:
                return value
            if asked.name not in listed:
                return asked.default or ""
            given = listed[asked.name]
            return os.environ.get(asked.name, asked.default or "") if given is None else given

        return {name: filled(value) for name, value in variables.items()}


def rewards_in(name: str, text: str) -> dict[str, float]:
    """The rewards in the file of this name. Raises ValueError, with the reason."""
    if not name:
        raise ValueError("the tests wrote neither reward.txt nor reward.json in /logs/verifier")
    is_named = name.endswith(".json")
    try:
        found = loads_or_none(text) if is_named else {"reward": text}
        rewards = {key: float(value) for key, value in found.items()}
    except (AttributeError, TypeError, ValueError, OverflowError):
        rewards = {}
    if not (rewards and all(map(math.isfinite, rewards.values()))):
        wanted = "names with numbers" if is_named else "one number"
        held = quoted(text.strip()) if text.strip() else "nothing"
        raise ValueError(f"{name} should hold {wanted}, and holds {held}")
    return rewards


async def without_agent(
    workspaces: Workspaces, case: Case, arm: str, rep: int, *, solves: bool
) -> Outcome:
    """Run the task's solution, or nothing, and then its tests. Raises WorkspaceError."""
    planned = workspaces.plan.workspace.tasks[case.id]
    if solves and not planned.has_solution:
        return failed("missing", "the task has no solution/solve.sh")
    async with workspaces.for_agent(case, arm, rep) as opened:
        task, output = OpenTask(workspaces, opened, case), ""
        if solves or planned.is_copied_in:
            await task.prepare(with_solution=solves)
        if solves:
            result = await task.solve()
            output = f"{result.last_words(_LOG_LENGTH)}\nThe solution {result.ending}.".strip()
        verification = await task.verify(after_agent=False)
        return Outcome(answer=Answer(output=output, tool_calls=[]), verification=verification)
