"""An agent's channel to the gateway, for one answer. It knows whose fault a failure was."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.data.outcomes import Failure, FailureKind, Trace, TracedCall
from fairsweep_definitions.runtime.timing.stopwatch import Stopwatch
from fairsweep_workers.coordinator.events import NANO
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.allowance import Allowance, LimitReached, Use
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.gateway import Gateway
from fairsweep_workers.gateway.input_counts import InputCounts
from fairsweep_workers.gateway.replies import UNFINISHED, Reply

T = TypeVar("T")

# The agent sees these replies and may cope with them.
_AGENTS_OWN = ("ok", "rejected", "filtered", "bad_generation")


class ChannelClosed(Exception):
    """The answer's fate is settled, so no more calls are made for it."""


def timed_out(limit_s: float, own_s: float | None = None) -> Failure:
    """A case's own time, if it has one, takes the place of the limit."""
    source = "its task's time" if own_s else "limits.timeout_s"
    message = f"the agent took more than {own_s or limit_s:g} s ({source})"
    return Failure(kind="timeout", message=message)


class AgentClock:
    """The agent's own time. It stops within the gateway, except for sends that succeeded."""

    def __init__(self) -> None:
        self.stopwatch = Stopwatch()
        self._spent = self._running_since = 0.0
        self._charged_until = 0.0
        self.calls_inside = 0

    @property
    def seconds(self) -> float:
        running = 0 if self.calls_inside else self.stopwatch.seconds - self._running_since
        return self._spent + max(running, 0)

    def enter(self) -> None:
        self._spent = self.seconds
        self.calls_inside += 1

    def add(self, seconds: float) -> None:
        """Starting again gives an agent neither more time nor a better latency."""
        self._spent += seconds

    def leave(self, send_s: float) -> None:
        now = self.stopwatch.seconds
        if send_s:
            # Sends that overlap are charged once.
            self._spent += min(send_s, max(now - self._charged_until, 0))
            self._charged_until = now
        self.calls_inside -= 1
        self._running_since = now


