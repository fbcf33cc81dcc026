"""Making a call: wait for the rate, reserve the worst case, send, record a receipt, retry."""

import time
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.schema.definition import Limits
from fairsweep_definitions.schema.plan import PlannedModel
from fairsweep_workers.coordinator.events import ACCEPTED, ReleaseCause, arm_in_run, model_use
from fairsweep_workers.coordinator.protocol import Coordinator, OldestSend
from fairsweep_workers.coordinator.stop_causes import StopCause
from fairsweep_workers.gateway.admission import Admission, Caller
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.gateway.secrets import Secrets
from fairsweep_workers.gateway.sending import Endpoint, Sender
from fairsweep_workers.processes.open_files import allow_many_files

if TYPE_CHECKING:
    from aiohttp import ClientSession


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
        self.admission = Admission(
            coordinator, limits, is_contended, has_other_models=len(models) > 1
        )
        self.write_off = self.admission.write_off
        self.secrets = Secrets(models.values())
        allow_many_files()
        self._endpoints: dict[tuple[str, str], Endpoint] = {}
        # For each use of a model, when the latest request that it accepted was sent.
        self._accepted_at: dict[str, float] = {}

    @cached_property
    def session(self) -> "ClientSession":
        """A run that calls nothing is spared importing aiohttp."""
        from fairsweep_workers.gateway.transport import new_session

        return new_session()

    async def close(self) -> None:
        if "session" in vars(self):
            await self.session.close()

    async def call(self, caller: Caller, call: Call) -> Reply:
        """The call's last reply, good or not. Raises Interrupted if the task must stay pending."""
        if call.unpriced and not call.protocol.is_free and self._must_be_priced(call):
            detail = f"{call.unpriced} has no known price, so the budget could not hold."
            raise self.admission.halt(caller, StopCause.UNPRICED, detail)
        reply = await self._sender(caller, call).run()
        if call.protocol.is_free or not caller.in_run:
            return reply
        use, now = (
            model_use(arm_in_run(caller.assignment), call.purpose, call.alias),
            time.monotonic(),
        )
        if reply.status in ACCEPTED:
            self._accepted_at[use] = max(self._accepted_at.get(use, 0), now - reply.latency_s)
        elif reply.fault == "unknown" and call.purpose == "agent":
            # The agent sees the error and may cope with it, so the answer's end decides.
            caller.rejected[use] = (call, now)
        elif reply.fault == "unknown":
            await self._check_rejection(caller, use, call, now)
        return reply

    def _must_be_priced(self, call: Call) -> bool:
        limits = self.limits
        return limits.caps_money if call.allowance else limits.budget_usd is not None

    def oldest_send(self) -> OldestSend | None:
        endpoints = self._endpoints.copy().items()
        waits = [OldestSend(end.transport.longest_wait_s, alias) for (alias, _), end in endpoints]
        return max((wait for wait in waits if wait.seconds), default=None)

    async def check_rejections(self, caller: Caller) -> Interrupted | None:
        """At an answer's end: the cause for which it must stay pending, if a model rejects all."""
        rejected, caller.rejected = caller.rejected, {}
        try:
            for use, (call, rejected_at) in rejected.items():
                await self._check_rejection(caller, use, call, rejected_at)
        except Interrupted as interrupted:
            return interrupted
        return None

    async def _check_rejection(self, caller: Caller, use: str, call: Call, at: float) -> None:
        """An unrecognised error stands if the model took other requests, and still does."""
        if use not in self._accepted_at and use not in caller.assignment["accepted"]:
            raise Interrupted(ReleaseCause.USE_REJECTED, use)
        if self._accepted_at.get(use, 0) > at:
            return
        fault = (await self._sender(caller, call).canary()).fault
        if fault in ("outage", "throttle"):
            raise Interrupted(ReleaseCause.MODEL_DOWN, call.alias)
        if fault in ("unknown", "account"):
            raise Interrupted(ReleaseCause.USE_REJECTED, use)

    def _sender(self, caller: Caller, call: Call) -> Sender:
        model, key = call.model, (call.alias, call.model.sent_as)
        if key not in self._endpoints:
            from fairsweep_workers.gateway.transport import Transport

            timeout_s = model.timeout_s or self.limits.timeout_s
            transport = Transport(self.session, model, timeout_s, self.secrets)
            self._endpoints[key] = Endpoint(model, transport)
        endpoint = self._endpoints[key]
        known = caller.assignment.get("margins", {}).get(call.alias, 0)
        endpoint.margin = max(endpoint.margin, known)
        return Sender(self.admission, self.models, endpoint, caller, call)
