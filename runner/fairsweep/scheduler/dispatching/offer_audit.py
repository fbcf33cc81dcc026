"""Noticing offers that Redis has lost, which would otherwise be waited for for ever."""

import time
from collections.abc import Iterable
from typing import Any

import redis

from fairsweep_workers.coordinator.broker import run_key
from fairsweep_workers.coordinator.events import Assignment, Event

_EVERY_S = 0.5


class OfferAudit:
    """The offers that Redis should hold. One leaves it only with an event that says so."""

    def __init__(self, client: redis.Redis, run_id: str) -> None:
        self._client, self._key = client, run_key(run_id, "offers")
        self._expected: set[str] = set()
        self._read_at = 0.0

    def expect(self, assignments: list[Assignment]) -> None:
        self._expected.update(assignment["offer"] for assignment in assignments)

    def forget(self, offers: Iterable[str]) -> None:
        self._expected.difference_update(offers)

    def reset(self) -> None:
        self._expected.clear()

    def read_if_due(self) -> set[str] | None:
        if time.monotonic() - self._read_at < _EVERY_S:
            return None
        self._read_at = time.monotonic()
        offers: Any = self._client.hkeys(self._key)
        return set(map(bytes.decode, offers))

    def finds_loss(self, events: list[Event], present: set[str] | None) -> bool:
        """`present` must have been read before `events`, and those to the end of the stream."""
        for event in events:
            if event["kind"] == "finished" or event["kind"] == "released":
                self._expected.discard(event["offer"])
        return present is not None and not self._expected <= present
