"""The values that are read from a ledger. Importing them is quick, for `status`."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

from fairsweep_workers.coordinator.events import Purpose
from fairsweep_workers.coordinator.stop_causes import StopCause

if TYPE_CHECKING:
    from fairsweep_definitions.data.cases import Case

RunStatus = Literal["running", "stopped", "finished"]
# How many cases had been looked at, before the decisions were last forgotten.
LOOKED_AT_KEY = "looked_at"
DECISIONS_KEY = "stop_early"

StopReason = Literal["decided", "dropped", "equivalent", "last_left"]


@dataclass
class RunState:
    """Where a run stands. Times are seconds since 1970."""

    id: str
    name: str
    created_at: float
    updated_at: float
    status: RunStatus = "running"
    stop_cause: StopCause | None = None
    stop_detail: str = ""
    budget_usd: float | None = None
    needed_usd: float | None = None  # at its latest stop on budget, to let the next call go
    broker: str | None = None  # without its password
    workers: int | None = None
    app_dir: str = "."
    keep_going: bool = False
    mock: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.stop_cause = StopCause(self.stop_cause) if self.stop_cause else None


class Progress(NamedTuple):
    planned: int
    done: int
    errored: int
    spared: int = 0

    @property
    def pending(self) -> int:
        return self.planned - self.done - self.errored - self.spared


class Spend(NamedTuple):
    """Totals, in nano-dollars, of the receipts that share the first five fields.

    `status` is `ok`, `reported` (an arm's own `cost_usd`), or why the send failed.
    """

    arm: str
    purpose: Purpose
    model: str
    answered_by: str
    status: str
    sends: int
    cost: int
    unconfirmed: int
    unpriced: int
    wasted: int


class FinishedTask(NamedTuple):
    """One finished task. `results` maps a check's name to `Result.stored()`.

    `error` is the cause when the task errored, and `failure` the kind of its outcome's failure.
    `cut_off` says that a reply ended at the output cap. Equal answers have equal digests.
    """

    error: str | None
    failure: str | None
    cut_off: bool
    output_digest: int | None
    latency_ms: float | None
    cost_usd: float | None
    results: dict[str, dict[str, Any]]


class CaseRecord(NamedTuple):
    """A case with its finished tasks, by arm and then by rep. Any other planned task is pending.

    `position` is its place in the case file, from 0; `content` is a digest of all of it.
    """

    position: int
    content: str
    case: "Case"
    finished_tasks: dict[str, dict[int, FinishedTask]]
    rank: int  # its place in the seeded order
    stopped: frozenset[str]  # the arms that stopped before it: what they lack of it was spared


class Stop(NamedTuple):
    """An arm that buys nothing after its first `cases` cases."""

    cases: int
    reason: StopReason


class Drop(NamedTuple):
    """An arm that cannot be the best, as `by` beat it. A gate can keep it going."""

    cases: int
    by: str
    odds: float  # the wealth that a bet on `by` had to reach


class ClosedPair(NamedTuple):
    """A pair of which an arm has stopped. Its last test was at 1 / `among` of the early alpha."""

    arm: str
    reference: str
    among: float
    differs: bool


@dataclass
class Decisions:
    """All that `stop_early` decided on the first `cases` cases, counted in the seeded order."""

    cases: int = 0
    stops: dict[str, Stop] = field(default_factory=dict)
    drops: dict[str, Drop] = field(default_factory=dict)
    closed: list[ClosedPair] = field(default_factory=list)

    @classmethod
    def from_stored(cls, stored: dict[str, Any] | None) -> Self:
        if not stored:
            return cls()
        return cls(
            stored["cases"],
            {arm: Stop(*stop) for arm, stop in stored["stops"].items()},
            {arm: Drop(*drop) for arm, drop in stored["drops"].items()},
            [ClosedPair(*pair) for pair in stored["closed"]],
        )

    def stored(self) -> dict[str, Any]:
        return asdict(self) | {
            "stops": {arm: list(stop) for arm, stop in self.stops.items()},
            "drops": {arm: list(drop) for arm, drop in self.drops.items()},
            "closed": [list(pair) for pair in self.closed],
        }
