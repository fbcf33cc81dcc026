"""Making a call: wait for the rate, reserve the worst case, send, record a receipt, retry."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial

import tenacity

from fairsweep_definitions.definition import Limits
from fairsweep_definitions.encoding import digest
from fairsweep_definitions.judging import Interrupted
from fairsweep_definitions.plan import PlannedModel
from fairsweep_definitions.stop_causes import StopCause
from fairsweep_workers.coordinator.events import Halted, Paced, Receipt, Wasted
from fairsweep_workers.coordinator.protocol import Coordinator, SendRequest
from fairsweep_workers.gateway.admission import Admission, Caller
from fairsweep_workers.gateway.billing import Bill, bill
from fairsweep_workers.gateway.calls import Call, ModelQuirks, Payload, learn_from_refusal
from fairsweep_workers.gateway.faults import STOPS_THE_RUN, WORTH_RETRYING
from fairsweep_workers.gateway.prices import most_cost_of
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.gateway.transport import Transport, new_session

BACK_OFF = tenacity.wait_exponential(multiplier=0.25, max=8) + tenacity.wait_random(0, 0.25)
_LONGEST_GUESSED_BLOCK_S = 30.0
_SHORTEST_BLOCK_S = 0.05


@dataclass
class _Endpoint:
    name: str
    transport: Transport
    quirks: ModelQuirks


@dataclass
class _Attempts:
    """What has happened to one call so far."""

    failures: int = 0
    throttles: int = 0
    adjusted: bool = False
    cost: int | None = 0
    receipts: list[str] = field(default_factory=list)
    caps_tried: set[str] = field(default_factory=set)

    def wants_another(self, reply: Reply) -> bool:
        return self.adjusted or reply.status == "throttled" or reply.status in WORTH_RETRYING

    def back_off(self, state: tenacity.RetryCallState) -> float:
        # A throttled model is blocked for the whole fleet, so admission does that waiting.
        return 0 if self.adjusted or self.throttles else BACK_OFF(state)


class Gateway:
    """The only door to a provider, for one run in one process. Use it on one loop, and close it."""

    def __init__(
        self,
        models: dict[str, PlannedModel],
        limits: Limits,
        coordinator: Coordinator,
        is_contended: Callable[[], bool] = lambda: False,
    ) -> None:
        self.models, self.limits, self.coordinator = models, limits, coordinator
        self.admission = Admission(coordinator, is_contended)
        self.secrets = Secrets(models.values())
        self.session = new_session()
        self._endpoints: dict[tuple[str, str], _Endpoint] = {}

    async def close(self) -> None:
        await self.session.close()

    async def call(self, caller: Caller, call: Call) -> Reply:
        """The call's last reply, good or not. Raises Interrupted if the task must stay pending."""
        unpriced = call.hosted_tool() if call.model.rates else call.model.model
        if unpriced and not call.protocol.is_free and self.limits.budget_usd is not None:
            detail = f"{unpriced} has no known price, so the budget could not hold."
            raise self._halt(caller, StopCause.UNPRICED, detail)
        attempts = _Attempts()
        send = partial(self._send, caller, call, self._endpoint(call), attempts, bool(unpriced))
        reply = await send()
        if attempts.wants_another(reply):
            reply = await self._retry(send, reply, attempts)
        reply.receipts, reply.cost = attempts.receipts, attempts.cost
        return reply

    def write_off(self, caller: Caller, receipts: list[str]) -> None:
        """These sends bought nothing usable."""
        caller.wasted += receipts
        self.coordinator.record(Wasted(kind="wasted", receipts=receipts))

    async def _retry(
        self, send: Callable[[], Awaitable[Reply]], reply: Reply, attempts: _Attempts
    ) -> Reply:
        """Setting tenacity up is a large part of a call's cost, so it starts from a failed send."""
        async for attempt in tenacity.AsyncRetrying(
            retry=tenacity.retry_if_result(attempts.wants_another),
            stop=lambda _: attempts.failures >= self.limits.attempts,
            wait=attempts.back_off,
            retry_error_callback=lambda _: None,
        ):
            if attempt.retry_state.attempt_number > 1:
                reply = await send()
            attempt.retry_state.set_result(reply)
        return reply

    def _endpoint(self, call: Call) -> _Endpoint:
        model = call.model
        if (call.alias, model.sent_as) not in self._endpoints:
            timeout_s = model.timeout_s or self.limits.timeout_s
            self._endpoints[call.alias, model.sent_as] = _Endpoint(
                digest(model.base_url, model.sent_as, model.key_env),
                Transport(self.session, model, timeout_s, self.secrets),
                ModelQuirks.of(model),
            )
        return self._endpoints[call.alias, model.sent_as]

    async def _send(
        self, caller: Caller, call: Call, endpoint: _Endpoint, attempts: _Attempts, unpriced: bool
    ) -> Reply:
        payload = call.payload(endpoint.quirks)
        ask = self._ask(caller, call, endpoint, payload)
        await self.admission.wait(caller, ask)
        sent_at, started = time.time(), time.monotonic()
        reply = await endpoint.transport.post(payload)
        reply.latency_s = time.monotonic() - started
        billed = bill(call.model, reply, self.models)
        receipt = _receipt(ask.reservation, call.model, reply, billed, sent_at, unpriced)
        self.coordinator.record(receipt)
        if reply.status != "ok" and receipt["cost"]:
            self.write_off(caller, [receipt["id"]])
        attempts.receipts.append(receipt["id"])
        if attempts.cost is not None:
            attempts.cost = None if receipt["unpriced"] else attempts.cost + receipt["cost"]
        if reply.status in STOPS_THE_RUN:
            raise self._halt(caller, StopCause(reply.status), f"{call.alias}: {reply.message}")
        attempts.failures += reply.status in WORTH_RETRYING
        attempts.throttles = attempts.throttles + 1 if reply.status == "throttled" else 0
        attempts.adjusted = reply.status == "rejected" and learn_from_refusal(
            endpoint.quirks, payload, reply.message, attempts.caps_tried
        )
        await self._share_pace(ask, call.model, reply, attempts.throttles)
        return reply

    def _ask(
        self, caller: Caller, call: Call, endpoint: _Endpoint, payload: Payload
    ) -> SendRequest:
        model = call.model
        most = most_cost_of(model.rates, payload.most_input, payload.most_output)
        tokens = payload.likely_input + payload.most_output
        return SendRequest(
            caller.new_reservation(call.purpose, call.alias, most),
            endpoint.name,
            request_s=60 / model.rpm if model.rpm else 0,
            token_s=60 * min(tokens / model.tpm, 1) if model.tpm else 0,
            continuing=caller.continuing,
            pledged=caller.pledged,
        )

    async def _share_pace(
        self, ask: SendRequest, model: PlannedModel, reply: Reply, throttles: int
    ) -> None:
        block_s = reply.retry_after_s if reply.status in WORTH_RETRYING or throttles else None
        if throttles:
            guess = min(2.0 ** min(throttles - 1, 8), _LONGEST_GUESSED_BLOCK_S)
            block_s = guess if block_s is None else max(block_s, _SHORTEST_BLOCK_S)
        refund_s = 0.0
        if model.tpm and (reply.usage or not reply.maybe_billed):
            used = reply.usage.input + reply.usage.output if reply.usage else 0
            refund_s = ask.token_s - 60 * used / model.tpm
        if block_s or refund_s:
            self.coordinator.record(
                Paced(
                    kind="paced",
                    send=ask.reservation["id"],
                    limiter=ask.limiter,
                    block_s=block_s or 0,
                    slow=throttles > 0,
                    refund_s=refund_s,
                )
            )
        if block_s:
            await self.coordinator.flush()

    def _halt(self, caller: Caller, cause: StopCause, detail: str) -> Interrupted:
        epoch = caller.assignment["epoch"]
        self.coordinator.record(Halted(kind="halted", epoch=epoch, cause=cause, detail=detail))
        return Interrupted(cause)


def _receipt(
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
        "error": reply.message or None,
    }
    receipt["body"] = {name: value for name, value in facts.items() if value is not None}
    return receipt
