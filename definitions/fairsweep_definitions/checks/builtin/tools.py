"""The basic checks on which tools were called. A call counts whether or not it was executed."""

from typing import TypeVar

from pydantic import Field

from fairsweep_definitions.checks.core.bands import reaches
from fairsweep_definitions.checks.core.check import Check, Reading, Setup, SomeNames, basic_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import listed
from fairsweep_definitions.checks.matchers.tool_calls import (
    arguments_of,
    same_json,
    schemas_of,
    without_defaults,
)
from fairsweep_definitions.data.answers import ToolCall
from fairsweep_definitions.data.cases import Case, ExpectedTool
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.schema.fields import Rate

_Call = TypeVar("_Call", ToolCall, ExpectedTool)


def _fulfils(call: ToolCall, tool: ExpectedTool) -> bool:
    if call.name != tool.name:
        return False
    return tool.arguments is None or same_json(arguments_of(call), tool.arguments)


def _less_defaults(subject: Subject) -> tuple[list[ExpectedTool], list[ToolCall]]:
    """The expected and the real calls. The case's word on a default is above the answer's."""
    expected, calls = subject.case.expected_tools or [], subject.tool_calls or []
    schemas = schemas_of([*(subject.answer.tools or ()), *(subject.case.tools or ())])
    if not schemas:
        return expected, calls

    def less(call: _Call, arguments: object) -> _Call:
        kept = without_defaults(arguments, schemas.get(call.name))
        return call.model_copy(update={"arguments": kept})

    return (
        [less(tool, tool.arguments) for tool in expected],
        [less(call, arguments_of(call)) for call in calls],
    )


def _unfulfilled(expected: list[ExpectedTool], calls: list[ToolCall]) -> list[str]:
    """The expected calls that are left when each real call has stood for at most one."""
    unused = list(calls)
    missing = []
    # Those with arguments choose first, as any call of that name will do for the others.
    for tool in sorted(expected, key=lambda tool: tool.arguments is None):
        index = next((i for i, call in enumerate(unused) if _fulfils(call, tool)), None)
        if index is not None:
            del unused[index]
        elif any(call.name == tool.name for call in unused):
            missing.append(f"{tool.name} (called with other arguments)")
        else:
            missing.append(tool.name)
    return missing


def _in_order(expected: list[ExpectedTool], calls: list[ToolCall]) -> bool:
    remaining = iter(calls)
    return all(any(_fulfils(call, tool) for call in remaining) for tool in expected)


@basic_check(
    "tools",
    inputs=["tool_calls", "expected_tools"],
    recommendation="Make each tool's description say when to call it and what its arguments mean.",
)
class Tools(Check):
    """Every one of the case's expected tools was called, with equal arguments where given."""

    order: bool = Field(default=False, description="They must come in the expected order.")
    only: bool = Field(default=False, description="No other tool may be called.")

    def inapplicable(self, case: Case) -> str | None:
        if case.expected_tools or (self.only and case.expected_tools is not None):
            return None
        return "The case has no expected tools."

    async def measure(self, subject: Subject, setup: Setup) -> Reading:
        expected, calls = _less_defaults(subject)
        if missing := _unfulfilled(expected, calls):
            return Reading(0, f"Expected calls are missing: {listed(missing)}.")
        if self.order and not _in_order(expected, calls):
            return Reading(0, "The expected calls were made in another order.")
        allowed = {tool.name for tool in expected}
        others = [call.name for call in calls if call.name not in allowed]
        if self.only and others:
            return Reading(0, f"Other tools were called: {listed(others)}.")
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
