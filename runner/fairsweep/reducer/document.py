"""The result document: all that a run found. What was not measured is None, never 0 or NaN."""

from typing import Any, Literal

from pydantic import Field

from fairsweep.ledger.records import StopReason
from fairsweep.reducer.failure_rows import FailureCensus, FailureGroup, Suspects
from fairsweep.reducer.label_rows import CorrectedDifference, CorrectedRate, Labelling
from fairsweep.reducer.overall_rows import OverallRow
from fairsweep.reducer.robustness_row import RobustnessRow
from fairsweep.reducer.row import BenchmarkPart
from fairsweep.reducer.row import CaseList as CaseList
from fairsweep.reducer.row import Row as Row
from fairsweep.statistics.terms import Interval, PairOutcome
from fairsweep_definitions.data.encoding import dumps, loads

Verdict = Literal["PASS", "MEASURED", "WARN", "FAIL", "INDETERMINATE", "VOID"]
GateStatus = Literal["passed", "warned", "failed", "undecided", "void"]
Severity = Literal["critical", "high", "medium", "low"]

# The kinds of failure that are the agent's own, each with what the agent did.
AGENT_FAILURES = {
    "agent_error": "raised an error",
    "timeout": "timed out",
    "limit": "was stopped by a task limit",
    "filtered": "was filtered",
}


class Counted(Row):
    text: str
    count: int


class Tasks(Row):
    planned: int
    done: int
    errored: int
    pending: int
    spared: int = Field(default=0, description="Not bought, because their arm stopped early.")


class Cost(Row):
    total_usd: float
    agent_usd: float
    judge_usd: float
    user_usd: float = 0
    rephraser_usd: float = 0
    wasted_usd: float
    unconfirmed_usd: float
    unpriced_calls: int
    unconfirmed_likely_usd: float | None = None
    settled_usd: float = 0.0


class FloorTest(Row):
    """The exact test of the first reps against chance."""

    value: float | None
    p: float | None
    above: bool | None
    derivation: str


class Statuses(Row):
    """A count of results, one for each rep of each case."""

    passed: int
    warned: int
    failed: int
    skipped: int
    errored: int
    pending: int


class Twins(Row):
    """Cases joined by `paired_with`, and the share of the measured pairs in which both passed."""

    pairs: int
    measured: int
    both_passed: float | None


class ScoreRow(BenchmarkPart):
    """One arm on one check. The ranges let each unmeasured rep go either way."""

    arm: str
    check: str
    cases: int
    measured: int
    not_applicable: int
    not_measured: int
    mean: float | None
    pass_rate: float | None
    interval: Interval | None
    pass_at_k: dict[str, float] | None
    pass_hat_k: dict[str, float] | None
    floor: FloorTest | None
    live: bool
    mean_range: Interval | None
    pass_rate_range: Interval | None
    lacking: int = Field(description="Cases not measured, or measured for other live arms only.")
    least_rate: float | None = Field(description="The pass or win rate if it failed those.")
    statuses: Statuses
    parent: str | None = Field(description="The composite that this check is a part of.")
    weight: float | None
    effect: Literal["F", "W", "G"] | None
    flaky: CaseList = Field(description="Cases that passed on some reps and not on others.")
    warned: CaseList = Field(default_factory=CaseList, description="Cases on which a rep warned.")
    twins: Twins | None
    cost_per_pass_usd: float | None = Field(description="An answer's mean cost over pass_rate.")
    mean_interval: Interval | None = Field(default=None, description="95%, over cases.")
    against: str | None = Field(
        default=None, description="For a preference, an arm or `all`. `mean` is the win rate."
    )
    spared: int = Field(default=0, description="Cases after the arm's stop; not among `cases`.")
    anytime: bool = Field(default=False, description="`interval` and `floor` allow for the stop.")
    unmeasured_reasons: list[Counted] = Field(default_factory=list)
    failure_causes: list[Counted] = Field(
        default_factory=list, description="Failed results by their cause, such as `no_choice`."
    )
    qualified_by: list[str] = Field(
        default_factory=list, description="What the check's advisory controls found."
    )
    corrected: CorrectedRate | None = None

    @property
    def main_rate(self) -> tuple[float | None, Interval | None]:
        """The pass rate or, for a preference, the win rate, with its interval."""
        return (self.mean, self.mean_interval) if self.against else (self.pass_rate, self.interval)


class Lack(Row):
    """The cases that one arm of a pair lacks. They count against whatever is claimed."""

    arm: str
    not_measured: int
    not_applicable: int = Field(description="The check applied to these for the other arm only.")


