"""A plan's checks, ready to turn each task's outcome into its results."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from fairsweep_definitions.checks.builtin.supplied import NotAScore
from fairsweep_definitions.checks.catalogue.graph import CheckGraph
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.bands import measured
from fairsweep_definitions.checks.core.check import Check, Setup
from fairsweep_definitions.checks.core.commands import RunCommand
from fairsweep_definitions.checks.core.functions import Functions
from fairsweep_definitions.checks.core.judging import Judge, together
from fairsweep_definitions.checks.core.subject import Side, Subject, unknown_output
from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.checks.matchers.patterns import PatternTooSlow
from fairsweep_definitions.checks.scoring.composite import Scored, combine, parts_by_composite
from fairsweep_definitions.data.answers import Answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import INSTRUMENT_FAILURES, Outcome
from fairsweep_definitions.data.results import Result, errored, not_applicable, not_measured
from fairsweep_definitions.environments.base import EnvironmentFault
from fairsweep_definitions.environments.final_state import FinalState
from fairsweep_definitions.environments.opening import Environments
from fairsweep_definitions.schema.plan import Plan

FAILURE_LENGTH = 500
NO_ANSWER = Answer()


class Suite:
    """A plan's checks, ready to score any of its tasks."""

    def __init__(self, plan: Plan, folder: Path) -> None:
        self._plan = plan
        self._graph = CheckGraph(plan.definition, plan.cards)
        self._call = Functions(folder, plan.definition.limits.timeout_s)
        settings, timeout_s = plan.definition.environment, plan.definition.limits.timeout_s
        self.environments = Environments(settings, folder, timeout_s) if settings else None
        self._parts = parts_by_composite(plan.checks)
        self._most_calls = {
            name: plan.definition.limits.max_calls
            for name, check in plan.checks.items()
            if check.asks_freely
        }
        verifiers = (name for name, check in plan.checks.items() if check.type == "verifier")
        self._reading_files = {*plan.workspace.commands, *verifiers}
        self._leaves = {name: root.leaves() for name, root in self._graph.roots.items()}
        self._composites = {
            root: [name for name in self._parts if plan.checks[name].root == root]
            for root in self._leaves
        }
        self._stages = {name: self._stages_for(arm.checks) for name, arm in plan.arms.items()}
        self._reported = {
            arm_name: [name for name, check in plan.checks.items() if check.root in arm.checks]
            for arm_name, arm in plan.arms.items()
        }

    def _stages_for(self, checks: list[str]) -> list[list[str]]:
        """The stages, cut down to these checks and those that they read."""
        wanted = set(checks)
        for stage in reversed(self._graph.stages):
            for name in wanted.intersection(stage):
                wanted.update(self._graph.reads[name])
        return [[name for name in stage if name in wanted] for stage in self._graph.stages]

    async def score(
        self,
        arm_name: str,
        case: Case,
        outcome: Outcome,
        judge: Judge,
        run_command: RunCommand | None = None,
        rivals: Mapping[str, Outcome] | None = None,
    ) -> dict[str, Result]:
        """The result of every check and part that scores this arm. Raises only `Interrupted`."""
        arm = self._plan.arms[arm_name]
        system = arm.settings.system
        subject = Subject(
            case=case,
            answer=outcome.answer or NO_ANSWER,
            outcome=outcome,
            system=system if isinstance(system, str) else None,
            judge=judge,
            has_default_judge=self._plan.judge is not None,
            call=self._call,
            rescore=self._rescore,
            run_command=run_command,
            most_calls=self._most_calls,
            state=FinalState(self.environments, case, outcome) if self.environments else None,
        )
        foregone = self._foregone(outcome, arm.live)
        for name, others in arm.rivals.items():
            known = [(other, rivals[other]) for other in others if rivals and other in rivals]
            sides = [Side(other, own, self._foregone(own, live=True)) for other, own in known]
            subject.sides[name] = [Side(arm_name, outcome, foregone), *sides]
        of_files = self._scoring_left_files(outcome)
        for stage in self._stages[arm_name]:
            to_run = [
                name
                for name in stage
                if not self._settle(name, subject, None if name in of_files else foregone, arm.live)
            ]
            await self._run(to_run, subject, foregone if of_files else None)
        return {name: subject.results[name] for name in self._reported[arm_name]}

    def _scoring_left_files(self, outcome: Outcome) -> set[str]:
        """The checks that can still score the files of an agent that was stopped, or crashed."""
        failure, is_excluded = outcome.failure, self._plan.definition.on_agent_error == "exclude"
        if failure and (failure.kind == "filtered" or is_excluded):
            return set()
        # In a container the files are unseen, so an agent that says nothing may have done the work.
        if not (outcome.verification or (failure and outcome.changes)):
            return set()
        return {self._plan.checks[name].root for name in self._reading_files}

    def _foregone(self, outcome: Outcome, live: bool) -> Result | None:
        """The result of every check, when the outcome leaves nothing to read."""
        if outcome.failure is None:
            answer = outcome.answer or NO_ANSWER
            said = answer.tool_calls or answer.output.strip() or outcome.changes
            if said or not live or unknown_output(answer):
                return None
            reason = "There is thinking, and no answer after it." if answer.reasoning else None
            return measured("FAIL", 0.0, reason or "The answer is empty.", cause="empty")
        kind, message = outcome.failure.kind, clipped(outcome.failure.message, FAILURE_LENGTH)
        if kind in INSTRUMENT_FAILURES:
            return errored(message, kind)
        definition = self._plan.definition
        rule = definition.on_filtered if kind == "filtered" else definition.on_agent_error
        if rule == "exclude":
            return replace(not_measured(f"Excluded: {message}"), details={"cause": kind})
        if rule == "pass":
            return measured("PASS", 1.0, message, cause=kind)
        return measured("FAIL", 0.0, message, cause=kind)

    def _settle(self, name: str, subject: Subject, foregone: Result | None, live: bool) -> bool:
        """Fill in a check's results without running it, if that can be done."""
        results = subject.results
        if outside := self._outside(name, subject.case):
            names = [leaf.name for leaf in self._leaves[name]] + self._composites[name]
            results.update({each: not_applicable(outside) for each in names})
            return True
        # A control is there to test the check itself, so nothing spares it the real one.
        if foregone is None and live:
            foregone = self._unmet_need(name, results)
        # What a failure is worth in a comparison depends on the other side too.
        if foregone is None or name in subject.sides:
            return False
        for leaf in self._leaves[name]:
            check = check_for(leaf, subject.case)
            if isinstance(check, Result):
                results[leaf.name] = check
            elif check.scope == "run":
                results[leaf.name] = not_applicable("No judge was asked about this answer.")
            else:
                results[leaf.name] = replace(foregone)
        for composite in self._composites[name]:
            parts = [results[part.name] for part in self._parts[composite]]
            idle = all(part.state == "not_applicable" for part in parts)
            results[composite] = replace(parts[0] if idle else foregone)
        return True

    async def score_leaves(
        self, names: list[str], case: Case, judge: Judge, run_command: RunCommand, outcome: Outcome
    ) -> dict[str, Result]:
        """The results of these checks or parts alone, whatever the answer looks like."""
        answer = outcome.answer or NO_ANSWER
        subject = Subject(
            case, answer, outcome, None, judge, False, self._call, self._rescore, run_command
        )
        for leaf in self._graph.leaves:
            if leaf.name in names and self._plan.checks[leaf.name].covers(case):
                check = check_for(leaf, case)
                if not isinstance(check, Result):
                    subject.results[leaf.name] = await evaluate(check, subject, leaf.setup)
        return subject.results

    def _outside(self, name: str, case: Case) -> str | None:
        planned = self._plan.checks[name]
        if not case.is_within(planned.tags):
            return "The case is outside the check's tags."
        if planned.sample is not None and case.id not in planned.sample:
            return "The case is outside the check's sample."
        return None

    def _unmet_need(self, name: str, results: dict[str, Result]) -> Result | None:
        for needed in self._graph.needs[name]:
            if needed in results and results[needed].status == "FAIL":
                return measured("FAIL", 0.0, f"Not run, because {needed} failed.", cause="needs")
        return None

    async def _run(self, names: list[str], subject: Subject, no_answer: Result | None) -> None:
        """`no_answer` is the result of the parts that do not read the workspace, if it is set."""
        results = subject.results
        paid = {}
        for name in names:
            for leaf in self._leaves[name]:
                check = check_for(leaf, subject.case)
                if isinstance(check, Result):
                    results[leaf.name] = check
                elif no_answer and not (leaf.name in self._reading_files or name in subject.sides):
                    results[leaf.name] = replace(no_answer)
                elif self._plan.checks[leaf.name].judges:
                    paid[leaf.name] = (check, leaf.setup)
                else:
                    results[leaf.name] = await evaluate(check, subject, leaf.setup)
        if paid:
            steps = [evaluate(check, subject, setup) for check, setup in paid.values()]
            results.update(zip(paid, await together(steps), strict=True))
        for name in names:
            for composite in self._composites[name]:
                parts = [Scored(part, results[part.name]) for part in self._parts[composite]]
                results[composite] = combine(self._plan.checks[composite], parts)

    async def _rescore(self, subject: Subject, name: str, judge: str | None, again: int) -> Result:
        leaf = self._graph.roots[name]
        check = check_for(leaf, subject.case)
        if isinstance(check, Result):
            return check
        setup = replace(leaf.setup, judge=judge or leaf.judge, first_vote=again * leaf.setup.votes)
        return await evaluate(check, subject, setup)


def check_for(leaf: Node, case: Case) -> Check | Result:
    """The check to run on this case, or the result that holds whatever the answer is."""
    if leaf.skip:
        return not_applicable(f"Skipped: {leaf.skip}")
    try:
        check = leaf.options.for_case(case)
    except Exception as error:
        return _broken(error)
    return not_applicable(check) if isinstance(check, str) else check


async def evaluate(check: Check, subject: Subject, setup: Setup) -> Result:
    """The one place where whatever goes wrong inside a check becomes its result."""
    try:
        return await check.evaluate(subject, setup)
    except (Exception, SystemExit) as error:
        return _broken(error)


def _broken(error: BaseException) -> Result:
    if isinstance(error, PatternTooSlow):
        return errored(str(error), "regex_timeout")
    if isinstance(error, EnvironmentFault):
        return errored(clipped(str(error)), "environment")
    if isinstance(error, NotAScore):
        return errored(str(error), "not_a_score")
    return errored(clipped(f"The check raised {type(error).__name__}: {error}"), "check_error")
