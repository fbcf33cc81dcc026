"""All that a task needs from outside itself."""

from typing import Literal, NamedTuple, Protocol

from fairsweep_workers.coordinator.events import Event, Receipt

# After a pause or a signal, answers that have begun may go on making calls for this long.
DRAIN_SECONDS = 20.0


class SendRequest(NamedTuple):
    """A request to send. Its `reservation` becomes its receipt if the sender vanishes.

    A limiter is one model of one provider. An ask with no limiter is a pledge: it reserves an arm's
    `max_cost_usd` for as long as the arm works.
    """

    reservation: Receipt
    limiter: str = ""
    request_s: float = 0.0  # how much of the limiter's time it takes under `rpm`
    token_s: float = 0.0  # and under `tpm`
    continuing: bool = False  # part of an answer that has already cost something
    pledged: bool = False  # its task holds a pledge
    behind: int = 0  # how many asks like it wait in the same process


class Decision(NamedTuple):
    action: Literal["go", "wait", "refuse"]
    cause: str = ""
    seconds: float = 0.0


class Coordinator(Protocol):
    async def admit(self, ask: SendRequest) -> Decision:
        """Check the lease and the halt flag, take a rate slot and reserve the money, or none."""

    def record(self, event: Event) -> None:
        """Queue an event, in order. A receipt settles its reservation."""

    async def flush(self) -> None:
        """Return once all that was recorded will outlive this process."""
