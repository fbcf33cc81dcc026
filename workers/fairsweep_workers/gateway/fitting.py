"""Making a send fit the money that is left, by a closer bound on its input and a lower cap."""

import math
from bisect import bisect_left

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_workers.coordinator.events import Receipt
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.allowance import Allowance, Use
from fairsweep_workers.gateway.calls import Call, ModelQuirks
from fairsweep_workers.gateway.input_counts import InputCounts
from fairsweep_workers.gateway.prices import most_cost_of
from fairsweep_workers.gateway.replies import Reply

# A reply that the budget cuts off is bought again, so none is sent with less room than this.
_LEAST_CAP = 1_024
# A task's own limit ends it either way, so that may go as low as providers accept.
_LEAST_CAP_OF_A_TASK = 16


class Fitting:
    """One send's payload. The call is left as it is, so its key in the journal is too."""

    def __init__(self, call: Call, quirks: ModelQuirks, margin: int) -> None:
        self._call, self._quirks, self.margin = call, quirks, margin
        self._most_text = call.most_text
        self._write(None)
        self._whole = self.payload
        self._lowered_for: Allowance | StopCause | None = None

    def _write(self, lowered_cap: int | None) -> None:
        self.payload = self._call.payload(self._quirks, lowered_cap, self._most_text)
        self.worst = self._worst_at(self.payload.cap)

    @property
    def least(self) -> int:
        """The least money with which the budget lets it go."""
        cap = self._lowest(_LEAST_CAP)
        return int((self.worst if cap == self.payload.cap else self._worst_at(cap)).money)

    async def __aenter__(self) -> "Fitting":
        """Hold the send's worst case against its task's limits, or raise LimitReached."""
        if not (allowance := self._call.allowance):
            return self
        await allowance.wait_for(self.worst)
        lowest = self._lowest(_LEAST_CAP_OF_A_TASK)
        if not self._lower(allowance.left, lowest, allowance):
            raise allowance.reached(self._worst_at(lowest))
        self._held = self.worst
        allowance.hold(self._held)
        return self

    async def __aexit__(self, *failure: object) -> None:
        if self._call.allowance:
            self._call.allowance.release(self._held)

    def charge_task(self, reply: Reply, receipt: Receipt) -> None:
        if allowance := self._call.allowance:
            unknown = self.worst.tokens if reply.maybe_billed else 0
            tokens = reply.usage.input + reply.usage.output if reply.usage else unknown
            used = Use(receipt["cost"] + receipt["unconfirmed"], tokens)
            allowance.spend(used, is_lost=reply.fault == "outage")

    def fit_budget(self, room: int, counts: InputCounts) -> int:
        """What to reserve of the last of the budget. Raises Interrupted if that is too little.

        Other tasks' `counts` serve here, but must not decide where a task's own limit stops it.
        """
        if known := counts.most_text(self._call):
            self._most_text = min(known, self._most_text or known)
            self._write(self.payload.cap if self._lowered_for else None)
        if not self._lower(Use(room, math.inf), self._lowest(_LEAST_CAP), StopCause.BUDGET):
            raise Interrupted(StopCause.BUDGET, str(self.least))
        return int(self.worst.money)

    def was_too_high(self, reply: Reply) -> bool:
        """Whether to send it again, since the cap that we added is more than the model writes."""
        if not (self._whole.is_uncapped and self._refused_our_cap(reply)):
            return False
        self._quirks.longest_cap = max(self.payload.cap // 2, _LEAST_CAP)
        return self.payload.cap > _LEAST_CAP

    def was_cut(self, reply: Reply) -> bool:
        """Whether a lowered cap may have shaped the reply, which is then not the model's own."""
        if not self._lowered_for:
            return False
        # A cut tool call, or any choice but the first, need not say that it was cut.
        is_full = reply.usage is not None and reply.usage.output >= self.payload.cap
        return reply.finish_reason == "length" or is_full or self._refused_our_cap(reply)

    def after_cut(self, reply: Reply) -> BaseException:
        whole = self._worst_at(self._whole.cap)
        if isinstance(self._lowered_for, Allowance):
            reached = self._lowered_for.reached(whole)
            # It is the limit's doing, so no advice to raise the model's own cap must follow.
            reached.cut, reply.finish_reason = reply, "limit"
            return reached
        return Interrupted(StopCause.BUDGET, str(int(whole.money)))

    def _refused_our_cap(self, reply: Reply) -> bool:
        if not self._lowered_for or reply.status != "rejected":
            return False
        return any(name in reply.message for name in ("max_tokens", *self._call.protocol.cap_names))

    def _lowest(self, for_the_answer: int) -> int:
        """A cap must exceed what the request sets aside for thinking."""
        thinking = self._call.protocol.thinking_budget(self._call.native)
        return min(thinking + for_the_answer, self.payload.cap)

    def _lower(self, room: Use, lowest: int, cause: Allowance | StopCause) -> bool:
        """Take the highest cap that fits the room, if there is one."""
        if self.worst.is_within(room):
            return True
        highest = self.payload.cap
        if self._whole.is_uncapped:
            highest = max(min(highest, self._quirks.longest_cap), lowest)
        caps = range(lowest, highest + 1)
        fitting = bisect_left(caps, True, key=lambda cap: not self._worst_at(cap).is_within(room))
        if fitting:
            self._write(caps[fitting - 1])
            self._lowered_for = cause
        return bool(fitting)

    def _worst_at(self, cap: int) -> Use:
        payload = self.payload
        output = payload.most_output + (cap - payload.cap) * payload.replies
        money = most_cost_of(self._call.model.rates, payload.most_input, output, payload.markup)
        return Use(money + self.margin, payload.most_input + output)
