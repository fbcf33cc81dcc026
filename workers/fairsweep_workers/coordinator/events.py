"""What the scheduler hands to a task, and the events that come back. All of it is JSON data.

A task is named `case:arm:rep` by the ledger's numbers. An offer is one try at a task, and its name
is the fence of that try's lease. Applying an event twice changes nothing.
"""

from enum import StrEnum
from typing import Any, Literal, NotRequired, TypedDict, cast

from fairsweep_workers.coordinator.health import Report
from fairsweep_workers.coordinator.stop_causes import StopCause

# Money is counted in whole nano-dollars.
NANO = 1_000_000_000

# Whose call it is: the arm's, a check's, the simulated user's or the rephraser's.
Purpose = Literal["agent", "judge", "user", "rephraser"]


class PackedRequest(TypedDict):
    """A request: the first `shared` bytes of the `base` call's request, and the `rest`."""

    base: str | None
    shared: int
    rest: str


class CallFacts(TypedDict):
    """`key` is a digest of the request, and `asking` counts the equal requests before it."""

    key: str
    asking: int
    check: str
    protocol: str
    http_status: int | None
    content_type: str
    earlier_sends: list[str]
    cost: int | None
    latency_s: float
    ended_at: float
    batch: NotRequired[str]  # the label of the batch that it came in


class Entry(TypedDict):
    """A call in the journal, named by its last receipt. Contents are Zstandard, in base64."""

    id: str
    reusable: bool
    ruling: str  # the key of the ruling that a judge's call is for
    facts: CallFacts
    request: PackedRequest
    reply: str


class Rephrasing(TypedDict):
    """A message in other words, or the `fault` for which there are none."""

    text: str
    fault: str | None


class Vetting(TypedDict):
    """Why a case is broken, or None if it is sound."""

    problem: str | None
    log: str


class Assignment(TypedDict):
    task: str
    offer: str
    epoch: int
    arm: str
    rep: int
    case: dict[str, Any]
    arm_in_run: NotRequired[str]  # in a suite's worker, where `arm` is as its benchmark names it
    stored: NotRequired[dict[str, Any]]  # an outcome that is already in the ledger
    given: NotRequired[dict[str, Any]]  # the answer of a replay or a shuffle
    rivals: NotRequired[dict[str, dict[str, Any]]]  # the outcome of each rival arm
    waits: NotRequired[bool]  # some of those are not in yet, so it only gets its own answer
    rulings: NotRequired[dict[str, dict[str, Any]]]
    rephrasings: NotRequired[dict[str, Rephrasing | None]]  # None is not bought yet
    journal: NotRequired[list[Entry]]  # the calls that earlier tries bought
    vets: NotRequired[bool]  # it vets its case, and starts again
    can_start: NotRequired[bool]  # its arm's program has made a call, or given an answer
    accepted: NotRequired[list[str]]  # each `model_use` that has had a request accepted
    margins: NotRequired[dict[str, int]]  # what to add to each model's reservations
    stands: NotRequired[dict[str, Any]]  # its service's failure: its own, if any canary passes
    canary: NotRequired[dict[str, Any]]  # a case that its service has answered
    alone: NotRequired[bool]  # it may have killed a process
    moved: NotRequired[bool]  # it blocks the event loop, or starved beside others
    last_try: NotRequired[bool]  # if the machine fails it once more, it is not measured


def arm_in_run(assignment: Assignment) -> str:
    """The name by which the scheduler knows the task's arm."""
    return assignment.get("arm_in_run", assignment["arm"])


class Receipt(TypedDict):
    """One send, in nano-dollars. `unconfirmed` is the most that an unknown outcome can cost."""

    kind: Literal["receipt"]
    task: str
    offer: str
    id: str
    epoch: int
    purpose: Purpose
    model: str
    status: str
    cost: int
    unconfirmed: int
    unpriced: bool
    unreserved: NotRequired[bool]
    report: NotRequired[Report]
    body: dict[str, Any]


class Called(TypedDict):
    kind: Literal["called"]
    task: str
    offer: str
    entry: Entry


class QueuedCall(TypedDict):
    """A call for a batch. `request` is the neutral one, as Zstandard in base64."""

    model: str
    purpose: Purpose
    key: str
    asking: int
    check: str
    ruling: str
    request: str


class Queued(TypedDict):
    """A try that ends to wait for these calls. `unasked` are batches whose replies it passed by."""

    kind: Literal["queued"]
    task: str
    offer: str
    calls: list[QueuedCall]
    unasked: list[str]


class Diverged(TypedDict):
    """An answer started again, and bought other calls in place of this many stored ones."""

    kind: Literal["diverged"]
    task: str
    calls: int
    cost: int
    difference: str
    despite_noise: list[str]  # the calls that it was served though their requests differed


