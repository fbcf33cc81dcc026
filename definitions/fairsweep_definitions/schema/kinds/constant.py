"""A `constant` arm: the same answer to every case."""

from fairsweep_definitions.data.answers import Answer, to_answer
from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome
from fairsweep_definitions.schema.kinds.kind import Draft, Kind


class ConstantArm(Kind):
    varies_by_rep = False
    in_container = "idles"

    def check(self, draft: Draft) -> None:
        to_answer(self.value)

    def free_outcome(self, case: Case, given: Outcome | None) -> Outcome:
        if isinstance(self.value, str):
            return Outcome(answer=Answer(output=self.value, tool_calls=[]))
        return Outcome(answer=to_answer(self.value))
