"""The Celery worker, on its own thread. It hands each message to the event loop.

Celery's pools cannot renew a lease or end a task, and a thread for each task is slow. So the solo
pool passes a message on at once, and takes no other until the process has room for it.
"""

import threading
from collections.abc import Callable

from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.fleet.celery_app import TASK_NAME, make_app, queue_of


class Consumer:
    def __init__(
        self, broker: Broker, name: str, concurrency: int, start: Callable[[str, str, str], object]
    ) -> None:
        """`start(run, task, offer)` must not block, and each must be followed by a `release`."""
        self._spare = threading.Semaphore(concurrency - 1)
        self._runs: frozenset[str] = frozenset()
        self._subscribed: set[str] = set()
        app = make_app(broker)

        def deliver(run: str, task: str, offer: str) -> None:
            start(run, task, offer)
            self._spare.acquire()

        app.task(name=TASK_NAME)(deliver)
        self._worker = app.WorkController(
            hostname=name,
            pool="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        )
        self.thread = threading.Thread(target=self._worker.start, name="celery", daemon=True)

    def release(self) -> None:
        self._spare.release()

    def listen_to(self, runs: frozenset[str]) -> None:
        """Call this often: Celery drops what it was asked to do when it reconnects."""
        self._runs = runs
        if runs != self._subscribed:
            self._worker.consumer.call_soon(self._subscribe)

    def _subscribe(self) -> None:
        consumer, runs = self._worker.consumer, self._runs
        if consumer.task_consumer is None:
            return
        for run in runs - self._subscribed:
            consumer.app.amqp.queues.add(queue_of(run))
            consumer.add_task_queue(queue_of(run).name)
            self._subscribed.add(run)
        for run in self._subscribed - runs:
            consumer.cancel_task_queue(queue_of(run).name)
            consumer.app.amqp.queues.pop(queue_of(run).name, None)
            self._subscribed.discard(run)
