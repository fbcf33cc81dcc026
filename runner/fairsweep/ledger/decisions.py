"""What `stop_early` has decided, as it is stored. Cases are counted in the seeded order."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple, Self

DECISIONS_KEY = "stop_early"

StopReason = Literal["decided", "dropped", "equivalent", "last_left"]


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
    """All that was decided on the first `cases` cases."""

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
