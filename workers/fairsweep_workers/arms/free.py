"""The arms whose answers cost nothing: replay, shuffle, constant and oracle."""

from fairsweep_definitions.data.answers import Answer, ToolCall, to_answer
from fairsweep_definitions.data.cases import Case, oracle_values
from fairsweep_definitions.data.outcomes import Outcome, failed
from fairsweep_definitions.schema.definition import Arm
from fairsweep_definitions.templates import render
from fairsweep_workers.coordinator.events import Assignment


def free_outcome(arm: Arm, case: Case, assignment: Assignment) -> Outcome:
    if isinstance(arm.constant, str):
        return Outcome(answer=Answer(output=arm.constant, tool_calls=[]))
    if arm.constant is not None:
        return Outcome(answer=to_answer(arm.constant))
    if arm.oracle is not None:
        return _oracle(arm, case)
    if "given" not in assignment:
        if arm.replay is not None:
            file = arm.replay if isinstance(arm.replay, str) else "the replay"
            return failed("missing", f"{file} has no row for this case and rep")
        return failed("missing", f"{arm.shuffle} has no answer to another case to lend")
    answer = to_answer(assignment["given"])
    return Outcome(answer=answer, latency_ms=answer.latency_ms, cost_usd=answer.cost_usd)


def _oracle(arm: Arm, case: Case) -> Outcome:
    calls = [
        ToolCall(name=tool.name, arguments=tool.arguments or {})
        for tool in case.expected_tools or ()
    ]
    output = next(iter(case.golds), "")
    if isinstance(arm.oracle, str):
        try:
            output = render(arm.oracle, oracle_values(case))
        except ValueError as error:
            return failed("crashed", f"the oracle's template failed: {error}")
    return Outcome(answer=Answer(output=output, tool_calls=calls))
