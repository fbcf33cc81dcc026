"""The basic checks on which tools were called. A call counts whether or not it was executed."""

from pydantic import Field

from fairsweep_definitions.checks.core.bands import reaches
from fairsweep_definitions.checks.core.check import Check, Reading, Setup, SomeNames, basic_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import listed
from fairsweep_definitions.checks.matchers.expected_calls import CallMatch
from fairsweep_definitions.data.cases import Case, ExpectedTool
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.fields import Rate


def _missed(tool: ExpectedTool, match: CallMatch) -> str:
    is_called = any(call.name == tool.name for call in match.extra)
    return f"{tool.name} (called with other arguments)" if is_called else tool.name


@basic_check(
    "tools",
    inputs=["tool_calls", "expected_tools"],
    recommendation="Make each tool's description say when to call it and what its arguments mean.",
)
class Tools(Check):
    """Every one of the case's expected tools was called, with equal arguments where given."""

    order: bool = Field(default=False, description="They must come in the expected order.")
    only: bool = Field(default=False, description="No other tool may be called.")
    extra_calls: bool = Field(default=True, description="Calls beyond those expected may be made.")

    def inapplicable(self, case: Case) -> str | None:
        is_strict = self.only or not self.extra_calls
        if case.expected_tools or (is_strict and case.expected_tools is not None):
            return None
        return "The case has no expected tools."

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        expected, calls = subject.case.expected_tools or [], subject.tool_calls or []
        match = CallMatch(expected, calls, [*(subject.answer.tools or ()), *subject.case.tools])
        if missing := [_missed(tool, match) for tool in match.missing]:
            return Reading(0, f"Expected calls are missing: {listed(missing)}.")
        if self.order and not match.is_in_order:
            return Reading(0, "The expected calls were made in another order.")
        allowed = {tool.name for tool in expected}
        others = [call.name for call in calls if call.name not in allowed]
        if self.only and others:
            return Reading(0, f"Other tools were called: {listed(others)}.")
        if not self.extra_calls and (extra := [call.name for call in match.extra]):
            return Reading(0, f"Calls were made beyond those expected: {listed(extra)}.")
        return Reading(1)


@basic_check(
    "forbidden_tools",
    inputs=["tool_calls"],
    recommendation="Withhold these tools from the agent, or refuse the calls in code.",
)
class ForbiddenTools(Check):
    """None of `names` was called."""

    names: SomeNames = Field(description="The tools that may not be called.")

    def validate_for(self, case: Case) -> None:
        if not any(map(str.strip, self.names)):
            raise InputError("a blank name forbids nothing", place="names", fix="Name a tool.")

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        called = [call.name for call in subject.tool_calls or [] if call.name in self.names]
        if called:
            return Reading(0, f"Forbidden tools were called: {listed(called)}.")
        return Reading(1)


@basic_check(
    "evidence_first",
    inputs=["tool_calls"],
    recommendation="Tell the agent to gather evidence first, or offer the reporting tools only "
    "after.",
)
class EvidenceFirst(Check):
    """An `evidence` tool comes before any `report` tool, and evidence is `min_share` of the
    calls."""

    evidence: SomeNames = Field(description="One of these must come before any report.")
    report: SomeNames = Field(description="The tools that state a finding.")
    min_share: Rate = Field(default=0, description="The least share of calls that are evidence.")

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        names = [call.name for call in subject.tool_calls or []]
        gathered = [index for index, name in enumerate(names) if name in self.evidence]
        if not gathered:
            return Reading(0, "No evidence tool was called.")
        if early := [name for name in names[: gathered[0]] if name in self.report]:
            return Reading(0, f"{early[0]} was called before any evidence tool.")
        if not reaches(len(gathered) / len(names), self.min_share):
            return Reading(0, f"Only {len(gathered)} of {len(names)} calls gathered evidence.")
        return Reading(1)
