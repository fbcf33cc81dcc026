"""One task's journal, and the gateway that keeps one for each task under way."""

import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from functools import cached_property

from fairsweep_definitions.checks.core.judging import Interrupted
from fairsweep_definitions.data.encoding import dumps
from fairsweep_workers.coordinator.events import (
    Called,
    CallFacts,
    Diverged,
    Entry,
    Queued,
    QueuedCall,
    ReleaseCause,
)
from fairsweep_workers.gateway.admission import Caller
from fairsweep_workers.gateway.calls import Call
from fairsweep_workers.gateway.gateway import Gateway
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.journal.lookalikes import Lookalikes
from fairsweep_workers.journal.packing import Compressor, Packer, Unpacker
from fairsweep_workers.journal.replay import Replay, place_of, sent_at, stored_reply
from fairsweep_workers.journal.requests import first_difference, key_of
from fairsweep_workers.journal.tool_calls import ToolLog

Buy = Callable[[Caller, Call], Awaitable[Reply]]

# What a model did. A refusal is free to ask again, and its cause may have been mended.
_REUSABLE = ("ok", "filtered", "bad_generation")


class Journal:
    """One try at a task: the calls that were stored before it, and those that it buys."""

    def __init__(self, gateway: Gateway, caller: Caller, compressor: Compressor) -> None:
        self._gateway, self._caller = gateway, caller
        self._compressor, self._packer = compressor, Packer(compressor)
        self._entries = list(caller.assignment.get("journal", ()))
        self._unflushed: set[str] = set()
        self._queued: list[QueuedCall] = []
        self._replay: Replay
        self.start_again()

    def start_again(self, *, renew_last: bool = False) -> None:
        """Begin an attempt at the answer. `renew_last` buys the last stored reply anew."""
        usable = [entry for entry in self._entries if entry["reusable"]]
        if renew_last and self._replay.served:
            last = place_of(self._replay.served[-1])
            usable = [entry for entry in usable if place_of(entry) != last]
        self._replay = Replay(usable)
        self._bought: list[Entry] = []
        self._served_and_remembered = 0
        self._lookalikes = Lookalikes(self._entries) if usable else None
        self._despite_noise: list[str] = []
        self.tool_log: ToolLog | None = None

    @property
    def served(self) -> list[str]:
        """The receipts of the stored replies that this attempt was given."""
        return [entry["id"] for entry in self._replay.served]

    @property
    def has_only_replayed(self) -> bool:
        return bool(self._replay.served) and not self._bought

    def without_kept(self, receipts: list[str]) -> list[str]:
        """Those of the receipts whose replies no later try can be served."""
        kept = {entry["id"] for entry in self._entries if entry["reusable"]}
        return [receipt for receipt in receipts if receipt not in kept]

    async def call(self, call: Call, buy: Buy) -> Reply:
        """The stored reply to this asking of the call, or else one that is bought and stored."""
        if not call.own:
            return await self._reply_to(call, buy)
        log = self.tool_log = self.tool_log or ToolLog()
        reply = await self._reply_to(call, buy)
        log.note(call, reply)
        return reply

    async def _reply_to(self, call: Call, buy: Buy) -> Reply:
        key, replay = key_of(call), self._replay
        asking = replay.ask(key)
        if replay.holds(key, asking):
            return await replay.serve(key, asking)
        if (
            self._lookalikes
            and call.own
            and (alike := self._lookalikes.find(call, key, replay.unasked))
        ):
            self._despite_noise.append(alike["id"])
            return await replay.serve(*place_of(alike))
        if call.model.batch and not call.own and self._caller.in_run:
            self._queue(call, key, asking)
            raise Interrupted(ReleaseCause.BATCHED)
        coordinator = self._gateway.coordinator
        if call.ruling in self._unflushed:
            self._unflushed.clear()
            await coordinator.flush()
        reply = await buy(self._caller, call)
        if reply.status not in _REUSABLE:
            replay.take_back(key, asking)
        # Nothing is awaited since the receipt, so the entry travels and is committed with it.
        self._store(call, reply, key, asking)
        if call.own or call.purpose == "user":
            await coordinator.flush()
        else:
            # Only our own code reads this reply, and its answer or ruling follows at once.
            self._unflushed.add(call.ruling)
        return reply

    def hand_in_queued(self) -> None:
        """At the end of a try that was interrupted, ask for the calls that need a batch."""
        if not self._queued:
            return
        task, offer = self._caller.assignment["task"], self._caller.assignment["offer"]
        unasked = [entry["facts"].get("batch", "") for entry in self._replay.unasked]
        self._gateway.coordinator.record(
            Queued(kind="queued", task=task, offer=offer, calls=self._queued, unasked=unasked)
        )

    def _queue(self, call: Call, key: str, asking: int) -> None:
        self._queued.append(
            QueuedCall(
                model=call.alias,
                purpose=call.purpose,
                key=key,
                asking=asking,
                check=call.check,
                ruling=call.ruling,
                request=self._compressor.pack(self._gateway.secrets.hide(dumps(call.request))),
            )
        )

    def report_divergence(self) -> None:
        """Say how many stored calls this attempt bought others in place of, if it can tell.

        One that is cut short may only have been late to ask, so a later one can say none.
        """
        unasked = [entry for entry in self._replay.unasked if not entry["ruling"]]
        if not (self._bought if unasked else self._replay.served):
            return
        self._gateway.coordinator.record(
            Diverged(
                kind="diverged",
                task=self._caller.assignment["task"],
                calls=len(unasked),
                cost=sum(entry["facts"]["cost"] or 0 for entry in unasked),
                difference=self._difference_from(unasked) if unasked else "",
                despite_noise=self._despite_noise,
            )
        )

    def _difference_from(self, unasked: list[Entry]) -> str:
        requests = Unpacker(self._entries)
        lost, bought = min(unasked, key=sent_at), min(self._bought, key=sent_at)
        before, now = requests.request(lost["id"]), requests.request(bought["id"])
        return first_difference(before, now, stored_reply(lost)) if before and now else ""

    def _store(self, call: Call, reply: Reply, key: str, asking: int) -> None:
        *earlier_sends, call_id = reply.receipts
        if self._replay.served:
            self._remember_served()
        facts = CallFacts(
            key=key,
            asking=asking,
            check=call.check,
            protocol=call.protocol.name,
            http_status=reply.http_status,
            content_type=reply.content_type,
            earlier_sends=earlier_sends,
            cost=reply.cost,
            latency_s=reply.latency_s,
            ended_at=time.time(),
        )
        entry = Entry(
            id=call_id,
            reusable=reply.status in _REUSABLE,
            ruling=call.ruling,
            facts=facts,
            request=self._packer.request(call_id, self._gateway.secrets.hide(reply.sent)),
            reply=self._compressor.pack(reply.body),
        )
        self._entries.append(entry)
        self._bought.append(entry)
        assignment = self._caller.assignment
        self._gateway.coordinator.record(
            Called(kind="called", task=assignment["task"], offer=assignment["offer"], entry=entry)
        )

    def _remember_served(self) -> None:
        """Let new requests build on the ends of the conversations that were served."""
        served = self._replay.served[self._served_and_remembered :]
        if not served:
            return
        self._served_and_remembered += len(served)
        requests, bases = Unpacker(self._entries), {entry["request"]["base"] for entry in served}
        for entry in served:
            if entry["id"] not in bases and (content := requests.request(entry["id"])):
                self._packer.remember(entry["id"], content)


class JournalledGateway(Gateway):
    """A gateway that passes the calls of each task with an open journal through it."""

    @cached_property
    def journals(self) -> dict[str, Journal]:
        return {}

    @cached_property
    def _compressor(self) -> Compressor:
        return Compressor()

    @contextmanager
    def journalling(self, caller: Caller) -> Iterator[None]:
        offer = caller.assignment["offer"]
        self.journals[offer] = Journal(self, caller, self._compressor)
        try:
            yield
        finally:
            del self.journals[offer]

    def journal_of(self, caller: Caller) -> Journal | None:
        return self.journals.get(caller.assignment["offer"])

    async def call(self, caller: Caller, call: Call) -> Reply:
        journal = self.journal_of(caller)
        return await (journal.call(call, super().call) if journal else super().call(caller, call))
