"""Publishing one Celery message for each offer, and noticing messages or offers that are lost."""

import contextlib
import time
from collections.abc import Iterable
from typing import Any

import redis
from kombu.exceptions import KombuError

from fairsweep_definitions.data.encoding import dumps
from fairsweep_workers.coordinator.broker import Broker, is_temporary, run_key
from fairsweep_workers.coordinator.events import Assignment, Event
from fairsweep_workers.fleet.celery_app import TASK_NAME, make_app, queue_of

_SWEEP_S = 1.0
_AUDIT_S = 0.5


class Publisher:
    def __init__(self, broker: Broker, run_id: str) -> None:
        self._app, self._run_id = make_app(broker), run_id
        self._producer: Any = None
        self._sent: dict[str, str] = {}  # offer -> task, oldest message first
        self._missing: set[str] = set()
        self._swept_at = 0.0

    def send(self, offers: dict[str, str]) -> None:
        """A temporary failure is no error: the sweep finds what did not arrive."""
        for offer, task in offers.items():
            self._sent.pop(offer, None)
            self._sent[offer] = task
        try:
            self._publish(offers)
        except (KombuError, redis.RedisError, OSError) as error:
            self.close()
            if isinstance(error, redis.RedisError) and not is_temporary(error):
                raise

    def _publish(self, offers: dict[str, str]) -> None:
        amqp, queue = self._app.amqp, queue_of(self._run_id).name
        if self._producer is None:
            self._producer = amqp.Producer(self._app.connection_for_write(), auto_declare=False)
        with self._producer.batch():
            for offer, task in offers.items():
                # Celery's protocol, without the twenty headers that serve results and retries.
                self._producer.publish(
                    dumps([(self._run_id, task, offer), {}, {}]),
                    exchange="",
                    routing_key=queue,
                    content_type="application/json",
                    content_encoding="utf-8",
                    headers={"task": TASK_NAME, "id": offer},
                )

    def sweep(self, client: redis.Redis) -> None:
        """Send again each offer that has had no lease and no place in the queue, twice running."""
        if time.monotonic() - self._swept_at < _SWEEP_S:
            return
        self._swept_at = time.monotonic()
        # A full Redis refuses every transaction, even one that only reads.
        pipeline = client.pipeline(transaction=False)
        pipeline.hkeys(run_key(self._run_id, "offers"))
        pipeline.hkeys(run_key(self._run_id, "leases"))
        pipeline.llen(run_key(self._run_id, "queue"))
        offered, leased, queued = pipeline.execute()
        unclaimed = {offer.decode() for offer in set(offered) - set(leased)}
        self._sent = {offer: task for offer, task in self._sent.items() if offer in unclaimed}
        # The queue is first in, first out, so what it holds are the newest messages.
        missing = set(list(self._sent)[: max(0, len(self._sent) - queued)])
        lost = missing & self._missing
        self._missing = missing - lost
        if lost:
            self.send({offer: task for offer, task in self._sent.items() if offer in lost})

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            with contextlib.suppress(KombuError, redis.RedisError, OSError):
                producer.connection.collect()


class OfferAudit:
    """The offers that Redis should hold. One leaves it only with an event that says so.

    One that Redis has lost would otherwise be waited for for ever.
    """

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
        if time.monotonic() - self._read_at < _AUDIT_S:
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
