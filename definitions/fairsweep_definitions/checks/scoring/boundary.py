"""The one place where whatever goes wrong inside a check becomes its result."""

from fairsweep_definitions.cases import Case
from fairsweep_definitions.checks.builtin.supplied import NotAScore
from fairsweep_definitions.checks.catalogue.tree import Node
from fairsweep_definitions.checks.core.check import Check, Setup
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import clipped
from fairsweep_definitions.checks.matchers.patterns import PatternTooSlow
from fairsweep_definitions.results import Result, errored, not_applicable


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
    try:
        return await check.evaluate(subject, setup)
    except (Exception, SystemExit) as error:
        return _broken(error)


def _broken(error: BaseException) -> Result:
    if isinstance(error, PatternTooSlow):
        return errored(str(error), "regex_timeout")
    if isinstance(error, NotAScore):
        return errored(str(error), "not_a_score")
    return errored(clipped(f"The check raised {type(error).__name__}: {error}"), "check_error")