class AgentChannel:
    """One answer's way to the gateway. After a `refusal` or `failure`, the agent is unheard."""

    def __init__(self, gateway: Gateway, caller: Caller, own_s: float | None = None) -> None:
        self.gateway, self.caller, self._own_s = gateway, caller, own_s
        self.loop = asyncio.get_running_loop()
        self.closed: asyncio.Future[None] = self.loop.create_future()
        self.clock = AgentClock()
        self.trace = Trace()
        self.receipts: list[str] = []
        self.refusal: Interrupted | None = None
        self.failure: Failure | None = None
        self._calls_begun = 0
        self._lacked = ""
        limits = gateway.limits
        is_limited = limits.task_usd is not None or limits.task_tokens is not None
        self._allowance = Allowance(limits) if is_limited else None
        self._counts = InputCounts() if is_limited or limits.caps_money else None
        self._detached: set[asyncio.Task[Any]] = set()
        # The calls of an agent's SDK whose replies no client has had.
        self.undelivered: dict[int, Call] = {}
        caller.abandoned = False

    @property
    def seconds_left(self) -> float:
        return (self._own_s or self.gateway.limits.timeout_s) - self.clock.seconds

    @property
    def has_called(self) -> bool:
        return self._calls_begun > 0

    @property
    def was_filtered(self) -> bool:
        return any(call.finish_reason == "content_filter" for call in self.trace.calls)

    async def call(self, call: Call) -> Reply:
        """Make a call from code that is never cancelled. Raises ChannelClosed."""
        self._lacked = ""
        self._calls_begun += not call.protocol.is_free
        if self._calls_begun > (most := self.gateway.limits.max_calls):
            self.fail("agent_error", f"the agent made more than {most} calls (limits.max_calls)")
        self._check_open()
        call.allowance = self._allowance
        call.most_text = self._counts.most_text(call) if self._counts else None
        reply = await self._send(call)
        self._note(call, reply)
        if reply.status not in _AGENTS_OWN:
            raise self.fail("provider", f"{call.alias}: {reply.message}")
        return reply

    async def call_aside(self, call: Call) -> Reply:
        """Make a call for this answer that is not the agent's: not its time, count or cost."""
        self._check_open()
        reply = await asyncio.shield(self.detach(self._send(call)))
        self.caller.continuing = True
        return reply

    def _check_open(self) -> None:
        if self.seconds_left <= 0:
            self.time_out()
        if self.closed.done():
            raise ChannelClosed

    async def _send(self, call: Call) -> Reply:
        send_s = 0.0
        self.clock.enter()
        try:
            reply = await self.gateway.call(self.caller, call)
            if reply.status == "ok" and call.purpose == "agent":
                send_s = reply.latency_s if reply.replayed_s is None else 0
                self.clock.add(reply.replayed_s or 0)
        except Interrupted as interrupted:
            self.refuse(interrupted.cause, interrupted.subject)
            raise ChannelClosed from None
        except LimitReached as reached:
            if reached.cut:
                self._note(call, reached.cut)
            raise self.fail(reached.kind, str(reached)) from None
        finally:
            self.clock.leave(send_s)
        self.receipts += reply.receipts
        return reply

    async def call_detached(self, call: Call) -> Reply:
        """Make a call that gets its receipt even if the agent stops waiting for it."""
        return await asyncio.shield(self.detach(self.call(call)))

    def detach(self, calling: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start work that `close` waits for. Shield it from whoever may be cancelled."""
        task = self.loop.create_task(calling)
        self._detached.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._detached.discard(task)
        if not task.cancelled():
            task.exception()

    def fail(self, kind: FailureKind, message: str, details: str = "") -> ChannelClosed:
        """End the answer in failure. Code that is within the answer raises what this returns."""
        if not self.closed.done():
            self.failure = Failure(kind=kind, message=message, details=details)
            self._close()
        return ChannelClosed()

    def refuse(self, cause: str, subject: str = "") -> None:
        """End this try, and leave the task pending."""
        if not self.closed.done():
            self.refusal = Interrupted(cause, subject)
            self._close()

    def note_lack(self, method: str, message: str) -> None:
        """The agent asked for what the gateway lacks, which is never its own failure.

        Clients look things up unasked, so that counts only if the agent fails before its next call.
        """
        if method in ("GET", "HEAD", "OPTIONS"):
            self._lacked = message
        else:
            self.fail("crashed", message)

    def time_out(self) -> None:
        self.fail("timeout", timed_out(self.gateway.limits.timeout_s, self._own_s).message)

    async def close(self) -> None:
        """Refuse further calls, and wait for the receipts of those in flight."""
        given_up = list(self.undelivered.values())
        self._close()
        if self._detached:
            await asyncio.wait(self._detached)
        for call in given_up:
            self._excuse(call)
        calls = self.trace.calls
        if calls and calls[-1].finish_reason == UNFINISHED and not self.failure:
            message = f"{calls[-1].model}: the provider left the last reply unfinished"
            self.failure = Failure(kind="provider", message=message)
        if self._lacked and self.failure and self.failure.kind == "agent_error":
            self.failure = Failure(
                kind="crashed", message=self._lacked, details=self.failure.details
            )

    def _excuse(self, call: Call) -> None:
        """An agent whose client gave up on a call that the gateway was holding is not scored."""
        if self.failure and self.failure.kind == "provider":
            return
        if call.delayed_by == "provider":
            message = f"{call.alias}: the agent's client gave up while its call was held or retried"
            self.failure = Failure(kind="provider", message=message)
        elif call.delayed_by:
            self.refusal = self.refusal or Interrupted(call.delayed_by, call.alias)

    def _close(self) -> None:
        self.caller.abandoned = True
        if not self.closed.done():
            self.closed.set_result(None)

    def _note(self, call: Call, reply: Reply) -> None:
        self.caller.continuing = True
        if call.protocol.is_free:
            return
        if self._counts:
            self._counts.note(call, reply)
        if self._allowance and reply.replayed_s is not None:
            # Starting again gives an agent no more to spend.
            tokens = reply.usage.input + reply.usage.output if reply.usage else 0
            self._allowance.spend(Use(reply.cost or 0, tokens))
        system = call.system_prompt()
        if system is not None and system not in self.trace.systems:
            self.trace.systems.append(system)
        self.trace.calls.append(
            TracedCall(
                model=call.alias,
                ok=reply.status == "ok",
                retries=len(reply.receipts) - 1,
                latency_ms=None if reply.is_batched else round(reply.latency_s * 1000, 1),
                input_tokens=reply.usage.input if reply.usage else None,
                output_tokens=reply.usage.output if reply.usage else None,
                cost_usd=None if reply.cost is None else reply.cost / NANO,
                finish_reason=reply.finish_reason,
                system=None if system is None else self.trace.systems.index(system),
            )
        )