class Answered(TypedDict):
    kind: Literal["answered"]
    task: str
    offer: str
    failure: str | None
    outcome: dict[str, Any]
    wasted: list[str]  # the offer's receipts that are not behind this outcome
    served: NotRequired[list[str]]  # the receipts of the stored replies that are


class Unserved(TypedDict):
    """A try that got no answer from its arm's service. `outcome` is stored if that stands."""

    kind: Literal["unserved"]
    offer: str
    fault: str
    outcome: dict[str, Any]


class Ruled(TypedDict):
    kind: Literal["ruled"]
    task: str
    key: str
    ruling: dict[str, Any]
    receipts: list[str]  # the sends behind it


class Rephrased(TypedDict):
    kind: Literal["rephrased"]
    key: str
    rephrasing: Rephrasing
    receipts: list[str]  # the sends behind it


class Vetted(TypedDict):
    kind: Literal["vetted"]
    task: str
    vetting: Vetting


class Wasted(TypedDict):
    kind: Literal["wasted"]
    receipts: list[str]


class Finished(TypedDict):
    kind: Literal["finished"]
    task: str
    offer: str
    error: str | None
    failure: str | None
    cut_off: bool
    output_digest: int | None
    latency_ms: float | None
    cost_usd: float | None
    results: dict[str, dict[str, Any]]
    seconds: NotRequired[float]  # how long it held its place


class ReleaseCause(StrEnum):
    """Why a try left its task pending, other than that the run is stopping."""

    LOST = "lost"  # its lease ran out
    DIED = "died"  # so did its process
    NO_LEASE = "lease"
    WORKER_LEAVING = "worker_leaving"
    ABANDONED = "abandoned"  # its answer ended before the call could go
    YIELDED = "yielded"  # it gave its place to a task that can go on
    BLOCKING = "blocking"  # it blocked the event loop, and will run apart
    STARVED = "starved"  # it got too little of the processor, and will run apart
    MACHINE_SHORT = "machine_short"  # of disk or memory, so it will run with fewer beside it
    SIGNALLED = "signalled"  # a signal from outside ended its processes
    REPHRASED = "rephrased"  # it bought its case's rephrasing, and starts again with that
    VETTED = "vetted"
    MODEL_DOWN = "model_down"  # the subject is the model
    SERVICE_FAILED = "service_failed"
    USE_REJECTED = "use_rejected"  # the subject is a `model_use`
    LACKS_RIVAL_ANSWER = "waits"
    BATCHED = "batched"
    NO_START = "no_start"  # its program failed before any call; the subject is what it said


class Released(TypedDict):
    """A try that left its task pending."""

    kind: Literal["released"]
    task: str
    offer: str
    cause: ReleaseCause | StopCause
    subject: NotRequired[str]  # what the task must wait for


class Blocked(TypedDict):
    """An arm's async agent has blocked the event loop, at this `file:line`."""

    kind: Literal["blocked"]
    arm: str
    place: str


class Halted(TypedDict):
    """No further call can succeed, as when the credit has run out."""

    kind: Literal["halted"]
    epoch: int
    cause: StopCause
    detail: str


class Paced(TypedDict):
    """What a send taught its limiter: to wait `block_s`, slow down, or take back token time."""

    kind: Literal["paced"]
    send: str
    limiter: str
    block_s: float
    slow: bool
    refund_s: float


class Joined(TypedDict):
    """A worker that is about to make its first send of an epoch."""

    kind: Literal["joined"]
    epoch: int
    sender: str


class Accounted(TypedDict):
    """A worker whose every send of an epoch has a receipt among the events so far."""

    kind: Literal["accounted"]
    epoch: int
    sender: str


Event = (
    Joined
    | Accounted
    | Receipt
    | Called
    | Queued
    | Diverged
    | Answered
    | Unserved
    | Ruled
    | Rephrased
    | Vetted
    | Wasted
    | Finished
    | Released
    | Blocked
    | Halted
    | Paced
)

# The status of the receipt that stands in for a send whose worker vanished.
LOST = "lost"
# The status of a canary that was answered.
PROBE = "probe"
# The statuses which show that the model took the request.
ACCEPTED = ("ok", "filtered", "bad_generation")


def model_use(arm: str, purpose: str, model: str) -> str:
    """A name for one arm's calls to a model, or for all the calls to it as a judge."""
    return f"{model}\n{purpose}\n{arm if purpose == 'agent' else ''}"


def released(assignment: Assignment, cause: str, subject: str = "") -> Released:
    typed = cast(ReleaseCause | StopCause, cause)  # it may have come through Redis or a check
    event = Released(
        kind="released", task=assignment["task"], offer=assignment["offer"], cause=typed
    )
    if subject:
        event["subject"] = subject
    return event
