"""The workers on a broker, and how many of one run's tasks they should be offered."""

import os
import time
from typing import TYPE_CHECKING, Any

from fairsweep_definitions.data.encoding import loads
from fairsweep_workers.coordinator.broker import RUNS_KEY, WORKERS_KEY, run_key
from fairsweep_workers.coordinator.protocol import OldestSend

if TYPE_CHECKING:
    import redis

_ALIVE_S = 5
_FORGET_S = 600
# Tasks kept queued beyond what the workers hold, so that none waits for the scheduler.
_LEAST_QUEUED = 100


def read_workers(client: "redis.Redis", run_id: str = "") -> list[dict[str, Any]]:
    """A row for each worker heard from lately. `heartbeat_at` is on this machine's clock."""
    pipeline = client.pipeline(transaction=False)
    pipeline.hgetall(WORKERS_KEY)
    pipeline.time()
    records, clock = pipeline.execute()
    workers = []
    for name, body in sorted(records.items()):
        record = loads(body)
        silence = max(0.0, clock[0] + clock[1] / 1e6 - record["heartbeat_at"])
        if silence > _FORGET_S:
            client.hdel(WORKERS_KEY, name)
            continue
        workers.append(
            {"name": name.decode(), "heartbeat_at": time.time() - silence}
            | {"alive": silence < _ALIVE_S}
            | {field: record[field] for field in ("version", "concurrency", "running")}
            | {"refusal": record["refusals"].get(run_id)}
            | {"caught_up": record["caught_up"].get(run_id, True)}
            | {"oldest_send": record.get("oldest_sends", {}).get(run_id)}
        )
    return workers


def has_ended(worker: str) -> bool:
    """For a worker on this machine, whose name ends in its process id."""
    try:
        os.kill(int(worker.rpartition(":")[2]), 0)
    except OSError:
        return True
    return False


def capacity_of(workers: list[dict[str, Any]]) -> int:
    return sum(row["concurrency"] for row in workers if row["alive"] and not row["refusal"])


def oldest_send_of(workers: list[dict[str, Any]]) -> OldestSend | None:
    sends = [row["oldest_send"] for row in workers if row["alive"] and row["oldest_send"]]
    return OldestSend(*max(sends)) if sends else None


def window_for(client: "redis.Redis", run_id: str, capacity: int) -> int:
    """Alone, a run keeps a queue. Beside others it takes its share, and what they leave unused."""
    members: Any = client.smembers(RUNS_KEY)
    others = [other for other in map(bytes.decode, members) if other != run_id]
    pipeline = client.pipeline(transaction=False)
    for other in others:
        pipeline.exists(run_key(other, "scheduler"))
        pipeline.hlen(run_key(other, "offers"))
        pipeline.exists(run_key(other, "status"), run_key(other, "state"))
    found = pipeline.execute()
    for other, remains in zip(others, found[2::3], strict=True):
        if not remains:
            client.srem(RUNS_KEY, other)
    demands = [
        offers for alive, offers in zip(found[::3], found[1::3], strict=True) if alive and offers
    ]
    if not demands:
        return capacity + max(capacity, _LEAST_QUEUED)
    return max(-(-capacity // (len(demands) + 1)), capacity - sum(demands)) + 1
