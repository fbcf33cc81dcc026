"""The Celery app. It only delivers: a message holds three ids, and the ledger knows the rest."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from celery import Celery, Task
from celery.exceptions import InvalidTaskError
from kombu import Message, Queue

from fairsweep_definitions.data.encoding import loads_or_none
from fairsweep_workers.coordinator.broker import Broker, run_key

TASK_NAME = "fairsweep.task"


def queue_of(run_id: str) -> Queue:
    """Each run has its own, so a worker takes from runs in turn and can decline one whole."""
    name = run_key(run_id, "queue")
    return Queue(name, routing_key=name, no_declare=True)


def make_app(broker: Broker) -> Celery:
    app = Celery("fairsweep", set_as_current=False, fixups=[])
    idle = Queue("fairsweep:idle", no_declare=True)
    tls = {name: value for name, value in broker.options.items() if name.startswith("ssl_")}
    sockets = {name: value for name, value in broker.options.items() if name not in tls}
    app.conf.update(
        # The read and write URLs outrank any CELERY_BROKER_URL in the environment.
        broker_read_url=broker.client_url,
        broker_write_url=broker.client_url,
        broker_use_ssl={"ssl_cert_reqs": "required"} | tls if broker.uses_tls else False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "health_check_interval": 5,
            **sockets,
            "polling_interval": 0.2,
            "priority_steps": [0],
            # The scheduler sends again what is lost, so kombu need not keep a copy in Redis.
            "ack_emulation": False,
        },
        accept_content=["json"],
        task_serializer="json",
        task_ignore_result=True,
        task_publish_retry=False,
        task_queues=[idle],
        task_default_queue=idle.name,
        worker_prefetch_multiplier=1,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=False,
        worker_disable_rate_limits=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
    )
    return app


def _call_directly(task: Task, app: Celery, consumer: object) -> Callable[..., None]:
    """A Celery strategy with no request or trace: they serve results, retries and signals."""

    def handle(
        message: Message, body: object, acknowledge: Callable[..., None], *rest: Any
    ) -> None:
        match loads_or_none(message.body):
            case [[str(run), str(key), str(offer)], *_]:
                acknowledge(logging.getLogger("celery"), ())
                task.run(run, key, offer)
            case _:
                raise InvalidTaskError("a message must hold three ids")

    return handle


class Consumer:
    """The Celery worker, on its own thread. It hands each message to the event loop.

    Celery's pools cannot renew a lease or end a task, and a thread for each task is slow. So it
    passes a message on at once, and takes no other until the process has room for it.
    """

    def __init__(
        self, broker: Broker, name: str, concurrency: int, start: Callable[[str, str, str], object]
    ) -> None:
        """`start(run, task, offer)` must not block, and each must be followed by a `release`."""
        self._free_places = threading.Semaphore(concurrency - 1)
        self._runs: frozenset[str] = frozenset()
        self._subscribed: set[str] = set()
        app = make_app(broker)

        def deliver(run: str, task: str, offer: str) -> None:
            start(run, task, offer)
            self._free_places.acquire()

        app.task(name=TASK_NAME, Strategy=staticmethod(_call_directly))(deliver)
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
        self._free_places.release()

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
