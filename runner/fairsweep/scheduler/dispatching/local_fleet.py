"""Starting the workers, and perhaps the private Redis, of `run --workers`."""

import asyncio
import dataclasses
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from fairsweep_definitions.data.encoding import dumps
from fairsweep_definitions.errors import SetupError
from fairsweep_definitions.runtime.threads import in_thread
from fairsweep_workers.coordinator.broker import Broker
from fairsweep_workers.fleet.supervisor import SupervisedProcess, WorkerSettings

# It is deleted after the run, so its name must be unlike any that a user keeps in `--out`.
REDIS_FOLDER = "private-redis"
_START_S = 900  # an earlier fleet may be waiting out a slow call
_LEAVE_S = 2
_LOOK_S = 0.5


def redis_program() -> str:
    # `make demo` and `make test` may have put one beside the interpreter.
    path = os.pathsep.join([*os.get_exec_path(), str(Path(sys.executable).parent)])
    for name in ("redis-server", "valkey-server"):
        if found := shutil.which(name, path=path):
            return found
    raise SetupError(
        "--workers without --broker needs redis-server, and it is not on the PATH",
        fix="Install Redis, or name a running one with --broker, or leave out --workers.",
    )


@asynccontextmanager
async def local_fleet(
    folder: Path, broker: Broker | None, processes: int, settings: WorkerSettings
) -> AsyncIterator[Broker]:
    """Yields the broker that the workers serve. They drain and end when this process lets go."""
    program = None if broker else redis_program()
    broker = broker or Broker(f"redis://:{secrets.token_hex(16)}@127.0.0.1:{_free_port()}/0")
    order = {
        "settings": dataclasses.asdict(settings) | {"broker": broker.secret_url},
        "processes": processes,
        "lock": str(folder.resolve() / "fleet.lock"),
        "redis": program,
        "redis_folder": str(folder.resolve() / REDIS_FOLDER),
    }
    # Its own session keeps Ctrl-C from Redis, which must outlive the drain.
    keeper = SupervisedProcess(
        "fleet",
        [sys.executable, "-P", "-m", "fairsweep_workers.fleet.private"],
        dumps(order) + b"\n",
        is_server=False,
        stdout=sys.__stderr__,
        start_new_session=True,
    )
    reviving = None
    try:
        await _until_reachable(broker, keeper.process, folder)
        reviving = asyncio.create_task(_keep_alive(keeper))
        yield broker
    finally:
        if reviving:
            reviving.cancel()
        assert keeper.process.stdin
        keeper.process.stdin.close()
        # Idle workers end at once. Busy ones, left by a second Ctrl-C, drain on their own.
        with suppress(subprocess.TimeoutExpired):
            await in_thread(keeper.process.wait, _LEAVE_S)


async def _keep_alive(keeper: SupervisedProcess) -> None:
    while True:
        await asyncio.sleep(_LOOK_S)
        keeper.revive()


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port: int = probe.getsockname()[1]
        return port


async def _until_reachable(broker: Broker, keeper: "subprocess.Popen[bytes]", folder: Path) -> None:
    deadline = time.monotonic() + _START_S
    while keeper.poll() is None and time.monotonic() < deadline:
        if broker.answers():
            return
        await asyncio.sleep(0.05)
    log_file = folder / REDIS_FOLDER / "redis.log"
    raise SetupError("the private Redis did not start", fix=f"See {log_file}.")
