"""The parts of the result document that say what to mend first."""

from pydantic import Field

from fairsweep.reducer.row import BenchmarkPart, CaseList, Row


class FailureGroup(BenchmarkPart):
    """A way of failing. The counts are of reps, and a rep can be in several groups."""

    arm: str
    check: str
    label: str
    failures: int = Field(description="The reps that show it, and failed or warned.")
    passes: int = Field(description="The reps that show it, and passed.")
    cases: CaseList = Field(description="The cases of its failures.")


class FailureCensus(Row):
    """The reps that one arm's groups on one check were counted from."""

    arm: str
    check: str
    failures: int
    passes: int
    is_sample: bool = Field(description="The run has more, and these are a seeded sample.")
    calls: FailureGroup | None = Field(
        description="The groups of `call_labels` as one, if it holds most of the failures."
    )
    call_labels: list[str] = Field(description="Departures from the gold that passes rarely make.")


class Suspect(Row):
    """A case on which nearly all the live arms gave the same answer, and the gold is another."""

    case: str
    check: str
    expected: list[str]
    answer: str
    arms: list[str] = Field(description="Those that gave it.")
    measured_arms: int


class Suspects(Row):
    count: int = 0
    is_whole: bool = Field(default=True, description="If not, `export --suspects` may find more.")
    first: list[Suspect] = Field(default_factory=list)