class PairFigures(BenchmarkPart):
    """What every pair has, within a run or across two."""

    arm: str
    reference: str
    check: str
    wins: int
    losses: int
    ties: int
    excluded: int
    lacks: list[Lack]
    exclusions_matter: bool = Field(description="The cases in `lacks` could show a difference.")
    delta: float | None
    interval: Interval | None
    p: float
    p_adjusted: float
    outcome: PairOutcome


class PairRow(PairFigures):
    """An arm against a reference, on the cases that both measured."""

    adjusted: bool = Field(description="False for leaves, slices and controls: p_adjusted is p.")
    live: bool = Field(description="Neither arm is a control.")
    anytime: bool = Field(
        default=False, description="An arm stopped or is unfinished; p and `interval` allow for it."
    )
    won: CaseList = Field(default_factory=CaseList, description="The widest wins come first.")
    lost: CaseList = Field(default_factory=CaseList, description="The widest losses come first.")
    summary: str = Field(default="", description="Its conclusion, for an adjusted pair.")
    corrected: CorrectedDifference | None = None


class ControlRow(BenchmarkPart):
    """One line of the control ledger. A finished gating control that did not trip voids the run."""

    arm: str
    check: str
    pass_rate: float | None
    valid: bool
    tripped: bool
    must: Literal["fail", "lose", "pass"]
    rate: float | None = Field(description="The bar for its pass rate; None for `lose`.")
    gating: bool
    finished: bool
    applicable: int
    measured: int
    crashed: int
    leaks: CaseList = Field(description="The cases on which it did not behave as claimed.")
    why: str
    summary: str

    @property
    def voids(self) -> bool:
        return self.gating and self.finished and not self.tripped


class GateRow(BenchmarkPart):
    """One rule of a gate, on one arm. `range` lets each unmeasured rep go either way."""

    arm: str
    check: str
    rule: str
    scope: str | None = Field(description="The tags or category; None for all cases.")
    required: float | None
    value: float | None
    range: Interval | None
    status: GateStatus
    summary: str


class StopRow(Row):
    """An arm that `stop_early` stopped or dropped."""

    arm: str
    cases: int | None = Field(description="How many it ran; None if a gate kept it from stopping.")
    reason: StopReason
    beaten_by: str | None
    summary: str


class EarlyStopping(Row):
    """What `stop_early` was asked, and what it did."""

    check: str
    goal: Literal["pairs", "best"]
    margin: float | None
    saved_usd: float | None = Field(description="The spared tasks, at each arm's mean cost.")
    stops: list[StopRow]
    summary: str = Field(description="Its conclusion, for the goal `best`.")


class HeadToHead(Row):
    """Two live arms on a preference check. A comparison is one rep of one case."""

    arm: str
    against: str
    measured: int = Field(description="The cases behind `win_rate`.")
    win_rate: float | None
    interval: Interval | None
    judged: int = Field(description="The comparisons that the judge decided, in both orders.")
    identical: int = Field(description="Those that tied because the answers were the same.")
    forfeits: int = Field(description="Those in which an agent failed or said nothing.")
    orders_disagreed: float | None = Field(description="A share of `judged`.")
    longer_won: float | None = Field(description="A share of those with a winner and a longer one.")


class RankRow(Row):
    arm: str
    rank: int
    rank_range: tuple[int, int] = Field(description="All of these hold together, at 95%.")
    strength: float = Field(description="Bradley-Terry log-odds of beating the average arm.")
    interval: Interval


class PreferenceRow(Row):
    """A preference check, over all its pairs of live arms."""

    check: str
    against: str
    judged: int
    orders_disagreed: float | None
    longer_won: float | None
    head_to_head: list[HeadToHead]
    ranking: list[RankRow] = Field(description="For `against: all`, the strongest first.")
    warnings: list[str]
    summary: str = Field(description="The ranking's conclusion, once the run has finished.")


class Slice(Row):
    """The live arms' figures on the cases of one category or tag."""

    by: Literal["category", "tag"]
    name: str
    cases: int
    scores: list[ScoreRow]
    pairs: list[PairRow]


class Latency(Row):
    answers: int
    mean_ms: float
    p50_ms: float
    p95_ms: float


