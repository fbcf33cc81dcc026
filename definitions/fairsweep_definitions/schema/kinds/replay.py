"""A `replay` arm: answers that were recorded earlier."""

from fairsweep_definitions.data.cases import Case
from fairsweep_definitions.data.outcomes import Outcome, failed
from fairsweep_definitions.files.shards import find_shards
from fairsweep_definitions.schema.kinds.kind import Draft, Kind
from fairsweep_definitions.schema.row_files import RowFile


class ReplayArm(Kind):
    key_shapes_answers = False  # The files' contents do, wherever they are.

    def declare(self) -> None:
        self.recorded = self.value

    def check(self, draft: Draft) -> None:
        path = self.value.path if isinstance(self.value, RowFile) else self.value
        find_shards(draft.folder, path)

    def free_outcome(self, case: Case, given: Outcome | None) -> Outcome:
        file = self.value if isinstance(self.value, str) else "the replay"
        return given or failed("missing", f"{file} has no row for this case and rep")
