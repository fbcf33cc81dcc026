"""The sends of one call: trying again, waiting out an outage, and knowing when to give up."""

import asyncio
import random
import secrets
import time
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.data.encoding import digest
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import PROBE, Paced, Receipt, ReleaseCause
from fairsweep_workers.coordinator.health import Probe, Report
from fairsweep_workers.coordinator.protocol import Decision, SendRequest
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.admission import Admission, Caller
from fairsweep_workers.gateway.billing import Bill, bill
from fairsweep_workers.gateway.calls import Call, ModelQuirks, learn_from_refusal
from fairsweep_workers.gateway.fitting import Fitting
from fairsweep_workers.gateway.input_counts import InputCounts
from fairsweep_workers.gateway.replies import Reply

if TYPE_CHECKING:
    from fairsweep_workers.gateway.transport import Transport

# A request that is turned away this often, and for this long, while others pass, never will.
_MOST_REFUSALS, _PATIENCE_S = 8, 120.0
_LONGEST_GUESSED_BLOCK_S = 30.0
_SHORTEST_BLOCK_S = 0.05
_LONGEST_OWN_WAIT_S = 60.0
# How long to wait for another request's answer, before asking a canary.
_EVIDENCE_S = 0.5
_CANARY_TOKENS = 16
_NOTICEABLE_DELAY_S = 1.0
_UNANSWERED = ("throttle", "outage")


def back_off(failures: int) -> float:
    return min(0.25 * 2.0 ** min(failures - 1, 8), 8) + random.uniform(0, 0.25)


@dataclass
class Endpoint:
    """One model, as one process reaches it. `margin` is added to each of its reservations."""

    model: PlannedModel
    transport: "Transport"
    margin: int = 0
    counts: InputCounts = field(default_factory=InputCounts)
    canary_turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    def __post_init__(self) -> None:
        self.limiter = digest(self.model.base_url, self.model.sent_as, self.model.key_env)
        self.quirks = ModelQuirks.of(self.model)


class _Sent(NamedTuple):
    reply: Reply
    fitting: Fitting
    ask: SendRequest
    decision: Decision


