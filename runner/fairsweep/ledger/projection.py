"""The projected bill: what is spent, plus what is left to buy at today's arms' and checks' cost."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from fairsweep.ledger import older
from fairsweep.ledger.reader import Ledger
from fairsweep_workers.coordinator.events import NANO

if TYPE_CHECKING:
    from fairsweep.ledger.writer import LedgerWriter

_KEY = "arm_costs"


@dataclass
class ArmCosts:
    """What one version of an arm has cost, in nano-dollars, and how many answers it lacks."""

    to_buy: int = 0
    answers: int = 0  # whole ones: a failed answer says nothing of what the next will cost
    answers_cost: int = 0
    ended_cost: int = 0  # what its agent spent on answers that are no longer under way
    # Checks are priced from the tasks done since they last changed.
    scoring: str = ""
    scored: int = 0
    checks_cost_before: int = 0

    def note_answer(self, cost_usd: float | None, *, failure: str | None) -> None:
        cost = round((cost_usd or 0) * NANO)
        self.to_buy -= 1
        self.ended_cost += cost
        if failure is None:
            self.answers += 1
            self.answers_cost += cost


def arm_costs(ledger: Ledger) -> dict[int, ArmCosts]:
    """By the arms' numbers, which change with whatever shapes their answers."""
    return {int(number): ArmCosts(**row) for number, row in (ledger.meta(_KEY) or {}).items()}


def store_arm_costs(ledger: "LedgerWriter", costs: Mapping[int, ArmCosts]) -> None:
    ledger.set_meta(_KEY, {str(number): asdict(row) for number, row in costs.items()})


def begin_projection(ledger: "LedgerWriter", to_buy: Mapping[str, int]) -> None:
    """Call this at each launch, with the answers that each arm lacks."""
    costs, (agent, checks) = arm_costs(ledger), _spend(ledger)
    query = "SELECT number, name, scoring FROM arms WHERE planned >= 0"
    for number, name, scoring in ledger.connection.execute(query).fetchall():
        arm = costs.setdefault(number, ArmCosts(ended_cost=agent[number]))
        arm.to_buy = to_buy.get(name, 0)
        if arm.scoring != scoring:
            arm.scoring, arm.scored, arm.checks_cost_before = scoring, 0, checks[number]
    store_arm_costs(ledger, costs)


def cost_to_finish(ledger: Ledger) -> float | None:
    """In dollars. None until each arm with tasks pending has shown what they cost."""
    costs, (agent, checks), total = arm_costs(ledger), _spend(ledger), 0.0
    for name, counts in ledger.progress().items():
        if not counts.pending:
            continue
        number = ledger.arm_numbers[name]
        arm = costs.get(number) or ArmCosts(**older.arm_costs(counts, agent[number]))
        to_buy = min(arm.to_buy, counts.pending)
        if not arm.scored or (to_buy and not arm.answers):
            return None
        if to_buy:
            begun = max(agent[number] - arm.ended_cost, 0)
            total += max(to_buy * arm.answers_cost / arm.answers - begun, 0)
        total += counts.pending * (checks[number] - arm.checks_cost_before) / arm.scored
    return total / NANO


def _spend(ledger: Ledger) -> tuple[Counter[int], Counter[int]]:
    """By arm: what its agent spent to some use, and what judges and simulated users spent."""
    agent: Counter[int] = Counter()
    checks: Counter[int] = Counter()
    query = "SELECT arm_number, purpose, cost, wasted FROM spend"
    for number, purpose, cost, wasted in ledger.connection.execute(query):
        if purpose == "agent":
            agent[number] += cost - wasted
        else:
            checks[number] += cost
    return agent, checks
