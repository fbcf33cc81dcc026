"""An `oracle` arm: the gold, or a template over it."""

from fairsweep_definitions.data.answers import Answer, ToolCall
from fairsweep_definitions.data.cases import Case, oracle_values
from fairsweep_definitions.data.outcomes import Outcome, failed
from fairsweep_definitions.schema.kinds.kind import Draft, Kind
from fairsweep_definitions.schema.prompts import check_oracle
from fairsweep_definitions.templates import render


class OracleArm(Kind):
    varies_by_rep = False

    def declare(self) -> None:
        self.gold = self.value
        self.in_container = "solves" if self.value is True else None

    def check(self, draft: Draft) -> None:
        if isinstance(self.value, str):
            check_oracle(self.value, draft.cases)

    def free_outcome(self, case: Case, given: Outcome | None) -> Outcome:
        calls = [
            ToolCall(name=tool.name, arguments=tool.example_arguments)
            for tool in case.expected_tools or ()
        ]
        output = next(iter(case.golds), "")
        if isinstance(self.value, str):
            try:
                output = render(self.value, oracle_values(case))
            except ValueError as error:
                return failed("crashed", f"the oracle's template failed: {error}")
        return Outcome(answer=Answer(output=output, tool_calls=calls))