class Sender:
    """One call, from its first send to its last reply.

    A failure uses up an attempt only if the model is not found to be down. A 429 or an overload
    uses up none.
    """

    def __init__(
        self,
        admission: Admission,
        models: dict[str, PlannedModel],
        endpoint: Endpoint,
        caller: Caller,
        call: Call,
    ) -> None:
        self._admission, self._models, self._endpoint = admission, models, endpoint
        self._caller, self._call, self._limits = caller, call, admission.limits
        self._receipts: list[str] = []
        self._cost: int | None = 0
        self._failures = self._refusals = self._failed_canaries = 0
        self._first_failed_at = self._failed_at = 0.0  # on the coordinator's clock

    async def run(self) -> Reply:
        """The last reply, good or not. Raises Interrupted if the task must stay pending."""
        began, useful_s = time.monotonic(), 0.0
        try:
            reply = await self._send_until_final()
            useful_s = reply.latency_s
        finally:
            self._call.delayed_by = self._cause_of_delay(began, useful_s)
        reply.receipts, reply.cost = self._receipts, self._cost
        return reply

    async def canary(self) -> Reply:
        """Send a tiny request that any working model answers. No cache has seen its text."""
        call = self._call
        plain = {"options": {}, "max_output_tokens": _CANARY_TOKENS}
        said = {"role": "user", "content": f"Reply with OK. ({secrets.token_hex(4)})"}
        model = call.model.model_copy(update=plain)
        canary = Call(call.alias, model, call.purpose, {"messages": [said]})
        tried: set[str] = set()
        while True:
            sent = await self._send(canary, "canary")
            await self._share_pace(sent, self._block_s(sent.reply))
            if not self._is_worth_rewording(sent, tried):
                await self._admission.coordinator.flush()
                return sent.reply

    async def _send_until_final(self) -> Reply:
        tried: set[str] = set()
        while True:
            sent = await self._send(self._call)
            reply, fault = sent.reply, sent.reply.fault
            if fault == "account":
                detail = f"{self._call.alias}: {reply.message}"
                raise self._admission.halt(self._caller, StopCause(reply.status), detail)
            if fault not in _UNANSWERED:
                if self._call.model.tpm:
                    await self._share_pace(sent, 0)
                if self._is_worth_rewording(sent, tried) or sent.fitting.was_too_high(reply):
                    continue
                if sent.fitting.was_cut(reply):
                    reply.receipts, reply.cost = self._receipts, self._cost
                    ending = sent.fitting.after_cut(reply)
                    if isinstance(ending, Interrupted):
                        self._admission.write_off(self._caller, self._receipts)
                    raise ending
                return reply
            if await self._gives_up(sent):
                if fault == "throttle":
                    reply.status = "over_limit"
                return reply

    def _is_worth_rewording(self, sent: _Sent, tried: set[str]) -> bool:
        return sent.reply.status == "rejected" and learn_from_refusal(
            self._endpoint.quirks, sent.fitting.payload, sent.reply.message, tried
        )

    async def _gives_up(self, sent: _Sent) -> bool:
        """Count a failed send, and wait for as long as is due before the next."""
        reply, health = sent.reply, sent.decision.health
        if health["failed_canaries"] != self._failed_canaries or health["down_since"]:
            self._failed_canaries = health["failed_canaries"]
            self._failures = self._refusals = 0
        tries, failed_at = self._failures + self._refusals, sent.decision.now + reply.latency_s
        others_passed = tries > 0 and health["answered_at"] > self._first_failed_at
        others_just_passed = tries > 0 and health["answered_at"] > self._failed_at
        self._first_failed_at = self._first_failed_at if tries else failed_at
        self._failed_at = failed_at
        block_s = self._block_s(reply)
        # A request that is turned away while others pass waits by itself.
        waits_alone = others_passed and block_s <= _LONGEST_OWN_WAIT_S
        await self._share_pace(sent, 0 if waits_alone else block_s)
        if health["down_since"]:
            return False
        is_patient = self._caller.waits_out_outages
        if reply.fault == "throttle" or (reply.status == "overloaded" and is_patient):
            self._refusals += 1
            if self._is_out_of_patience():
                if others_just_passed or not is_patient:
                    return True
                await self._fails_alone()
        else:
            self._failures += 1
            if self._failures >= self._limits.attempts:
                return not is_patient or await self._fails_alone()
        pause_s = 0 if reply.fault == "throttle" else back_off(tries + 1)
        await self._pause(max(pause_s, block_s if waits_alone else 0))
        return False

    def _is_out_of_patience(self) -> bool:
        waited_s = self._failed_at - self._first_failed_at
        is_often = self._refusals >= _MOST_REFUSALS
        return waited_s >= self._limits.outage_s or (is_often and waited_s >= _PATIENCE_S)

    async def _fails_alone(self) -> bool:
        """Whether the model answers other requests, and was not down while this one failed."""
        # A later send went out after this one's failure was known, not merely after its admission.
        self._failed_at = (await self._admission.peek(self._caller, self._call.alias)).now
        await self._pause(_EVIDENCE_S)
        async with self._endpoint.canary_turn:
            health = (await self._admission.peek(self._caller, self._call.alias)).health
            if health["down_since"] or health["failed_canaries"] != self._failed_canaries:
                return False
            if health["answered_at"] > self._failed_at:
                return True
            return (await self.canary()).fault not in _UNANSWERED

    async def _pause(self, seconds: float) -> None:
        """Sleep, but not through a halt."""
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            await asyncio.sleep(min(left, 0.25))
            await self._admission.peek(self._caller, self._call.alias)

    async def _send(self, call: Call, probe: Probe = "") -> _Sent:
        endpoint = self._endpoint
        while True:
            async with Fitting(call, endpoint.quirks, endpoint.margin) as fitting:
                ask = self._ask(call, fitting, probe)
                shrink = partial(fitting.fit_budget, counts=endpoint.counts)
                decision = await self._admission.wait(self._caller, ask, shrink)
                if decision.action == "go":
                    return await self._post(call, fitting, ask, decision)
            endpoint.margin = max(endpoint.margin, int(decision.health["margin"]))
            if decision.cause == "canary":
                await self.canary()
            elif decision.cause == "real":
                probe = "real"

    async def _post(
        self, call: Call, fitting: Fitting, ask: SendRequest, decision: Decision
    ) -> _Sent:
        caller, sent_at = self._caller, time.time()
        caller.in_flight += 1
        try:
            reply = await self._endpoint.transport.post(fitting.payload)
        finally:
            caller.in_flight -= 1
        if self._limits.budget_usd is not None:
            self._endpoint.counts.note(call, reply)
        sent = _Sent(reply, fitting, ask, decision)
        self._record(call, sent, sent_at)
        return sent

    def _ask(self, call: Call, fitting: Fitting, probe: Probe) -> SendRequest:
        model, caller, payload = call.model, self._caller, fitting.payload
        tokens = payload.likely_input + payload.most_output
        return SendRequest(
            caller.new_reservation(call.purpose, call.alias, int(fitting.worst.money)),
            self._endpoint.limiter,
            request_s=60 / model.rpm if model.rpm else 0,
            token_s=60 * min(tokens / model.tpm, 1) if model.tpm else 0,
            continuing=caller.continuing,
            has_cost_hold=caller.has_cost_hold,
            margin=fitting.margin,
            probe=probe,
        )

    def _record(self, call: Call, sent: _Sent, sent_at: float) -> None:
        reply, is_canary = sent.reply, sent.ask.probe == "canary"
        billed, unpriced = bill(call.model, reply, self._models), bool(call.unpriced)
        receipt = receipt_for(sent.ask.reservation, call.model, reply, billed, sent_at, unpriced)
        if call.check:
            receipt["body"]["check"] = call.check
        receipt["report"] = self._report(sent, receipt)
        self._endpoint.margin = max(self._endpoint.margin, receipt["report"]["margin"])
        if is_canary and receipt["report"]["outcome"] == "answered":
            receipt["status"] = PROBE
        self._admission.coordinator.record(receipt)
        if receipt["status"] != "ok" and receipt["cost"]:
            self._admission.write_off(self._caller, [receipt["id"]])
        sent.fitting.charge_task(reply, receipt)
        if not is_canary:
            self._receipts.append(receipt["id"])
            if self._cost is not None:
                self._cost = None if receipt["unpriced"] else self._cost + receipt["cost"]

    def _report(self, sent: _Sent, receipt: Receipt) -> Report:
        reply, reserved = sent.reply, sent.ask.reservation["unconfirmed"]
        is_silent = reply.fault in _UNANSWERED
        has_failed = is_silent and reply.fault == "outage" and self._caller.waits_out_outages
        overran = receipt["cost"] > reserved and self._limits.caps_money
        return Report(
            sent_at=sent.decision.now,
            outcome="failed" if has_failed else "throttled" if is_silent else "answered",
            probe=sent.ask.probe,
            status=reply.status,
            # Lua's JSON refuses a lone surrogate.
            message=reply.message.encode(errors="replace").decode() if is_silent else "",
            costly=reply.maybe_billed,
            reserved=reserved,
            least=sent.fitting.least,
            # The same request would then reserve twice what it cost.
            margin=2 * receipt["cost"] - (reserved - sent.ask.margin) if overran else 0,
        )

    def _block_s(self, reply: Reply) -> float:
        """How long the provider wants to be left alone."""
        if reply.fault != "throttle":
            return (reply.retry_after_s or 0) if reply.fault == "outage" else 0
        if reply.retry_after_s is None:
            return min(2.0 ** min(self._refusals, 8), _LONGEST_GUESSED_BLOCK_S)
        return max(reply.retry_after_s, _SHORTEST_BLOCK_S)

    async def _share_pace(self, sent: _Sent, block_s: float) -> None:
        reply, ask, tpm = sent.reply, sent.ask, self._call.model.tpm
        refund_s = 0.0
        if tpm and (reply.usage or not reply.maybe_billed):
            used = reply.usage.input + reply.usage.output if reply.usage else 0
            refund_s = ask.token_s - 60 * used / tpm
        if block_s or refund_s:
            self._admission.coordinator.record(
                Paced(
                    kind="paced",
                    send=ask.reservation["id"],
                    limiter=ask.limiter,
                    block_s=block_s,
                    slow=block_s > 0 and reply.fault == "throttle",
                    refund_s=refund_s,
                )
            )
        if block_s or (ask.probe and reply.fault in _UNANSWERED):
            await self._admission.coordinator.flush()

    def _cause_of_delay(self, began: float, useful_s: float) -> str:
        if self._admission.down_at.get(self._call.alias, 0) > began:
            return ReleaseCause.MODEL_DOWN
        if self._caller.deferred_at > began:
            return ReleaseCause.YIELDED
        return "provider" if time.monotonic() - began - useful_s > _NOTICEABLE_DELAY_S else ""


def receipt_for(
    reservation: Receipt,
    model: PlannedModel,
    reply: Reply,
    billed: Bill,
    sent_at: float,
    unpriced: bool,
) -> Receipt:
    receipt = reservation.copy()
    receipt["status"] = reply.status
    is_estimated = reply.usage is not None and reply.usage.reported_usd is None
    receipt["cost"] = billed.cost
    receipt["unpriced"] = billed.unpriced or (unpriced and is_estimated)
    if reply.usage or not reply.maybe_billed:
        receipt["unconfirmed"] = billed.unconfirmed
    facts = {
        "asked_for": model.sent_as,
        "answered_by": reply.answered_by,
        "sent_at": round(sent_at, 3),
        "latency_ms": round(reply.latency_s * 1000, 1),
        "http_status": reply.http_status,
        "usage": reply.raw_usage,
        "input_tokens": reply.usage.input if reply.usage else None,
        "output_tokens": reply.usage.output if reply.usage else None,
        "error": reply.message or None,
    }
    receipt["body"] = {name: value for name, value in facts.items() if value is not None}
    return receipt
