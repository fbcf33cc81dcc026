"""The Lua scripts that make each step on Redis atomic, and a worker's way to run them."""

import asyncio
import contextlib
import os
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import redis.asyncio
import structlog

from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors import SetupError
from fairsweep_workers.coordinator import health, rate_limiter
from fairsweep_workers.coordinator.broker import RUNS_KEY, is_temporary, run_key

log = structlog.get_logger()

LEASE_VARIABLE = "FAIRSWEEP_LEASE_S"
_USUAL_LEASE_S, _LEAST_LEASE_S = 10, 4
SCHEDULER_LEASE_S = 6
# How long Redis keeps what a run with no scheduler has left there.
KEEP_S = 30 * 24 * 3600

_CONSTANTS = {
    "KEEP_S": KEEP_S,
    "RUNS_KEY": RUNS_KEY,
    **{
        name: value for name, value in (vars(rate_limiter) | vars(health)).items() if name.isupper()
    },
    "HEALTHY": dumps(health.HEALTHY).decode(),
}
# These steps are what empties a full Redis. Only new offers are refused while it is full.
_FLAGS = "#!lua flags=allow-oom"
_WORKERS_STEPS = ("claim", "admit", "record")
_RECONNECT_S = 0.25


def lease_s() -> int:
    """How long a worker may be silent before its tasks go to another."""
    given = os.environ.get(LEASE_VARIABLE) or str(_USUAL_LEASE_S)
    if not given.isdecimal() or int(given) < _LEAST_LEASE_S:
        fix = f"Give a whole number of seconds, {_LEAST_LEASE_S} or more, or unset it."
        raise SetupError(f"{LEASE_VARIABLE} is {given!r}", fix=fix)
    return int(given)


@cache
def script(name: str) -> str:
    """A script's whole text, with the constants and functions that all of them share."""
    # The scheduler's must end first: that is how it learns that Redis was out of everyone's reach.
    leases = {"LEASE_S": lease_s(), "SCHEDULER_LEASE_S": min(SCHEDULER_LEASE_S, lease_s() * 3 // 5)}
    values = _CONSTANTS | leases
    constants = [f"local {constant} = {value!r}" for constant, value in values.items()]
    parts = [_lua(part) for part in ("common", "rate_limiter", "health")]
    if name == "steps":
        parts.append("local steps = {}")
        parts += [f"function steps.{step}(ARGV)\n{_lua(step)}end" for step in _WORKERS_STEPS]
    return "\n".join([_FLAGS, *constants, *parts, _lua(name)])


def _lua(name: str) -> str:
    return (Path(__file__).parent / "lua" / f"{name}.lua").read_text("utf-8")


class ScriptPipeline:
    """One run's steps, sent together in one script call, which costs far more than a step.

    Each is safe to repeat, so it is retried while Redis is away. After any other error its reply
    is None, and the run is stopped.
    """

    def __init__(self, client: redis.asyncio.Redis, run_id: str) -> None:
        self._client, self._run_id = client, run_id
        self._script = client.register_script(script("steps"))
        self._waiting: dict[asyncio.Future[Any], tuple[bytes, bytes, bytes]] = {}
        self._sending: asyncio.Task[None] | None = None
        self._logged = ""

    def run(self, step: bytes, first: bytes, second: bytes) -> asyncio.Future[Any]:
        """All is bytes, which the client takes far more quickly than text or numbers."""
        reply = asyncio.get_running_loop().create_future()
        self._waiting[reply] = (step, first, second)
        if self._sending is None:
            self._sending = asyncio.create_task(self._send_all())
        return reply

    async def report(self, error: Exception) -> None:
        """Have the scheduler stop the run for an error that waiting cannot mend."""
        self._log_once("broker_error", error)
        with contextlib.suppress(redis.RedisError, OSError):
            await self._client.hset(run_key(self._run_id, "state"), "error", str(error))

    async def _send_all(self) -> None:
        while self._waiting:
            calls = self._waiting.copy()
            try:
                results = await self._script([run_key(self._run_id)], chain(*calls.values()))
            except (redis.RedisError, OSError) as error:
                results = [error] * len(calls)
            errors = [result for result in results if isinstance(result, Exception)]
            if away := next(filter(is_temporary, errors), None):
                self._log_once("broker_unreachable", away)
                await asyncio.sleep(_RECONNECT_S)
                continue
            if errors:
                await self.report(errors[0])
            else:
                self._logged = ""
            for reply, result in zip(calls, results, strict=True):
                del self._waiting[reply]
                if not reply.done():
                    reply.set_result(None if isinstance(result, Exception) else result)
        self._sending = None

    def _log_once(self, event: str, error: Exception) -> None:
        if event != self._logged:
            log.warning(event, run=self._run_id, error=str(error))
        self._logged = event
