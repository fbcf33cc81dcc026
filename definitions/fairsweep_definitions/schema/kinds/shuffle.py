"""A `shuffle` arm: another arm's answers, given to the wrong cases."""

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome, failed
from fairsweep_definitions.schema.kinds.kind import Kind


class ShuffleArm(Kind):
    varies_by_rep = False

    def declare(self) -> None:
        self.lender = self.value

    def free_outcome(self, case: Case, given: Outcome | None) -> Outcome:
        return given or failed("missing", f"{self.lender} has no answer to another case to lend")
