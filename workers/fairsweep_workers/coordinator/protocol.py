"""All that a task needs from outside itself."""

from typing import Literal, NamedTuple, Protocol

from fairsweep_workers.coordinator.events import Event, Receipt
from fairsweep_workers.coordinator.health import HEALTHY, Health, Probe

# After a pause or a signal, answers that have begun may go on making calls for this long.
DRAIN_SECONDS = 20.0


class SendRequest(NamedTuple):
    """A request to send. Its `reservation` becomes its receipt if the sender vanishes.

    A limiter is one model of one provider. An ask with no limiter is a cost hold: it reserves
    an arm's `max_cost_usd` for as long as the arm works.
    """

    reservation: Receipt
    limiter: str = ""
    request_s: float = 0.0  # how much of the limiter's time it takes under `rpm`
    token_s: float = 0.0  # and under `tpm`
    continuing: bool = False  # part of an answer that has already cost something
    has_cost_hold: bool = False  # its task has a cost hold
    behind: int = 0  # how many asks like it wait in the same process
    margin: int = 0  # the part of the reservation that is the model's margin
    probe: Probe = ""  # it may go although the model is down
    peek: bool = False  # it sends nothing, and asks only for a halt and the model's health

    @property
    def is_deferrable(self) -> bool:
        """A judge finishes what is paid for, and others may wait for a cost hold to settle."""
        return self.reservation["purpose"] != "judge" and not (self.has_cost_hold or self.probe)


class Decision(NamedTuple):
    """The answer to a request to send. Only after `go` is anything reserved.

    `probe` asks the sender for the kind of probe in `cause`, and `reprice` for a larger margin.
    """

    action: Literal["go", "wait", "refuse", "probe", "reprice"]
    cause: str = ""
    seconds: float = 0.0
    now: float = 0.0
    health: Health = HEALTHY
    room: int | None = None  # with a refusal for want of money, all that is left


class OldestSend(NamedTuple):
    """The send that has waited longest for its reply, or else a task for its container."""

    seconds: float
    subject: str  # the model, the image, or the share of the machine
    cause: str = "provider"


class Coordinator(Protocol):
    async def admit(self, ask: SendRequest) -> Decision:
        """Check the lease and the halt flag, take a rate slot and reserve the money, or none."""

    def record(self, event: Event) -> None:
        """Queue an event, in order. A receipt settles its reservation."""

    async def flush(self) -> None:
        """Return once all that was recorded will outlive this process."""
