"""Granting the allowance that tasks spend from, and raising reservations that were too small."""

import math
import sys
import time

import structlog

from fairsweep.formats import money
from fairsweep.ledger.batches import held_by_batches
from fairsweep.ledger.writer import Epoch, LedgerWriter
from fairsweep.scheduler.dispatching.dispatcher import LOCAL_SERVER, Gauges
from fairsweep_definitions.data.encoding import digest
from fairsweep_workers.coordinator.events import NANO, Receipt
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.prices import to_nano

log = structlog.get_logger()

# On a broker, a grant covers this much time at the present rate of spending.
_GRANT_AHEAD_S = 0.5
_CENT = NANO // 100


class BudgetController:
    """The granter of an epoch's allowance: exposure elsewhere + its grant <= budget, always.

    In process, a send past the grant only waits for a commit, so the grant can follow the need.
    Money is in nano-dollars, and `left` is what is neither spent nor unconfirmed.
    """

    def __init__(self, ledger: LedgerWriter, epoch: Epoch) -> None:
        self._ledger, self._plan = ledger, ledger.plan
        budget_usd = self._plan.definition.limits.budget_usd
        self._budget = None if budget_usd is None else to_nano(budget_usd)
        self._ceiling = self.left = math.inf
        self._reporting = {row.arm for row in ledger.spend() if row.status == "reported"}
        totals: list[int] = ledger.meta("billed_of_reserved") or [0, 0]
        self._billed, self._reserved = totals
        self._has_new_receipts = False
        # A margin holds until its model's price or cap is changed.
        stored = ledger.meta("margins") or {}
        self.margins: dict[str, int] = {
            model: margin
            for model, (terms, margin) in stored.items()
            if terms == self._terms(model)
        }
        self.notes: list[str] = []
        self._refused = 0
        self.holds_tasks = False  # whether the next task to start is waiting for money
        self.begin(epoch)

    def begin(self, epoch: Epoch) -> None:
        self.epoch, self.granted, self.final = epoch.number, epoch.granted, False
        self._is_exact = epoch.server == LOCAL_SERVER
        self._rate = 0.0
        self._sample: tuple[float, int | None] = (time.monotonic(), None)

    def top_up(self, gauges: Gauges) -> bool:
        """Write the grant to the ledger. Returns whether the coordinator must hear of it soon."""
        spent = gauges.used - gauges.held
        if self._budget is not None:
            earlier, charged = self._ledger.exposure(self.epoch)
            self._ceiling = self._budget - earlier - held_by_batches(self._ledger)
            # The gauges can be older than the events that have just ended some tasks.
            self.left = self._budget - earlier - max(spent, charged)
        granted, final = self.granted, self.final
        if self._is_exact:
            self.granted = max(gauges.used, int(min(gauges.used + gauges.wanted, self._ceiling)))
        else:
            self.granted = self._grant_ahead(gauges, spent)
        self.final = self._is_exact or self.granted >= self._ceiling
        if self.granted != granted:
            self._ledger.update_epoch(self.epoch, self.granted)
        if self._has_new_receipts:
            self._ledger.set_meta("billed_of_reserved", (self._billed, self._reserved))
            self._has_new_receipts = False
        return (self.granted, self.final) != (granted, final)

    @property
    def allowance(self) -> int:
        """The grant, unless a resume has since lowered the budget below it."""
        return int(min(sys.maxsize if self._is_exact else self.granted, self._ceiling))

    def free_for_batches(self, gauges: Gauges, *, is_idle: bool) -> float:
        """What neither the coordinator nor a batch can spend. An idle one gives its grant back."""
        if self._budget is None:
            return math.inf
        earlier, charged = self._ledger.exposure(self.epoch)
        used = max(gauges.used, charged)
        if is_idle and self.granted > used:
            self.granted = used
            self._ledger.update_epoch(self.epoch, used)
        return self._budget - earlier - held_by_batches(self._ledger) - max(used, self.granted)

    def note_refusal(self, amount: int) -> None:
        """A call could not go for want of this much."""
        self._refused = max(self._refused, amount)

    @property
    def needed_usd(self) -> float | None:
        """A total budget with which any one of the refused calls would go, up to a whole cent."""
        if self._budget is None or not self._refused:
            return None
        return math.ceil((self._budget - self.left + self._refused) / _CENT) / 100

    @property
    def exhausted(self) -> tuple[StopCause, str]:
        budget = self._plan.definition.limits.budget_usd
        detail = f"What is left of the ${budget:g} budget cannot cover the next call's worst case."
        if needed := self.needed_usd:
            detail += f" A budget of ${needed:,.2f} would let it go."
        return StopCause.BUDGET, detail

    def _grant_ahead(self, gauges: Gauges, spent: int) -> int:
        cushion = max(gauges.held // 4, int(self._spending_rate(spent) * _GRANT_AHEAD_S))
        if not gauges.wanted and self.granted - gauges.used >= cushion // 2:
            return self.granted
        return max(self.granted, int(min(gauges.used + gauges.wanted + cushion, self._ceiling)))

    def _spending_rate(self, spent: int) -> float:
        now, (then, earlier) = time.monotonic(), self._sample
        if earlier is None or now - then > _GRANT_AHEAD_S / 2:
            self._rate = 0 if earlier is None else (spent - earlier) / (now - then)
            self._sample = (now, spent)
        return self._rate

    def note_receipt(self, arm: str | None, receipt: Receipt) -> None:
        if arm and receipt.get("unreserved"):
            self._reporting.add(arm)
        if not (report := receipt.get("report")):
            return
        if receipt["status"] == "ok" and not receipt["unconfirmed"]:
            self._billed += receipt["cost"]
            self._reserved += report["reserved"]
            self._has_new_receipts = True
        if report["margin"] > self.margins.get(receipt["model"], 0):
            self._raise_margin(
                receipt["model"], report["margin"], receipt["cost"], report["reserved"]
            )

    def note_batch_row(self, model: str, cost: int, reserved: int) -> None:
        """`reserved` is without the model's margin."""
        if self._budget is not None and cost > reserved + self.margins.get(model, 0):
            self._raise_margin(model, 2 * cost - reserved, cost, reserved)

    def _raise_margin(self, model: str, margin: int, cost: int, reserved: int) -> None:
        if model not in self.margins:
            note = (
                f"A call to {model} cost {money(cost / NANO)}, above the {money(reserved / NANO)}"
                " reserved for it. Its reservations were raised at once, but the calls then in"
                " flight can take the total over the budget."
            )
            log.warning("reservation_exceeded", detail=note)
            self.notes.append(note)
        self.margins = self.margins | {model: margin}
        stored = {name: (self._terms(name), amount) for name, amount in self.margins.items()}
        self._ledger.set_meta("margins", stored)

    def _terms(self, name: str) -> str:
        model = self._plan.models.get(name)
        terms = {"identity", "rates", "max_output_tokens"}
        return digest(model and model.model_dump(mode="json", include=terms))

    def has_nothing_for(self, arm: str) -> bool:
        """An arm that reports its spend afterwards is never refused, so it must not be started."""
        return arm in self._reporting and self.left <= held_by_batches(self._ledger)