class ArmRow(BenchmarkPart):
    """What an arm cost and how it ran. The first three amounts are its part of the bill."""

    arm: str
    kind: str
    live: bool
    model: str | None
    reps: int
    tasks: Tasks
    agent_usd: float
    judge_usd: float
    user_usd: float = 0
    cost_per_answer_usd: float | None
    costed_answers: int
    latency: Latency | None
    failures: list[Counted] = Field(description="Tasks with no answer, by the kind of failure.")
    commonest_error: Counted | None = Field(
        default=None, description="The commonest message among the agent's own failures."
    )
    cut_off: int
    twins: Twins | None = Field(description="A case passes when all its applicable checks do.")


class Finding(BenchmarkPart):
    severity: Severity
    arm: str | None
    check: str | None
    summary: str
    recommendation: str
    example: str | None = None
    filter: Literal["failed", "flaky", "leaked", "regressed", "unmeasured", "errored"] | None = (
        Field(default=None, description="The dashboard's filter that lists all of its cases.")
    )
    reference: str | None = Field(default=None, description="For a pair, the other arm.")
    cases: CaseList = Field(default_factory=CaseList)


class ModelRecord(Row):
    name: str
    provider: str
    model: str
    answered_by: list[str]
    priced_as: str | None


class ArmRecord(Row):
    name: str
    version: str | None
    settings_digest: str
    code: dict[str, str]


class CheckRecord(Row):
    name: str
    parent: str | None
    type: str
    version: str
    composite: bool
    threshold: float
    collapse: str
    identity: str
    rubric: str | None
    rubric_hash: str | None
    judges: list[str] = Field(description="The names of the models that it may ask.")
    votes: int
    notes: list[str]


class Clustering(Row):
    """The groups that are the unit of every interval and test."""

    by: str
    groups: int


class Provenance(Row):
    """Times are seconds since 1970."""

    fairsweep_version: str
    definition_version: str
    created_at: float
    updated_at: float
    seed: int
    cases: int
    cases_digest: str
    revisions: dict[str, str] = Field(default_factory=dict, description="Of `hf://` data sets.")
    models: list[ModelRecord]
    arms: list[ArmRecord]
    checks: list[CheckRecord]


class BenchmarkRow(Row):
    """One benchmark of a suite, with the whole result that it would have alone."""

    benchmark: str
    check: str = Field(description="The one that counts in the overall score.")
    weight: float
    result: "ResultDocument"


class ResultDocument(Row):
    """What a fairsweep run found. What was not measured is null."""

    schema_version: Literal[1] = 1
    method_version: int = Field(description="It rises when the same scores get other verdicts.")
    run: str
    name: str
    description: str
    status: Literal["running", "stopped", "finished"]
    stop_cause: str | None
    stop_detail: str
    mock: bool
    verdict: Verdict
    reasons: list[str]
    conclusions: list[str]
    warnings: list[str]
    reference: str | None
    tasks: Tasks
    cost: Cost
    budget_usd: float | None
    scores: list[ScoreRow]
    pairs: list[PairRow]
    controls: list[ControlRow]
    gates: list[GateRow]
    arms: list[ArmRow]
    findings: list[Finding]
    slices: list[Slice]
    provenance: Provenance
    best: list[str] | None = Field(default=None, description="For the goal `best`, the arms left.")
    stop_early: EarlyStopping | None = None
    robustness: list[RobustnessRow] = Field(default_factory=list)
    cluster: Clustering | None = None
    labelling: Labelling | None = None
    preferences: list[PreferenceRow] = Field(default_factory=list)
    failure_groups: list[FailureGroup] = Field(default_factory=list)
    failure_censuses: list[FailureCensus] = Field(default_factory=list)
    suspects: Suspects = Field(default_factory=Suspects)
    benchmarks: list[BenchmarkRow] = Field(default_factory=list, description="A suite's.")
    overall: list[OverallRow] = Field(default_factory=list, description="The highest first.")
    overall_check: str | None = Field(default=None, description="Its check, outside a suite.")
    best_buy: str | None = Field(default=None, description="The cheapest that could be the best.")
    broken_cases: CaseList = Field(
        default_factory=CaseList, description="The cases that failed vetting, with every id."
    )


def result_schema() -> dict[str, Any]:
    schema = ResultDocument.model_json_schema(mode="serialization")
    # A model that holds itself is only referred to, and readers look for its keys at the top.
    schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def to_json(document: ResultDocument) -> dict[str, Any]:
    """The document as JSON data, checked by the model that the published schema is made from."""
    # pydantic's own JSON refuses lone surrogates, which users' text can hold.
    data: dict[str, Any] = loads(dumps(document.model_dump()))
    ResultDocument.model_validate(data)
    return data
