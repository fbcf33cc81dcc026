"""Agents of many calls whose worker, scheduler and Redis are killed in turn."""

import asyncio
import threading

from tests.support.cli import wait_until
from tests.support.long_agents import LONG_AGENT, numbered_replies
from tests.support.sweeps import (
    RUN,
    all_done,
    expire_leases,
    resume_on_fleet,
    start_workers,
    write_sweep,
)

AGENTS, CALLS = 4, 20


class Checkpoints:
    """Holds every agent's call of some steps in flight, so that a kill finds exactly those."""

    def __init__(self, provider):
        self._provider, self._numbered = provider, numbered_replies()
        self._step, self._released = None, threading.Event()
        self.held = 0
        provider.script = self._reply

    async def _reply(self, body):
        if len(body["messages"]) // 2 == self._step:
            released, self.held = self._released, self.held + 1
            while not released.is_set():
                await asyncio.sleep(0.01)
        return self._numbered(body)

    def hold_next_at(self, step):
        released, self._released = self._released, threading.Event()
        self._step, self.held = step, 0
        released.set()

    def wait(self):
        wait_until(lambda: self.held == AGENTS, f"every agent is at call {self._step}")


def test_a_kill_on_a_fleet_buys_again_only_a_dead_workers_calls_in_flight(
    tmp_path, provider, spawn, redis_server
):
    write_sweep(tmp_path, provider, AGENTS, agent=LONG_AGENT)
    checkpoints = Checkpoints(provider)
    checkpoints.hold_next_at(5)
    (worker,) = start_workers(spawn, redis_server, 1)
    scheduler = spawn(*RUN, "--broker", redis_server.url)
    checkpoints.wait()
    worker.kill()
    checkpoints.hold_next_at(10)
    expire_leases(redis_server, tmp_path / "out")
    start_workers(spawn, redis_server, 1)

    checkpoints.wait()
    scheduler.kill()
    checkpoints.hold_next_at(15)
    scheduler = resume_on_fleet(spawn, redis_server, tmp_path / "out")

    checkpoints.wait()
    redis_server.kill()
    checkpoints.hold_next_at(None)
    redis_server.start()

    result = scheduler.result()
    assert result["tasks"] == all_done(AGENTS)
    assert provider.billed == AGENTS * CALLS + AGENTS
    assert result["cost"]["wasted_usd"] == 0
    assert not redis_server.client.keys("*offers")


def test_a_kill_in_process_buys_again_only_the_calls_in_flight(tmp_path, provider, spawn):
    write_sweep(tmp_path, provider, AGENTS, agent=LONG_AGENT)
    checkpoints = Checkpoints(provider)
    checkpoints.hold_next_at(12)
    scheduler = spawn(*RUN)
    checkpoints.wait()
    scheduler.kill()
    checkpoints.hold_next_at(None)
    result = spawn("resume", "out", "--json").result()
    assert (result["tasks"], provider.billed) == (all_done(AGENTS), AGENTS * CALLS + AGENTS)
    assert result["cost"]["wasted_usd"] == 0
