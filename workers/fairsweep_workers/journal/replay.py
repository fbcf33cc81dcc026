"""Handing stored replies to one attempt at an answer, as they first came."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from fairsweep_workers.coordinator.events import Entry
from fairsweep_workers.gateway.protocols.registry import PROTOCOLS
from fairsweep_workers.gateway.replies import Reply
from fairsweep_workers.journal.packing import unpack

# How long a reply waits for the agent to ask for the one that came before it.
_PATIENCE_S = 1.0
# Time for the earlier reply to cross a thread or a socket.
_HEAD_START_S = 0.01


def stored_reply(entry: Entry) -> Reply | None:
    """The entry's reply as the provider sent it, or None if none came."""
    facts = entry["facts"]
    if facts["http_status"] is None:
        return None
    headers, body = {"content-type": facts["content_type"]}, unpack(entry["reply"])
    reply = PROTOCOLS[facts["protocol"]].read_reply(facts["http_status"], headers, body)
    reply.receipts, reply.cost = [*facts["earlier_sends"], entry["id"]], facts["cost"]
    reply.latency_s, reply.is_batched = facts["latency_s"], "batch" in facts
    return reply


def sent_at(entry: Entry) -> float:
    return entry["facts"]["ended_at"] - entry["facts"]["latency_s"]


@dataclass
class _Stored:
    """An entry, the agent's time that it added, and the parallel call that ended just before it."""

    entry: Entry
    seconds: float
    after: "_Stored | None"
    is_served: asyncio.Event = field(default_factory=asyncio.Event)


class Replay:
    """The stored calls that one attempt has yet to ask for.

    The nth asking of a request gets the nth asking's reply, so equal requests stay distinct
    samples. An agent may act on parallel replies as they come, so they keep their order.
    """

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.served: list[Entry] = []
        self._askings: dict[str, int] = {}
        self._waiting: dict[tuple[str, int], _Stored] = {}
        if entries:
            self._line_up(entries)

    def _line_up(self, entries: Sequence[Entry]) -> None:
        # A lost worker may have handed in a reply too. Later calls follow from the newer one.
        newest = {place_of(entry): entry for entry in sorted(entries, key=sent_at)}
        last: _Stored | None = None
        for entry in sorted(newest.values(), key=lambda entry: entry["facts"]["ended_at"]):
            facts = entry["facts"]
            since = facts["ended_at"] - (last.entry["facts"]["ended_at"] if last else 0)
            overlaps = since < facts["latency_s"] and not entry["ruling"]
            last = _Stored(entry, min(since, facts["latency_s"]), last if overlaps else None)
            self._waiting[place_of(entry)] = last

    @property
    def unasked(self) -> list[Entry]:
        return [stored.entry for stored in self._waiting.values()]

    def ask(self, key: str) -> int:
        """Count an asking of a request, and say how many came before it."""
        asking = self._askings.get(key, 0)
        self._askings[key] = asking + 1
        return asking

    def take_back(self, key: str, asking: int) -> None:
        """An asking that left nothing to serve gives its place to the agent's next try."""
        if self._askings[key] == asking + 1:
            self._askings[key] = asking

    def holds(self, key: str, asking: int) -> bool:
        return (key, asking) in self._waiting

    async def serve(self, key: str, asking: int) -> Reply:
        stored = self._waiting.pop((key, asking))
        if stored.after:
            with suppress(TimeoutError):
                await asyncio.wait_for(stored.after.is_served.wait(), _PATIENCE_S)
            await asyncio.sleep(_HEAD_START_S)
        stored.is_served.set()
        self.served.append(stored.entry)
        reply = stored_reply(stored.entry)
        assert reply is not None
        reply.replayed_s = stored.seconds
        return reply


def place_of(entry: Entry) -> tuple[str, int]:
    return entry["facts"]["key"], entry["facts"]["asking"]
