"""The Celery app. It only delivers: a message holds three ids, and the ledger knows the rest."""

import ssl

from celery import Celery
from kombu import Queue

from fairsweep_workers.coordinator.broker import Broker, run_key

TASK_NAME = "fairsweep.task"


def queue_of(run_id: str) -> Queue:
    """Each run has its own, so a worker takes from runs in turn and can decline one whole."""
    name = run_key(run_id, "queue")
    return Queue(name, routing_key=name, no_declare=True)


def make_app(broker: Broker) -> Celery:
    app = Celery("fairsweep", set_as_current=False, fixups=[])
    idle = Queue("fairsweep:idle", no_declare=True)
    app.conf.update(
        # The read and write URLs outrank any CELERY_BROKER_URL in the environment.
        broker_read_url=broker.secret_url,
        broker_write_url=broker.secret_url,
        broker_use_ssl={"ssl_cert_reqs": ssl.CERT_REQUIRED} if broker.uses_tls else False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_channel_error_retry=True,
        broker_transport_options={
            "socket_timeout": 5,
            "socket_connect_timeout": 3,
            "socket_keepalive": True,
            "health_check_interval": 5,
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
